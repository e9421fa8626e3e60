//! Checkpoints on a disk or a store, and running a stage through them. The driver chooses which to use.
//!
//! A stage that reads files is run a *window* at a time: a part of a file, a file, or some small ones.
//! A window's checkpoint holds its blocks, its pieces of outputs and its counts, and depends on no
//! other window. Any other checkpoint holds what one batch of stages added to one dataset.

mod file;
mod folder;
mod header;
mod parts;
mod runner;
mod windows;

pub use file::{Saved, Writer};
pub use folder::{Folder, PARTIAL_SUFFIX, PARTS_SUFFIX, SUFFIX};
pub use header::{
    DAMAGED, Header, MISSING, NotReusable, OTHER_FORMAT, OTHER_PARTITIONS, Recipe, Span,
};
pub use runner::WindowRunner;
pub use windows::{PlannedWindow, Windows};
