//! Keeps the aggregators that hold their values within the memory budget.

use crate::stage::{Allowance, Worker};
use crate::{Error, ErrorKind, Result};

/// The memory that an exact aggregator's accumulator needs.
#[derive(Clone, Copy)]
pub struct Footprint {
    /// How many values it holds.
    pub values: usize,
    pub(super) bytes: usize,
    pub(super) exact: &'static str,
    pub(super) approximate: &'static str,
}

impl Footprint {
    /// Both together, under the names of the larger.
    #[inline]
    pub(super) fn sum(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
        Some(Self { bytes: a.bytes + b.bytes, ..if a.bytes < b.bytes { b } else { a } })
    }

    /// Takes the memory from `allowance`, or fails.
    #[inline]
    pub fn charge(self, w: &Worker<'_>, allowance: &mut Allowance) -> Result<()> {
        if allowance.covers(w, self.bytes) { Ok(()) } else { Err(self.too_large()) }
    }

    /// Fails if it is over `limit`.
    #[inline]
    pub fn check(self, limit: usize) -> Result<()> {
        if self.bytes <= limit { Ok(()) } else { Err(self.too_large()) }
    }

    #[cold]
    fn too_large(self) -> Error {
        let Self { exact, approximate, .. } = self;
        let message = format!(
            "`{exact}` holds each distinct value, and there are too many for the memory budget; \
             use `agg::{approximate}`, or raise the budget"
        );
        Error::new(ErrorKind::Data, message)
    }
}
