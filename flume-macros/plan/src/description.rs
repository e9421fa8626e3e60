//! A job's plan as people see it: the operators as written, its stages, and its MSCRs.
//!
//! The macro writes this as JSON into the job, and the runtime reads it back. Fields that hold text
//! are for display only.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::pass::Pass;

/// An index into [`Description::operators`].
pub type Label = usize;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    pub name: String,
    pub operators: Vec<Operator>,
    pub stages: Vec<Stage>,
    pub mscrs: Vec<Mscr>,
    pub passes: Vec<PassNotes>,
}

/// An operator as the user wrote it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Operator {
    /// Its spelling, such as `flat_map`.
    pub kind: String,
    pub primitive: Primitive,
    /// Whether two runs on one input may give different rows, as with `take`.
    pub may_vary: bool,
    /// The size of its output over that of its input, if the user has said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_ratio: Option<f64>,
    /// The variable that holds its output.
    pub name: Option<String>,
    /// The transform that it is written in.
    pub transform: Option<String>,
    pub file: String,
    pub line: u32,
    pub inputs: Vec<Label>,
    /// The inputs of the enclosing transform that it reads.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<usize>,
    /// The operators whose values its closures capture.
    pub uses: Vec<Label>,
    /// The loop or branch that holds it.
    pub context: Option<String>,
}

/// What an operator is made of: one of FlumeJava's four primitives, or an end of the graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Primitive {
    #[default]
    ParallelDo,
    GroupByKey,
    CombineValues,
    Flatten,
    Source,
    Sink,
    /// Makes one value of a whole collection.
    Aggregate,
}

/// One generated function.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stage {
    pub mscr: usize,
    pub role: Role,
    pub root: Label,
    pub reads: Option<Reads>,
    /// The sides of the join that it reads whose rows may be divided among tasks, if each task has
    /// all of the other side's rows for those keys.
    pub divisible_sides: Vec<usize>,
    /// The size of what it shuffles over that of its input, if its operators have a `size_ratio`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_ratio: Option<f64>,
    pub operators: Vec<Label>,
    /// The operators whose output it stores.
    pub stores: Vec<Label>,
    /// The stages that finish before it starts.
    pub after: BTreeSet<usize>,
}

/// The side of a shuffle that a stage is on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Map,
    Reduce,
}

/// Where a stage's records come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reads {
    Source,
    Shuffle,
    Stored,
}

/// One map-shuffle-combine-reduce step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Mscr {
    /// The loop or branch that holds it.
    pub context: Option<String>,
    pub inputs: Vec<InputChannel>,
    pub groups: Vec<GroupingChannel>,
    /// Outputs that leave it without being grouped.
    pub pass_through: BTreeSet<Label>,
    /// The MSCRs that finish before it starts.
    pub after: BTreeSet<usize>,
}

/// A collection that an MSCR reads, and the operators that it maps over it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputChannel {
    pub from: Label,
    pub operators: Vec<Label>,
    /// Whether it runs inside the stage that makes `from`.
    pub linked: bool,
}

/// A grouping, and the operators that run on its groups.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroupingChannel {
    pub operator: Label,
    pub combiner: Option<Label>,
    /// Whether the combiner runs before the shuffle too.
    pub lifted: bool,
    pub sides: usize,
    /// How many of the sides move records between partitions.
    pub shuffled_sides: usize,
    pub reducer: Vec<Label>,
}

/// What one pass did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PassNotes {
    pub name: Pass,
    pub skipped: bool,
    pub notes: Vec<String>,
}

impl Description {
    /// About how many bytes a stage makes of `input_bytes`. Runners start the smallest first, so
    /// that a join's small side is whole before its large one is read.
    pub fn estimated_output(&self, stage: u32, input_bytes: u64) -> u64 {
        let ratio = self.stages.get(stage as usize).and_then(|stage| stage.size_ratio);
        ratio.map_or(input_bytes, |ratio| (input_bytes as f64 * ratio) as u64)
    }
}

impl Operator {
    /// As in "filter `long`".
    pub fn title(&self) -> String {
        let mut title = self.kind.clone();
        title.extend(self.name.iter().map(|name| format!(" `{name}`")));
        title.extend(self.transform.iter().map(|transform| format!(" in {transform}()")));
        title
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Map => "map",
            Self::Reduce => "reduce",
        })
    }
}
