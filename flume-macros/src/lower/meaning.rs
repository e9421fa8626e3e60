//! What expressions stand for while a function is lowered.

use flume_plan::description::Label;
use flume_plan::graph::Port;
use syn::Expr;

use crate::program::{Lineage, RegionId, Ty, VarId};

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
    /// A collection variable that has no value yet, with the type that its `let` gave it.
    Unassigned(Option<syn::Type>),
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
    pub lineage: Lineage,
    /// The operators that made it, or else the transform's input that it is.
    pub labels: Vec<Label>,
    pub ports: Vec<usize>,
    /// Its number among the collections that have to reach an output.
    pub watched: Option<usize>,
}

impl Meaning {
    /// Gives its collections a lineage.
    pub fn descend(&mut self, lineage: &Lineage) {
        match self {
            Self::Collection(collection) => collection.lineage = lineage.clone(),
            Self::Tuple(parts) => parts.iter_mut().for_each(|part| part.descend(lineage)),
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
