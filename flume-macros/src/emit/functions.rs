//! The items that a block expands to. A function with mistakes keeps its signature, so that its
//! callers get no errors of their own.

use std::hash::{Hash, Hasher};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{ReturnType, Visibility};

use super::{Emitter, Form, Planned, closure_erasure, number, numbered};
use crate::lower::Transform;
use crate::program::interface::Parameter;
use crate::program::{Origin, RegionId, VarId};
use crate::syntax::generated;
use crate::syntax::input::Function;
use crate::syntax::result::may_never_end;
use crate::syntax::signature::elide_lifetimes;

fn prelude(runtime: &TokenStream) -> TokenStream {
    quote_spanned! {Span::mixed_site()=>
        use #runtime::__private as __flume;
        #[allow(unused_imports)]
        use __flume::fallbacks::*;
    }
}

impl Emitter<'_> {
    fn enter_outer_names(&mut self) -> TokenStream {
        let variables = self.program.variables.iter().enumerate();
        self.enter(
            variables
                .filter(|(_, variable)| variable.origin == Origin::Outer)
                .map(|(id, _)| VarId(id)),
        )
    }
}

/// A `Job`, as the contents of a block.
fn job_value(
    runtime: &TokenStream,
    planned: Option<&Planned>,
    form: Form<'_>,
    result: &TokenStream,
) -> TokenStream {
    let (span, prelude) = (Span::mixed_site(), prelude(runtime));
    let Some(Planned { program, json }) = planned else {
        return quote_spanned!(span=> #runtime::Job::__new("", |_| #runtime::__private::never()));
    };
    let mut emitter = Emitter::new(program, form);
    let (outer, witnesses) = (emitter.enter_outer_names(), emitter.witnesses());
    let (datasets, statements) = (number(program.datasets.len()), emitter.region(RegionId::BODY));
    let preamble = emitter.remote_preamble();
    let returns = quote_spanned!(span=> -> __flume::Result<#result, __flume::Failure>);
    let mut body = quote_spanned!(span=> #outer #witnesses #preamble let __datasets = &mut __flume::Datasets::new(#datasets); #statements);
    if program.has_custom_sink {
        body = quote_spanned!(span=> __flume::with_sinks(__run, |__sinks| #returns { #body }));
    }
    let capture = (form == Form::Job).then(|| quote_spanned!(span=> move));
    quote_spanned!(span=> #prelude #runtime::Job::__new(#json, #capture |__run: &__flume::Run| #returns { #body }))
}

pub fn expression(runtime: &TokenStream, planned: Option<&Planned>) -> TokenStream {
    job_value(runtime, planned, Form::Expression, &quote!(_))
}

pub fn job(runtime: &TokenStream, function: &Function, planned: Option<&Planned>) -> TokenStream {
    let Function { attributes, visibility, signature, .. } = function;
    let span = generated(signature.ident.span());
    let result = match &signature.output {
        ReturnType::Default => quote_spanned!(span=> ()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    let mut signature = signature.clone();
    let job =
        quote_spanned!(span=> #runtime::Job<#result, impl #runtime::__private::JobBody<#result>>);
    signature.output =
        ReturnType::Type(syn::token::RArrow(span), Box::new(syn::Type::Verbatim(job)));
    let allow = planned.is_none().then(|| quote!(#[allow(unused_variables, unused_mut)]));
    let may_never_end = function.body.as_deref().is_some_and(may_never_end);
    let unreachable = may_never_end.then(|| quote!(#[allow(unreachable_code)]));
    let body = job_value(runtime, planned, Form::Job, &result);
    quote_spanned!(span=> #(#attributes)* #allow #unreachable #visibility #signature { #body })
}

pub fn transform(
    runtime: &TokenStream,
    function: &Function,
    lowered: Option<&Transform>,
) -> TokenStream {
    let Function { attributes, visibility, signature, .. } = function;
    let (name, span) = (&signature.ident, generated(signature.ident.span()));
    let attributes = attributes.iter().filter(|attribute| !attribute.path().is_ident("doc"));
    let Some(lowered) = lowered else {
        return quote_spanned!(span=> #[doc(hidden)] #[allow(dead_code)] #visibility fn #name() {});
    };
    let Transform { program, exported, generics, closure_types, parameters, results } = lowered;
    let private = quote_spanned!(span=> #runtime::__private);
    let modes = &exported.interface.parameters;
    let mut generics = generics.clone();
    for ty in closure_types {
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(syn::parse_quote_spanned!(span=> #ty: #private::Sync));
    }
    let (mut declared, mut passed) = (Vec::new(), Vec::new());
    for (position, ((name, ty), mode)) in parameters.iter().zip(modes).enumerate() {
        let (input, slot) =
            (numbered("input", position, span), numbered("parameter", position, span));
        passed.push(match mode {
            Parameter::Collection => quote!(#input),
            Parameter::Consumed => quote!(#slot),
            _ => closure_erasure::argument(lowered, position, &private, span)
                .unwrap_or_else(|| quote!(#name)),
        });
        declared.push(match mode {
            Parameter::Collection => quote_spanned!(span=> #input: #private::Option<#ty>),
            Parameter::Copied => quote_spanned!(span=> #name: #ty),
            Parameter::Function | Parameter::Borrowed => quote_spanned!(span=> #name: &#ty),
            Parameter::Consumed => quote_spanned!(span=> mut #slot: #private::Argument<'_, #ty>),
        });
    }
    let event = results.iter().zip(&exported.interface.results).rfold(
        quote!(()),
        |later, (ty, returned)| {
            let mut ty = ty.clone();
            if matches!(returned, crate::program::interface::Returned::Collection { .. }) {
                elide_lifetimes(&mut ty);
            }
            quote_spanned!(span=> #private::Event<#ty, #later>)
        },
    );
    let mut emitter = Emitter::new(program, Form::Transform(modes));
    let (prelude, outer, body, clause) = (
        prelude(runtime),
        emitter.enter_outer_names(),
        emitter.parts(exported),
        &generics.where_clause,
    );
    let inline = quote_spanned!(span=> #[cfg_attr(not(debug_assertions), inline(always))]);
    let signature = quote_spanned! {span=>
        #generics(
            __part: usize,
            __at: #private::Offsets<'_>,
            __site: #private::Site<'_, '_>,
            #(#declared,)*
            __out: &mut dyn #private::FnMut(#event),
        ) -> #private::Result<(), #private::Failure> #clause
    };
    let mut body = quote!(#prelude #outer #body);
    if !closure_types.is_empty() {
        let arguments = closure_erasure::generic_arguments(lowered);
        let for_workers = closure_erasure::for_workers(lowered, &private, span);
        body = quote_spanned! {span=>
            #inline
            fn __parts #signature { #body }
            #for_workers
            __parts::<#arguments>(__part, __at, __site, #(#passed,)* __out)
        };
    }
    quote_spanned! {span=>
        #(#attributes)*
        #[doc(hidden)]
        #inline
        #[allow(clippy::too_many_arguments, clippy::ptr_arg, clippy::implicit_hasher, clippy::needless_lifetimes, clippy::elidable_lifetime_names)]
        #[allow(clippy::trivially_copy_pass_by_ref, clippy::ref_option, clippy::type_complexity, clippy::multiple_bound_locations)]
        #visibility fn #name #signature { #body }
    }
}

/// A macro of the transform's name, so that one `use` imports both. It hands `interface` to the
/// `pipeline!` that asks for it.
pub fn export(function: &Function, interface: &str) -> TokenStream {
    let Function { attributes, visibility, signature, .. } = function;
    let (name, span) = (&signature.ident, generated(signature.ident.span()));
    // Exported macros share the crate's root, whatever module they are in.
    let mut place = std::hash::DefaultHasher::new();
    (name.span().file(), name.span().start().line, name.span().start().column).hash(&mut place);
    let unique = format_ident!("__flume_{}_{:x}", name, place.finish(), span = span);
    let exported = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let named = |wanted: &'static str| {
        attributes.iter().filter(move |attribute| attribute.path().is_ident(wanted))
    };
    let (conditions, docs): (Vec<_>, _) = (named("cfg").collect(), named("doc"));
    let written = format!(
        "\nA transform, to be called inside `pipeline!`: `{}`",
        signature.to_token_stream()
    );
    quote_spanned! {span=>
        #(#conditions)*
        #[doc(hidden)]
        #[allow(non_local_definitions, unused_macros)]
        #exported
        macro_rules! #unique {
            ([$($callback:tt)*] $($tokens:tt)*) => { $($callback)*! { $($tokens)* #interface } };
        }
        #(#conditions)*
        #(#docs)*
        #[doc = #written]
        #[doc(inline)]
        #[allow(unused_imports, clippy::doc_markdown)]
        #visibility use #unique as #name;
    }
}
