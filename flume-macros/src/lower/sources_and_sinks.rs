//! Sources and sinks, with their options.

use flume_plan::description::Primitive;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprMethodCall, Ident, PathArguments};

use super::Lowering;
use super::arguments::{Written, check_arguments};
use super::chains::Calls;
use super::graph::Site;
use super::literal_paths::Access;
use super::meaning::{Collection, Meaning};
use super::recognizer::has_closure;
use crate::program::{Element, Encoding, Fact, Init, Lineage, Root, SinkKind, Skips, Work, Write};
use crate::syntax::operators::{ELEMENT, Kind, Sink, Source};
use crate::syntax::options::Effect;
use crate::syntax::{bare, expression, generated, options};

/// A call of one of the runtime's builders, and the options that the macro acts on.
struct Builder<'e> {
    expr: Expr,
    effects: Vec<(Effect, &'e ExprMethodCall)>,
}

impl<'e> Builder<'e> {
    fn with(&self, effect: Effect) -> Option<&'e ExprMethodCall> {
        self.effects.iter().rfind(|(other, _)| *other == effect).map(|(_, call)| *call)
    }
}

/// The format of a source or sink and its cargo feature, if that is off.
fn missing_feature(kind: Kind) -> Option<(&'static str, &'static str)> {
    match kind {
        Kind::Source(Source::Parquet) | Kind::Sink(Sink::Parquet) => {
            (!cfg!(feature = "parquet")).then_some(("Parquet", "parquet"))
        }
        Kind::Source(Source::Delta) | Kind::Sink(Sink::Delta) => {
            (!cfg!(feature = "delta")).then_some(("Delta Lake", "delta"))
        }
        _ => None,
    }
}

