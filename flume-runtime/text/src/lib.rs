//! CSV, JSON Lines and lines of text, on the public contracts of core and io. Users depend on
//! `flume-runtime`, and only what that crate re-exports is stable.

mod blocks;
mod csv;
mod json;
mod lines;
mod number;
mod stored;
#[cfg(test)]
mod testing;

pub use self::{csv::*, json::*, lines::*};
