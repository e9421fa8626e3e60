//! What lets a stage run in a Spark worker, which never runs the job's own code.
//!
//! The stage is emitted a second time, in a closure that captures only witnesses and makes its own
//! copy of each variable. Only rustc knows whether a variable serializes, so the code for a copy
//! can both unpack it and run its `let` again, on copies of that one's inputs.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, Ident};

use super::spark_definitions::{self, Definition};
use super::{Emitter, Form, comparisons, dead, number, numbered};
use crate::program::interface::Parameter;
use crate::program::{CallId, Init, Origin, Passed, Program, VarId};
use crate::syntax::name_of;
use flume_plan::graph::OpId;

/// Each `let` gets its own copies of its inputs, so unbounded chains of them could double the code.
const MAX_REPEATED_LETS: usize = 16;

#[derive(Default)]
pub(super) struct Shipping {
    is_wanted: bool,
    definitions: BTreeMap<VarId, Definition>,
    /// Inputs of definitions that are packed where they are declared, before anything moves them.
    kept: BTreeSet<VarId>,
    /// The variables whose witnesses have been used.
    typed: BTreeSet<VarId>,
    /// What stands for each variable in the worker's code that is being emitted.
    pub copies: BTreeMap<VarId, Ident>,
    /// The variables of a transform that its caller's stages use.
    pub exposed: BTreeSet<VarId>,
}

impl Shipping {
    pub(super) fn new(program: &Program, form: Form<'_>) -> Self {
        if !cfg!(feature = "spark") || form == Form::Expression {
            return Self::default();
        }
        let definitions = spark_definitions::find(program);
        let is_settled = |&variable: &VarId| {
            let declared = &program.variables[variable];
            let is_owned = match (declared.origin, form) {
                (Origin::Parameter(position), Form::Transform(modes)) => {
                    modes[position] == Parameter::Consumed
                }
                (origin, _) => origin == Origin::Local,
            };
            let declaration = spark_definitions::declaration(program, variable);
            let is_empty = declaration.is_some_and(|(local, _)| local.init.is_none());
            is_owned && !declared.mutable && !declared.deferred && !is_empty
        };
        let kept = definitions
            .values()
            .flat_map(|d| d.inputs.iter().copied())
            .filter(is_settled)
            .collect();
        Self { is_wanted: true, definitions, kept, ..Self::default() }
    }
}

