//! A function after lowering: what each opaque operator of the planner's graphs stands for.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use syn::{Expr, Ident};

use super::interface::Interface;
use flume_plan::Plan;
use flume_plan::description::Label;
use flume_plan::graph::OpId;
use flume_plan::outline::Outline;

/// A type that rustc will infer, held by a witness variable in generated code.
pub type Ty = usize;
pub type VarId = usize;
pub type RegionId = usize;
/// An index into the job's table of datasets.
pub type Dataset = usize;

#[derive(Default)]
pub struct Program {
    pub ops: Vec<Op>,
    pub variables: Vec<Variable>,
    /// The function's own body is the first.
    pub regions: Vec<Region>,
    pub calls: Vec<Call>,
    pub snapshots: Vec<Snapshot>,
    pub type_count: usize,
    /// The region that owns each dataset.
    pub datasets: Vec<RegionId>,
    pub outline: Outline,
    /// Operators whose output has a type that the user wrote, which their closure may depend on.
    pub annotated: std::collections::BTreeSet<OpId>,
    pub has_custom_sink: bool,
    pub is_unfused: bool,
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A `let`, a pattern or a job's parameter.
    Local,
    /// A name that the function does not declare. It may be no variable at all.
    Outer,
    /// Made by the macro.
    Hidden,
    /// A transform's parameter, by its position.
    Parameter(usize),
}

pub struct Variable {
    /// The name that generated code holds it under.
    pub ident: Ident,
    pub origin: Origin,
    pub mutable: bool,
    /// Held as an `Option`, because it exists only if an arm is taken.
    pub optional: bool,
    /// Declared without a value, which a later action assigns.
    pub deferred: bool,
    /// Set for a closure or a view in a transform, whose parts make it again.
    pub remade: Option<Code>,
    /// The driver code that gives it its first value.
    pub definition: Option<OpId>,
}

#[derive(Clone)]
pub struct Capture {
    pub name: Ident,
    pub variable: VarId,
}

/// The user's code, which is pasted somewhere other than where it was written.
#[derive(Clone)]
pub struct Code {
    pub expr: Expr,
    pub captures: Vec<Capture>,
    /// The first operator made after it, which says where it was written.
    pub at: OpId,
}

/// A copy of a variable, made before a statement changes it, for code written earlier.
pub struct Snapshot {
    pub variable: VarId,
    pub copy: VarId,
    pub statement: OpId,
    pub for_code_before: OpId,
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
        call: usize,
        part: usize,
    },
    Driver(Driver),
}

/// A type that may borrow, and its owned form.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub shape: Ty,
    pub owned: Ty,
    pub owned_shape: Ty,
}

#[derive(Clone, Copy)]
pub struct Side {
    pub dataset: Dataset,
    pub key: Crossing,
    pub value: Crossing,
}

#[derive(Clone)]
pub enum Root {
    Source {
        source: Code,
        records: Records,
        with_file: bool,
        with_rejects: bool,
    },
    Load(Dataset),
    Groups {
        sides: Vec<Side>,
        view: View,
    },
    Gather(Dataset, Crossing),
    Sorted(Dataset, Crossing, Order),
    /// A transform's input, by its position among the parameters.
    Input(usize),
}

/// Where a source's record type comes from.
#[derive(Clone)]
pub enum Records {
    Lines,
    Files,
    Typed(Ty),
    Items,
}

/// What a reducer makes of each key's sides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Group,
    Cogroup,
    Join(Join),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
}

