//! A planned program to Rust. The code calls the runtime and holds no logic of its own.
//!
//! The macro sees no types, so each closure is pasted twice. One copy is in dead code, where rustc
//! infers a witness for each type in the order written. The other is in a stage, after its
//! argument. Dead code equates types but not lifetimes, so a witness never ties a record to a
//! buffer that it only borrows for a moment.

mod aggregators;
mod closure_erasure;
mod comparisons;
mod dataset_uses;
mod driver;
mod early_end;
mod elements;
mod fields;
mod filters;
mod functions;
mod ownership;
mod readers;
mod routing;
mod scope;
mod shuffles;
mod spark_definitions;
mod spark_stages;
mod stage;
mod task_end;
mod transform_body;
mod transform_calls;
mod type_inference;
mod variables;
mod writers;

use flume_plan::description::Label;
pub use functions::{export, expression, job, transform};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;

use crate::program::interface::Parameter;
use crate::program::{Crossing, Dataset, OpId, Program, RegionId, Ty};
use crate::syntax::generated;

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
    scope: scope::Scope,
    dataset_uses: dataset_uses::DatasetUses,
    spark: spark_stages::Shipping,
    /// How many results a transform has.
    result_count: usize,
    /// How many names [`Self::fresh`] has made.
    names: usize,
}

/// The generated name `__{role}{index}`.
fn numbered(role: &str, index: impl Into<usize>, span: Span) -> Ident {
    format_ident!("__{role}{}", index.into(), span = span)
}

fn witness(ty: Ty, span: Span) -> Ident {
    ty.witness(span)
}

fn key_wire(crossing: Crossing, span: Span) -> TokenStream {
    let (ty, shape) = (witness(crossing.owned, span), witness(crossing.owned_shape, span));
    let compared = comparisons::of_crossing(crossing, span);
    quote_spanned!(span=> { #compared __flume::key_wire(#shape, #ty) })
}

/// `value`, if the runtime's `check` holds of the owned type. Otherwise its type stays unknown, and
/// the code that uses it adds no errors.
fn checked(check: &str, crossing: Crossing, value: &TokenStream, span: Span) -> TokenStream {
    let (ty, shape) = (witness(crossing.owned, span), witness(crossing.owned_shape, span));
    let check = Ident::new(check, span);
    quote_spanned!(span=> __flume::#check(#shape, #ty, #value))
}

fn number(value: impl Into<usize>) -> Literal {
    Literal::usize_unsuffixed(value.into())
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

impl<'p> Emitter<'p> {
    fn new(program: &'p Program, form: Form<'p>) -> Self {
        Self {
            program,
            form,
            region: RegionId::BODY,
            scope: scope::Scope::new(program),
            dataset_uses: dataset_uses::DatasetUses::default(),
            spark: spark_stages::Shipping::new(program, form),
            result_count: 0,
            names: 0,
        }
    }

    fn span(&self, op: OpId) -> Span {
        generated(self.program.ops[op].span)
    }

    fn fresh(&mut self, role: &str, span: Span) -> Ident {
        self.names += 1;
        numbered(role, self.names, span)
    }

    /// `index` within the job. A transform is told where its own numbers start.
    fn offset(&self, table: &str, index: impl Into<usize>) -> TokenStream {
        let (span, index) = (Span::mixed_site(), number(index));
        let table = Ident::new(table, span);
        match self.form {
            Form::Transform(_) => quote_spanned!(span=> __at.#table + #index),
            Form::Job | Form::Expression => quote!(#index),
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
