//! What runs on the driver, between stages.

use std::rc::Rc;

use flume_plan::description::Label;
use proc_macro2::TokenStream;

use super::aggregation::{Aggregation, Order};
use super::ids::{CallId, Dataset, OpId, RegionId, Ty, VarId};
use super::interface::Interface;
use super::operators::Crossing;
use super::variables::Code;

pub enum Driver {
    Statement(Statement),
    /// `let name: Type;` for a value.
    Declare {
        variable: VarId,
        ty: Ty,
        annotation: Option<syn::Type>,
    },
    Let {
        variable: VarId,
        init: Init,
    },
    Value {
        variable: VarId,
        dataset: Dataset,
        aggregation: Aggregation,
    },
    Splitters {
        variable: VarId,
        sample: Dataset,
        crossing: Crossing,
        order: Order,
    },
    /// Makes `to` a name for all the records of `from`.
    Assign {
        to: Dataset,
        from: Vec<Dataset>,
    },
    /// A part of a transform that runs on the driver, and the variables for its values.
    Part {
        call: CallId,
        part: usize,
        values: Vec<(usize, VarId)>,
    },
    /// Dead code, which is there for rustc to infer types from.
    Infer(Fact),
}

/// The user's plain Rust, which stays where it was written.
#[derive(Default)]
pub struct Statement {
    pub tokens: TokenStream,
    /// Placeholders in `tokens`, and the regions that go there.
    pub regions: Vec<(String, RegionId)>,
    pub mentions: Vec<VarId>,
    pub declares: Vec<VarId>,
    pub mutates: Vec<VarId>,
    /// The first operator made for it.
    pub since: OpId,
    /// Set if `tokens` is an expression whose value leaves the region.
    pub yields: Option<Yield>,
}

#[derive(Clone, Copy)]
pub enum Yield {
    Tail,
    /// A transform's result, by its position.
    Result(usize),
}

pub enum Init {
    Plain(Code),
    /// A count that the threads of a stage draw on, as `take` does.
    Limit(Code),
    /// An argument that a transform takes by value.
    Given(Code),
    Frame,
    /// A builder, and the record type if opening it needs that.
    Source(Code, Option<Ty>),
    /// With the sources whose records it gets unchanged.
    Sink(Code, SinkKind, Ty, Lineage),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SinkKind {
    Lines,
    Jsonl,
    /// With the shape of its records.
    Csv(Ty),
    Parquet,
    Custom,
}

pub enum Fact {
    /// The types of an operator's outputs.
    Outputs(OpId),
    Annotated(Ty, syn::Type),
    Pair {
        pair: Ty,
        key: Ty,
        value: Ty,
    },
    Fields {
        tuple: Ty,
        fields: Vec<Ty>,
    },
    Crossing(Ty, Crossing),
    /// The same for a key, which may also be an array of `&str`.
    KeyCrossing(Ty, Crossing),
    Shape(Ty, Ty),
    /// The written type if it has a lifetime, and otherwise one that no record holds.
    IfBorrowed(Ty, syn::Type),
    /// Whether a group's `value` holds any of the `named` types, each from an `IfBorrowed`.
    Ownership {
        value: Crossing,
        named: Vec<Ty>,
        ownership: Ty,
    },
    Key {
        element: Ty,
        key: Code,
        ty: Ty,
    },
    /// Whether a ranking key can be kept with its element.
    KeyHandling {
        key: Ty,
        shape: Ty,
        handling: Ty,
    },
    /// The shape of a `key` if it borrows from the element itself, and otherwise the opaque one.
    BorrowedKey {
        element: Ty,
        probe: Code,
        key: Ty,
        shape: Ty,
    },
    /// What is inside an `Option`.
    Present {
        option: Ty,
        value: Ty,
    },
    Aggregation(Aggregation),
    /// Inputs of one type keep it; otherwise they turn owned.
    Flatten {
        inputs: Vec<(Ty, Crossing)>,
        output: Ty,
    },
    /// The runtime's check of that name.
    Same(&'static str, Ty, Ty),
    Call(CallId),
}

/// One use of a transform.
pub struct Call {
    pub function: syn::Path,
    pub interface: Rc<Interface>,
    pub arguments: Vec<Passed>,
    pub results: Vec<Ty>,
    pub frame: Code,
    pub first_label: Label,
    pub first_stage: usize,
    pub first_dataset: Dataset,
}

impl Call {
    /// The caller's numbers for datasets of the transform.
    pub fn datasets(&self, own: &[Dataset]) -> Vec<Dataset> {
        own.iter().map(|dataset| Dataset(dataset.0 + self.first_dataset.0)).collect()
    }
}

pub enum Passed {
    Collection(Ty),
    /// Evaluated wherever a part of the transform is called.
    Inline(Code),
    /// A reference to the `Option` that holds it.
    Given(Code),
}

/// The file sources that a collection's elements come from. An output with no `Row`s gets their columns.
#[derive(Clone, Default)]
pub struct Lineage {
    /// Empty if some elements come from elsewhere, or from both sides of a join.
    pub sources: Vec<Label>,
    /// Whether a closure has made new elements of them.
    pub is_changed: bool,
}

impl Lineage {
    pub fn of_all<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let are_known = parts.clone().all(|part| !part.sources.is_empty());
        let sources = parts.clone().filter(|_| are_known).flat_map(|part| &part.sources);
        let sources = Vec::from_iter(std::collections::BTreeSet::from_iter(sources.copied()));
        Self { sources, is_changed: parts.into_iter().any(|part| part.is_changed) }
    }
}
