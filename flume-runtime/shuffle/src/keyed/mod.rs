//! Shuffles by key. A keyed record is two frames: the key's, then the value's.

mod bucket;
mod by_partition;
mod filter;
mod groups;
mod index;
mod key;
mod naming;
mod packed_index;
mod records;
mod router;
mod scatter;
mod set;
mod streamed_side;
mod subpartitions;
mod table;

pub(crate) use bucket::ABSENT;
pub use groups::Groups;
pub(crate) use index::Index;
pub(crate) use key::{KeyKind, decode_key, hash_bytes, put_key, spread};
pub(crate) use naming::KeyNamer;
pub(crate) use packed_index::PackedIndex;
pub(crate) use records::retain_records;
pub(crate) use router::Router;
pub use scatter::{Scatter, read_back};
pub use set::KeySet;
pub(crate) use subpartitions::{Subpartition, Subpartitions};
pub(crate) use table::KeyTable;
