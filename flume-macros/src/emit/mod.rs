//! A planned program to Rust. The code calls the runtime and holds no logic of its own.
//!
//! The macro sees no types, so each closure is pasted twice. One copy is in dead code, where rustc
//! infers a witness for each type in the order written. The other is in a stage, after its
//! argument. Dead code equates types but not lifetimes, so a witness never ties a record to a
//! buffer that it only borrows for a moment.

mod aggregators;
mod calls;
mod definitions;
mod driver;
mod elements;
mod erasure;
mod facts;
mod functions;
mod parts;
mod readers;
mod records;
mod remote;
mod stage;
mod variables;
mod writers;

use std::collections::{BTreeMap, BTreeSet};

pub use functions::{export, expression, job, transform};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;

use crate::lower::interface::Parameter;
use crate::lower::program::{Crossing, Dataset, Program, RegionId, Ty, VarId};
use crate::syntax::generated;
use flume_plan::description::Label;
use flume_plan::graph::OpId;

pub struct Planned {
    pub program: Program,
    pub json: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form<'p> {
    Job,
    Expression,
    Transform(&'p [Parameter]),
}

struct Emitter<'p> {
    program: &'p Program,
    form: Form<'p>,
    region: RegionId,
    /// The variables in scope in the generated code, the innermost last.
    visible: Vec<VarId>,
    /// Names bound by the `parallel_do` closures that the current code is pasted into.
    hidden: Vec<Ident>,
    /// Names that may be shadowed where they are needed.
    ambiguous: BTreeSet<Ident>,
    /// Snapshots that have been taken.
    copied: BTreeSet<VarId>,
    /// The variables that the code being emitted has used.
    used: BTreeSet<VarId>,
    /// How many stages and statements have yet to use each dataset.
    pending_uses: BTreeMap<Dataset, usize>,
    /// The variables that a transform keeps in its frame.
    held: BTreeSet<VarId>,
    /// How many results a transform has.
    result_count: usize,
    names: usize,
    remote: remote::Remote,
}

/// The generated name `__{role}{index}`.
fn numbered(role: &str, index: usize, span: Span) -> Ident {
    format_ident!("__{role}{index}", span = span)
}

fn witness(ty: Ty, span: Span) -> Ident {
    numbered("type", ty, span)
}

fn wire(crossing: Crossing, span: Span) -> TokenStream {
    let (ty, shape) = (witness(crossing.owned, span), witness(crossing.owned_shape, span));
    quote_spanned!(span=> __flume::wire(#shape, #ty))
}

fn key_wire(crossing: Crossing, span: Span) -> TokenStream {
    checked("is_key", crossing, &wire(crossing, span), span)
}

/// `value`, if the runtime's `check` holds of the owned type. Otherwise its type stays unknown, and
/// the code that uses it adds no errors.
fn checked(check: &str, crossing: Crossing, value: &TokenStream, span: Span) -> TokenStream {
    let (ty, shape) = (witness(crossing.owned, span), witness(crossing.owned_shape, span));
    let check = Ident::new(check, span);
    quote_spanned!(span=> __flume::#check(#shape, #ty, #value))
}

fn number(value: usize) -> Literal {
    Literal::usize_unsuffixed(value)
}

/// Statements that rustc checks and that never run.
fn dead(statements: &TokenStream, span: Span) -> TokenStream {
    quote_spanned!(span=> #[allow(unreachable_code)] if false { __flume::never(); #statements })
}

/// Says that `place` has the type of `ty`, whatever its lifetimes.
fn tie(ty: Ty, place: &TokenStream, span: Span) -> TokenStream {
    let ty = witness(ty, span);
    dead(&quote_spanned!(span=> #ty.tie(&#place);), span)
}

/// Declares `__local`, a witness of `ty` whose lifetimes are its own.
fn local_witness(ty: Ty, span: Span) -> TokenStream {
    let typed = tie(ty, &quote_spanned!(span=> __local.conjure()), span);
    quote_spanned!(span=> let __local = __flume::Witness::NEW; #typed)
}

impl Emitter<'_> {
    fn span(&self, op: OpId) -> Span {
        generated(self.program.ops[op].span)
    }

    fn fresh(&mut self, role: &str, span: Span) -> Ident {
        self.names += 1;
        numbered(role, self.names, span)
    }

    /// `index` within the job. A transform is told where its own numbers start.
    fn offset(&self, table: &str, index: usize) -> TokenStream {
        let (span, index) = (Span::mixed_site(), number(index));
        let table = Ident::new(table, span);
        match self.form {
            Form::Transform(_) => quote_spanned!(span=> __at.#table + #index),
            _ => quote!(#index),
        }
    }

    fn label(&self, label: Option<Label>) -> TokenStream {
        self.offset("operators", label.unwrap_or_default())
    }

    fn operator(&self, op: OpId) -> TokenStream {
        self.label(self.program.ops[op].label)
    }

    fn datasets(&self, datasets: &[Dataset]) -> TokenStream {
        let datasets = datasets.iter().map(|&dataset| self.offset("datasets", dataset));
        quote!(&[#(#datasets),*])
    }
}
