//! Lifted combiners: each thread summarizes its own records by key, and a reducer merges the
//! summaries.

mod codes;
mod combined;
mod combiner;
mod dense;
mod growth;
mod numbered;
mod numbering;
mod payoff;

pub use combined::Combined;
pub use combiner::Combiner;
pub(crate) use payoff::{Payoff, TableAction};

/// Guesses the heap that an accumulator holds from the size of its encoding, allowing for spare
/// capacity and for headers.
const HEAP_PER_ENCODED_BYTE: usize = 4;
