//! What generated code is made of, beside readers and collectors.

mod calls;
mod groups;
mod sample;

pub use calls::*;
pub use groups::{combining, comparing, fold_group, folding, keying, sort_group};
pub use sample::{Draw, PositionedStore, Sample};
