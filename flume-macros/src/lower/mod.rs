//! Statements to graphs: resolves names, derives operators from the four primitives, and records
//! what each piece of the user's code must wait for.
//!
//! [`Lowering`] walks the syntax of one function and reports its mistakes, with a file for each kind
//! of syntax. The parts that it drives know nothing of it:
//!
//! | part | holds |
//! |---|---|
//! | [`variables`] | the names in scope, and what has read or changed each variable |
//! | [`graph`] | the operators, types and open regions so far; [`grouping`] and [`splice`] add to it |
//! | [`carried`] | the collection variables that loops and arms assign |
//! | [`outputs`] | which collections have reached an output |
//! | [`recognizer`] | nothing of its own; it tells pipeline syntax from plain Rust |

mod aggregators;
mod arguments;
mod bindings;
mod captures;
mod carried;
mod chains;
mod elements;
mod finish;
mod flatten;
mod functions;
mod fused_branches;
mod graph;
mod grouping;
mod late_collections;
mod literal_paths;
mod meaning;
mod outline;
mod outputs;
mod own_formats;
mod plain_rust;
mod random_order;
mod recognizer;
mod recomputed_lets;
mod regions;
mod show;
mod shuffles;
mod size_limits;
mod sources_and_sinks;
mod splice;
mod statements;
mod transform_calls;
mod transform_parts;
mod variables;

use std::collections::BTreeMap;
use std::rc::Rc;

use carried::CarriedCollections;
pub use functions::{Transform, job, transform};
use graph::GraphBuilder;
use literal_paths::LiteralPaths;
use outputs::Outputs;
use recognizer::Recognizer;
pub use transform_parts::{Exported, PartBody};

use crate::program::interface::Interface;
use crate::syntax::errors::Errors;

/// The transforms in reach, by the path that a call spells.
pub type Transforms = BTreeMap<String, Rc<Interface>>;

struct Lowering<'a> {
    errors: &'a mut Errors,
    transforms: &'a Transforms,
    /// Whether something was left out because of a mistake, here or in a transform.
    gave_up: bool,
    graph: GraphBuilder,
    carried: CarriedCollections,
    outputs: Outputs,
    paths: LiteralPaths,
}

impl<'a> Lowering<'a> {
    fn new(transforms: &'a Transforms, is_transform: bool, errors: &'a mut Errors) -> Self {
        Self {
            errors,
            transforms,
            gave_up: false,
            graph: GraphBuilder::new(is_transform),
            carried: CarriedCollections::default(),
            outputs: Outputs::default(),
            paths: LiteralPaths::default(),
        }
    }

    fn recognizer(&self) -> Recognizer<'_> {
        Recognizer { variables: &self.graph.variables, transforms: self.transforms }
    }
}
