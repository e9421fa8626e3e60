//! Statements to graphs: resolves names, derives operators from the four primitives, and records
//! what each piece of the user's code must wait for.

mod aggregators;
mod bindings;
mod branches;
mod calls;
mod carried;
mod conditions;
mod describe;
mod elements;
mod exports;
mod expressions;
mod files;
mod finish;
mod functions;
mod graph;
pub mod interface;
mod keyed;
mod plain;
pub mod program;
mod regions;
mod remade;
mod size;
mod statements;
mod uses;
mod variables;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use exports::{Exported, Piece};
pub use functions::{Transform, job, transform};
use proc_macro2::{Span, TokenStream};
use syn::{Expr, Ident};

use self::interface::Interface;
use self::program::{Dataset, Program, RegionId, Ty, VarId};
use crate::syntax::errors::Errors;
use flume_plan::description::Label;
use flume_plan::graph::{Graph, OpId, Port};

/// The transforms in reach, by the path that a call spells.
pub type Transforms = BTreeMap<String, Rc<Interface>>;

/// What an expression stands for.
#[derive(Clone)]
enum Meaning {
    Collection(Collection),
    /// A value that has no name yet.
    Value(VarId, Ty),
    Tuple(Vec<Meaning>),
    Plain(Expr),
    /// What a sink or a loop gives.
    Nothing,
    /// Already reported. Whatever is made from it is too, in silence.
    Mistake,
}

#[derive(Clone)]
struct Collection {
    region: RegionId,
    port: Port,
    ty: Ty,
    guard: Option<VarId>,
    ordered: bool,
    /// `Some` if each record is in its key's partition, provided that these carried variables are.
    aligned: Option<Vec<usize>>,
    /// Whether its elements are known to hold `Values`.
    holds_groups: bool,
    /// The operators that made it, or else the transform's input that it is.
    labels: Vec<Label>,
    ports: Vec<usize>,
    /// Its entry in [`Lowering::made`].
    made: Option<usize>,
}

/// A collection as the user sees it, which has to reach an output.
struct Made {
    span: Span,
    name: Option<Ident>,
    used: bool,
}

#[allow(clippy::large_enum_variant, reason = "there is one for each name in a job")]
enum Binding {
    Variable(VarId),
    Deferred { meaning: Meaning, mutable: bool },
}

/// What lowering has to remember of a variable.
#[derive(Default)]
struct History {
    /// What has to run before it can be read, and before its type is known.
    ready: Vec<OpId>,
    typed: Vec<OpId>,
    /// The last driver code that may have changed it.
    changed: Option<OpId>,
    /// Driver code that has used it since it may last have been moved.
    users: Vec<OpId>,
    /// Operators whose closures capture it.
    captors: Vec<OpId>,
    /// The aggregates that it is computed from.
    values: Vec<Label>,
    /// Whether it is a transform's, and known to be a shared reference or made of them.
    is_view: bool,
}

/// A region whose statements are being lowered.
#[derive(Default)]
struct Frame {
    region: RegionId,
    graph: Graph,
    context: Option<String>,
    last_statement: Option<OpId>,
    /// A statement that everything from here on follows.
    floor: Option<OpId>,
    /// Whether some statement has waited for a stage.
    has_waited: bool,
    /// What has to finish before control leaves the region.
    effects: Vec<OpId>,
    /// What the regions of the statement being lowered need from this one.
    nested_needs: Vec<OpId>,
    imports: BTreeMap<(RegionId, Port), Collection>,
    stores: BTreeMap<(RegionId, Port), (Dataset, OpId)>,
    carried: Vec<Carried>,
}

/// A collection variable that a region assigns, and the dataset that takes it out of there.
#[derive(Clone)]
struct Carried {
    binding: usize,
    dataset: Dataset,
    ty: Ty,
    label: Option<Label>,
    /// Its entry in [`Lowering::alignments`].
    alignment: usize,
    turns_owned: bool,
    /// What the dataset holds now.
    holds: Option<(RegionId, Port)>,
}

/// An arm whose operators stay in the enclosing graph, behind a flag.
struct Arm {
    flag: VarId,
    /// The flags of all the arms of its branch.
    flags: Vec<VarId>,
    statements: TokenStream,
    locals: Vec<(Ident, VarId)>,
}

struct Lowering<'a> {
    errors: &'a mut Errors,
    transforms: &'a Transforms,
    is_transform: bool,
    program: Program,
    frames: Vec<Frame>,
    /// Graphs of finished regions, and the statement that holds each.
    finished: BTreeMap<RegionId, (Graph, Option<OpId>)>,
    scope: Vec<(Ident, Binding)>,
    /// Variables that no scope holds: the macro's own, and those from outside the function.
    unscoped: BTreeMap<Ident, VarId>,
    histories: Vec<History>,
    /// The operator that infers each type.
    typed_by: Vec<Option<OpId>>,
    made: Vec<Made>,
    arms: Vec<Arm>,
    /// For a branch's first flag and a collection, that collection in each arm.
    gates: BTreeMap<(VarId, Port), Vec<Collection>>,
    /// The statement that holds those arms, and the variables that it declares for them.
    arms_statement: Option<(OpId, Vec<VarId>)>,
    /// For each carried variable, the alignment of each collection that is put in it.
    alignments: Vec<Vec<Option<Vec<usize>>>>,
    /// And the operators that made those.
    carried_labels: Vec<Vec<Label>>,
    op_alignments: BTreeMap<OpId, Vec<usize>>,
    has_output: bool,
    /// Whether something was left out because of a mistake, here or in a transform.
    gave_up: bool,
    /// Literal paths, whether each is written, and its line.
    paths: Vec<(std::path::PathBuf, bool, usize)>,
    /// A call that may be a misspelt source, with what to write.
    suspect: Option<(Span, String)>,
}
