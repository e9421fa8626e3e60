//! The body of a transform's function: one `if` for each part and phase.
//!
//! A part is instantiated anew for each record, so a generic transform takes records that borrow.
//! What has to last from one call to the next is therefore held with its type erased: variables in
//! the frame, collectors in the state.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::stage::StageCode;
use super::transform_calls::{Phase, selector};
use super::{Emitter, number, numbered};
use crate::lower::{Exported, PartBody};
use crate::program::interface::{Parameter, Role};
use crate::program::{Driver, Init, OpId, Origin, RegionId, VarId, Work};
use flume_plan::Step;

impl Emitter<'_> {
    pub(super) fn parts(&mut self, exported: &Exported) -> TokenStream {
        let span = Span::mixed_site();
        self.result_count = exported.interface.results.len();
        self.dataset_uses.count(self.program, RegionId::BODY);
        let mut last_use = BTreeMap::new();
        for (index, part_body) in exported.bodies.iter().enumerate() {
            let ops = match part_body {
                PartBody::Driver(steps) => steps
                    .iter()
                    .flat_map(|step| self.program.ops_of_step(RegionId::BODY, step))
                    .collect(),
                PartBody::Stage(stage) => self.program.ops_of_stage(RegionId::BODY, *stage),
            };
            last_use.extend(
                ops.into_iter()
                    .flat_map(|op| self.program.variables_of(op))
                    .map(|variable| (variable, index)),
            );
        }

        for part_body in &exported.bodies {
            if let PartBody::Stage(stage) = part_body {
                let ops = self.program.ops_of_stage(RegionId::BODY, *stage).into_iter();
                self.spark.exposed.extend(ops.flat_map(|op| self.program.variables_of(op)));
            }
        }

        let parameters = self.program.regions[0].bound.iter().copied();
        let by_name: Vec<VarId> = parameters
            .filter(|&v| !matches!(self.parameter(v), Some((_, Parameter::Consumed))))
            .collect();
        let mut body = self.enter(by_name);
        for (index, (part_body, part)) in
            exported.bodies.iter().zip(&exported.interface.parts).enumerate()
        {
            let arms = match part_body {
                PartBody::Driver(steps) => {
                    let later = last_use
                        .iter()
                        .filter(|(_, last)| **last > index)
                        .map(|(variable, _)| *variable)
                        .collect();
                    vec![(Phase::Run, self.driver_part(steps, &later))]
                }
                PartBody::Stage(stage) => {
                    self.stage_part(index, *stage, matches!(part.role, Role::Entry(_)), &mut body)
                }
            };
            for (phase, code) in arms {
                let selector = selector(index, phase);
                body.extend(
                    quote_spanned!(span=> if __part == #selector { #code return __flume::Ok(()); }),
                );
            }
        }
        let (items, witnesses) = (&self.program.regions[0].items, self.witnesses());
        let held = self.scope.held.iter().map(|&variable| numbered("held", variable, span));
        let preamble = self.remote_preamble();
        quote_spanned!(span=> #(#items)* #witnesses #preamble #(let #held = __flume::Witness::NEW;)* #body __flume::Ok(()))
    }

    /// `later` are the variables that later parts use.
    fn driver_part(&mut self, steps: &[Step], later: &BTreeSet<VarId>) -> TokenStream {
        let (span, scope) = (Span::mixed_site(), self.scope.visible.len());
        let mut code = quote_spanned!(span=> let (__run, __datasets, __frame) = __site.driver(););
        for step in steps {
            if let Step::Driver(op) = step {
                code.extend(self.take_variables(*op));
            }
            code.extend(self.step(step));
        }
        let declared = self.scope.visible[scope..].to_vec();
        for variable in declared {
            if later.contains(&variable) && self.program.variables[variable].recomputed.is_none() {
                let place = self.storage(variable, span);
                code.extend(self.put(variable, &place));
            }
        }
        self.scope.visible.truncate(scope);
        code
    }

    /// Brings into scope, under their own names, the variables that `op` may move or change.
    fn take_variables(&mut self, op: OpId) -> TokenStream {
        let work = &self.program.ops[op].work;
        let code = self.program.code_of(work).into_iter();
        let captured = code.flat_map(|code| &code.captures).map(|capture| capture.variable);
        let wanted: Vec<VarId> = match work {
            Work::Driver(Driver::Statement(statement)) => statement.mentions.clone(),
            Work::Driver(Driver::Let { .. } | Driver::Part { .. }) => {
                captured.filter(|&variable| self.is_unshadowed(variable)).collect()
            }
            _ => Vec::new(),
        };
        wanted.into_iter().map(|variable| self.take_variable(variable)).collect()
    }

    fn take_variable(&mut self, variable: VarId) -> TokenStream {
        let (declared, mut tokens) = (&self.program.variables[variable], TokenStream::new());
        if self.scope.visible.contains(&variable) || declared.origin == Origin::Outer {
            return tokens;
        }
        // Borrowed in place, its inputs would lock the frame for as long as it is in use.
        for input in declared.recomputed.iter().flat_map(|code| &code.captures) {
            if self.is_unshadowed(input.variable) {
                tokens.extend(self.take_variable(input.variable));
            }
        }
        let span = crate::syntax::generated(declared.ident.span());
        let value = match (self.parameter(variable), &declared.recomputed) {
            (_, Some(code)) => self.paste(code),
            (Some((position, _)), _) => {
                let slot = numbered("parameter", position, span);
                quote_spanned!(span=> #slot.take())
            }
            _ => {
                let (index, ty) = (number(variable), numbered("held", variable, span));
                quote_spanned!(span=> __frame.take(#index, #ty))
            }
        };
        let (name, getter) = (&declared.ident, self.enter([variable]));
        let mutable = (declared.mutable || declared.origin == Origin::Hidden)
            .then(|| quote_spanned!(span=> mut));
        tokens.extend(
            quote_spanned!(span=> #[allow(unused_mut)] let #mutable #name = #value; #getter),
        );
        tokens
    }

    fn is_unshadowed(&self, variable: VarId) -> bool {
        self.scope.innermost(&self.program.variables[variable].ident, self.program).is_none()
    }

    /// Keeps `value` as `variable` for later parts.
    pub(super) fn put(&mut self, variable: VarId, value: &TokenStream) -> TokenStream {
        let span = crate::syntax::generated(self.program.variables[variable].ident.span());
        if let Some((position, _)) = self.parameter(variable) {
            let slot = numbered("parameter", position, span);
            return quote_spanned!(span=> #slot.put(#value););
        }
        self.scope.held.insert(variable);
        let (index, ty) = (number(variable), numbered("held", variable, span));
        let is_source = matches!(self.program.init_of(variable), Some(Init::Source(..)));
        let put = syn::Ident::new(if is_source { "put_source" } else { "put" }, span);
        let capture = self.capture(variable, &quote_spanned!(span=> __value), span);
        let shipped = self.hold_for_workers(variable);
        quote_spanned!(span=> __frame.#put(#index, #ty, #value, |__value, __captures| { #capture }); #shipped)
    }

    fn stage_part(
        &mut self,
        part: usize,
        stage: usize,
        is_entry: bool,
        before: &mut TokenStream,
    ) -> Vec<(Phase, TokenStream)> {
        let span = Span::mixed_site();
        let code = self.stage(stage);
        self.release(&self.program.ops_of_stage(RegionId::BODY, stage));
        let shares = (!self.program.plan(RegionId::BODY).stages[stage].shared.is_empty())
            .then(|| quote_spanned!(span=> let __shared_out = __flume::RefCell::new(__out);));
        let enter = quote_spanned!(span=> let (__w, __frame, __erased, __caller) = __site.stage(); let __provenance = __caller.provenance;);
        let site = quote!(#enter #shares);
        if !is_entry {
            let whole = code.whole();
            return vec![(Phase::Run, quote!(#site #whole))];
        }
        let StageCode { locals, state, counters, records, end_task, finish, has_enough, .. } = code;
        let end = Self::end_event(self.result_count, span);
        let answer = has_enough.map(|test| quote_spanned!(span=> #enter if #test { __out(#end); }));
        let (ty, counters) = (numbered("state", part, span), number(counters));
        before.extend(quote_spanned!(span=> let #ty = __flume::Witness::NEW;));
        vec![
            (
                Phase::Open,
                quote_spanned!(span=> #site __erased.set(#ty, (__flume::counters::<#counters>(), (#(#state,)*)));),
            ),
            (
                Phase::Run,
                quote_spanned!(span=> #site #locals let (__rows, __state) = __erased.get_mut(#ty); #records),
            ),
            (
                Phase::EndTask,
                quote_spanned!(span=> #site #locals let (__rows, __state) = __erased.get_mut(#ty); #end_task),
            ),
            (
                Phase::Finish,
                quote_spanned!(span=> #site #locals let (__rows, __state) = __erased.take(#ty); #finish),
            ),
            (Phase::HasEnough, answer.unwrap_or_default()),
        ]
    }
}
