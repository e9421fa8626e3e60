//! The one table of operators, behind both the checks and the suggestions.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Source,
    Element,
    Keyed,
    Value,
    Sink,
}

pub struct Operator {
    pub name: &'static str,
    pub family: Family,
    /// The arguments as a user might write them. A last `..` stands for more of the same.
    pub arguments: &'static [&'static str],
}

macro_rules! table {
    ($($family:ident: $($name:ident($($argument:literal),*)),*;)*) => {
        &[$($(Operator { name: stringify!($name), family: Family::$family, arguments: &[$($argument),*] }),*),*]
    };
}

const OPERATORS: &[Operator] = table! {
    Source: read_lines("paths"), read_csv("paths"), read_jsonl("paths"), read_parquet("paths"),
        read_files("paths"), from_iter("items"), read("source"), flatten("[a, b]");
    Element: parallel_do("|x, emit| .."), map("|x| .."), flat_map("|x| .."), map_ref("|x| .."),
        flat_map_ref("|x| .."), filter("|x| .."), filter_map("|x| .."), inspect("|x| .."),
        try_map("|x| .."), map_init("|| state", "|state, x| .."), key_by("|x| .."), take("n"),
        sample("fraction", "seed"), size_ratio("0.1"), partition("|x| .."), split_results(),
        keys(), values(), map_values("|value| ..");
    Keyed: count(), distinct(), distinct_by_key("|x| .."), sort(), sort_by_key("|x| .."),
        sort_by("|a, b| .."), reshuffle(), group_by_key(), reduce_by_key("|a, b| .."),
        cogroup("other", ".."), join("other"), left_join("other"), full_join("other"),
        semi_join("keys"), anti_join("keys"), combine_values("|a, b| .."),
        aggregate_values("aggregator"), sort_values(), sort_values_by_key("|value| ..");
    Value: len(), sum(), min(), max(), reduce("|a, b| .."), aggregate("aggregator"), top("n"),
        top_by_key("n", "|x| .."), top_by("n", "|a, b| .."), collect(), collect_set(), collect_map();
    Sink: write_lines("path"), write_csv("path"), write_jsonl("path"), write_parquet("path"),
        write("sink");
};

const READS: &str = "read_lines read_csv read_jsonl read_parquet read_files";
const TEXT_READS: &str = "read_lines read_csv read_jsonl";
const WRITES: &str = "write_lines write_csv write_jsonl write_parquet";

/// Each option of sources and sinks: its name, its argument, and the operators that take it.
/// The runtime's builders decide what exists, so a row only improves the advice after a mistake.
const OPTIONS: &[(&str, &[&str], &[&str])] = &[
    ("allow_empty", &[], &[READS]),
    ("with_file", &[], &[TEXT_READS, "read_parquet"]),
    ("with_rejects", &[], &[TEXT_READS, "read_parquet"]),
    ("encoding", &["\"windows-1252\""], &[TEXT_READS, "write_lines write_csv"]),
    ("skip_rows", &["n"], &[TEXT_READS]),
    ("max_record_size", &["bytes"], &[TEXT_READS, "read_files"]),
    ("max_depth", &["levels"], &["read_jsonl"]),
    ("delimiter", &["b';'"], &["read_csv write_csv"]),
    ("no_header", &[], &["read_csv write_csv"]),
    ("header", &["[\"a\", \"b\"]"], &["read_csv write_csv write_parquet"]),
    ("decimal_comma", &[], &["read_csv write_csv"]),
    ("null", &["\"NA\""], &["read_csv write_csv"]),
    ("escape", &["b'\\\\'"], &["read_csv write_csv"]),
    ("no_quotes", &[], &["read_csv write_csv"]),
    ("comment", &["b'#'"], &["read_csv"]),
    ("date_format", &["\"%d/%m/%Y\""], &["read_csv read_jsonl"]),
    ("column_type", &["\"amount\"", "\"decimal(12,2)\""], &["write_parquet"]),
    ("partition_by_columns", &["[\"region\", \"day\"]"], &["write_csv write_jsonl write_parquet"]),
    ("replace_partitions", &[], &[WRITES]),
    ("append", &[], &[WRITES]),
    ("shards", &["n"], &[WRITES]),
    ("max_file_size", &["\"128MB\""], &[WRITES]),
    ("for_spreadsheet", &[], &["write_csv"]),
    ("compress", &["\"gzip\""], &[TEXT_READS, "read_files", WRITES]),
    ("partition_by", &["|x| .."], &[WRITES]),
];

