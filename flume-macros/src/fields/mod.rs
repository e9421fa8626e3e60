//! The `prune_fields` pass: finds the fields of a source's records that any later closure can read.
//!
//! It follows each record through the graph and through the syntax of closures. A use that it does not
//! understand keeps the value whole, so that costs only speed. It changes no graph and no type. The
//! runtime checks what the syntax cannot show, and gives each unread field a placeholder.

mod closures;
mod coded_keys;
mod findings;
mod flow;
mod holding;
mod methods;
mod patterns;
mod places;

use crate::program::Program;

pub fn prune(program: &mut Program) {
    let (pruned, notes) = findings::of(program, &flow::follow(program));
    program.pruned = pruned;
    program.outline.pruned.extend(notes);
}
