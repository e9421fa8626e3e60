//! The settings that stages read.

use std::path::PathBuf;

use crate::choices::{Choice, ForcedChoices};

/// The part of the user's `Options` that stages and runners read, already checked.
#[derive(Clone, Debug)]
pub struct RunOptions {
    pub threads: usize,
    /// The budget for buffers and tables, in bytes.
    pub memory: u64,
    pub is_memory_set: bool,
    /// In a cluster's worker, how many tasks its stage has.
    pub processes: usize,
    pub temp_dir: PathBuf,
    /// `None` lets each reader choose.
    pub split_size: Option<u64>,
    pub checkpoint_dir: Option<PathBuf>,
    pub runner: RunnerKind,
    /// Whether outputs are checked and described, instead of published.
    pub is_dry_run: bool,
    pub forced: ForcedChoices,
}

impl Default for RunOptions {
    /// One thread and 2 GiB, whatever the machine has.
    fn default() -> Self {
        Self {
            threads: 1,
            memory: 2 << 30,
            is_memory_set: false,
            processes: 1,
            temp_dir: std::env::temp_dir(),
            split_size: None,
            checkpoint_dir: None,
            runner: RunnerKind::Local,
            is_dry_run: false,
            forced: ForcedChoices::default(),
        }
    }
}

impl RunOptions {
    /// Which way `choice` is forced, if it is.
    #[inline]
    #[must_use]
    pub fn forced(&self, choice: Choice) -> Option<bool> {
        self.forced.get(choice)
    }

    /// Whether to make `choice`: as it is forced, and otherwise if it `seems_to_pay`.
    ///
    /// Check apart from this that the choice is correct, since forcing overrides only the estimate.
    #[inline]
    #[must_use]
    pub fn chooses(&self, choice: Choice, seems_to_pay: bool) -> bool {
        self.forced(choice).unwrap_or(seems_to_pay)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunnerKind {
    Local,
    Spark,
}

/// A number of bytes: a `u64`, or text such as `"256MB"` or `"1GiB"`.
// With a second integer type here, `8 << 30` would be an `i32` and lose its high bits silently.
#[diagnostic::on_unimplemented(note = "give a size as a `u64` or as text such as \"256MB\"")]
pub trait Size: ToString {}

impl Size for u64 {}
impl Size for &str {}
impl Size for String {}
impl Size for &String {}
