//! Records between stages: encoded, partitioned, combined, sorted and spilled.

pub(crate) mod codec;
mod combine;
mod cursor;
mod dataset;
mod frame;
mod hints;
mod join;
mod keyed;
mod lanes;
mod out;
mod rows;
mod sort;
mod spread;
mod storage;
mod store;
mod tasks;
mod values;
mod wire;

pub use dataset::Dataset;
pub(crate) use dataset::{BLOCK_FORMAT, Slot};
#[cfg(feature = "spark")]
pub(crate) use storage::Block;
pub(crate) use storage::Storage;
pub use values::Values;

pub(crate) mod generated {
    pub use super::combine::{Combined, Combiner};
    pub use super::join::{Anti, Full, Inner, Join, Left, Semi};
    pub use super::keyed::{Groups, Scatter};
    pub use super::sort::{Ranges, Sorted, Splitters, Stash, sort_values, splitters};
    pub use super::spread::{Gather, Spread};
    pub use super::store::{Load, Loadable, Storable, Store};
    pub use flume_core::codec::wire::{Decode, Encode, GroupKey, Wire};
    pub use flume_core::codec::{Codec, Portable};
    pub use flume_core::dataset::Dataset;
}
