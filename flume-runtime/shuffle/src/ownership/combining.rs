//! Takes values through a lifted combiner: owned ones as they are, and borrowed ones as bytes.
//!
//! For borrowed values, each key's accumulator is a run of frames, which hold encoded values and
//! encoded accumulators. Now and then generated code folds them into one. It makes the user's
//! aggregator anew each time, so that its closures get values that live only as long as those bytes.

use std::sync::Arc;

use flume_core::agg::Aggregator;
use flume_core::codec::frame;
use flume_core::codec::wire::{Encode, Lend};
use flume_core::stage::{Allowance, Worker};
use flume_core::types::Witness;
use flume_core::types::shape::{Leaf, List};
use flume_core::{Error, ErrorKind, Result};

use super::{Borrowing, Owning};
use crate::cursor::Reporter;
use crate::lanes::{attempt, or_fail};

/// The first byte of each frame says what the rest is.
const VALUE: u8 = 0;
const ACCUMULATOR: u8 = 1;
/// Frames are folded once they are this many times as long as the first, the last fold's result.
const GROWTH: usize = 4;

/// The witnesses of a type and of its shape.
type Shaped<T, S> = (Witness<T>, Witness<S>);

/// Chooses what a combiner holds in place of the user's types.
pub trait Combines {
    type Carried<T>;
    type Shape<S>;
    type Aggregator<G, F>;

    fn aggregator<G, F>(w: &Worker<'_>, operator: u32, own: G, fold: F) -> Self::Aggregator<G, F>;
}

impl Combines for Owning {
    type Carried<T> = T;
    type Shape<S> = S;
    type Aggregator<G, F> = G;

    #[inline(always)]
    fn aggregator<G, F>(_: &Worker<'_>, _: u32, own: G, _: F) -> G {
        own
    }
}

impl Combines for Borrowing {
    type Carried<T> = Vec<u8>;
    type Shape<S> = List<Leaf>;
    type Aggregator<G, F> = OverFrames<F>;

    fn aggregator<G, F>(w: &Worker<'_>, operator: u32, _: G, fold: F) -> OverFrames<F> {
        let limit = Allowance::limit(&w.context().options);
        OverFrames { fold, limit, reporter: Reporter::new(w, operator) }
    }
}

/// The type that the combiner holds for a `T`.
#[inline(always)]
#[must_use]
pub fn carried<O: Combines, T>(_: Witness<O>, _: Witness<T>) -> Witness<O::Carried<T>> {
    Witness::NEW
}

/// The shape of that type.
#[inline(always)]
#[must_use]
pub fn carried_shape<O: Combines, S>(_: Witness<O>, _: Witness<S>) -> Witness<O::Shape<S>> {
    Witness::NEW
}

/// The combiner's aggregator: the user's `own`, or one that calls `fold`.
#[inline(always)]
pub fn combining_as<O: Combines, G, F: Fn(FoldRequest<'_>) -> Result<()>>(
    _: Witness<O>,
    w: &Worker<'_>,
    operator: u32,
    own: G,
    fold: F,
) -> O::Aggregator<G, F> {
    O::aggregator(w, operator, own, fold)
}

/// Asks for `frames` to be folded into one, which goes in `folded`.
pub struct FoldRequest<'r> {
    frames: &'r [u8],
    folded: &'r mut Vec<u8>,
    /// The most memory that an accumulator may need.
    limit: usize,
}

/// Aggregates runs of frames by joining them.
pub struct OverFrames<F> {
    fold: F,
    limit: usize,
    reporter: Arc<Reporter>,
}

impl<F: Fn(FoldRequest<'_>) -> Result<()> + Sync> Aggregator<Vec<u8>> for OverFrames<F> {
    type Accumulator = Vec<u8>;
    type Output = Vec<u8>;

    fn create(&self) -> Vec<u8> {
        Vec::new()
    }

    #[inline]
    fn add(&self, frames: &mut Vec<u8>, value: Vec<u8>) {
        self.merge(frames, value);
    }

    fn merge(&self, frames: &mut Vec<u8>, mut other: Vec<u8>) {
        if frames.is_empty() {
            return *frames = other;
        }
        frames.append(&mut other);
        if frames.len() > GROWTH * frame::bounds(frames, 0).1 {
            if let Err(error) =
                (self.fold)(FoldRequest { frames, folded: &mut other, limit: self.limit })
            {
                self.reporter.fail(error);
            }
            frames.clone_from(&other);
        }
    }

    fn finish(&self, frames: Vec<u8>) -> Vec<u8> {
        frames
    }
}

