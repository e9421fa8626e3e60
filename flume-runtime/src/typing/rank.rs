//! A total order for anything that can be compared, floats inside tuples included.

use std::cmp::{Ordering, Reverse};

use flume_core::agg::generated::total_order;
use flume_core::types::Witness;
use flume_core::types::shape::{
    Leaf, List, Maybe, Opaque, PathText, Primitive, Ref, Reversed, Slice, Text, for_each_tuple,
};

/// Compares two values of shape `S`.
#[inline(always)]
pub fn rank<T: Rank<S>, S>(_: Witness<S>, a: &T, b: &T) -> Ordering {
    a.rank(b)
}

/// A type of shape `S` that can be ranked.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no order, so it cannot be sorted or ranked",
    label = "this operator compares values of type `{Self}`",
    note = "derive `PartialOrd` for it, or rank by a key, as with `sort_by_key` or `top_by_key`"
)]
pub trait Rank<S> {
    /// Compares in a total order.
    fn rank(&self, other: &Self) -> Ordering;
}

fn sequences<T: Rank<S>, S>(a: &[T], b: &[T]) -> Ordering {
    let mut pairs = a.iter().zip(b).map(|(a, b)| a.rank(b));
    pairs.find(|order| order.is_ne()).unwrap_or_else(|| a.len().cmp(&b.len()))
}

macro_rules! rank {
    ($([$($generics:tt)*] $type:ty: $shape:ty, |$a:ident, $b:ident| $order:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Rank<$shape> for $type {
            #[inline]
            fn rank(&self, $b: &Self) -> Ordering {
                let $a = self;
                $order
            }
        }
    )*};
}

rank! {
    [T: Primitive] T: Leaf, |a, b| total_order(a, b);
    // What cannot be compared even with itself, such as a struct that holds a NaN, goes last.
    [T: PartialOrd] T: Opaque, |a, b| a.partial_cmp(b).unwrap_or_else(|| a.partial_cmp(a).is_none().cmp(&b.partial_cmp(b).is_none()));
    [T: Ord] T: Text, |a, b| a.cmp(b);
    [T: Ord] T: PathText, |a, b| a.cmp(b);
    [T: std::ops::Deref<Target: Rank<S>>, S] T: Ref<S>, |a, b| (**a).rank(b);
    [T: std::ops::Deref<Target = [U]>, U: Rank<S>, S] T: Slice<S>, |a, b| sequences(a, b);
    [T: Rank<S>, S] Vec<T>: List<S>, |a, b| sequences(a, b);
    [T: Rank<S>, S] Option<T>: Maybe<S>, |a, b| sequences(a.as_slice(), b.as_slice());
    [T: Rank<S>, S] Reverse<T>: Reversed<S>, |a, b| b.0.rank(&a.0);
}

macro_rules! rank_tuple {
    ($(($type:ident $shape:ident $index:tt))*) => {
        rank! {
            [$($type: Rank<$shape>, $shape),*] ($($type,)*): ($($shape,)*),
                |a, b| Ordering::Equal$(.then_with(|| a.$index.rank(&b.$index)))*;
        }
    };
}
for_each_tuple!(rank_tuple);
