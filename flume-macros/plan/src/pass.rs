//! The names of the passes.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A pass that `#[plan(skip(..))]` can turn off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pass {
    SinkFlattens,
    LiftCombiners,
    FusionBlocks,
    Fuse,
    Mscr,
    /// Reads the syntax of closures, so the macro runs it.
    PushFilters,
    /// So does this one.
    PruneFields,
}

impl Pass {
    pub const ALL: [Self; 7] = [
        Self::SinkFlattens,
        Self::LiftCombiners,
        Self::FusionBlocks,
        Self::Fuse,
        Self::Mscr,
        Self::PushFilters,
        Self::PruneFields,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SinkFlattens => "sink_flattens",
            Self::LiftCombiners => "lift_combiners",
            Self::FusionBlocks => "fusion_blocks",
            Self::Fuse => "fuse",
            Self::Mscr => "mscr",
            Self::PushFilters => "push_filters",
            Self::PruneFields => "prune_fields",
        }
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

pub type Skipped = BTreeSet<Pass>;
