//! Moves records between stages: partitioned, combined, joined and sorted. Users depend on
//! `flume-runtime`, and only what that crate re-exports is stable.

mod borrowed_values;
mod combine;
mod cursor;
mod distinct;
mod join;
mod keyed;
mod lanes;
mod ownership;
mod rows;
mod sort;
mod spread;
mod store;
mod tasks;
mod values;

pub use borrowed_values::BorrowedValues;
pub use keyed::KeySet;
pub use lanes::attempt;
pub use values::Values;

/// What generated code calls.
pub mod generated {
    pub use super::combine::{Combined, Combiner};
    pub use super::distinct::{DropRepeats, FirstOfKeys};
    pub use super::join::{Anti, Full, Inner, Join, Left, Semi};
    pub use super::keyed::{Groups, Scatter, read_back};
    pub use super::ownership::*;
    pub use super::sort::*;
    pub use super::spread::{Gather, Spread};
    pub use super::store::{Load, Loadable, Storable, Store};
}
