//! A function after lowering: what each opaque operator of the planner's graphs stands for.

mod aggregation;
mod driver;
pub mod early_end;
mod ids;
pub mod interface;
mod operators;
mod pruned;
mod pushed;
mod uses;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use flume_plan::Plan;
use flume_plan::description::Label;
use flume_plan::outline::Outline;
use proc_macro2::Span;

pub use aggregation::*;
pub use driver::*;
pub use ids::*;
pub use operators::*;
pub use pruned::*;
pub use pushed::*;
pub use variables::*;

#[derive(Default)]
pub struct Program {
    pub ops: Vec<Op>,
    pub variables: Vec<Variable>,
    /// The function's own body is the first.
    pub regions: Vec<Region>,
    pub calls: Vec<Call>,
    pub snapshots: Vec<Snapshot>,
    pub frozen: BTreeMap<OpId, Vec<Frozen>>,
    pub type_count: usize,
    /// The region that owns each dataset.
    pub datasets: Vec<RegionId>,
    pub outline: Outline,
    /// Operators whose output has a type that the user wrote, which their closure may depend on.
    pub annotated: BTreeSet<OpId>,
    pub has_custom_sink: bool,
    pub is_unfused: bool,
    pub pushed: Pushed,
    pub pruned: Pruned,
    /// Whether some closure uses a name that may or may not be a variable.
    pub has_ambiguous_captures: bool,
    /// Whether stored records keep their position in the input, for a later `sample`.
    pub stores_positions: bool,
    /// Whether it is a transform with a type parameter.
    pub is_generic: bool,
}

/// A straight run of statements, which is planned as one graph.
#[derive(Default)]
pub struct Region {
    pub plan: Option<Plan>,
    /// Parameters, or the variables of a loop's or arm's pattern.
    pub bound: Vec<VarId>,
    pub items: Vec<syn::Item>,
    /// For each stage of the plan, its index in the description.
    pub stage_ids: Vec<usize>,
    /// Its number in the description.
    pub key: usize,
}

pub struct Op {
    pub work: Work,
    pub span: Span,
    pub region: RegionId,
    pub label: Option<Label>,
    /// Whether its input rows and its output rows are its label's.
    pub counts: (bool, bool),
    /// A flag, set if the arm that holds it is taken.
    pub guard: Option<VarId>,
    pub input: Option<Ty>,
    pub outputs: Vec<Ty>,
    /// Whether its records are in the partition of their key.
    pub aligned: bool,
}

#[allow(clippy::large_enum_variant, reason = "there is one for each operator in a job")]
pub enum Work {
    Root(Root),
    Element(Element),
    Write(Write),
    Flatten,
    /// A part of a transform that runs in the caller's stage.
    Part {
        call: CallId,
        part: usize,
    },
    Driver(Driver),
}
