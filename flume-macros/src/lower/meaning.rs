//! What expressions stand for while a function is lowered.

use flume_plan::description::Label;
use flume_plan::graph::Port;
use syn::Expr;

use crate::program::{RegionId, Ty, VarId};

flume_plan::ids! {
    /// A collection variable that a loop or an arm assigns.
    CarriedId;
}

/// `Some` if each record is in its key's partition, provided that those of these variables are.
pub type Alignment = Option<Vec<CarriedId>>;

/// What an expression stands for.
#[derive(Clone)]
pub enum Meaning {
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
pub struct Collection {
    pub region: RegionId,
    pub port: Port,
    pub ty: Ty,
    pub guard: Option<VarId>,
    pub ordered: bool,
    pub aligned: Alignment,
    /// Whether its elements are known to hold `Values`.
    pub holds_groups: bool,
    /// The sources whose records it holds as they were read. Empty if any may have been changed.
    pub sources: Vec<Label>,
    /// The operators that made it, or else the transform's input that it is.
    pub labels: Vec<Label>,
    pub ports: Vec<usize>,
    /// Its number among the collections that have to reach an output.
    pub watched: Option<usize>,
}

impl Meaning {
    /// Says that its collections hold some of the records of `sources`, unchanged.
    pub fn keep_sources(&mut self, sources: &[Label]) {
        match self {
            Self::Collection(collection) => collection.sources = sources.to_vec(),
            Self::Tuple(parts) => parts.iter_mut().for_each(|part| part.keep_sources(sources)),
            _ => {}
        }
    }
}

pub fn holds_collection(parts: &[Meaning]) -> bool {
    parts.iter().any(|part| match part {
        Meaning::Tuple(parts) => holds_collection(parts),
        other => matches!(other, Meaning::Collection(_) | Meaning::Mistake),
    })
}
