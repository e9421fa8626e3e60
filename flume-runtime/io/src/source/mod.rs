//! Sources.

mod custom;
pub mod decompress;
pub mod fault;
pub(crate) mod files;
mod folder_types;
pub(crate) mod items;
pub mod partition;
pub mod paths;
pub mod pruning;
pub(crate) mod reject;
pub mod selection;
pub mod settings;
mod streams;
pub mod tiling;

pub use custom::Source;
pub use items::shipped::ImportedItems;
pub use reject::Reject;

pub(crate) mod generated {
    pub use super::custom::{Custom, CustomReader, CustomSource};
    pub use super::files::{Files, FilesReader, FilesSource};
    pub use super::items::{Items, ItemsReader, ItemsSource, draw_items_in_multiples_of};
    pub use super::paths::Paths;
    pub use super::streams::{OpenStream, Streams, StreamsReader, StreamsSource};
}

/// The position of the first record of a file or split, far from that of any other.
pub fn first_position(index: u64) -> u64 {
    index.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}