/// Turns a value `V` of the shape `S` into what the combiner holds.
pub trait Carries<V, S>: Combines {
    fn carry(w: &Worker<'_>, operator: u32, value: V) -> Self::Carried<V>;
}

impl<V, S> Carries<V, S> for Owning {
    #[inline(always)]
    fn carry(_: &Worker<'_>, _: u32, value: V) -> V {
        value
    }
}

impl<V: Encode<S>, S> Carries<V, S> for Borrowing {
    #[inline]
    fn carry(w: &Worker<'_>, operator: u32, value: V) -> Vec<u8> {
        let mut frames = Vec::with_capacity(2 * size_of::<V>());
        or_fail(w, operator, put_tagged(&mut frames, VALUE, &value));
        frames
    }
}

/// What the combiner takes for `value`.
#[inline(always)]
pub fn carry<O: Carries<V, S>, V, S>(
    _: Witness<O>,
    w: &Worker<'_>,
    operator: u32,
    _: Witness<S>,
    value: V,
) -> O::Carried<V> {
    O::carry(w, operator, value)
}

fn put_tagged<S>(frames: &mut Vec<u8>, tag: u8, contents: &impl Encode<S>) -> Result<()> {
    frame::put_with(frames, |out| {
        out.push(tag);
        contents.encode(out)
    })
}

/// Gets back from what the combiner holds to values `V` and accumulators `A`, which live for `'r`.
pub trait Folds<'r, V, VS, A, AS>: Combines {
    fn fold<G: Aggregator<V, Accumulator = A>>(
        request: FoldRequest<'r>,
        aggregator: impl FnOnce() -> G,
    ) -> Result<()>;

    fn finish<G: Aggregator<V, Accumulator = A>>(
        w: &Worker<'_>,
        output: Self::Carried<G::Output>,
        held: &'r mut Option<Vec<u8>>,
        aggregator: impl FnOnce() -> G,
    ) -> Result<G::Output>;
}

impl<'r, V, VS, A, AS> Folds<'r, V, VS, A, AS> for Owning {
    fn fold<G>(_: FoldRequest<'r>, _: impl FnOnce() -> G) -> Result<()> {
        unreachable!("owned values are not held as frames")
    }

    #[inline(always)]
    fn finish<G: Aggregator<V, Accumulator = A>>(
        _: &Worker<'_>,
        output: G::Output,
        _: &'r mut Option<Vec<u8>>,
        _: impl FnOnce() -> G,
    ) -> Result<G::Output> {
        Ok(output)
    }
}

impl<'r, V: Lend<'r, VS>, VS, A: Lend<'r, AS>, AS> Folds<'r, V, VS, A, AS> for Borrowing {
    fn fold<G: Aggregator<V, Accumulator = A>>(
        FoldRequest { frames, folded, limit }: FoldRequest<'r>,
        aggregator: impl FnOnce() -> G,
    ) -> Result<()> {
        put_tagged(folded, ACCUMULATOR, &accumulate(frames, limit, &aggregator())?)
    }

    fn finish<G: Aggregator<V, Accumulator = A>>(
        w: &Worker<'_>,
        frames: Vec<u8>,
        held: &'r mut Option<Vec<u8>>,
        aggregator: impl FnOnce() -> G,
    ) -> Result<G::Output> {
        let (aggregator, limit) = (aggregator(), Allowance::limit(&w.context().options));
        let accumulator = accumulate(held.insert(frames), limit, &aggregator)?;
        aggregator.try_finish(accumulator).map_err(|cause| Error::new(ErrorKind::Data, cause))
    }
}

fn accumulate<'r, V: Lend<'r, VS>, VS, A: Lend<'r, AS>, AS>(
    mut frames: &'r [u8],
    limit: usize,
    aggregator: &impl Aggregator<V, Accumulator = A>,
) -> Result<A> {
    let mut total = None;
    while let Some([tag, contents @ ..]) = frame::take(&mut frames) {
        match (*tag, &mut total) {
            (VALUE, total) => {
                let total = total.get_or_insert_with(|| aggregator.create());
                aggregator.add(total, V::lent_from(contents)?);
            }
            (_, Some(total)) => aggregator.merge(total, A::lent_from(contents)?),
            (_, None) => total = Some(A::lent_from(contents)?),
        }
    }
    let total = total.ok_or_else(frame::damaged)?;
    aggregator.footprint(&total).map_or(Ok(()), |footprint| footprint.check(limit))?;
    Ok(total)
}

/// Serves a request with an aggregator that is made for it.
#[inline]
pub fn fold_carried<'r, O: Folds<'r, V, VS, A, AS>, V, VS, A, AS, G>(
    _: (Witness<O>, Shaped<V, VS>, Shaped<A, AS>),
    request: FoldRequest<'r>,
    aggregator: impl FnOnce() -> G,
) -> Result<()>
where
    G: Aggregator<V, Accumulator = A>,
{
    O::fold(request, aggregator)
}

/// The user's output for what the combiner gave. It may borrow from `held`.
#[inline(always)]
pub fn finish_carried<'r, O: Folds<'r, V, VS, A, AS>, V, VS, A, AS, G>(
    _: (Witness<O>, Shaped<V, VS>, Shaped<A, AS>),
    w: &Worker<'_>,
    operator: u32,
    aggregator: impl FnOnce() -> G,
    output: O::Carried<G::Output>,
    held: &'r mut Option<Vec<u8>>,
) -> Option<G::Output>
where
    G: Aggregator<V, Accumulator = A>,
{
    attempt(w, operator, move || O::finish(w, output, held, aggregator))
}
