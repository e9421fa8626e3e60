//! Lowers one job or one transform.

use proc_macro2::Span;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, FnArg, Ident, Pat, Signature, Stmt, Type};

use super::graph::Site;
use super::meaning::{Collection, Meaning, holds_collection};
use super::transform_parts::Exported;
use super::variables::Binding;
use super::{Lowering, Transforms, transform_parts};
use crate::program::interface::{Interface, Parameter, Returned};
use crate::program::{Fact, Origin, Program, Root, Statement, Work, Write, Yield};
use crate::syntax::errors::Errors;
use crate::syntax::input::Settings;
use crate::syntax::jumps::Returns;
use crate::syntax::signature::names_collection;
use crate::syntax::{
    callee, chain, closure_types, expression, generated, imports, names, patterns, signature,
};

/// A transform, and the types of its function's parameters and results.
pub struct Transform {
    pub program: Program,
    pub exported: Exported,
    pub generics: syn::Generics,
    /// The generic parameters that stand for closures.
    pub closure_types: Vec<Ident>,
    pub parameters: Vec<(Ident, Type)>,
    pub results: Vec<Type>,
}

/// Returns `None` if the job has mistakes, which are then in `errors`.
pub fn job(
    inputs: &[FnArg],
    body: &[Stmt],
    settings: &Settings,
    span: Span,
    transforms: &Transforms,
    errors: &mut Errors,
) -> Option<Program> {
    let before = errors.count();
    let mut lowering = Lowering::new(transforms, false, errors);
    for input in inputs {
        match input {
            FnArg::Typed(input) => {
                for (name, mutable) in patterns::irrefutable(&input.pat) {
                    let is_unique = matches!(&*input.ty, Type::Reference(reference) if reference.mutability.is_some());
                    lowering.graph.bind_in_region(name, Origin::Local, mutable || is_unique);
                }
            }
            FnArg::Receiver(receiver) => {
                _ = lowering.graph.bind_in_region(receiver.self_token.into(), Origin::Local, false)
            }
        }
    }
    let meaning = lowering.statements(body, true);
    let written = tail_of(body, span);
    let tail = if holds_collection(std::slice::from_ref(&meaning)) {
        lowering.refuse_collection_result(&meaning, &written);
        None
    } else {
        lowering.tail(meaning, &written)
    };
    lowering.close_region(tail, span);
    lowering.outputs.report_unused(lowering.errors);
    if !lowering.outputs.has_any && !lowering.gave_up && lowering.errors.count() == before {
        let advice = "this job has no output; write a collection to a sink, or make a value of it, as with `.collect()`";
        let unknown = imports::operated_name(body)
            .map(|path| (path.span(), format!("{advice}; {}", imports::advice(&path))));
        let (span, message) =
            lowering.outputs.suspect.take().or(unknown).unwrap_or((span, advice.to_owned()));
        lowering.errors.at(span, message);
    }
    lowering.finish(before, settings, span)
}

fn tail_of(body: &[Stmt], span: Span) -> Expr {
    match body.last() {
        Some(Stmt::Expr(tail, None)) => tail.clone(),
        _ => expression(quote_spanned!(span=> ())),
    }
}

