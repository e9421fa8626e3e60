//! The options of sources and sinks.
//!
//! A call after a source or sink goes to the runtime's builder, which decides what exists. An
//! option needs a row here only if the macro acts on it, or for advice after a misspelling.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::Ident;

use super::operators::{ELEMENT, Kind, Operator, Parameter, Parameter::Plain, Sink, Source};
use super::{advice, generated};

/// What the macro does about an option.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Only passes it on.
    None,
    WithFile,
    WithRejects,
    PartitionBy,
    RecordStart,
    /// Passes it on, and lets the job read the path that it writes.
    Updates,
}

pub struct Setting {
    /// Its name and parameters, with the kind of the source or sink that it follows.
    pub call: Operator,
    pub effect: Effect,
}

pub const LINE: Parameter = Parameter::Closure(&["line"]);

type Owners = &'static [Kind];

const READ_LINES: Owners = &[Kind::Source(Source::Lines)];
const READ_CSV: Owners = &[Kind::Source(Source::Csv)];
const READ_JSONL: Owners = &[Kind::Source(Source::Jsonl)];
const READ_DELTA: Owners = &[Kind::Source(Source::Delta)];
const READ_PARQUET: Owners = &[Kind::Source(Source::Parquet), READ_DELTA[0]];
const READ_FILES: Owners = &[Kind::Source(Source::Files), Kind::Source(Source::With)];
const READ_TEXT: Owners = &[READ_LINES[0], READ_CSV[0], READ_JSONL[0]];
const WRITE_LINES: Owners = &[Kind::Sink(Sink::Lines)];
const WRITE_CSV: Owners = &[Kind::Sink(Sink::Csv)];
const WRITE_JSONL: Owners = &[Kind::Sink(Sink::Jsonl)];
const WRITE_DELTA: Owners = &[Kind::Sink(Sink::Delta)];
const WRITE_PARQUET: Owners = &[Kind::Sink(Sink::Parquet), WRITE_DELTA[0]];
const WRITE_OWN: Owners = &[Kind::Sink(Sink::With), Kind::Sink(Sink::Format)];
const WRITE_FILES: Owners =
    &[WRITE_LINES[0], WRITE_CSV[0], WRITE_JSONL[0], WRITE_PARQUET[0], WRITE_OWN[0], WRITE_OWN[1]];
const CSV: Owners = &[READ_CSV[0], WRITE_CSV[0]];

#[rustfmt::skip]
const OPTIONS: &[(&str, &[Parameter], &[Owners], Effect)] = &[
    ("allow_empty", &[], &[READ_TEXT, READ_PARQUET, READ_FILES], Effect::None),
    ("with_file", &[], &[READ_TEXT, READ_PARQUET], Effect::WithFile),
    ("with_rejects", &[], &[READ_TEXT, READ_PARQUET], Effect::WithRejects),
    ("encoding", &[Plain("\"windows-1252\"")], &[READ_TEXT, WRITE_LINES, WRITE_CSV], Effect::None),
    ("lossy", &[], &[READ_TEXT], Effect::None),
    ("lines_per_record", &[Plain("4")], &[READ_LINES], Effect::None),
    ("record_start", &[LINE], &[READ_LINES], Effect::RecordStart),
    ("skip_rows", &[Plain("n")], &[READ_TEXT], Effect::None),
    ("max_record_size", &[Plain("bytes")], &[READ_TEXT, READ_FILES], Effect::None),
    ("max_depth", &[Plain("levels")], &[READ_JSONL], Effect::None),
    ("delimiter", &[Plain("b';'")], &[CSV], Effect::None),
    ("no_header", &[], &[CSV], Effect::None),
    ("header", &[Plain("[\"a\", \"b\"]")], &[CSV, WRITE_PARQUET], Effect::None),
    ("decimal_comma", &[], &[CSV], Effect::None),
    ("null", &[Plain("\"NA\"")], &[CSV], Effect::None),
    ("escape", &[Plain("b'\\\\'")], &[CSV], Effect::None),
    ("no_quotes", &[], &[CSV], Effect::None),
    ("comment", &[Plain("b'#'")], &[READ_CSV], Effect::None),
    ("date_format", &[Plain("\"%d/%m/%Y\"")], &[READ_CSV, READ_JSONL], Effect::None),
    ("for_spreadsheet", &[], &[WRITE_CSV], Effect::None),
    ("column_type", &[Plain("\"amount\""), Plain("\"decimal(12,2)\"")], &[WRITE_PARQUET], Effect::None),
    ("extension", &[Plain("\"bin\"")], &[WRITE_OWN], Effect::None),
    ("compress", &[Plain("\"gzip\"")], &[READ_TEXT, READ_FILES, WRITE_FILES, WRITE_DELTA], Effect::None),
    ("partition_by", &[ELEMENT], &[WRITE_FILES], Effect::PartitionBy),
    ("partition_by_columns", &[Plain("[\"region\", \"day\"]")], &[WRITE_CSV, WRITE_JSONL, WRITE_PARQUET], Effect::None),
    ("replace_partitions", &[], &[WRITE_FILES, WRITE_DELTA], Effect::Updates),
    ("replace_where", &[Plain("\"day\""), Plain("[day]")], &[WRITE_FILES, WRITE_DELTA], Effect::Updates),
    ("overwrite", &[], &[WRITE_FILES, WRITE_DELTA], Effect::Updates),
    ("append", &[], &[WRITE_FILES, WRITE_DELTA], Effect::Updates),
    ("allow_missing_columns", &[], &[WRITE_FILES, WRITE_DELTA], Effect::None),
    ("allow_new_columns", &[], &[WRITE_FILES, WRITE_DELTA], Effect::None),
    ("shards", &[Plain("n")], &[WRITE_FILES, WRITE_DELTA], Effect::None),
    ("max_file_size", &[Plain("\"128MB\"")], &[WRITE_FILES, WRITE_DELTA], Effect::None),
    ("version", &[Plain("n")], &[READ_DELTA], Effect::None),
    ("as_of", &[Plain("time")], &[READ_DELTA], Effect::None),
    ("upsert_by", &[Plain("[\"id\"]")], &[WRITE_DELTA], Effect::Updates),
    ("delete_by", &[Plain("[\"id\"]")], &[WRITE_DELTA], Effect::Updates),
    ("transaction", &[Plain("\"job name\""), Plain("number")], &[WRITE_DELTA], Effect::None),
];

