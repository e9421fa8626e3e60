//! What the `prune_fields` pass found.

use std::collections::BTreeMap;

use flume_plan::graph::NodeId;
use syn::Ident;

use super::ids::{OpId, RegionId, Ty};

#[derive(Default)]
pub struct Pruned {
    /// For the root of a stage, the type of its records and what is read of them.
    pub sources: BTreeMap<(RegionId, NodeId), (Ty, NamedFields)>,
    /// For a root whose records go only to a filter, what that reads of them.
    pub filters: BTreeMap<(RegionId, NodeId), FirstFilter>,
    /// The calls on a `Vec` that were taken for a slice's methods.
    pub slice_methods: Vec<Ident>,
    /// For the writer of a shuffle, each record in its values: the positions that lead to it through
    /// tuples, and what is read of it afterwards.
    pub shuffles: BTreeMap<OpId, Vec<(Vec<usize>, NamedFields)>>,
}

pub struct FirstFilter {
    pub node: NodeId,
    pub record: Ty,
    pub fields: NamedFields,
}

/// All that closures can read of a struct.
pub struct NamedFields {
    /// Each with what is read inside it, unless that may be anything.
    pub fields: Vec<(Ident, Option<NamedFields>)>,
    /// Whether the struct is encoded, with placeholders in it.
    pub is_sent: bool,
}
