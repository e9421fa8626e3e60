//! Calls the parts of a transform.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::routing::Record;
use super::stage::StageEmitter;
use super::{Emitter, comparisons, number, numbered, tie, witness};
use crate::program::interface::Role;
use crate::program::{CallId, Passed, VarId, Work};
use flume_plan::graph::{NodeId, Port};

/// When a part is called. Only an entry has more than one phase.
#[derive(Clone, Copy)]
pub(super) enum Phase {
    Run,
    Open,
    EndTask,
    Finish,
    /// Sends the event for a task's end, as a yes, if the entry needs no more records.
    HasEnough,
}

pub(super) fn selector(part: usize, phase: Phase) -> proc_macro2::Literal {
    number(part * (Phase::HasEnough as usize + 1) + phase as usize)
}

/// One call of a transform's function.
struct Invocation {
    selector: proc_macro2::Literal,
    site: TokenStream,
    /// Whether the site is the driver, which may give arguments away.
    owns: bool,
    outputs: Vec<TokenStream>,
    input: Option<(usize, TokenStream)>,
    /// What to do with `__record` for some of the results, and at the end of a task.
    results: Vec<(usize, TokenStream)>,
    end_task: TokenStream,
}

impl Invocation {
    fn new(part: usize, phase: Phase, site: TokenStream) -> Self {
        Self {
            selector: selector(part, phase),
            site,
            owns: false,
            outputs: Vec::new(),
            input: None,
            results: Vec::new(),
            end_task: TokenStream::new(),
        }
    }
}

