//! What to suggest for a name that is no operator.

use super::operators::{self, Kind, Operator};

/// Names from Beam, Spark and `Iterator`, without case or underscores, and what to write here.
const FOREIGN: &[(&str, &str)] = &[
    ("pardo apply process", "`parallel_do(|x, emit| ..)`"),
    ("mapelements select withcolumn", "`map(|x| ..)`"),
    ("flatmapelements explode", "`flat_map(|x| ..)`"),
    ("flatten", "`flat_map(|x| x)`, or `flatten([a, b])` to merge collections"),
    ("mappartitions", "`map_init(|| state, |state, x| ..)`"),
    ("zipwithindex zipwithuniqueid withrowindex", "`enumerate()`"),
    ("batch batchelements groupintobatches", "`chunks(n)`"),
    ("flatmapvalues", "`flat_map(|(key, value)| ..)`"),
    ("where retain", "`filter(|x| ..)`"),
    ("union unionall chain concat extend merge", "`flatten([a, b])`"),
    ("groupby chunkby intogroupmap", "`key_by(|x| ..).group_by_key()`"),
    ("withkeys maptopair", "`key_by(|x| ..)`"),
    ("cogroupbykey groupwith", "`cogroup(other)`"),
    ("combineperkey foldbykey sumbykey sumperkey", "`reduce_by_key(|a, b| ..)`"),
    (
        "aggregatebykey combinebykey",
        "`group_by_key().aggregate_values(agg::fold(init, add, merge))`",
    ),
    ("agg", "`group_by_key().aggregate_values(aggregator)`"),
    ("minperkey", "`group_by_key().aggregate_values(agg::Min)`"),
    ("maxperkey", "`group_by_key().aggregate_values(agg::Max)`"),
    ("meanperkey meanbykey avgbykey averagebykey", "`group_by_key().aggregate_values(agg::Mean)`"),
    ("topperkey largestperkey", "`group_by_key().aggregate_values(agg::Top(n))`"),
    ("countbyvalue countperelement counts", "`count()`"),
    ("countbykey countperkey", "`keys().count()`"),
    ("countglobally size length", "`len()`"),
    ("isempty", "`len() == 0`"),
    ("combineglobally treereduce product", "`reduce(|a, b| ..)`"),
    ("fold treeaggregate", "`aggregate(agg::fold(init, add, merge))`"),
    ("mean avg average", "`aggregate(agg::Mean)`"),
    ("minby minbykey", "`aggregate(agg::MinBy(|x| ..))`"),
    ("maxby", "`top_by(1, |a, b| ..).pop()`"),
    ("maxbykey", "`top_by_key(1, |x| ..).pop()`"),
    ("innerjoin zip", "`join(other)`"),
    ("leftouterjoin", "`left_join(other)`"),
    ("rightouterjoin rightjoin", "`other.left_join(this)`"),
    ("fullouterjoin outerjoin", "`full_join(other)`"),
    ("subtractbykey", "`anti_join(other.keys())`"),
    ("subtract except difference", "`map(|x| (x, ())).anti_join(other).keys()`"),
    ("intersection intersect", "`distinct().map(|x| (x, ())).semi_join(other).keys()`"),
    ("dedup unique dropduplicates", "`distinct()`"),
    ("sorted sortunstable", "`sort()`"),
    ("orderby rev", "`sort_by_key(|x| ..)`"),
    ("limit head first next", "`take(n)`"),
    (
        "skip offset",
        "`skip_rows(n)` straight after a text source, or `enumerate()` and then `filter(|x| ..)`",
    ),
    ("takeordered", "`sort().take(n).collect()`"),
    ("largest", "`top(n)`"),
    ("repartition coalesce", "`reshuffle()`"),
    ("foreach", "`inspect(|x| ..)` and then an output such as `len()`"),
    ("any", "`filter(|x| ..).len() > 0`"),
    ("all", "`filter(|x| !..).len() == 0`"),
    ("find", "`filter(|x| ..).take(1).collect().pop()`"),
    ("tovec tolist aslist iter intoiter pariter", "`collect()`"),
    ("collectasmap asmap asdict", "`collect_map()`"),
    ("saveastextfile writetotext writetext save", "`write_lines(path)`"),
    ("writejson writejsonlines writendjson", "`write_jsonl(path)`"),
    ("cloned copied", "`map(|x| x.clone())`"),
    ("unzip", "`keys()` and `values()`"),
    (
        "cache persist materialize",
        "nothing: a collection is computed once however often it is used",
    ),
];

const FOREIGN_SOURCES: &[(&str, &str)] = &[
    ("textfile readtext readfromtext readtextfile", "`read_lines(paths)`"),
    ("readjson readjsonlines readndjson", "`read_jsonl::<T>(paths)`"),
    ("parallelize create fromvec", "`from_iter(items)`"),
    ("wholetextfiles binaryfiles", "`read_files(paths)`"),
];

fn folded(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// The candidate that `name` is a misspelling of.
pub fn nearest<T>(name: &str, candidates: impl Iterator<Item = (&'static str, T)>) -> Option<T> {
    let name = folded(name);
    let distances =
        candidates.map(|(other, it)| (strsim::damerau_levenshtein(&name, &folded(other)), it));
    let close = distances.filter(|(distance, _)| *distance <= name.len().div_ceil(4));
    close.min_by_key(|(distance, _)| *distance).map(|(_, candidate)| candidate)
}

fn translate(name: &str, foreign: &[(&str, &'static str)]) -> Option<&'static str> {
    let name = folded(name);
    foreign.iter().find(|(names, _)| names.split(' ').any(|other| other == name)).map(|row| row.1)
}

fn suggest(name: &str, foreign: &[(&str, &'static str)], is_source: bool) -> Option<String> {
    let with_import = |ours: &str| {
        let import = if ours.contains("agg::") { ", with `use flume_runtime::agg;`" } else { "" };
        format!("use {ours}{import}")
    };
    translate(name, foreign).map(with_import).or_else(|| {
        let ours = operators::ALL.iter().filter(|o| matches!(o.kind, Kind::Source(_)) == is_source);
        let nearest: &Operator = nearest(name, ours.map(|operator| (operator.name, operator)))?;
        Some(format!("did you mean {}?", nearest.usage()))
    })
}

pub fn is_foreign(name: &str) -> bool {
    translate(name, FOREIGN).is_some()
}

pub fn suggest_method(name: &str) -> Option<String> {
    suggest(name, FOREIGN, false)
}

pub fn suggest_source(name: &str) -> Option<String> {
    suggest(name, FOREIGN_SOURCES, true)
}

pub fn unknown_method(name: &str) -> String {
    let advice = suggest_method(name).unwrap_or_else(|| {
        format!("to call a method of each element, write `map(|x| x.{name}(..))`")
    });
    format!("unknown operator `{name}`; {advice}")
}
