//! The bounds of a generic transform.

use std::hash::Hash;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// An element or a value that a generic transform may shuffle, store, copy and collect.
///
/// Every type that has the traits it is made of has it. Borrowed elements such as `&str` turn owned on
/// their way into a parameter with this bound.
#[diagnostic::on_unimplemented(
    note = "derive `Clone`, `serde::Serialize` and `serde::Deserialize`, for a type that owns its data"
)]
pub trait Record: Clone + Send + Sync + Serialize + DeserializeOwned + 'static {}

impl<T: Clone + Send + Sync + Serialize + DeserializeOwned + 'static> Record for T {}

/// A [`Record`] that a generic transform may also group, join and count by.
///
/// ```
/// use flume_runtime::{Key, Record, pipeline};
///
/// pipeline! {
///     fn any_of_each<K: Key, V: Record>(pairs: PTable<K, V>) -> PTable<K, V> {
///         pairs.reduce_by_key(|first, _| first)
///     }
///
///     fn initials() -> u64 {
///         any_of_each(from_iter(["ant", "ape", "bee"]).map(|word| (&word[..1], word))).len()
///     }
/// }
/// assert_eq!(initials().run()?, 2);
/// # Ok::<(), flume_runtime::Error>(())
/// ```
pub trait Key: Record + Hash + Eq {}

impl<T: Record + Hash + Eq> Key for T {}