fn packing(witness: &TokenStream, span: Span) -> TokenStream {
    quote_spanned!(span=> (&&&&&__flume::PackingProbe(#witness)).__flume_packing())
}

/// The local code has been linted already.
fn unlinted(statements: &TokenStream, span: Span) -> TokenStream {
    quote_spanned!(span=> #[allow(unused, clippy::all, clippy::pedantic, clippy::nursery)] { #statements };)
}

impl Emitter<'_> {
    /// Goes before the function's code, and is emitted after it.
    pub(super) fn remote_preamble(&self) -> TokenStream {
        let span = Span::mixed_site();
        let witnesses = self.spark.typed.iter().map(|&variable| numbered("sent", variable, span));
        let kept_variables = (self.spark.is_wanted && self.form == Form::Job).then(
            || quote_spanned!(span=> let __kept_variables = __flume::KeptVariables::default();),
        );
        quote_spanned!(span=> #(let #witnesses = __flume::Witness::NEW;)* #kept_variables)
    }

    fn kept_variables(&self, span: Span) -> TokenStream {
        match self.form {
            Form::Transform(_) => quote_spanned!(span=> __frame.kept_variables()),
            _ => quote_spanned!(span=> __kept_variables),
        }
    }

    /// Follows the declaration of `variable`.
    pub(super) fn keep_for_workers(&mut self, variable: VarId) -> Option<TokenStream> {
        let span = Span::mixed_site();
        self.spark.kept.contains(&variable).then(|| {
            let (kept_variables, index, packed) =
                (self.kept_variables(span), number(variable), self.pack(variable));
            unlinted(
                &quote_spanned!(span=> if __run.ships() { #kept_variables.keep(#index, #packed); }),
                span,
            )
        })
    }

    /// Precedes the driver code `op`, and packs the inputs of what it defines.
    pub(super) fn define_for_workers(&mut self, op: OpId) -> TokenStream {
        let (span, mut tokens) = (Span::mixed_site(), TokenStream::new());
        let defined = self
            .spark
            .definitions
            .iter()
            .filter(|(v, _)| self.program.variables[**v].definition == Some(op));
        let defined = defined.map(|(v, d)| (*v, d.inputs.clone(), d.process_state.clone()));
        for (variable, inputs, state) in defined.collect::<Vec<_>>() {
            let name = format!("`{}`", self.program.variables[variable].ident);
            let state =
                state.map(|it| quote_spanned!(span=> __flume::PackedVariable::tied(#name, #it)));
            let (kept_variables, variable) = (self.kept_variables(span), number(variable));
            let inputs = inputs.into_iter().map(|input| {
                let index = number(input);
                if self.spark.kept.contains(&input) && self.scope.visible.contains(&input) {
                    quote_spanned!(span=> #kept_variables.kept(#index))
                } else {
                    self.pack(input)
                }
            });
            let define = quote_spanned!(span=> if __run.ships() { #kept_variables.define(#variable, &[#(#inputs,)* #state]); });
            tokens.extend(unlinted(&define, span));
        }
        tokens
    }

    /// Follows code that puts `variable` in a transform's frame.
    pub(super) fn hold_for_workers(&mut self, variable: VarId) -> Option<TokenStream> {
        let span = Span::mixed_site();
        (self.spark.is_wanted && self.spark.exposed.contains(&variable)).then(|| {
            let (index, held) = (number(variable), numbered("held", variable, span));
            let packed = self.pack_place(variable, &quote_spanned!(span=> *__frame.get(#index, #held)));
            let (declarations, value) = self.copy(variable, 0);
            let hold = quote_spanned! {span=>
                if __run.ships() {
                    __frame.kept_variables().hold(#index, #packed, move |__remote: &mut __flume::Remote<'_>| {
                        #declarations
                        let __value = #value;
                        __remote.hold(#index, #held, __value)
                    })?;
                }
            };
            unlinted(&hold, span)
        })
    }

    /// Starts the closure that reports the `variables` of the region's stage `index`.
    pub(super) fn ship_stage(
        &mut self,
        index: usize,
        variables: &BTreeSet<VarId>,
    ) -> Option<TokenStream> {
        self.spark.is_wanted.then_some(())?;
        let span = Span::mixed_site();
        let (mut packed_variables, mut unpack, mut copies) =
            (Vec::new(), TokenStream::new(), BTreeMap::new());
        for &variable in
            variables.iter().filter(|&&v| self.program.variables[v].origin != Origin::Outer)
        {
            let (packed, name) = (self.pack(variable), self.fresh("copy", span));
            let (declarations, value) = self.copy(variable, packed_variables.len());
            unpack.extend(quote_spanned!(span=> #declarations let #name = #value;));
            copies.insert(variable, name);
            packed_variables.push(packed);
        }
        if matches!(self.form, Form::Transform(_)) {
            let index = number(packed_variables.len());
            packed_variables.push(quote_spanned!(span=> __flume::PackedVariable::offsets(__at)));
            unpack
                .extend(quote_spanned!(span=> let __at = __remote.variable(#index).to_offsets();));
        }
        self.spark.copies = copies;
        let body = self.stage(index).whole();
        self.spark.copies.clear();
        let ship = quote_spanned! {span=>
            if __captures.ships() {
                return __captures.ship(&[#(#packed_variables),*], move |__remote: &mut __flume::Remote<'_>| {
                    #unpack
                    __remote.run(&|__w: &__flume::Worker<'_>| { #body });
                    __flume::Ok(())
                });
            }
        };
        Some(unlinted(&ship, span))
    }

    /// Precedes a driver part of `call`, and hands its `frame` the closures that are passed on.
    pub(super) fn pass_closures_to_workers(
        &mut self,
        call: CallId,
        frame: &TokenStream,
    ) -> TokenStream {
        let (span, call) = (Span::mixed_site(), &self.program.calls[call]);
        let mut tokens = TokenStream::new();
        for (position, argument) in call.arguments.iter().enumerate() {
            if let Passed::Inline(code) = argument
                && let Expr::Reference(reference) = &code.expr
                && let ([capture], Some(_)) = (&code.captures[..], name_of(&reference.expr))
                && self.spark.is_wanted
                && self.is_erased(capture.variable)
            {
                let (position, packed) = (number(position), self.pack(capture.variable));
                let passed_on = quote_spanned!(span=> if __run.ships() { (#frame).kept_variables().set_closure(#position, #packed); });
                tokens.extend(unlinted(&passed_on, span));
            }
        }
        tokens
    }

    /// Whether it is a closure parameter, which [`super::closure_erasure`] packs.
    fn is_erased(&self, variable: VarId) -> bool {
        matches!(self.parameter(variable), Some((_, Parameter::Function)))
    }

    fn pack(&mut self, variable: VarId) -> TokenStream {
        let place = self.storage(variable, Span::mixed_site());
        self.pack_place(variable, &place)
    }

    /// An expression that packs the variable.
    fn pack_place(&mut self, variable: VarId, place: &TokenStream) -> TokenStream {
        let (span, declared) = (Span::mixed_site(), &self.program.variables[variable]);
        let name = match self.program.init_of(variable) {
            Some(Init::Frame) => return quote_spanned!(span=> (#place).kept_variables().frame()),
            _ if self.program.is_limit(variable) => {
                return quote_spanned!(span=> __flume::PackedVariable::limit((&(#place)).into()));
            }
            Some(Init::Source(..)) => "the source, or what it yields".to_owned(),
            Some(Init::Sink(..)) => "the sink".to_owned(),
            _ if declared.origin == Origin::Hidden => "an argument".to_owned(),
            _ => format!("`{}`", declared.ident),
        };
        self.spark.typed.insert(variable);
        let (sent, kept_variables, index) =
            (numbered("sent", variable, span), self.kept_variables(span), number(variable));
        let typed = dead(&quote_spanned!(span=> #sent.tie(__value);), span);
        let packing = packing(&quote_spanned!(span=> __flume::Witness::of(__value)), span);
        let packed = if self.is_erased(variable) {
            quote_spanned!(span=> #kept_variables.kept(#index))
        } else {
            let value = quote_spanned!(span=> __value);
            let compared = comparisons::of_variable(self.program, variable, &value, span);
            quote_spanned!(span=> #compared #packing.pack(#name, __value, #kept_variables.inputs(#index)))
        };
        quote_spanned!(span=> { let __value = &(#place); #typed #packed })
    }

    /// The worker's copy of the variable at `index`, after the locals that it may borrow.
    fn copy(&mut self, variable: VarId, index: usize) -> (TokenStream, TokenStream) {
        let (index, mut declarations) = (number(index), TokenStream::new());
        let packed = quote_spanned!(Span::mixed_site()=> __remote.variable(#index));
        let value = self.unpack(variable, &packed, &mut declarations, MAX_REPEATED_LETS);
        (declarations, value)
    }

    fn unpack(
        &mut self,
        variable: VarId,
        packed: &TokenStream,
        declarations: &mut TokenStream,
        allowance: usize,
    ) -> TokenStream {
        let span = Span::mixed_site();
        if matches!(self.program.init_of(variable), Some(Init::Frame)) {
            return quote_spanned!(span=> __remote.frame(#packed)?);
        } else if self.program.is_limit(variable) {
            let limit = quote_spanned!(span=> #packed.to_limit());
            let is_optional = self.program.variables[variable].optional;
            return if is_optional { limit } else { quote_spanned!(span=> __flume::item(#limit)) };
        }
        // A witness of its own, whose lifetimes can be those of the worker's locals.
        let (ty, sent) = (self.fresh("packed_type", span), numbered("sent", variable, span));
        let typed = dead(&quote_spanned!(span=> #ty.tie(&#sent.conjure());), span);
        declarations.extend(quote_spanned!(span=> let #ty = __flume::Witness::NEW; #typed));
        let packing = packing(&quote!(#ty), span);
        let Some(definition) = self.spark.definitions.get(&variable).filter(|_| allowance > 0)
        else {
            return quote_spanned!(span=> #packing.unpack(#packed)?);
        };
        let Definition { code, guard, inputs, is_unique, .. } = definition;
        let (code, guard, inputs, is_unique) = (code.clone(), *guard, inputs.clone(), *is_unique);

        let defined =
            inputs.iter().filter(|input| self.spark.definitions.contains_key(input)).count();
        let (mut assignments, mut copies) = (TokenStream::new(), BTreeMap::new());
        for (position, input) in inputs.into_iter().enumerate() {
            let (position, name) = (number(position), self.fresh("copy", span));
            let packed = quote_spanned!(span=> #packed.input(#position));
            let value = self.unpack(input, &packed, declarations, (allowance - 1) / defined.max(1));
            declarations.extend(quote_spanned!(span=> let mut #name;));
            assignments.extend(quote_spanned!(span=> #name = #value;));
            copies.insert(input, name);
        }
        self.spark.copies = copies;
        let value = self.paste(&code);
        let value = self.if_taken(guard, value, span);
        self.spark.copies.clear();
        let typed = (!is_unique).then(|| dead(&quote_spanned!(span=> #ty.tie(&__value);), span));
        quote_spanned! {span=>
            #packing.choose(#packed, if #packed.is_computed() {
                #assignments
                let __value = #value;
                #typed
                __flume::Some(__value)
            } else {
                __flume::None
            })?
        }
    }
}
