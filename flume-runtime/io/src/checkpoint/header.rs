//! What a checkpoint says of itself.

use std::collections::BTreeMap;
use std::ops::Range;

use flume_core::counter::Counts;
use serde::{Deserialize, Serialize};

use crate::sink::format::Piece;

/// Why a checkpoint cannot be used, for the report.
pub type NotReusable = String;

pub const MISSING: &str = "it has no checkpoint yet";
pub const DAMAGED: &str = "its checkpoint is damaged";
pub const OTHER_FORMAT: &str = "its checkpoint is in another format";
pub const OTHER_PARTITIONS: &str = "its checkpoint was made with other threads or memory";

/// All that records were made from: each ingredient's name, as the user knows it, and its digest.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe(pub Vec<(String, u128)>);

impl Recipe {
    pub fn add(&mut self, ingredient: &str, digest: u128) {
        self.0.push((ingredient.to_owned(), digest));
    }

    /// Says what differs from `old`, if anything does.
    pub fn check_against(&self, old: &Self) -> Result<(), NotReusable> {
        let changed = self.0.iter().zip(&old.0).find(|(new, old)| new != old);
        let name = changed.map_or("the plan", |((name, _), _)| name);
        if self == old { Ok(()) } else { Err(format!("{name} changed")) }
    }
}

/// The part of one file that is in a window.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub name: String,
    pub version: u128,
    pub offsets: Range<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Header {
    pub recipe: Recipe,
    /// What a window has read. The recipe leaves those files out.
    pub spans: Vec<Span>,
    /// What each of the batch's stages that led to these records added to counters. A rerun that
    /// restores them may skip all of those stages.
    pub counts: BTreeMap<u32, Counts>,
    /// How many partitions its keys were divided among, if it has any.
    pub partitions: Option<u32>,
    pub(super) sinks: Vec<SavedSink>,
    pub(super) body: Body,
}

impl Header {
    pub fn new(recipe: Recipe, spans: Vec<Span>, counts: BTreeMap<u32, Counts>) -> Self {
        Self { recipe, spans, counts, ..Self::default() }
    }

    /// Keyed datasets must agree on their partitions. If no number is `chosen` yet, this chooses it.
    pub fn agree_on(&self, chosen: &mut Option<u32>) -> Result<(), NotReusable> {
        let agrees = self.partitions.is_none_or(|own| *chosen.get_or_insert(own) == own);
        if agrees { Ok(()) } else { Err(OTHER_PARTITIONS.to_owned()) }
    }
}

/// What a window wrote to one output.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedSink {
    pub(super) operator: u32,
    pub(super) path: String,
    /// See [`crate::sink::pieces::Pieces::first_columns`].
    pub(super) columns: Option<String>,
    /// Each with its checksum, if it is a file of its own.
    pub(super) pieces: Vec<(Piece, Option<u128>)>,
}

/// All that precedes the header in its file.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Body {
    pub(super) signature: String,
    pub(super) blocks: Range<u64>,
    pub(super) len: u64,
    pub(super) checksum: u128,
}
