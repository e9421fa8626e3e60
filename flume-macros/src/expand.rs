//! Takes each function of a block through the phases, transforms before their callers.

#[cfg(test)]
mod any_input;

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Stmt;

use crate::emit;
use crate::lower::{self, Transforms};
use crate::program::interface::Interface;
use crate::syntax::errors::Errors;
use crate::syntax::imports::{self, Imports};
use crate::syntax::input::{Function, Impl, Input, Invocation, Settings};
use crate::syntax::result;
use crate::syntax::signature::{is_transform, opaque_result};
use crate::syntax::{operators, path_text};

struct Expansion {
    runtime: TokenStream,
    transforms: Transforms,
    errors: Errors,
}

pub fn expand(tokens: TokenStream) -> TokenStream {
    let Invocation { runtime, tokens: block, imported } = match syn::parse2(tokens.clone()) {
        Ok(invocation) => invocation,
        Err(error) => return error.into_compile_error(),
    };
    let mut errors = Errors::default();
    let mut transforms = Transforms::new();
    for (name, json) in imported {
        let interface = Interface::parse(&json).unwrap_or_else(|| {
            let advice = "make both crates depend on the same version of `flume-runtime`";
            errors.at(
                block.span_open(),
                format!(
                    "the transform `{name}` was compiled by another version of Flume; {advice}"
                ),
            );
            Interface::broken()
        });
        transforms.insert(name, Rc::new(interface));
    }
    let input = Input::parse(&block, &mut errors);
    let imports = Imports::of(&input);
    let mut expansion = Expansion { runtime: quote!(#runtime), transforms, errors };
    let (output, is_expression) = match &input {
        Input::Items { functions, impls, others } => {
            let others = others.iter().filter(|item| !imports::is_own_module(item));
            let functions = expansion.functions(functions);
            let impls = impls.iter().map(|with_jobs| expansion.methods(with_jobs));
            (quote!(#(#others)* #functions #(#impls)*), false)
        }
        Input::Expression(body, settings) => {
            (expansion.expression(body.as_deref(), settings), true)
        }
    };

    // A transform defined elsewhere comes with a macro, which calls this one again with its interface.
    let mut wanted = imports.source_like.iter().chain(&expansion.errors.wanted);
    let is_new = |path: &&syn::Path| !expansion.transforms.contains_key(&path_text(path));
    if let Some((name, path)) = wanted
        .by_ref()
        .filter(is_new)
        .find_map(|path| Some((path_text(path), imports.locate(path)?)))
    {
        return quote!(#path! { [#runtime::__private::plan] #tokens #name });
    }
    let errors = expansion.errors.into_tokens();
    if is_expression { quote!({ #errors #output }) } else { quote!(#errors #output) }
}

impl Expansion {
    fn functions(&mut self, functions: &[Function]) -> TokenStream {
        let (mut transforms, jobs): (Vec<&Function>, Vec<&Function>) =
            functions.iter().partition(|f| is_transform(&f.signature));
        let mut output = TokenStream::new();
        while !transforms.is_empty() {
            let called = |function: &Function| {
                let calls = imports::calls(function.body.as_deref().unwrap_or_default());
                calls.into_iter().find_map(|call| {
                    Some((
                        transforms
                            .iter()
                            .position(|other| call.is_ident(&other.signature.ident))?,
                        call,
                    ))
                })
            };
            // Following calls ends at a transform that makes none, or comes round to a cycle.
            let (mut next, mut seen) = (0, Vec::new());
            let mut is_recursive = false;
            while let Some((callee, call)) = called(transforms[next]) {
                seen.push(next);
                if seen.contains(&callee) {
                    let name = path_text(&call);
                    self.errors.on(call, format!("`{name}` calls itself, directly or not, so it cannot be inlined; write a `for` or `loop` instead"));
                    is_recursive = true;
                    break;
                }
                next = callee;
            }
            output.extend(self.transform(transforms.remove(next), is_recursive));
        }
        output.extend(jobs.into_iter().map(|job| self.job(job)));
        output
    }

    fn methods(&mut self, Impl { head, jobs, others }: &Impl) -> TokenStream {
        let jobs = jobs.iter().map(|job| self.job(job));
        quote!(#head { #(#others)* #(#jobs)* })
    }

    fn transform(&mut self, function: &Function, is_recursive: bool) -> TokenStream {
        let Function { signature, settings, body, .. } = function;
        if operators::source(&signature.ident.to_string()).is_some() {
            self.errors.on(&signature.ident, "a source has this name; give the transform another");
        }
        let body = body.as_deref().filter(|_| !is_recursive).map(result::ending_in_result);
        let lowered = body.and_then(|body| {
            self.errors.until_settled(|errors| {
                lower::transform(signature, &body, settings, &self.transforms, errors)
            })
        });
        let tokens = emit::transform(&self.runtime, function, lowered.as_ref());
        let interface =
            lowered.map_or_else(Interface::broken, |transform| transform.exported.interface);
        let export = emit::export(function, &serde_json::to_string(&interface).unwrap_or_default());
        self.transforms.insert(signature.ident.to_string(), Rc::new(interface));
        quote!(#tokens #export)
    }

    fn job(&mut self, function: &Function) -> TokenStream {
        let Function { signature, settings, body, .. } = function;
        if let Some(opaque) = opaque_result(&signature.output) {
            self.errors
                .on(opaque, "a job cannot return `impl Trait`; name the type, or box the value");
            let mut stub = Function { body: None, ..function.clone() };
            stub.signature.output = syn::ReturnType::Default;
            return emit::job(&self.runtime, &stub, None);
        }
        let inputs: Vec<_> = signature.inputs.iter().cloned().collect();
        let mut body = body.as_deref().map(result::ending_in_result);
        body.iter_mut().for_each(|body| result::collect_as_declared(body, &signature.output));
        let planned = self.plan(
            &signature.ident.to_string(),
            signature.ident.span(),
            &inputs,
            body.as_deref(),
            settings,
        );
        emit::job(&self.runtime, function, planned.as_ref())
    }

    fn expression(&mut self, body: Option<&[Stmt]>, settings: &Settings) -> TokenStream {
        let span =
            body.and_then(<[Stmt]>::last).map_or_else(Span::call_site, syn::spanned::Spanned::span);
        let body = body.map(result::ending_in_result);
        let planned = self.plan("pipeline", span, &[], body.as_deref(), settings);
        emit::expression(&self.runtime, planned.as_ref())
    }

    fn plan(
        &mut self,
        name: &str,
        span: Span,
        inputs: &[syn::FnArg],
        body: Option<&[Stmt]>,
        settings: &Settings,
    ) -> Option<emit::Planned> {
        let program = self.errors.until_settled(|errors| {
            lower::job(inputs, body?, settings, span, &self.transforms, errors)
        })?;
        let description = flume_plan::describe(&program.outline, name, &settings.skipped);
        let (mscrs, json) = (description.mscrs.len(), serde_json::to_string(&description).ok()?);
        if let Some((limit, span)) = settings.max_mscrs.filter(|(limit, _)| mscrs > *limit) {
            let advice = "run it with `FLUME_EXPLAIN=text` to see them, or raise the limit";
            self.errors.at(
                span,
                format!("`{name}` plans to {mscrs} MSCRs, more than the {limit} allowed; {advice}"),
            );
        }
        Some(emit::Planned { program, json })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transform_from_another_version_is_a_compile_error() {
        let older = Interface { version: "0.0.1".to_owned(), ..Interface::default() };
        for json in ["[1, 2]".to_owned(), serde_json::to_string(&older).unwrap()] {
            let block = quote!({
                use library::words;
                fn job() -> u64 {
                    words(from_iter([1])).len()
                }
            });
            let output = expand(quote!(flume_runtime #block "words" #json)).to_string();
            assert_eq!(output.matches("compile_error").count(), 1, "{output}");
            assert!(output.contains("`words` was compiled by another version"), "{output}");
        }
    }
}
