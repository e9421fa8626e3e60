//! Has rustc confirm that the methods which `prune_fields` took for standard ones are.
//!
//! Lookup tries a receiver as it is before it adds or removes a reference. So a user's trait comes first
//! if it takes the receiver as it is and the standard method does not, and then it may read any field.
//! Code that never runs calls a stand-in on each such receiver. The user's method ties with that, which
//! is a compile error.

use flume_core::types::Witness;
/// It stands for every iterator.
pub use flume_shuffle::Values;

macro_rules! stand_ins {
    ($($name:ident)*) => {
        #[allow(missing_docs, clippy::wrong_self_convention, reason = "each is named for a method")]
        /// Its name is what rustc's error shows.
        pub trait RenameYourMethodOrSkipPruneFields: Sized {
            $(fn $name(self) -> Witness<Self> {
                Witness::NEW
            })*
        }
    };
}

stand_ins! {
    all and_then any as_mut as_ref by_ref chunks clone collect count dedup_by_key enumerate expect
    filter filter_map find find_map flat_map fold for_each inspect is_empty is_none is_none_or is_some
    is_some_and iter iter_mut last len map map_or map_or_else map_while max_by max_by_key min_by
    min_by_key next nth peek peekable pop position retain rev reverse skip skip_while sort_by
    sort_by_key sort_unstable_by sort_unstable_by_key step_by take take_while truncate unwrap windows
    zip
}

macro_rules! receivers {
    ($([$($item:ident)?] $type:ty),*) => {$(
        impl<$($item)?> RenameYourMethodOrSkipPruneFields for $type {}
        impl<$($item)?> RenameYourMethodOrSkipPruneFields for &$type {}
        impl<$($item)?> RenameYourMethodOrSkipPruneFields for &mut $type {}
    )*};
}
receivers!([T] Option<T>, [T] Vec<T>, [T] Values<T>, [] String);
