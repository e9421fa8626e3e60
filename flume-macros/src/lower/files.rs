//! Sources and sinks, with their options.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, ExprMethodCall, Ident};

use super::expressions::Calls;
use super::graph::Site;
use super::program::{Element, Fact, Init, Records, Root, SinkKind, Work, Write};
use super::{Collection, Lowering, Meaning};
use crate::syntax::expression;
use crate::syntax::operators::{self, Family, Operator};
use crate::syntax::{bare, generated};

impl Lowering<'_> {
    pub(super) fn source(
        &mut self,
        source: &Operator,
        name: &syn::PathSegment,
        argument: &Expr,
        calls: Calls<'_, '_>,
    ) -> Meaning {
        let span = name.ident.span();
        let (builder, mut records) = match source.name {
            "flatten" => return self.flatten_call(span, argument),
            "read_lines" => ("Lines", Records::Lines),
            "read_files" => ("Files", Records::Files),
            "from_iter" => ("Items", Records::Items),
            "read" => ("Custom", Records::Items),
            "read_csv" => ("Csv", Records::Typed(0)),
            "read_jsonl" => ("Jsonl", Records::Typed(0)),
            _ => ("Parquet", Records::Typed(0)),
        };
        let annotation = match &name.arguments {
            syn::PathArguments::AngleBracketed(list) => list.args.first(),
            _ => None,
        };
        let mut record = None;
        if let Records::Typed(ty) = &mut records {
            *ty = self.ty();
            let annotation = annotation.map_or_else(|| quote!(_), |ty| quote!(#ty));
            self.infer(Fact::Annotated(*ty, syn::Type::Verbatim(annotation)), span, &[], &[*ty]);
            record = Some(*ty);
        } else if let Some(annotation) = annotation {
            self.errors.on(annotation, format!("`{}` takes no type arguments", source.name));
        }
        let is_file = !matches!(records, Records::Items);
        if is_file {
            self.note_path(argument, false);
        }
        let Some((builder, own)) = self.builder(source, builder, span, argument, is_file, calls)
        else {
            return Meaning::Mistake;
        };
        let has = |option: &str| own.iter().any(|call| call.method == option);
        let (with_file, with_rejects) = (has("with_file"), has("with_rejects"));

        let site = self.site(source.name, flume_plan::description::Primitive::Source, span, &[]);
        let opened = self.evaluated_at(site, builder, |builder| Init::Source(builder, record));
        let root = Work::Root(Root::Source { source: opened, records, with_file, with_rejects });
        let ty = self.ty();
        let known: Vec<_> = record.into_iter().collect();
        let output = Collection { ordered: true, ..self.step(root, site, None, ty, &known) };
        self.node(output.port.node).repeatable = is_file;
        let outputs = if with_rejects {
            self.apply(Element::SplitResults, Site::hidden(span), &output, 2)
        } else {
            vec![output]
        };
        self.results(outputs, span)
    }

    pub(super) fn sink(
        &mut self,
        sink: &Operator,
        span: Span,
        input: &Collection,
        argument: &Expr,
        calls: Calls<'_, '_>,
    ) -> Meaning {
        self.has_output = true;
        let (builder, kind) = match sink.name {
            "write_lines" => ("LinesSink", SinkKind::Text),
            "write_jsonl" => ("JsonlSink", SinkKind::Text),
            "write_csv" => ("CsvSink", SinkKind::Csv(self.shape(input.ty, span))),
            "write_parquet" => ("ParquetSink", SinkKind::Parquet),
            _ => ("CustomSink", SinkKind::Custom),
        };
        let is_file = kind != SinkKind::Custom;
        self.program.has_custom_sink |= !is_file;
        let adds =
            |call: &ExprMethodCall| call.method == "append" || call.method == "replace_partitions";
        if is_file && !calls.clone().any(adds) {
            self.note_path(argument, true);
        }
        let Some((builder, own)) = self.builder(sink, builder, span, argument, is_file, calls)
        else {
            return Meaning::Mistake;
        };
        if let Some(call) = calls.next() {
            let advice = "name the collection with `let` to use it again";
            self.errors.on(
                &call.method,
                format!(
                    "`{}` ends a chain, so `{}` cannot follow it; {advice}",
                    sink.name, call.method
                ),
            );
            return self.abandon(call.args.iter());
        }
        let site = self.site(sink.name, flume_plan::description::Primitive::Sink, span, &[input]);
        let partition =
            own.last().map(|call| self.function(&call.args[0], Some(("partition_by", "|x| .."))));
        let opened =
            self.evaluated_at(site, builder, |builder| Init::Sink(builder, kind, input.ty));
        let op = self.write(
            Write::Sink { sink: opened, partition, ordered: input.ordered },
            site,
            input,
            &[],
        );
        self.node_of(op).has_effect = true;
        self.frame().effects.push(op);
        Meaning::Nothing
    }

    /// Takes the options from `calls`. Returns the builder, and the options that the macro acts on.
    fn builder<'e>(
        &mut self,
        owner: &Operator,
        ty: &str,
        span: Span,
        argument: &Expr,
        is_file: bool,
        calls: Calls<'e, '_>,
    ) -> Option<(Expr, Vec<&'e ExprMethodCall>)> {
        let errors = self.errors.count();
        if ty.starts_with("Parquet") && !cfg!(feature = "parquet") {
            self.errors.at(span, "Parquet is a cargo feature; add `features = [\"parquet\"]` to the flume-runtime dependency");
        }
        let (ty, argument) = (Ident::new(ty, generated(span)), self.plain(argument));
        let argument = match argument {
            by_value if !is_file => quote!(#by_value),
            operators @ (Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_)) => {
                quote_spanned!(generated(span)=> &(#operators))
            }
            path => quote_spanned!(generated(span)=> &#path),
        };
        let argument = match owner.family {
            Family::Source if is_file => {
                quote_spanned!(generated(span)=> &__flume::Probe(#argument).__flume_paths())
            }
            _ => argument,
        };
        let mut builder = quote_spanned!(generated(span)=> __flume::#ty::new(#argument));
        let mut fallbacks = TokenStream::new();
        let options: Vec<Operator> = owner.options().collect();
        // After a source, a call may as well be an operator that is misspelt or has another name.
        let transforms = self.transforms;
        let is_option = |call: &&ExprMethodCall| {
            let name = call.method.to_string();
            let is_other = name == "clone"
                || !is_file
                || operators::is_foreign(&name)
                || transforms.contains_key(&name)
                || call.args.iter().any(|argument| matches!(bare(argument), Expr::Closure(_)));
            operators::is_option(&name)
                || operators::method(&name).is_none() && (owner.family == Family::Sink || !is_other)
        };
        let mut own = Vec::new();
        while let Some(call) = calls.next_if(is_option) {
            let (method, arguments): (_, Vec<&Expr>) = (&call.method, call.args.iter().collect());
            let option = options.iter().find(|option| method == option.name);
            match option {
                Some(option) if !self.check_arguments(option, method, &arguments) => {}
                Some(Operator { name: "with_file" | "with_rejects", .. }) => own.push(call),
                Some(Operator { name: "partition_by", .. }) => {
                    builder.extend(quote_spanned!(generated(method.span())=> .partitioned()));
                    own.push(call);
                }
                None if !is_file
                    || arguments.iter().any(|a| matches!(bare(a), Expr::Closure(_))) =>
                {
                    self.errors.on(method, no_such_option(owner, method));
                }
                _ => {
                    let arguments: Vec<Expr> =
                        arguments.iter().map(|argument| self.plain(argument)).collect();
                    if option.is_none() {
                        fallbacks.extend(refusal(owner, method, arguments.len()));
                    }
                    builder.extend(quote_spanned!(method.span()=> .#method(#(#arguments),*)));
                }
            }
        }
        if !fallbacks.is_empty() {
            builder = quote_spanned!(generated(span)=> { #fallbacks #builder });
        }
        (self.errors.count() == errors).then(|| (expression(builder), own))
    }

    /// Refuses a literal path that a sink and anything else both use. Arms that exclude each other
    /// may share one, so those are left to the run.
    fn note_path(&mut self, argument: &Expr, is_sink: bool) {
        let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(literal), .. }) = bare(argument) else {
            return;
        };
        if self.frames.len() > 1 || !self.arms.is_empty() {
            return;
        }
        let text = literal.value();
        if text == "-" || text.starts_with("/dev/") {
            return;
        }
        let path: std::path::PathBuf =
            std::path::Path::new(text.trim_start_matches("./")).components().collect();
        let line = literal.span().start().line;
        let message = match self
            .paths
            .iter()
            .find(|(other, writes, _)| *other == path && (is_sink || *writes))
        {
            Some((_, true, other)) if is_sink => format!(
                "line {other} writes {text:?} too; give each sink its own path, or `flatten` the collections into one"
            ),
            Some((_, true, other)) => format!(
                "line {other} writes {text:?}, but outputs appear only when the job has finished; use the collection itself"
            ),
            Some((_, false, other)) => format!(
                "line {other} reads {text:?}, and a job cannot replace its own input; write to another path"
            ),
            None => return self.paths.push((path, is_sink, line)),
        };
        self.errors.on(literal, message);
    }
}

fn no_such_option(owner: &Operator, method: &Ident) -> String {
    let (name, options) = (method.to_string(), owner.options().collect::<Vec<_>>());
    let names: Vec<&str> = options.iter().map(|option| option.name).collect();
    let advice = match operators::nearest(&name, options.iter()) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None if owner.family == Family::Source && !operators::is_option(&name) => {
            return operators::unknown_method(&name);
        }
        None if names.is_empty() => "it takes none".to_owned(),
        None => format!("it takes `{}`", names.join("`, `")),
    };
    format!("`{}` has no option `{method}`; {advice}", owner.name)
}

/// A trait whose method rustc picks only if the builder has none of that name, and then refuses.
fn refusal(owner: &Operator, method: &Ident, arguments: usize) -> TokenStream {
    let message = no_such_option(owner, method).replace('{', "{{").replace('}', "}}");
    let span = generated(method.span());
    let [known, fallback] =
        ["Has", "Lacks"].map(|verb| format_ident!("{verb}_{}", method, span = span));
    let parameters = (0..arguments).map(|_| quote_spanned!(span=> _: impl Sized));
    quote_spanned! {span=>
        #[diagnostic::on_unimplemented(message = #message, label = "unknown here")]
        #[allow(dead_code, non_camel_case_types)]
        trait #known {}
        #[allow(dead_code, non_camel_case_types)]
        trait #fallback: Sized {
            fn #method(self, #(#parameters),*) -> Self where Self: #known { self }
        }
        impl<T> #fallback for T {}
    }
}
