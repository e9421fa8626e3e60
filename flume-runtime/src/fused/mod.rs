//! What generated code is made of, beside readers and collectors.

mod calls;
mod datasets;
mod erased;
mod groups;
mod parts;
mod sample;

pub use calls::*;
pub use datasets::Datasets;
pub use erased::Erased;
pub use groups::{combining, comparing, fold_group, folding, keying, sort_group};
pub use parts::{Argument, Event, Frame, Offsets, Site};
pub use sample::{Draw, Sample};