impl Emitter<'_> {
    /// The event, or the pattern, for the result at `position`.
    pub(super) fn event(position: usize, value: &TokenStream, span: Span) -> TokenStream {
        (0..position).fold(
            quote_spanned!(span=> __flume::Event::This(#value)),
            |inner, _| quote_spanned!(span=> __flume::Event::Later(#inner)),
        )
    }

    pub(super) fn end_event(results: usize, span: Span) -> TokenStream {
        (0..results).fold(
            quote_spanned!(span=> ()),
            |inner, _| quote_spanned!(span=> __flume::Event::Later(#inner)),
        )
    }

    fn invoke(&mut self, call: CallId, invocation: Invocation, span: Span) -> TokenStream {
        let Invocation { selector, site, owns, outputs, input, results, end_task } = invocation;
        let call = &self.program.calls[call];
        let mut arguments = Vec::new();
        for (position, argument) in call.arguments.iter().enumerate() {
            arguments.push(match (argument, &input) {
                (Passed::Collection(_), Some((given, record))) if *given == position => {
                    quote_spanned!(span=> { let __input = __flume::Some(#record); __input })
                }
                (Passed::Collection(ty), _) => {
                    let ty = witness(*ty, span);
                    // Spelt as above, so that a wrong element type is one error and not two.
                    quote_spanned!(span=> { let __input = #ty.absent(); __input })
                }
                (Passed::Inline(code), _) => {
                    let is_function = call.interface.parameters[position]
                        == crate::program::interface::Parameter::Function;
                    let (borrow, code) = (
                        (is_function && matches!(code.expr, syn::Expr::Closure(_)))
                            .then(|| quote_spanned!(span=> &)),
                        self.paste(code),
                    );
                    quote!(#borrow #code)
                }
                (Passed::Given(code), _) => {
                    let place = self.storage(code.captures[0].variable, span);
                    if owns {
                        quote_spanned!(span=> __flume::Argument::Given(&mut #place))
                    } else {
                        quote_spanned!(span=> __flume::Argument::Lent(&#place))
                    }
                }
            });
        }
        let record = quote_spanned!(span=> __record);
        let arms = call.results.iter().enumerate().map(|(position, &ty)| {
            let (pattern, typed) = (Self::event(position, &record, span), tie(ty, &record, span));
            let body = results.iter().find(|(result, _)| *result == position).map(|(_, body)| body);
            quote_spanned!(span=> #pattern => { #typed #body })
        });
        let (function, end) = (&call.function, Self::end_event(call.results.len(), span));
        let (operators, stages, datasets) = (
            self.offset("operators", call.first_label),
            self.offset("stages", call.first_stage),
            self.offset("datasets", call.first_dataset),
        );
        quote_spanned! {span=>
            #function(
                #selector,
                __flume::Offsets { operators: #operators, stages: #stages, datasets: #datasets, outputs: &[#(#outputs),*] },
                #site,
                #(#arguments,)*
                &mut |__event| match __event { #(#arms)* #end => { #end_task } },
            )
        }
    }

    pub(super) fn call_for_types(&mut self, call: CallId, span: Span) -> TokenStream {
        let invocation = self.invoke(
            call,
            Invocation::new(0, Phase::Run, quote_spanned!(span=> __flume::conjure())),
            span,
        );
        quote_spanned!(span=> let _ = #invocation;)
    }

    pub(super) fn call_step(
        &mut self,
        call: CallId,
        part: usize,
        values: &[(usize, VarId)],
        guard: Option<VarId>,
        span: Span,
    ) -> TokenStream {
        let frame = self.storage(self.program.calls[call].frame.captures[0].variable, span);
        let passed_on = self.pass_closures_to_workers(call, &frame);
        let site = quote_spanned!(span=> __flume::Site::Driver(__run, __datasets, &mut #frame));
        let slots: Vec<_> =
            values.iter().map(|&(_, variable)| numbered("result", variable, span)).collect();
        let keep = |(&(position, _), slot)| {
            (position, quote_spanned!(span=> #slot = __flume::Some(__record);))
        };
        let results = values.iter().zip(&slots).map(keep).collect();
        let invocation = self.invoke(
            call,
            Invocation { owns: true, results, ..Invocation::new(part, Phase::Run, site) },
            span,
        );
        let compared = comparisons::of_arguments(&self.program.calls[call], span);
        let invocation =
            self.when_taken(guard, quote_spanned!(span=> #compared #passed_on #invocation?;), span);
        let mut tokens = quote_spanned!(span=> #(let mut #slots = __flume::None;)* #invocation);
        for (&(_, variable), slot) in values.iter().zip(&slots) {
            tokens.extend(self.assign(
                variable,
                &quote_spanned!(span=> __flume::item(#slot)),
                span,
            ));
        }
        tokens
    }
}

impl StageEmitter<'_, '_> {
    /// Calls the part at node `id` in `phase`, with `state` as its state.
    fn call_part(
        &mut self,
        id: NodeId,
        phase: Phase,
        state: &TokenStream,
        record: Option<TokenStream>,
    ) -> TokenStream {
        let Work::Part { call: index, part: number } = *self.work(id) else {
            return TokenStream::new();
        };
        let (op, call) = (self.node(id).op, &self.emitter.program.calls[index]);
        let (span, part) = (self.emitter.span(op), &call.interface.parts[number]);
        let frame = self.emitter.paste(&call.frame);
        let has_enough = match phase {
            Phase::Run | Phase::HasEnough => self.results_have_enough(id, &part.results, span),
            Phase::Open | Phase::EndTask | Phase::Finish => quote_spanned!(span=> __flume::None),
        };
        let caller = quote_spanned!(span=> __flume::Caller { provenance: __provenance, has_enough: #has_enough });
        let site = quote_spanned!(span=> __flume::Site::Stage(__w, #frame, &mut #state, #caller));
        let mut invocation = Invocation::new(number, phase, site);
        if matches!(phase, Phase::HasEnough) {
            invocation.end_task = quote_spanned!(span=> __has_enough = true;);
        }
        invocation.outputs = self
            .emitter
            .program
            .writes(op)
            .into_iter()
            .map(|dataset| self.output(dataset))
            .collect();
        if matches!(phase, Phase::Run) || matches!(phase, Phase::EndTask) && part.holds_back {
            for (output, &position) in part.results.iter().enumerate() {
                let send = |this: &mut Self| {
                    this.send(
                        Port { node: id, output },
                        Record::owned(quote_spanned!(span=> __record)),
                    )
                };
                invocation.results.push((
                    position,
                    if record.is_some() { send(self) } else { self.with_segments(send) },
                ));
            }
            match (&part.role, record) {
                (Role::Entry(position), Some(record)) => {
                    invocation.input = Some((*position, record))
                }
                (Role::Entry(_), None) => {}
                (Role::Reader(_) | Role::Source(_) | Role::Driver | Role::Inert, _) => {
                    invocation.end_task = self.task_end()
                }
            }
        }
        let compared = matches!(phase, Phase::Open).then(|| comparisons::of_arguments(call, span));
        let invocation = self.emitter.invoke(index, invocation, span);
        quote_spanned!(span=> #compared let _ = #invocation;)
    }

    /// An optional closure that tells the part at node `id` whether one of its `results` is no
    /// longer needed.
    fn results_have_enough(&mut self, id: NodeId, results: &[usize], span: Span) -> TokenStream {
        let tests = results.iter().enumerate().filter_map(|(output, &position)| {
            let (test, position) = (self.has_enough(Port { node: id, output })?, number(position));
            Some(quote_spanned!(span=> __result == #position && #test))
        });
        match &tests.collect::<Vec<_>>()[..] {
            [] => quote_spanned!(span=> __flume::None),
            tests => quote_spanned!(span=> __flume::Some(&|__result| #(#tests)||*)),
        }
    }

    pub fn part_has_enough(&mut self, id: NodeId) -> TokenStream {
        let span = Span::mixed_site();
        let ask = self.call_part(
            id,
            Phase::HasEnough,
            &quote_spanned!(span=> __flume::Erased::default()),
            None,
        );
        quote_spanned!(span=> ({ let mut __has_enough = false; #ask __has_enough }))
    }

    pub fn part_task_end(&mut self, id: NodeId, state: &TokenStream) -> TokenStream {
        self.call_part(id, Phase::EndTask, state, None)
    }

    pub fn part_as_root(&mut self, id: NodeId) -> TokenStream {
        self.call_part(
            id,
            Phase::Run,
            &quote_spanned!(Span::mixed_site()=> __flume::Erased::default()),
            None,
        )
    }

    pub fn part_as_entry(&mut self, id: NodeId, record: &Record) -> TokenStream {
        let op = self.node(id).op;
        let span = self.emitter.span(op);
        let state = self.state(op, |this, state| {
            let collector = quote_spanned!(span=> __collector);
            // One that holds records back ends its task earlier, before what follows it does.
            let end_task = (!this.emitter.program.holds_back(op)).then(|| this.part_task_end(id, state));
            let (finish, blame) = (this.call_part(id, Phase::Finish, &collector, None), this.emitter.operator(op));
            this.hooks(op, &blame, end_task, &finish);
            let open = this.call_part(id, Phase::Open, &collector, None);
            quote_spanned!(span=> { let mut __collector = __flume::Erased::default(); #open __collector })
        });
        self.call_part(id, Phase::Run, &state, Some(record.value(span)))
    }
}