impl Lowering<'_> {
    pub(super) fn source(
        &mut self,
        kind: Source,
        written: &Written,
        generics: &PathArguments,
        calls: Calls<'_, '_>,
    ) -> Meaning {
        let span = written.span;
        let (builder, is_file, deserializes, skips) = match kind {
            Source::Flatten => return self.flatten_call(span, written.arguments[0]),
            Source::Lines => ("Lines", true, false, Skips::Nothing),
            Source::Files => ("Files", true, false, Skips::Nothing),
            Source::With => ("Streams", true, false, Skips::Nothing),
            Source::Csv => ("Csv", true, true, Skips::Partitions),
            Source::Jsonl => ("Jsonl", true, true, Skips::Partitions),
            Source::Parquet => ("Parquet", true, true, Skips::Rows),
            Source::Delta => ("Delta", true, true, Skips::Rows),
            Source::Iterator => ("Items", false, false, Skips::Nothing),
            Source::Custom => ("Custom", false, false, Skips::Nothing),
        };
        let annotation = if let PathArguments::AngleBracketed(list) = generics {
            list.args.first()
        } else {
            None
        };
        let record = deserializes.then(|| self.graph.types.add());
        if let Some(ty) = record {
            let annotation = annotation.map_or_else(|| quote!(_), |ty| quote!(#ty));
            self.graph.infer(
                Fact::Annotated(ty, syn::Type::Verbatim(annotation)),
                span,
                &[],
                &[ty],
            );
        } else if let Some(annotation) = annotation {
            self.errors
                .on(annotation, format!("`{}` takes no type arguments", written.operator.name));
        }
        let Some(builder) = self.builder(written, builder, is_file, calls) else {
            return Meaning::Mistake;
        };
        let [with_file, with_rejects] =
            [Effect::WithFile, Effect::WithRejects].map(|effect| builder.with(effect).is_some());

        let site = self.site_of(written, Primitive::Source, &[]);
        let record_start = builder.with(Effect::RecordStart);
        let record_start = record_start
            .map(|call| self.function(&call.args[0], Some(("record_start", options::LINE))).into());
        let source =
            self.graph.evaluated_at(site, builder.expr, |builder| Init::Source(builder, record));
        let is_streamed = kind == Source::With;
        let root = Work::Root(Root::Source {
            source,
            record,
            with_file,
            with_rejects,
            skips,
            record_start,
            is_streamed,
        });
        let own_site = if is_streamed { site.middle() } else { site };
        let ty = self.graph.types.add();
        let output = Collection {
            ordered: true,
            ..self.graph.add_with_one_output(root, own_site, None, ty, record.as_slice())
        };
        self.graph.regions.node(output.port.node).repeatable = is_file;
        if is_streamed {
            return self.parser(site, &output, written.arguments[1]);
        }
        let mut outputs = if with_rejects {
            self.graph.apply(Element::SplitResults, Site::hidden(span), &output, 2)
        } else {
            vec![output]
        };
        outputs[0].lineage = Lineage {
            sources: Vec::from_iter(site.label.filter(|_| deserializes)),
            is_changed: with_file,
        };
        self.outputs.watch_all(outputs, span)
    }

    pub(super) fn sink(
        &mut self,
        sink: Sink,
        written: &Written,
        input: &Collection,
        calls: Calls<'_, '_>,
    ) -> Meaning {
        self.outputs.has_any = true;
        let (builder, kind) = match sink {
            Sink::Lines => ("LinesSink", SinkKind::Lines),
            Sink::With | Sink::Format => ("BytesSink", SinkKind::Lines),
            Sink::Jsonl => ("JsonlSink", SinkKind::Jsonl),
            Sink::Csv => ("CsvSink", SinkKind::Csv(self.graph.shape(input.ty, written.span))),
            Sink::Parquet => ("ParquetSink", SinkKind::Parquet),
            Sink::Delta => ("DeltaSink", SinkKind::Parquet),
            Sink::Custom => ("CustomSink", SinkKind::Custom),
        };
        self.graph.program.has_custom_sink |= sink == Sink::Custom;
        let Some(builder) = self.builder(written, builder, sink != Sink::Custom, calls) else {
            return Meaning::Mistake;
        };
        if let Some(ExprMethodCall { method, args, .. }) = calls.next() {
            let (name, advice) =
                (written.operator.name, "name the collection with `let` to use it again");
            self.errors.on(
                method,
                format!("`{name}` ends a chain, so `{method}` cannot follow it; {advice}"),
            );
            return self.abandon(args.iter());
        }
        let site = self.site_of(written, Primitive::Sink, &[input]);
        let partition = builder.with(Effect::PartitionBy);
        let partition =
            partition.map(|call| self.function(&call.args[0], Some(("partition_by", ELEMENT))));
        let (mut builder, span) = (builder.expr, generated(written.span));
        let encoding = match sink {
            Sink::With => Encoding::Closure(self.encoder(written).into()),
            Sink::Format => {
                let format = self.format(written.arguments[1]);
                builder = expression(quote_spanned!(span=> (#builder).in_format(#format)));
                Encoding::Codec
            }
            _ => Encoding::Sink,
        };
        let sink = self.graph.evaluated_at(site, builder, |builder| {
            Init::Sink(builder, kind, input.ty, input.lineage.clone())
        });
        let op = self.graph.write(
            Write::Sink { sink, partition, encoding, ordered: input.ordered },
            site,
            input,
            &[],
        );
        self.graph.regions.keep(op);
        Meaning::Nothing
    }

    /// Calls the runtime's builder `ty`, with the options that it takes from `calls`.
    fn builder<'e>(
        &mut self,
        written: &Written,
        ty: &str,
        is_file: bool,
        calls: Calls<'e, '_>,
    ) -> Option<Builder<'e>> {
        let (owner, span, errors) =
            (written.operator, generated(written.span), self.errors.count());
        let is_source = matches!(owner.kind, Kind::Source(_));
        if let Some((title, feature)) = missing_feature(owner.kind) {
            self.errors.at(written.span, format!("{title} is a cargo feature; add `features = [\"{feature}\"]` to the flume-runtime dependency"));
        }
        let mut argument = match self.plain(written.arguments[0]) {
            by_value if !is_file => quote!(#by_value),
            operators @ (Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_)) => {
                quote_spanned!(span=> &(#operators))
            }
            path => quote_spanned!(span=> &#path),
        };
        if is_source && is_file {
            argument = quote_spanned!(span=> &__flume::Probe(#argument).__flume_paths());
        }
        let ty = Ident::new(ty, span);
        let mut chain = quote_spanned!(span=> __flume::#ty::new(#argument));
        let (mut fallbacks, mut effects) = (Vec::new(), Vec::new());
        while let Some(call) =
            calls.next_if(|call| self.recognizer().may_be_option(call, is_source, is_file))
        {
            let (method, arguments): (_, Vec<&Expr>) = (&call.method, call.args.iter().collect());
            let mut called = method.clone();
            let effect = match options::of(owner.kind).find(|option| method == option.call.name) {
                Some(option) if check_arguments(self.errors, &option.call, method, &arguments) => {
                    option.effect
                }
                Some(_) => continue,
                None if !is_file || has_closure(call) => {
                    self.errors.on(method, options::unknown(owner, method));
                    continue;
                }
                None => {
                    fallbacks.push(options::fallback(owner, method, arguments.len()));
                    // rustc shows its error at the receiver only if both are generated code.
                    called.set_span(generated(method.span()));
                    Effect::None
                }
            };
            effects.push((effect, call));
            match effect {
                Effect::WithFile | Effect::WithRejects => {}
                Effect::RecordStart => {
                    chain.extend(quote_spanned!(generated(method.span())=> .by_record_start()))
                }
                Effect::PartitionBy => {
                    chain.extend(quote_spanned!(generated(method.span())=> .partitioned()))
                }
                Effect::None | Effect::Updates => {
                    let arguments = arguments.iter().map(|argument| self.plain(argument));
                    chain.extend(quote_spanned!(called.span()=> .#called(#(#arguments),*)));
                }
            }
        }
        for fallback in fallbacks {
            chain = quote_spanned!(span=> { #fallback #chain });
        }
        let builder = (self.errors.count() == errors)
            .then(|| Builder { expr: expression(chain), effects })?;
        if is_file {
            let writes =
                builder.with(Effect::Updates).map_or(Access::Replaces, |_| Access::Updates);
            self.note_path(written.arguments[0], if is_source { Access::Reads } else { writes });
        }
        Some(builder)
    }

    /// Arms that exclude each other may share a path, so those are left to the run.
    fn note_path(&mut self, argument: &Expr, access: Access) {
        if let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(literal), .. }) = bare(argument)
            && self.graph.regions.open.len() == 1
            && self.graph.arms.open.is_empty()
            && let Err(message) = self.paths.note(literal, access)
        {
            self.errors.on(literal, message);
        }
    }
}