/// The options that are known to follow a source or sink of this kind.
pub fn of(kind: Kind) -> impl Iterator<Item = Setting> {
    let rows = OPTIONS.iter().filter(move |row| row.2.iter().any(|owners| owners.contains(&kind)));
    rows.map(move |&(name, parameters, _, effect)| Setting {
        call: Operator { name, kind, parameters },
        effect,
    })
}

pub fn is_option(name: &str) -> bool {
    OPTIONS.iter().any(|row| row.0 == name)
}

pub fn misplaced(option: &Ident) -> String {
    format!("`{option}` is an option; write it straight after a source or sink that takes it")
}

pub fn unknown(owner: &Operator, method: &Ident) -> String {
    let name = method.to_string();
    let names: Vec<&str> = of(owner.kind).map(|option| option.call.name).collect();
    let advice = match advice::nearest(&name, of(owner.kind).map(|o| (o.call.name, o.call))) {
        Some(nearest) => format!("did you mean {}?", nearest.usage()),
        None if matches!(owner.kind, Kind::Source(_)) && !is_option(&name) => {
            let unknown = advice::unknown_method(&name);
            if advice::suggest_method(&name).is_some() {
                return unknown;
            }
            return format!(
                "{unknown}; the options of `{}` are `{}`",
                owner.name,
                names.join("`, `")
            );
        }
        None if names.is_empty() => "it takes none".to_owned(),
        None => format!("it takes `{}`", names.join("`, `")),
    };
    format!("`{}` has no option `{method}`; {advice}", owner.name)
}

/// A trait whose method rustc picks only if the builder has none of that name, and then refuses
/// in our words. Each needs a block of its own.
pub fn fallback(owner: &Operator, method: &Ident, arguments: usize) -> TokenStream {
    let (span, message) = (generated(method.span()), unknown(owner, method));
    let parameters = (0..arguments).map(|_| quote_spanned!(span=> _: impl Sized));
    quote_spanned! {span=>
        #[diagnostic::on_unimplemented(message = #message, label = "unknown here")]
        #[allow(dead_code)]
        trait TakesThisOption {}
        // With no impl at all, rustc would advise adding one.
        #[diagnostic::do_not_recommend]
        impl TakesThisOption for () {}
        #[allow(dead_code)]
        trait UnknownOption: Sized {
            fn #method(self, #(#parameters),*) -> Self where Self: TakesThisOption { self }
        }
        impl<T> UnknownOption for T {}
    }
}