pub fn transform(
    signature: &Signature,
    body: &[Stmt],
    settings: &Settings,
    transforms: &Transforms,
    errors: &mut Errors,
) -> Option<Transform> {
    let before = errors.count();
    let span = signature.ident.span();
    if let Some((_, span)) = settings.max_mscrs {
        errors.at(span, "a transform is planned with its caller, so put `max_mscrs` on the job");
    }
    let mut returns = Returns::default();
    body.iter().for_each(|statement| returns.visit_stmt_mut(&mut statement.clone()));
    if let Some(&span) = returns.0.first() {
        errors.at(
            span,
            "a transform cannot `return` early; make its result an `if .. else ..` expression",
        );
        return None;
    }
    let mut lowering = Lowering::new(transforms, true, errors);
    let mut generics = signature.generics.clone();
    let (mut parameters, mut modes, mut variables) = (Vec::new(), Vec::new(), Vec::new());
    let mut statements: Vec<Stmt> = Vec::new();
    for (position, input) in signature.inputs.iter().enumerate() {
        let FnArg::Typed(input) = input else {
            lowering
                .errors
                .on(input, "a transform cannot be a method; pass what it needs as a parameter");
            continue;
        };
        let (name, mutable) = match &*input.pat {
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                (name.ident.clone(), name.mutability.is_some())
            }
            pattern => {
                let name = format_ident!("__parameter{position}", span = generated(pattern.span()));
                statements.extend(syn::parse2(quote!(let #pattern = #name;)));
                (name, false)
            }
        };
        let element = declared_element(lowering.errors, &input.ty);
        let mut ty = element.clone().unwrap_or_else(|| (*input.ty).clone());
        signature::name_anonymous_generics(&mut ty, &mut generics);
        if element.is_some() {
            lowering.input(position, &name, mutable, &ty);
            modes.push(Parameter::Collection);
        } else {
            let is_unique =
                matches!(&ty, Type::Reference(reference) if reference.mutability.is_some());
            let origin = Origin::Parameter(position);
            let variable =
                lowering.graph.bind_in_region(name.clone(), origin, mutable || is_unique);
            lowering.graph.variables.histories[variable].is_view =
                !mutable && signature::is_shared(&ty);
            variables.push((position, variable));
            modes.push(match &ty {
                _ if mutable || is_unique => Parameter::Consumed,
                Type::FnPtr(_) => Parameter::Copied,
                ty if signature::is_shared(ty) => Parameter::Copied,
                _ => Parameter::Borrowed,
            });
        }
        parameters.push((name, ty));
    }
    statements.extend_from_slice(body);
    let meaning = lowering.statements(&statements, true);
    let (written, returns_tuple) = signature::results(&signature.output);
    let (results, returned) =
        lowering.results_of(meaning, &written, returns_tuple, &tail_of(body, span));
    lowering.close_region(None, span);
    lowering.outputs.report_unused(lowering.errors);
    let closure_types = find_closures(&mut generics, &parameters, &mut modes, &results);
    for (position, variable) in variables {
        if modes[position] == Parameter::Borrowed
            && !lowering.graph.variables.histories[variable].users.is_empty()
        {
            modes[position] = Parameter::Consumed;
        }
    }
    lowering.graph.program.is_generic = signature.generics.type_params().next().is_some();
    // Its caller may sample what it gives.
    lowering.graph.program.stores_positions =
        returned.iter().any(|result| matches!(result, Returned::Collection { .. }));
    let mut program = lowering.finish(before, settings, span)?;
    if program.ops.iter().any(|op| matches!(op.work, Work::Root(Root::Groups { .. }))) {
        signature::make_keys_static(&mut generics);
    }
    let is_generic = |ty: &Type| {
        signature::referent(ty).is_some_and(|name| {
            !closure_types.contains(&name) && generics.type_params().any(|p| p.ident == name)
        })
    };
    let interface = Interface {
        version: Interface::VERSION.to_owned(),
        name: signature.ident.to_string(),
        samples: program.samples_anywhere(),
        turns_owned: (0..modes.len())
            .filter(|&position| signature::needs_owned(&parameters[position].1, &generics))
            .collect(),
        keeps_type: (0..modes.len())
            .filter(|&position| is_generic(&parameters[position].1))
            .collect(),
        parameters: modes,
        anonymous_generics: generics.params.len() - signature.generics.params.len(),
        results: returned,
        returns_tuple,
        ..Interface::default()
    };
    let exported = transform_parts::cut_into_parts(&mut program, interface);
    Some(Transform { program, exported, generics, closure_types, parameters, results })
}

/// Marks the parameters that are closures, and returns their generic types.
fn find_closures(
    generics: &mut syn::Generics,
    parameters: &[(Ident, Type)],
    modes: &mut [Parameter],
    results: &[Type],
) -> Vec<Ident> {
    let (mut shared, mut others) = (Vec::new(), results.iter().collect::<Vec<_>>());
    for ((_, ty), mode) in parameters.iter().zip(&*modes) {
        let is_shared = matches!(mode, Parameter::Copied | Parameter::Borrowed);
        (if is_shared { &mut shared } else { &mut others }).push(ty);
    }
    let found = closure_types::take(generics, &shared, &others);
    for ((_, ty), mode) in parameters.iter().zip(modes) {
        let is_closure = signature::referent(ty).is_some_and(|name| found.contains(&name));
        if is_closure && *mode == Parameter::Borrowed {
            *mode = Parameter::Function;
        }
    }
    found
}

impl Lowering<'_> {
    fn refuse_collection_result(&mut self, meaning: &Meaning, written: &Expr) {
        match (meaning, crate::syntax::bare(written)) {
            (Meaning::Tuple(parts), Expr::Tuple(tuple)) => {
                parts
                    .iter()
                    .zip(&tuple.elems)
                    .for_each(|(part, written)| self.refuse_collection_result(part, written));
            }
            (Meaning::Tuple(parts), _) => {
                self.outputs.give_up(meaning);
                let first = parts.iter().find(|part| holds_collection(std::slice::from_ref(part)));
                first.into_iter().for_each(|part| self.refuse_collection_result(part, written));
            }
            (Meaning::Collection(collection), _) => {
                self.outputs.mark_used(collection);
                let advice = self.outputs.how_to_read(collection);
                self.errors.on(
                    crate::syntax::pointer(written),
                    format!("a job cannot return a collection; {advice}"),
                );
            }
            _ => {}
        }
    }

    fn refuse_plain_result(&mut self, ty: &Type, written: &Expr) {
        let called = match chain(written).0 {
            Expr::Call(call) => {
                callee(call).filter(|path| self.recognizer().may_be_unknown_transform(path))
            }
            _ => None,
        };
        let advice = match called {
            Some(path) => format!("change this type; {}", imports::advice(path)),
            None => "remove a `;`, or change this type".to_owned(),
        };
        self.errors
            .on(ty, format!("the transform ends in something that is not a collection; {advice}"));
    }

    fn input(&mut self, position: usize, name: &Ident, mutable: bool, element: &Type) {
        let ty = self.graph.types.add();
        self.graph.infer(Fact::Annotated(ty, element.clone()), name.span(), &[], &[ty]);
        let input =
            self.graph.read_again(Root::Input(position), Site::hidden(name.span()), ty, Vec::new());
        let input = self
            .outputs
            .watch(Collection { ordered: true, ports: vec![position], ..input }, name.span());
        self.name_collection(&input, name, None, 0);
        self.graph
            .variables
            .names
            .bind(name.clone(), Binding::Deferred { meaning: Meaning::Collection(input), mutable });
    }

    fn results_of(
        &mut self,
        meaning: Meaning,
        types: &[Type],
        is_tuple: bool,
        written: &Expr,
    ) -> (Vec<Type>, Vec<Returned>) {
        let parts = match meaning {
            Meaning::Tuple(parts) if is_tuple && parts.len() == types.len() => parts,
            Meaning::Nothing if types.is_empty() => Vec::new(),
            Meaning::Plain(expr) if types.is_empty() => {
                self.plain_statement(Stmt::Expr(expr, Some(syn::token::Semi::default())));
                Vec::new()
            }
            one if !is_tuple && !types.is_empty() => vec![one],
            other => {
                if self.outputs.give_up(&other) {
                    self.errors.on(crate::syntax::pointer(written), "this does not match the transform's return type; declare one type for each result");
                }
                return (Vec::new(), Vec::new());
            }
        };
        let (mut results, mut returned) = (Vec::new(), Vec::new());
        for (position, (part, ty)) in parts.into_iter().zip(types).enumerate() {
            let span = crate::syntax::pointer(written).span();
            let element = declared_element(self.errors, ty);
            results.push(element.clone().unwrap_or_else(|| ty.clone()));
            match (part, element) {
                (Meaning::Collection(collection), Some(element)) => {
                    self.outputs.mark_used(&collection);
                    let declared = self.graph.types.add();
                    self.graph.infer(Fact::Annotated(declared, element), span, &[], &[declared]);
                    self.graph.infer(
                        Fact::Same("same_as_declared", declared, collection.ty),
                        span,
                        &[declared, collection.ty],
                        &[],
                    );
                    let op = self.graph.write(
                        Write::Output { position, declared },
                        Site::hidden(span),
                        &collection,
                        &[],
                    );
                    self.graph.regions.keep(op);
                    returned.push(Returned::Collection {
                        ordered: collection.ordered,
                        labels: collection.labels,
                        ports: collection.ports,
                    });
                }
                (other, Some(_)) if self.outputs.give_up(&other) => {
                    self.refuse_plain_result(ty, written)
                }
                (_, Some(_)) => {}
                (other, None) => {
                    let expr = self.plain_meaning(other, written);
                    let since = self.graph.program.next_op();
                    let statement = Statement {
                        tokens: quote!(#expr),
                        yields: Some(Yield::Result(position)),
                        since,
                        ..Statement::default()
                    };
                    self.graph.add_statement(statement, &names::mentions(&expr), false, span);
                    returned.push(Returned::Value);
                }
            }
        }
        (results, returned)
    }
}

/// The element type, if `ty` is a collection.
fn declared_element(errors: &mut Errors, ty: &Type) -> Option<Type> {
    let element = signature::element_type(ty).or_else(|| {
        let message =
            "a collection cannot be inside another type; pass or return each one by itself";
        names_collection(ty).then(|| Err(syn::Error::new_spanned(ty, message)))
    });
    Some(element?.unwrap_or_else(|error| {
        errors.push(error);
        ty.clone()
    }))
}
