//! What the `prune_fields` pass found.

use std::collections::BTreeMap;

use flume_plan::graph::NodeId;
use syn::Ident;

use super::ids::{Dataset, OpId, RegionId, Ty};

#[derive(Default)]
pub struct Pruned {
    /// For the root of a stage, the type of its records and what is read of them.
    pub sources: BTreeMap<(RegionId, NodeId), (Ty, NamedFields)>,
    /// For a root whose records go only to a filter, what that reads of them.
    pub filters: BTreeMap<(RegionId, NodeId), FirstFilter>,
    /// For a root whose records' fields are a combiner's keys, which those are.
    pub coded_keys: BTreeMap<(RegionId, NodeId), CodedKey>,
    /// The methods that were taken for standard ones.
    pub methods: Vec<StandardMethod>,
    /// For a side of a join whose values are structs, what is read of them afterwards.
    pub joined: BTreeMap<Dataset, NamedFields>,
    /// For the writer of a shuffle, each record in its values: the positions that lead to it through
    /// tuples, and what is read of it afterwards.
    pub shuffles: BTreeMap<OpId, Vec<(Vec<usize>, NamedFields)>>,
}

pub struct CodedKey {
    pub writer: OpId,
    /// The position of each among the source's named fields, and whether nothing else reads it.
    pub fields: Vec<(usize, bool)>,
}

pub struct StandardMethod {
    pub name: Ident,
    /// The types on which a user's method of that name would be found first. Each is given with any
    /// items, and with `()` for them.
    pub receivers: Vec<[syn::Type; 2]>,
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