#[allow(clippy::large_enum_variant, reason = "there is one for each operator in a job")]
pub enum Element {
    Map {
        function: Code,
        by_ref: bool,
    },
    FlatMap {
        function: Code,
        by_ref: bool,
    },
    FilterMap(Code),
    TryMap {
        function: Code,
        widened: bool,
    },
    MapInit {
        init: Code,
        function: Code,
    },
    KeyBy(Code),
    /// Turns the key owned, so that it may borrow from the element.
    OwnedKeyBy {
        key: Code,
        shape: Ty,
    },
    MapValues(Code),
    ParallelDo {
        function: Code,
        emitters: Vec<Ident>,
    },
    Keys,
    Values,
    SplitResults,
    Own {
        shape: Ty,
    },
    Combine(Aggregation),
    SortValues(Order),
    /// With two outputs, the second gets what fails the test.
    Filter(Code),
    Inspect(Code),
    Take {
        limit: Code,
        ordered: bool,
    },
    Sample(Code),
    /// Sends records to the arm whose flag is set.
    Gate(Vec<Code>),
}

pub enum Write {
    /// With `whole`, the element is the key and the value is `()`.
    Shuffle {
        group: OpId,
        side: Side,
        whole: bool,
        peer: Option<Dataset>,
    },
    Store(Dataset),
    Spread(Dataset, Crossing),
    Stash {
        rows: Dataset,
        sample: Dataset,
        crossing: Crossing,
    },
    Ranges {
        dataset: Dataset,
        crossing: Crossing,
        splitters: Code,
        order: Order,
    },
    /// With no shape, it adds `()` for each element.
    Partial {
        dataset: Dataset,
        shape: Option<Ty>,
        aggregation: Aggregation,
        ordered: bool,
    },
    Sink {
        sink: Code,
        partition: Option<Code>,
        ordered: bool,
    },
    /// A transform's result, by its position.
    Output {
        position: usize,
        declared: Ty,
    },
}

#[derive(Clone)]
pub struct Order {
    pub element: Ty,
    pub by: OrderBy,
}

#[derive(Clone)]
pub enum OrderBy {
    Element { shape: Ty },
    Key { key: Code, shape: Ty },
    Comparison(Code),
}

#[derive(Clone)]
pub struct Aggregation {
    pub aggregator: Aggregator,
    pub value: Ty,
    pub accumulator: Ty,
    pub accumulator_shape: Option<Ty>,
    pub output: Ty,
}

#[derive(Clone)]
pub enum Aggregator {
    /// One of the runtime's own, with its arguments.
    Builtin(&'static str, Vec<Argument>),
    /// One that the user names, whose closures need their parameters' types.
    Constructed(Expr, Vec<Argument>),
    /// The runtime's `fold`, as the user names it.
    Fold(Expr, Vec<Argument>),
    /// A reference to a finished one.
    Given(Code),
    Tuple(Vec<Aggregator>),
}

#[derive(Clone)]
pub enum Argument {
    /// A reference to something to clone.
    Cloned(Code),
    Order(Order),
    /// A function, and the runtime's helper that tells it the type of the values.
    Function(&'static str, Ty, Code),
    /// The type of the values.
    Witness(Ty),
    Plain(Code),
    /// A function that clones what this refers to.
    Cloner(Code),
}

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
    Assign {
        to: Dataset,
        from: Dataset,
    },
    /// A part of a transform that runs on the driver, and the variables for its values.
    Step {
        call: usize,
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
    pub regions: Vec<(Ident, RegionId)>,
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
    /// An argument that a transform takes by value.
    Given(Code),
    Frame,
    /// A builder, and the record type if opening it needs that.
    Source(Code, Option<Ty>),
    Sink(Code, SinkKind, Ty),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SinkKind {
    Text,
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
    Shape(Ty, Ty),
    Key {
        element: Ty,
        key: Code,
        ty: Ty,
    },
    Aggregation(Aggregation),
    /// Inputs of one type keep it; otherwise they turn owned.
    Flatten {
        inputs: Vec<(Ty, Crossing)>,
        output: Ty,
    },
    /// The runtime's check of that name.
    Same(&'static str, Ty, Ty),
    Call(usize),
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

pub enum Passed {
    Collection(Ty),
    /// Evaluated wherever a part of the transform is called.
    Inline(Code),
    /// A reference to the `Option` that holds it.
    Given(Code),
}
