//! What the `push_filters` pass found.

use std::collections::BTreeMap;

use flume_plan::graph::NodeId;
use syn::Ident;

use super::ids::{Dataset, RegionId, Ty, VarId};
use super::operators::Crossing;
use super::variables::Code;

/// What each source is told.
#[derive(Default)]
pub struct Pushed {
    /// For the source that a variable holds, while it lists its files.
    pub listings: BTreeMap<VarId, SourceFilter>,
    /// For the root of a stage, while it reads.
    pub readers: BTreeMap<(RegionId, NodeId), SourceFilter>,
    pub joins: BTreeMap<(RegionId, NodeId), KeyedField>,
}

pub struct SourceFilter {
    pub wanted: Wanted,
    pub record: Ty,
}

/// The records that the filters after a source let through.
#[expect(clippy::large_enum_variant, reason = "a job has only a few of these")]
pub enum Wanted {
    /// An expression for the runtime's `Predicate`, from one closure.
    Passing { predicate: Code, text: String },
    /// Its parts joined by `&&` if it `needs_all`, and otherwise by `||`.
    Joined { needs_all: bool, parts: Vec<Self> },
}

/// A record is wanted only if `peer` has a key that its `field` is, or starts.
pub struct KeyedField {
    pub record: Ty,
    pub field: Ident,
    /// Whether the key is a tuple that starts with the field.
    pub is_in_tuple: bool,
    pub key: Crossing,
    pub peer: Dataset,
    /// For the closures on the way, a `bool` that must hold, and the type of the closure's result if
    /// that may be inferred from elsewhere. Each needs the witnesses `__records` and `__results`.
    pub confirmations: Vec<(Code, Option<Ty>)>,
}
