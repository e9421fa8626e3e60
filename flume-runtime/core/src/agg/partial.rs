//! Aggregates a collection to a value with no shuffle: workers leave partial results, and the
//! driver merges them.

use std::marker::PhantomData;

use super::Aggregator;
use crate::codec::Codec;
use crate::dataset::Dataset;
use crate::stage::{Allowance, Blame, Failure, Run, Worker};
use crate::types::Witness;
use crate::{Error, ErrorKind, Result};

/// One worker's part of an aggregate.
pub struct Partial<V, A> {
    accumulator: Option<A>,
    codec: Option<Codec<A>>,
    output: usize,
    operator: u32,
    ordered: bool,
    allowance: Allowance,
    values: PhantomData<fn(V)>,
}

impl<V, A> Partial<V, A> {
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
        let allowance = Allowance::default();
        Self { accumulator: None, codec, output, operator, ordered, allowance, values: PhantomData }
    }
}

impl<V, A: Send + 'static> Partial<V, A> {
    /// Adds one value.
    #[inline]
    pub fn add<G: Aggregator<V, Accumulator = A>>(&mut self, w: &Worker<'_>, value: V, with: &G) {
        let accumulator = self.accumulator.get_or_insert_with(|| with.create());
        with.add(accumulator, value);
        if let Some(footprint) = with.footprint(accumulator)
            && let Err(error) = footprint.charge(w, &mut self.allowance)
        {
            w.fail(error.blaming(self.operator));
        }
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
    // What would not read back exactly stays live, which also keeps the checkpoint from being saved.
    // An empty record holds its place in the order.
    let bytes = codec.exact_bytes(&accumulator).unwrap_or_else(|| {
        dataset.push_live(w.task(), Box::new(accumulator));
        Vec::new()
    });
    dataset.push_record(w, w.task(), &bytes)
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
    let limit = Allowance::limit(&run.context.options);
    let mut merge = |partial| {
        let Some(total) = &mut total else {
            total = Some(partial);
            return Ok(());
        };
        aggregator.merge(total, partial);
        aggregator.footprint(total).map_or(Ok(()), |footprint| footprint.check(limit))
    };
    let mut live = (dataset.take_live().into_iter())
        .map(|partial| *partial.downcast().expect("an aggregate has one type of accumulator"));
    let decoded = codec.map_or(Ok(()), |codec| {
        dataset.for_each_record(&mut |bytes| {
            let kept = if bytes.is_empty() { live.next() } else { None };
            kept.map_or_else(|| (codec.decode)(bytes), Ok).and_then(&mut merge)
        })
    });
    let merged = decoded.and_then(|()| live.try_for_each(merge));
    let output = merged.and_then(|()| {
        let total = total.unwrap_or_else(|| aggregator.create());
        aggregator.try_finish(total).map_err(|cause| Error::new(ErrorKind::Data, cause))
    });
    blame.clear();
    output.map_err(|error| Failure::of(error.blaming(operator)))
}
