//! What a transform's callers know of it: its graph, never its code.
//!
//! A transform is compiled where it is defined, into one function of numbered parts, so that its
//! names keep their meaning. Parts that records enter or leave by run inside the caller's stages.

use serde::{Deserialize, Serialize};

use super::ids::{Dataset, VarId};
use flume_plan::description::Label;
use flume_plan::outline::{Outline, StageSummary};

#[derive(Default, Serialize, Deserialize)]
pub struct Interface {
    /// The version of the macro that made it, whose generated code its callers must match.
    pub version: String,
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// Positions of collections whose elements cannot borrow, because they are `DeserializeOwned`.
    pub turns_owned: Vec<usize>,
    /// Positions of arguments that need one type in every call, which a pasted closure has not.
    pub keeps_type: Vec<usize>,
    /// How many generic parameters stand for `impl Trait`.
    pub anonymous_generics: usize,
    pub results: Vec<Returned>,
    pub returns_tuple: bool,
    pub parts: Vec<Part>,
    /// Whether it has a `sample`, or calls a transform that does.
    pub samples: bool,
    pub dataset_count: usize,
    /// Its operators, and the stages that it runs by itself.
    pub outline: Outline,
    /// Set if it has errors, which its callers must not add to.
    pub is_broken: bool,
}

impl Interface {
    pub const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// `None` if another version of the macro wrote it.
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().filter(|parsed: &Self| parsed.version == Self::VERSION)
    }

    pub fn broken() -> Self {
        Self { version: Self::VERSION.to_owned(), is_broken: true, ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Parameter {
    Collection,
    /// A shared reference or an `Option` of one, passed as it is.
    Copied,
    /// Passed by reference. A closure is pasted at each call, so it takes records that borrow.
    Function,
    /// Only closures use it, so it is passed by reference.
    Borrowed,
    /// A statement may move or change it.
    Consumed,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Returned {
    Collection { ordered: bool, labels: Vec<Label>, ports: Vec<usize> },
    Value,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    pub role: Role,
    /// Earlier parts that must have finished.
    pub needs: Vec<usize>,
    /// Positions of the results that it gives.
    pub results: Vec<usize>,
    /// The datasets that it writes; for driver code, all that it touches.
    pub writes: Vec<Dataset>,
    pub has_effects: bool,
    pub samples: bool,
    /// Whether an entry may give results at the end of a task.
    pub holds_back: bool,
    /// Whether an entry can come to need no more records, whatever its caller does with its results.
    pub ends_by_itself: bool,
    /// Whether it can once its caller needs no more results.
    pub ends_with_caller: bool,
    pub summary: StageSummary,
    /// The stages of the description that driver code runs.
    pub stages: Vec<usize>,
}

#[derive(Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Driver code.
    Driver,
    /// Driver code that only infers types, and is never called.
    #[default]
    Inert,
    /// Takes the records of the parameter at this position.
    Entry(usize),
    /// Reads these datasets, as the root of a stage.
    Reader(Vec<Dataset>),
    /// Reads the source that these variables lead to, through the frames of nested transforms.
    Source(Vec<VarId>),
}
