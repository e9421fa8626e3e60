//! Shuffles by key. A keyed record is two frames: the key's, then the value's.

mod bucket;
mod filter;
mod groups;
mod index;
mod key;
mod pieces;
mod router;
mod scatter;
mod table;

pub(super) use bucket::ABSENT;
pub(super) use filter::Filter;
pub use groups::Groups;
pub(super) use index::Index;
pub(super) use key::{KeyKind, decode_key, hash_bytes, put_key, spread};
pub(super) use pieces::{Piece, Pieces};
pub(super) use router::Router;
pub use scatter::Scatter;
pub(super) use table::KeyTable;
