//! Flume's planner. Depend on `flume-runtime`, not on this crate.
//!
//! The macro builds a [`graph::Graph`] in which the user's code is only opaque ids, and [`plan`]
//! turns it into stages, always the same ones. The macro sums those up in an [`outline::Outline`],
//! from which comes the [`description::Description`] that the runtime shows.

mod clusters;
mod describe;
pub mod description;
pub mod graph;
mod ids;
mod invariants;
mod names;
pub mod outline;
mod pass;
mod passes;
mod planner;
#[cfg(test)]
mod random_graphs;
mod schedule;
mod sharing;
#[cfg(test)]
mod sketch;

pub use describe::describe;
pub use pass::{Pass, Skipped};
pub use planner::{Plan, plan};
pub use schedule::{Stage, Step};
