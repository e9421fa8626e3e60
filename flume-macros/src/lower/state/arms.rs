//! The arms of fused branches that are being lowered.

use std::collections::BTreeMap;

use flume_plan::graph::Port;
use proc_macro2::TokenStream;
use syn::Ident;

use crate::lower::meaning::Collection;
use crate::program::{OpId, VarId};

/// An arm whose operators stay in the enclosing graph, behind a flag.
pub struct Arm {
    pub flag: VarId,
    /// The flags of all the arms of its branch.
    pub flags: Vec<VarId>,
    /// The first operator made in it.
    pub since: OpId,
    pub statements: TokenStream,
    pub locals: Vec<(Ident, VarId)>,
}

#[derive(Default)]
pub struct Arms {
    /// The innermost last.
    pub open: Vec<Arm>,
    /// For a branch's first flag and a collection, that collection in each arm.
    pub gates: BTreeMap<(VarId, Port), Vec<Collection>>,
    /// The statement that holds the open arms, and the variables that it declares for them.
    pub statement: Option<(OpId, Vec<VarId>)>,
}

impl Arms {
    /// The flag of the innermost arm.
    pub fn guard(&self) -> Option<VarId> {
        self.open.last().map(|arm| arm.flag)
    }
}