/// Names from Beam, Spark and `Iterator`, without case or underscores, and what to write here.
const FOREIGN: &[(&str, &str)] = &[
    ("pardo apply process", "`parallel_do(|x, emit| ..)`"),
    ("mapelements select withcolumn", "`map(|x| ..)`"),
    ("flatmapelements explode", "`flat_map(|x| ..)`"),
    ("flatten", "`flat_map(|x| x)`, or `flatten([a, b])` to merge collections"),
    ("mappartitions", "`map_init(|| state, |state, x| ..)`"),
    ("flatmapvalues", "`flat_map(|(key, value)| ..)`"),
    ("where retain", "`filter(|x| ..)`"),
    ("union unionall chain concat extend merge", "`flatten([a, b])`"),
    ("groupby chunkby intogroupmap", "`key_by(|x| ..).group_by_key()`"),
    ("withkeys maptopair", "`key_by(|x| ..)`"),
    ("cogroupbykey groupwith", "`cogroup(other)`"),
    ("combineperkey foldbykey sumbykey sumperkey", "`reduce_by_key(|a, b| ..)`"),
    ("aggregatebykey combinebykey agg", "`group_by_key().aggregate_values(aggregator)`"),
    ("countbyvalue countperelement counts", "`count()`"),
    ("countbykey countperkey", "`keys().count()`"),
    ("countglobally size length isempty", "`len()`"),
    ("combineglobally treereduce product", "`reduce(|a, b| ..)`"),
    ("fold treeaggregate", "`aggregate(agg::fold(init, add, merge))`"),
    ("mean avg average", "`aggregate(agg::Mean)`"),
    ("minby minbykey", "`aggregate(agg::MinBy(|x| ..))`"),
    ("maxby maxbykey", "`top_by_key(1, |x| ..)`"),
    ("innerjoin zip", "`join(other)`"),
    ("leftouterjoin", "`left_join(other)`"),
    ("rightouterjoin rightjoin", "`other.left_join(this)`"),
    ("fullouterjoin outerjoin", "`full_join(other)`"),
    ("subtractbykey subtract except", "`anti_join(keys)`"),
    ("intersection intersect", "`semi_join(keys)`"),
    ("dedup unique dropduplicates", "`distinct()`"),
    ("sorted sortunstable", "`sort()`"),
    ("orderby rev", "`sort_by_key(|x| ..)`"),
    ("limit head first next", "`take(n)`"),
    ("takeordered largest", "`top(n)`"),
    ("repartition coalesce shuffle", "`reshuffle()`"),
    ("foreach", "`inspect(|x| ..)` and then an output such as `len()`"),
    ("any all find", "`filter(|x| ..).len()`"),
    ("tovec tolist aslist iter intoiter pariter show", "`collect()`"),
    ("collectasmap asmap asdict", "`collect_map()`"),
    ("saveastextfile writetotext writetext save", "`write_lines(path)`"),
    ("writejson", "`write_jsonl(path)`"),
    ("cloned copied", "`map(|x| x.clone())`"),
    ("unzip", "`keys()` and `values()`"),
    (
        "cache persist materialize",
        "nothing: a collection is computed once however often it is used",
    ),
];

const FOREIGN_SOURCES: &[(&str, &str)] = &[
    ("textfile readtext readfromtext readtextfile", "`read_lines(paths)`"),
    ("readjson readndjson", "`read_jsonl::<T>(paths)`"),
    ("parallelize create fromvec", "`from_iter(items)`"),
    ("wholetextfiles binaryfiles", "`read_files(paths)`"),
];

impl Operator {
    pub fn usage(&self) -> String {
        format!("`{}({})`", self.name, self.arguments.join(", "))
    }

    pub fn takes(&self, count: usize) -> bool {
        match self.arguments {
            [fixed @ .., ".."] => count >= fixed.len(),
            all => count == all.len(),
        }
    }

    /// The options that may follow this source or sink.
    pub fn options(&self) -> impl Iterator<Item = Operator> {
        let applies =
            |owners: &[&str]| owners.iter().flat_map(|o| o.split(' ')).any(|o| o == self.name);
        let options = OPTIONS.iter().filter(move |(_, _, owners)| applies(owners));
        options.map(|&(name, arguments, _)| Operator { name, family: self.family, arguments })
    }
}

pub fn source(name: &str) -> Option<&'static Operator> {
    OPERATORS.iter().find(|operator| operator.family == Family::Source && operator.name == name)
}

pub fn method(name: &str) -> Option<&'static Operator> {
    OPERATORS.iter().find(|operator| operator.family != Family::Source && operator.name == name)
}

pub fn is_option(name: &str) -> bool {
    OPTIONS.iter().any(|(option, _, _)| *option == name)
}

fn folded(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// The usage of the candidate that `name` is a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a Operator>) -> Option<String> {
    let name = folded(name);
    let distances = candidates.map(|c| (strsim::damerau_levenshtein(&name, &folded(c.name)), c));
    let close = distances.filter(|(distance, _)| *distance <= name.len().div_ceil(4));
    close.min_by_key(|(distance, _)| *distance).map(|(_, candidate)| candidate.usage())
}

fn suggest(name: &str, foreign: &[(&str, &str)], is_source: bool) -> Option<String> {
    let known =
        foreign.iter().find(|(names, _)| names.split(' ').any(|other| other == folded(name)));
    known.map(|(_, ours)| format!("use {ours}")).or_else(|| {
        let ours = OPERATORS.iter().filter(|o| (o.family == Family::Source) == is_source);
        Some(format!("did you mean {}?", nearest(name, ours)?))
    })
}

pub fn suggest_method(name: &str) -> Option<String> {
    suggest(name, FOREIGN, false)
}

pub fn is_foreign(name: &str) -> bool {
    FOREIGN.iter().any(|(names, _)| names.split(' ').any(|other| other == folded(name)))
}

pub fn unknown_method(name: &str) -> String {
    let advice = suggest_method(name).unwrap_or_else(|| {
        format!("to call a method of each element, write `map(|x| x.{name}(..))`")
    });
    format!("unknown operator `{name}`; {advice}")
}

pub fn suggest_source(name: &str) -> Option<String> {
    suggest(name, FOREIGN_SOURCES, true)
}
