//! What to suggest for a name that is no operator.

use super::operators::{self, Kind, Operator};
use super::{name_of, usage};

/// Names from Beam, Spark and `Iterator`, without case or underscores, and what to write here.
const FOREIGN: &[(&str, &str)] = &[
    ("pardo process", "`parallel_do(|x, emit| ..)`"),
    ("apply pipe transform", "`map(|x| ..)` for each element, or call a transform as a function"),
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
    ("median", "`aggregate(agg::Median)`"),
    ("quantile quantiles percentile", "`aggregate(agg::Quantiles([0.5, 0.99]))`"),
    ("approxquantile percentileapprox", "`aggregate(agg::ApproxQuantiles([0.5, 0.99]))`"),
    ("countdistinct nunique", "`aggregate(agg::CountDistinct)`"),
    ("approxcountdistinct countapproxdistinct", "`aggregate(agg::ApproxDistinct)`"),
    ("std stdev stddev", "`aggregate(agg::StdDev)`"),
    ("var variance", "`aggregate(agg::Variance)`"),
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
    ("dedupby dedupbykey uniqueby distinctby distincton", "`distinct_by_key(|x| ..)`"),
    ("traintestsplit", "`random_split(fraction, seed)`"),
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
    ("writebytes writebinary saveasobjectfile", "`write_with(path, |out, record| ..)`"),
    ("cloned copied", "`map(|x| x.clone())`"),
    ("unzip", "`keys()` and `values()`"),
    (
        "cache persist materialize",
        "nothing: a collection is computed once however often it is used",
    ),
];

/// Names from SQL, Beam and data frames, and the heading in `docs/analytics.md` that answers each.
const RECIPES: &[(&str, &str)] = &[
    ("lag lead shift over rownumber cumsum", "Lag and lead"),
    ("rolling rollingmean movingaverage movingavg", "A moving average"),
    ("rollup cube groupingsets", "Rollup"),
    ("window windowinto fixedwindows tumble resample groupbydynamic", "Fixed windows"),
    ("sliding slidingwindow slidingwindows hop", "Sliding windows"),
    ("sessions sessionize sessionwindow", "Session windows"),
    ("asofjoin joinasof mergeasof", "An as-of join"),
    ("rangejoin intervaljoin joinwhere", "A range join"),
];

const FOREIGN_SOURCES: &[(&str, &str)] = &[
    ("textfile readtext readfromtext readtextfile", "`read_lines(paths)`"),
    ("readjson readjsonlines readndjson", "`read_jsonl::<T>(paths)`"),
    ("parallelize create fromvec", "`from_iter(items)`"),
    ("wholetextfiles binaryfiles", "`read_files(paths)`"),
    ("readbytes readbinary binaryrecords", "`read_with(paths, |path, input, emit| ..)`"),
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
    translate(name, FOREIGN).or_else(|| translate(name, RECIPES)).is_some()
}

pub fn suggest_method(name: &str) -> Option<String> {
    let recipe = |heading| format!("see \"{heading}\" in `flume_runtime::manual::analytics`");
    translate(name, RECIPES).map(recipe).or_else(|| suggest(name, FOREIGN, false))
}

pub fn suggest_source(name: &str) -> Option<String> {
    suggest(name, FOREIGN_SOURCES, true)
}

pub fn unknown_method(name: &str) -> String {
    let advice = suggest_method(name).unwrap_or_else(|| {
        if name.starts_with("write_") {
            "for a format of your own, use `write_with(path, |out, record| ..)`".to_owned()
        } else {
            format!("to call a method of each element, write `map(|x| x.{name}(..))`")
        }
    });
    format!("unknown operator `{name}`; {advice}")
}

/// As [`unknown_method`], but the arguments may tell what was meant.
pub fn unknown_call(call: &syn::ExprMethodCall) -> String {
    let name = call.method.to_string();
    let is_among = |names| usage::listed(names, &folded(&name));
    let advice = match call.args.first() {
        Some(first)
            if is_among("apply pipe transform")
                && let Some(function) = name_of(first) =>
        {
            format!(
                "write `{function}(collection)` for a transform, or `map({function})` for a function of one element"
            )
        }
        Some(_) if is_among("dedup unique dropduplicates") => {
            "use `distinct_by_key(|x| ..)`".to_owned()
        }
        _ => return unknown_method(&name),
    };
    format!("unknown operator `{name}`; {advice}")
}

/// For an unknown operator whose result is taken apart, as in `let (a, b) = ..`.
pub fn unknown_split(name: &str) -> String {
    let advice = suggest_method(name).unwrap_or_else(|| {
        "for several outputs, use `partition(|x| ..)`, `split_results()` or `parallel_do(|x, emit_a, emit_b| ..)`"
            .to_owned()
    });
    format!("unknown operator `{name}`; {advice}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_recipe_is_a_heading_of_the_page() {
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/analytics.md");
        let page = std::fs::read_to_string(page).unwrap();
        for (_, heading) in super::RECIPES {
            assert!(page.contains(&format!("\n## {heading}\n")), "{heading}");
        }
    }
}
