//! Aggregates a collection to a value with no shuffle: workers leave partial results, and the
//! driver merges them.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Mutex;

use super::Aggregator;
use crate::codec::Codec;
use crate::dataset::Dataset;
use crate::stage::{Blame, Failure, Run, Worker};
use crate::types::Witness;
use crate::{Error, ErrorKind, Result, lock};

/// One worker's part of an aggregate.
pub struct Partial<V, A> {
    accumulator: Option<A>,
    codec: Option<Codec<A>>,
    output: usize,
    operator: u32,
    ordered: bool,
    values: PhantomData<fn(V)>,
}

impl<V, A: Send + 'static> Partial<V, A> {
    /// If `ordered`, each task has its own accumulator, and they are merged in input order.
    #[must_use]
    pub fn new(
        w: &Worker<'_>,
        output: usize,
        operator: u32,
        ordered: bool,
        _: Witness<V>,
        codec: Option<Codec<A>>,
    ) -> Self {
        let codec = codec.filter(|_| w.context().storage.needs_bytes());
        Self { accumulator: None, codec, output, operator, ordered, values: PhantomData }
    }

    /// Adds one value.
    #[inline]
    pub fn add<G: Aggregator<V, Accumulator = A>>(&mut self, _: &Worker<'_>, value: V, with: &G) {
        with.add(self.accumulator.get_or_insert_with(|| with.create()), value);
    }

    /// Ends a task.
    pub fn end_task(&mut self, w: &Worker<'_>) {
        if self.ordered {
            self.finish(w);
        }
    }

    /// Hands in the accumulator.
    #[inline]
    pub fn finish(&mut self, w: &Worker<'_>) {
        // Passing it by value leaves the compiler free to keep it in registers until now.
        if let Some(accumulator) = self.accumulator.take()
            && let Err(error) = hand_in(w, self.output, accumulator, self.codec)
        {
            w.fail(error.blaming(self.operator));
        }
    }
}

fn hand_in<A: Send + 'static>(
    w: &Worker<'_>,
    output: usize,
    accumulator: A,
    codec: Option<Codec<A>>,
) -> Result<()> {
    let dataset = w.output(output);
    if dataset.is_forwarded() {
        let mut bytes = Vec::new();
        let codec = codec.ok_or_else(|| cannot_leave(std::any::type_name::<A>()))?;
        (codec.encode)(&accumulator, &mut bytes)?;
        return dataset.push_record(w, w.task(), &bytes);
    }
    let Some(codec) = codec else {
        dataset.push_live(w.task(), Box::new(accumulator));
        return Ok(());
    };
    // The bytes are only for a checkpoint, which a live value keeps from being saved.
    match codec.exact_bytes(&accumulator) {
        Some(bytes) => dataset.push_record(w, w.task(), &bytes)?,
        None => dataset.push_live(w.task(), Box::new(())),
    }
    lock(&dataset.attached::<Originals>().0).push((w.task(), Box::new(accumulator)));
    Ok(())
}

/// The accumulators that were encoded for a checkpoint, each with its task. This run uses them as
/// they are, so that its result does not depend on whether checkpoints are on.
#[derive(Default)]
struct Originals(Mutex<Vec<(u64, Box<dyn Any + Send>)>>);

impl Originals {
    fn take(&self) -> Vec<Box<dyn Any + Send>> {
        let mut originals = std::mem::take(&mut *lock(&self.0));
        originals.sort_by_key(|(task, _)| *task);
        originals.into_iter().map(|(_, accumulator)| accumulator).collect()
    }
}

fn cannot_leave(type_name: &str) -> Error {
    let advice = "derive `Serialize` and `Deserialize`, or run the job locally";
    Error::new(ErrorKind::Config, format!("`{type_name}` cannot leave a worker; {advice}"))
}

/// Merges the accumulators that workers left in `dataset`, and finishes the result.
pub fn value<V, G: Aggregator<V, Accumulator: 'static>>(
    run: &Run,
    operator: u32,
    dataset: &Dataset,
    _: Witness<V>,
    codec: Option<Codec<G::Accumulator>>,
    aggregator: &G,
) -> Result<G::Output, Failure> {
    run.fetch(dataset)?;
    let blame = Blame(operator);
    let mut total = None;
    let mut merge = |partial| match &mut total {
        Some(total) => aggregator.merge(total, partial),
        None => total = Some(partial),
    };
    let originals = dataset.attached::<Originals>().take();
    let codec = codec.filter(|_| originals.is_empty());
    for partial in if originals.is_empty() { dataset.take_live() } else { originals } {
        merge(*partial.downcast().expect("an aggregate has one type of accumulator"));
    }
    let decoded = codec.map_or(Ok(()), |codec| {
        dataset.for_each_record(&mut |bytes| (codec.decode)(bytes).map(&mut merge))
    });
    let output = decoded.and_then(|()| {
        let total = total.unwrap_or_else(|| aggregator.create());
        aggregator.try_finish(total).map_err(|cause| Error::new(ErrorKind::Data, cause))
    });
    blame.clear();
    output.map_err(|error| Failure::of(error.blaming(operator)))
}
