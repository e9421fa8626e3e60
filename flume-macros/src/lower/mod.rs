//! Statements to graphs: resolves names, derives operators from the four primitives, and records
//! what each piece of the user's code must wait for.
//!
//! [`Lowering`] walks one function. What it remembers on the way is in [`state`], and each other
//! file adds the methods for one kind of syntax.

mod aggregators;
mod arguments;
mod assigned_collections;
mod bindings;
mod captures;
mod chains;
mod elements;
mod finish;
mod flatten;
mod functions;
mod fused_branches;
mod graph;
mod meaning;
mod outline;
mod plain_rust;
mod recomputed_lets;
mod regions;
mod short_circuits;
mod shuffles;
mod size_limits;
mod sources_and_sinks;
mod state;
mod statements;
mod transform_calls;
mod transform_parts;
mod variables;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use functions::{Transform, job, transform};
use meaning::{Collection, Meaning};
use state::{Alignments, Arms, History, LiteralPaths, Names, Outputs, Regions, Types};
pub use transform_parts::{Exported, PartBody};

use crate::program::Program;
use crate::program::interface::Interface;
use crate::syntax::errors::Errors;

/// The transforms in reach, by the path that a call spells.
pub type Transforms = BTreeMap<String, Rc<Interface>>;

struct Lowering<'a> {
    errors: &'a mut Errors,
    transforms: &'a Transforms,
    is_transform: bool,
    /// Whether something was left out because of a mistake, here or in a transform.
    gave_up: bool,
    program: Program,
    names: Names,
    /// One for each of the program's variables.
    histories: Vec<History>,
    types: Types,
    regions: Regions,
    arms: Arms,
    alignments: Alignments,
    outputs: Outputs,
    paths: LiteralPaths,
}

impl<'a> Lowering<'a> {
    fn new(transforms: &'a Transforms, is_transform: bool, errors: &'a mut Errors) -> Self {
        let mut lowering = Self {
            errors,
            transforms,
            is_transform,
            gave_up: false,
            program: Program::default(),
            names: Names::default(),
            histories: Vec::new(),
            types: Types::default(),
            regions: Regions::default(),
            arms: Arms::default(),
            alignments: Alignments::default(),
            outputs: Outputs::default(),
            paths: LiteralPaths::default(),
        };
        lowering.open_region(None);
        lowering
    }
}
