//! The least and the greatest values.

use std::any::Any;
use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{Aggregator, or_panic};
use crate::BoxError;

/// `partial_cmp`, with -0.0 below 0.0, and with NaN or any value that holds one last.
///
/// The sign of a computed NaN differs between processors, so it must not matter.
#[inline]
pub fn total_order<T: PartialOrd + 'static>(a: &T, b: &T) -> Ordering {
    let (any_a, any_b): (&dyn Any, &dyn Any) = (a, b);
    if let (Some(&a), Some(&b)) = (any_a.downcast_ref(), any_b.downcast_ref()) {
        return float_order(a, b);
    }
    if let (Some(&a), Some(&b)) = (any_a.downcast_ref::<f32>(), any_b.downcast_ref::<f32>()) {
        return float_order(a.into(), b.into());
    }
    let holds_nan = |value: &T| value.partial_cmp(value).is_none();
    a.partial_cmp(b).unwrap_or_else(|| holds_nan(a).cmp(&holds_nan(b)))
}

#[inline]
fn float_order(a: f64, b: f64) -> Ordering {
    if a.is_nan() || b.is_nan() { a.is_nan().cmp(&b.is_nan()) } else { a.total_cmp(&b) }
}

/// The least value. Of an empty collection it is an error; `.min()` gives an `Option`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Min;

/// The greatest value. Of an empty collection it is an error; `.max()` gives an `Option`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Max;

/// [`Min`] by a comparison.
pub struct MinWith<F>(pub F);

/// [`Max`] by a comparison.
pub struct MaxWith<F>(pub F);

/// The least value by a comparison, if there is one.
pub struct Least<F>(pub F);

/// The greatest value by a comparison, if there is one.
pub struct Greatest<F>(pub F);

macro_rules! extremes {
    ($([$($generics:tt)*] $type:ty: |$this:pat_param, $new:ident, $held:ident| $wins:expr => $output:ty, $finish:expr;)*) => {$(
        impl<$($generics)*> Aggregator<V> for $type {
            type Accumulator = Option<V>;
            type Output = $output;

            #[inline]
            fn create(&self) -> Option<V> {
                None
            }

            #[inline]
            fn add(&self, best: &mut Option<V>, value: V) {
                let ($this, $new) = (self, &value);
                if best.as_ref().is_none_or(|$held| $wins) {
                    *best = Some(value);
                }
            }

            #[inline]
            fn merge(&self, best: &mut Option<V>, other: Option<V>) {
                if let Some(value) = other {
                    self.add(best, value);
                }
            }

            fn finish(&self, best: Option<V>) -> $output {
                or_panic(self.try_finish(best))
            }

            #[inline]
            fn try_finish(&self, best: Option<V>) -> Result<$output, BoxError> {
                $finish(best)
            }
        }
    )*};
}

extremes! {
    [V: PartialOrd + 'static] Min:
        |_, new, held| total_order(new, held).is_lt() => V, required("Min", "min()");
    [V: PartialOrd + 'static] Max:
        |_, new, held| total_order(new, held).is_gt() => V, required("Max", "max()");
    [V, F: Fn(&V, &V) -> Ordering + Sync] MinWith<F>:
        |Self(compare), new, held| compare(new, held).is_lt() => V, required("Min", "min()");
    [V, F: Fn(&V, &V) -> Ordering + Sync] MaxWith<F>:
        |Self(compare), new, held| compare(new, held).is_gt() => V, required("Max", "max()");
    [V, F: Fn(&V, &V) -> Ordering + Sync] Least<F>:
        |Self(compare), new, held| compare(new, held).is_lt() => Option<V>, Ok;
    [V, F: Fn(&V, &V) -> Ordering + Sync] Greatest<F>:
        |Self(compare), new, held| compare(new, held).is_gt() => Option<V>, Ok;
}

#[inline]
pub(super) fn required<V>(
    name: &'static str,
    instead: &'static str,
) -> impl Fn(Option<V>) -> Result<V, BoxError> {
    move |best| best.ok_or_else(|| empty(name, instead))
}

#[cold]
fn empty(name: &str, instead: &str) -> BoxError {
    format!("`{name}` of an empty collection has no value; `.{instead}` gives an `Option`").into()
}

/// The `n` greatest values, greatest first.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Top(pub usize);

/// The `n` greatest values by a comparison, greatest first.
pub struct TopWith<F>(pub usize, pub F);

macro_rules! tops {
    ($([$($generics:tt)*] $type:ty: |$this:pat_param, $a:ident, $b:ident| $order:expr;)*) => {$(
        impl<$($generics)*> Aggregator<V> for $type {
            /// A heap with the least value first.
            type Accumulator = Vec<V>;
            type Output = Vec<V>;

            #[inline]
            fn create(&self) -> Vec<V> {
                Vec::new()
            }

            #[inline]
            fn add(&self, heap: &mut Vec<V>, value: V) {
                let $this = self;
                offer(heap, self.0, value, |$a, $b| $order.is_lt());
            }

            fn merge(&self, heap: &mut Vec<V>, other: Vec<V>) {
                other.into_iter().for_each(|value| self.add(heap, value));
            }

            fn finish(&self, mut heap: Vec<V>) -> Vec<V> {
                let $this = self;
                for end in (1..heap.len()).rev() {
                    heap.swap(0, end);
                    sift_down(&mut heap[..end], |$a, $b| $order.is_lt());
                }
                heap
            }
        }
    )*};
}

tops! {
    [V: PartialOrd + 'static] Top: |_, a, b| total_order(a, b);
    [V, F: Fn(&V, &V) -> Ordering + Sync] TopWith<F>: |Self(_, compare), a, b| compare(a, b);
}

// `BinaryHeap` wants `Ord` on the values, and cannot take a comparison.
#[inline]
fn offer<V>(heap: &mut Vec<V>, limit: usize, value: V, is_less: impl Fn(&V, &V) -> bool) {
    if heap.len() < limit {
        let mut at = heap.len();
        heap.push(value);
        while at > 0 && is_less(&heap[at], &heap[(at - 1) / 2]) {
            heap.swap(at, (at - 1) / 2);
            at = (at - 1) / 2;
        }
    } else if heap.first().is_some_and(|least| is_less(least, &value)) {
        heap[0] = value;
        sift_down(heap, is_less);
    }
}

fn sift_down<V>(heap: &mut [V], is_less: impl Fn(&V, &V) -> bool) {
    let mut at = 0;
    while let Some(left) = heap.get(2 * at + 1) {
        let go_right = heap.get(2 * at + 2).is_some_and(|right| is_less(right, left));
        let child = 2 * at + 1 + usize::from(go_right);
        if !is_less(&heap[child], &heap[at]) {
            return;
        }
        heap.swap(at, child);
        at = child;
    }
}
