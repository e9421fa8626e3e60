//! The dead code that rustc infers each witness from.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::Ident;

use super::routing::Record;
use super::{Emitter, checked, ownership, witness};
use crate::program::{Crossing, Element, Fact, Gives, Join, Root, Ty, View, Work};
use flume_plan::graph::OpId;

/// Bounds the code that each of a generic transform's keys adds.
const MAX_SILENCED: usize = 100;

fn shape(ty: Ty, shape: Ty, span: Span) -> TokenStream {
    let (ty, shape) = (witness(ty, span), witness(shape, span));
    quote_spanned!(span=> __flume::finish_walk!(__flume::walk(#ty, #shape));)
}

fn owned(ty: Ty, crossing: Crossing, span: Span) -> TokenStream {
    let types =
        [ty, crossing.shape, crossing.owned, crossing.owned_shape].map(|ty| witness(ty, span));
    quote_spanned!(span=> __flume::owned(#(#types),*);)
}

impl Emitter<'_> {
    pub(super) fn fact(&mut self, fact: &Fact, span: Span) -> TokenStream {
        let of = |ty: &Ty| witness(*ty, span);
        match fact {
            Fact::Outputs(op) => self.outputs(*op),
            Fact::Call(call) => self.call_for_types(*call, span),
            Fact::Shape(ty, result) => shape(*ty, *result, span),
            Fact::Crossing(ty, crossing) => {
                [shape(*ty, crossing.shape, span), owned(*ty, *crossing, span)]
                    .into_iter()
                    .collect()
            }
            Fact::KeyCrossing(ty, crossing) => {
                let (key, shape, owned) =
                    (of(ty), of(&crossing.shape), owned(*ty, *crossing, span));
                let check =
                    self.program.is_generic.then(|| self.check_generic_key(*crossing, span));
                quote_spanned!(span=> __flume::finish_walk!(__flume::walk(#key, #shape).__flume_as_key()); #owned #check)
            }
            Fact::Annotated(ty, written) => {
                let ty = of(ty);
                quote_spanned!(span=> let _: __flume::Witness<#written> = #ty;)
            }
            Fact::IfBorrowed(ty, written) => {
                let ty = of(ty);
                quote_spanned!(span=> #ty.tie(&__flume::Named::<fn(__flume::Witness<#written>), #written>::NEW.__flume_if_borrowed());)
            }
            Fact::Ownership { value, named, ownership } => {
                let (ownership, found) = (of(ownership), ownership::search(*value, named, span));
                quote_spanned!(span=> #ownership.tie(&#found);)
            }
            Fact::Pair { pair, key, value } => {
                let (pair, key, value) = (of(pair), of(key), of(value));
                quote_spanned!(span=> let (__key, __value) = __flume::pair(#pair.conjure()); #key.tie(&__key); #value.tie(&__value);)
            }
            Fact::Fields { tuple, fields } => {
                let (tuple, fields) = (of(tuple), fields.iter().map(of));
                quote_spanned!(span=> __flume::one_for_each_field(__flume::witness_of(&(#(#fields.conjure(),)*)), #tuple, ());)
            }
            Fact::Key { element, key, ty } => {
                let (element, key, ty) = (of(element), self.paste(key), of(ty));
                quote_spanned!(span=> #ty.tie(&__flume::call(0, &#element.conjure(), #key));)
            }
            Fact::KeyHandling { key, shape, handling } => {
                let (key, shape, handling) = (of(key), of(shape), of(handling));
                quote_spanned!(span=> #handling.tie(&__flume::Probe((#key, #shape)).__flume_key_handling());)
            }
            Fact::BorrowedKey { element, probe, key, shape } => {
                let (element, probe, key, shape) =
                    (of(element), self.paste(probe), of(key), of(shape));
                quote_spanned! {span=>
                    #[allow(unused_variables, clippy::all, clippy::pedantic)]
                    let __mode = __flume::call(0, &#element.conjure(), #probe);
                    __flume::finish_walk!(__mode.walk(#key, #shape));
                }
            }
            Fact::Present { option, value } => {
                let (option, value) = (of(option), of(value));
                quote_spanned!(span=> __flume::is_option(__flume::witness_of(&__flume::Some(#value.conjure())), #option, ());)
            }
            Fact::Aggregation(aggregation) => {
                let aggregator = self.aggregation(aggregation, &quote_spanned!(span=> 0), span);
                let types = [aggregation.value, aggregation.accumulator, aggregation.output]
                    .map(|ty| of(&ty));
                let walk = aggregation
                    .accumulator_shape
                    .map(|result| shape(aggregation.accumulator, result, span));
                quote_spanned!(span=> __flume::aggregation(&#aggregator, #(#types),*); #walk)
            }
            Fact::Same(check, first, second) => {
                let (check, first, second) = (Ident::new(check, span), of(first), of(second));
                quote_spanned!(span=> __flume::#check(#first, #second, ());)
            }
            Fact::Flatten { inputs, output } => {
                let (output, first, rest) =
                    (of(output), of(&inputs[0].0), inputs[1..].iter().map(|(ty, _)| of(ty)));
                let mut tokens = quote_spanned!(span=> let __mode = __flume::alike(#first)#(.and(#rest).__flume_compare())*.mode(););
                for (ty, crossing) in inputs {
                    let (input, shape, turned, own) = (
                        of(ty),
                        of(&crossing.shape),
                        of(&crossing.owned),
                        owned(*ty, *crossing, span),
                    );
                    tokens.extend(quote_spanned! {span=>
                        __flume::finish_walk!(__mode.walk(#input, #shape));
                        #own
                        __flume::same_elements(#output, #turned, ());
                    });
                }
                tokens
            }
        }
    }

    /// A generic key that lacks a bound would fail many later checks too. If it fails this one, the
    /// later types become errors, about which rustc says nothing.
    fn check_generic_key(&self, key: Crossing, span: Span) -> TokenStream {
        let check = checked("is_key", key, &quote_spanned!(span=> __flume::Checked), span);
        let later = (key.owned_shape.0 + 1..self.program.type_count).take(MAX_SILENCED);
        let later = later.map(|ty| witness(Ty(ty), span));
        quote_spanned!(span=> let __key = #check; #(#later.pass(__key.or_error(#later));)*)
    }

    fn outputs(&mut self, op: OpId) -> TokenStream {
        let (span, operator) = (self.span(op), &self.program.ops[op]);
        let outputs: Vec<Ident> = operator.outputs.iter().map(|&ty| witness(ty, span)).collect();
        let input = operator.input.map(|ty| witness(ty, span));
        let record = quote_spanned!(span=> __record);
        let output = match &operator.work {
            Work::Root(root) => self.root_type(root, span),
            Work::Element(element @ (Element::Filter(code) | Element::Inspect(code))) => {
                let caller = if matches!(element, Element::Filter(_)) { "test" } else { "inspect" };
                let check = self.look_at(op, caller, &record, code);
                return quote_spanned!(span=> let __record = #input.conjure(); #check;);
            }
            Work::Element(Element::ParallelDo { function, emitters }) => {
                let sink = |_: &mut Self, output: usize, value: TokenStream| {
                    let local = super::local_witness(operator.outputs[output], span);
                    quote_spanned!(span=> { #local let _ = __local.pass(#value); })
                };
                let closure =
                    super::elements::paste_emits(self, |emitter| emitter, function, emitters, sink);
                return quote_spanned!(span=> __flume::call_emitting(0, #input.conjure(), #closure););
            }
            Work::Element(Element::SplitResults) => {
                return quote_spanned!(span=> __flume::results(#input, #(#outputs),*););
            }
            Work::Element(Element::Combine(aggregation)) => {
                let output = witness(aggregation.output, span);
                quote_spanned!(span=> (__flume::pair(__record).0, #output.conjure()))
            }
            Work::Element(Element::Own { shape }) => {
                let shape = witness(*shape, span);
                quote_spanned!(span=> __flume::own(#shape, __record))
            }
            Work::Element(Element::Encode(_)) => {
                quote_spanned!(span=> __flume::conjure::<__flume::Numbered>())
            }
            Work::Element(Element::Apply(apply)) => {
                let none = TokenStream::new;
                let state =
                    apply.state.as_ref().map(|state| self.filled(op, apply, state, none(), none()));
                let record = Record::owned(record).taken(apply.takes, span);
                let result =
                    self.filled(op, apply, &apply.template, record, state.unwrap_or_default());
                match apply.gives {
                    Gives::One => result,
                    Gives::Option | Gives::Result | Gives::Iterator => {
                        quote_spanned!(span=> __flume::item(#result))
                    }
                }
            }
            // These have their types from their input, or from a rule of their own.
            Work::Element(
                Element::SortValues(_)
                | Element::Decode(_)
                | Element::Take { .. }
                | Element::Sample(_)
                | Element::Gate(_),
            )
            | Work::Write(_)
            | Work::Flatten
            | Work::Part { .. }
            | Work::Driver(_) => return TokenStream::new(),
        };
        let input = input.map(|input| quote_spanned!(span=> let __record = #input.conjure();));
        quote_spanned!(span=> let __w: &__flume::Worker<'_> = __flume::conjure(); #input #(#outputs)*.tie(&#output);)
    }

    fn root_type(&mut self, root: &Root, span: Span) -> TokenStream {
        let conjure = |ty: Ty| {
            let ty = witness(ty, span);
            quote_spanned!(span=> #ty.conjure())
        };
        match root {
            Root::Source { source, record, with_file, with_rejects, .. } => {
                let mut record = if let Some(ty) = record {
                    conjure(*ty)
                } else {
                    let source = self.paste(source);
                    quote_spanned!(span=> __flume::item((#source).reader(__flume::conjure()).next(__flume::conjure())))
                };
                if *with_file {
                    record = quote_spanned!(span=> ("", #record));
                }
                if *with_rejects {
                    quote_spanned!(span=> __flume::or_reject(#record))
                } else {
                    record
                }
            }
            Root::Groups { sides, view } => {
                let key = conjure(sides[0].key.owned);
                let values: Vec<_> = sides.iter().map(|side| conjure(side.value.owned)).collect();
                let maybe = |side: usize| {
                    let value = &values[side];
                    quote_spanned!(span=> __flume::Some(#value))
                };
                let row = match view {
                    View::Group | View::Cogroup => values
                        .iter()
                        .zip(sides)
                        .map(|(value, side)| match side.ownership.map(|ty| witness(ty, span)) {
                            Some(ownership) => {
                                quote_spanned!(span=> __flume::values_as(#ownership, #value))
                            }
                            None => quote_spanned!(span=> __flume::values_of(#value)),
                        })
                        .collect(),
                    View::Join(Join::Inner) => values.clone(),
                    View::Join(Join::Left) => vec![values[0].clone(), maybe(1)],
                    View::Join(Join::Full) => vec![maybe(0), maybe(1)],
                    View::Join(Join::Semi | Join::Anti) => vec![values[0].clone()],
                };
                quote_spanned!(span=> (#key, (#(#row),*)))
            }
            Root::Load(_)
            | Root::Gather(..)
            | Root::FirstOfKeys(_)
            | Root::Stashed(_)
            | Root::Sorted(..)
            | Root::Input(_) => {
                quote_spanned!(span=> __flume::conjure())
            }
        }
    }
}
