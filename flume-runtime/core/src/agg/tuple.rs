//! A tuple of aggregators runs over a tuple of values, field by field.

use super::{Aggregator, Footprint};
use crate::BoxError;
use crate::types::shape::for_each_tuple;

macro_rules! aggregate_tuple {
    ($(($aggregator:ident $value:ident $index:tt))*) => {
        impl<$($value, $aggregator: Aggregator<$value>),*> Aggregator<($($value,)*)>
            for ($($aggregator,)*)
        {
            type Accumulator = ($($aggregator::Accumulator,)*);
            type Output = ($($aggregator::Output,)*);

            #[inline]
            fn create(&self) -> Self::Accumulator {
                ($(self.$index.create(),)*)
            }

            #[inline]
            fn add(&self, accumulator: &mut Self::Accumulator, value: ($($value,)*)) {
                $(self.$index.add(&mut accumulator.$index, value.$index);)*
            }

            #[inline]
            fn merge(&self, accumulator: &mut Self::Accumulator, other: Self::Accumulator) {
                $(self.$index.merge(&mut accumulator.$index, other.$index);)*
            }

            #[inline]
            fn finish(&self, accumulator: Self::Accumulator) -> Self::Output {
                ($(self.$index.finish(accumulator.$index),)*)
            }

            #[inline]
            fn try_finish(&self, accumulator: Self::Accumulator) -> Result<Self::Output, BoxError> {
                Ok(($(self.$index.try_finish(accumulator.$index)?,)*))
            }

            #[inline(always)]
            fn footprint(&self, accumulator: &Self::Accumulator) -> Option<Footprint> {
                let sum = None;
                $(let sum = Footprint::sum(sum, self.$index.footprint(&accumulator.$index));)*
                sum
            }
        }
    };
}
for_each_tuple!(aggregate_tuple);

/// The fields of a tuple may be borrowed, which is how a job's threads share them.
impl<V, G: Aggregator<V>> Aggregator<V> for &G {
    type Accumulator = G::Accumulator;
    type Output = G::Output;

    #[inline]
    fn create(&self) -> Self::Accumulator {
        G::create(self)
    }

    #[inline(always)]
    fn add(&self, accumulator: &mut Self::Accumulator, value: V) {
        G::add(self, accumulator, value);
    }

    #[inline]
    fn merge(&self, accumulator: &mut Self::Accumulator, other: Self::Accumulator) {
        G::merge(self, accumulator, other);
    }

    #[inline]
    fn finish(&self, accumulator: Self::Accumulator) -> Self::Output {
        G::finish(self, accumulator)
    }

    #[inline]
    fn try_finish(&self, accumulator: Self::Accumulator) -> Result<Self::Output, BoxError> {
        G::try_finish(self, accumulator)
    }

    #[inline(always)]
    fn footprint(&self, accumulator: &Self::Accumulator) -> Option<Footprint> {
        G::footprint(self, accumulator)
    }
}
