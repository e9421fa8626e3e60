//! The one table of operators. Each row declares a variant, which lowering then has to handle.

use Parameter::{Closure, Collections, Emitting, Init, Plain};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    /// A closure, with the names that advice gives its parameters.
    Closure(&'static [&'static str]),
    /// A closure that takes nothing and makes a state.
    Init,
    /// A closure that takes an element and one or more emitters.
    Emitting,
    /// One or more collections.
    Collections,
    /// Anything else, with an example for advice.
    Plain(&'static str),
}

pub const ELEMENT: Parameter = Closure(&["x"]);
pub const TWO: Parameter = Closure(&["a", "b"]);
const VALUE: Parameter = Closure(&["value"]);
const WITH_STATE: Parameter = Closure(&["state", "x"]);
const PATHS: Parameter = Plain("paths");
pub const PARSER: Parameter = Closure(&["path", "input", "emit"]);
const PATH: Parameter = Plain("path");
const OTHER: Parameter = Plain("other");
const N: Parameter = Plain("n");

pub struct Operator {
    pub name: &'static str,
    pub kind: Kind,
    pub parameters: &'static [Parameter],
}

impl Kind {
    /// Whether it gives some or all of its input's elements, as they are.
    pub fn keeps_elements(self) -> bool {
        use {PerElement as P, Shuffle as S};
        matches!(
            self,
            Self::PerElement(
                P::Filter
                    | P::Inspect
                    | P::Take
                    | P::Sample
                    | P::RandomSplit
                    | P::SizeRatio
                    | P::Partition
            ) | Self::Shuffle(
                S::Distinct
                    | S::DistinctByKey
                    | S::Sort
                    | S::SortByKey
                    | S::SortBy
                    | S::Random
                    | S::Reshuffle
            )
        )
    }
}

macro_rules! operators {
    ($($(#[$doc:meta])* $family:ident { $($variant:ident: $name:ident($($parameter:expr),*),)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Kind { $($family($family),)* }

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, PartialEq, Eq)]
            pub enum $family { $($variant,)* }
        )*

        pub const ALL: &[Operator] = &[$($(Operator {
            name: stringify!($name),
            kind: Kind::$family($family::$variant),
            parameters: &[$($parameter),*],
        },)*)*];
    };
}

operators! {
    /// Functions that start a chain.
    Source {
        Lines: read_lines(PATHS),
        Csv: read_csv(PATHS),
        Jsonl: read_jsonl(PATHS),
        Parquet: read_parquet(PATHS),
        Delta: read_delta(PATH),
        Files: read_files(PATHS),
        With: read_with(PATHS, PARSER),
        Iterator: from_iter(Plain("items")),
        Custom: read(Plain("source")),
        Flatten: flatten(Plain("[a, b]")),
    }
    /// Operators that fuse into the loop over their input.
    PerElement {
        ParallelDo: parallel_do(Emitting),
        Map: map(ELEMENT),
        FlatMap: flat_map(ELEMENT),
        MapRef: map_ref(ELEMENT),
        FlatMapRef: flat_map_ref(ELEMENT),
        Filter: filter(ELEMENT),
        FilterMap: filter_map(ELEMENT),
        Inspect: inspect(ELEMENT),
        TryMap: try_map(ELEMENT),
        TryFlatMap: try_flat_map(ELEMENT),
        MapInit: map_init(Init, WITH_STATE),
        TryMapInit: try_map_init(Init, WITH_STATE),
        Chunks: chunks(N),
        Enumerate: enumerate(),
        KeyBy: key_by(ELEMENT),
        Take: take(N),
        Sample: sample(Plain("fraction"), Plain("seed")),
        RandomSplit: random_split(Plain("fraction"), Plain("seed")),
        SizeRatio: size_ratio(Plain("0.1")),
        Partition: partition(ELEMENT),
        SplitResults: split_results(),
        Keys: keys(),
        Values: values(),
        MapValues: map_values(VALUE),
    }
    /// Operators that shuffle one collection.
    Shuffle {
        Count: count(),
        Distinct: distinct(),
        DistinctByKey: distinct_by_key(ELEMENT),
        Sort: sort(),
        SortByKey: sort_by_key(ELEMENT),
        SortBy: sort_by(TWO),
        Random: shuffle(Plain("seed")),
        Reshuffle: reshuffle(),
        GroupByKey: group_by_key(),
        ReduceByKey: reduce_by_key(TWO),
    }
    /// Operators that shuffle several collections by the same keys.
    Joining {
        Cogroup: cogroup(Collections),
        Inner: join(OTHER),
        Left: left_join(OTHER),
        Full: full_join(OTHER),
        Semi: semi_join(Plain("keys")),
        Anti: anti_join(Plain("keys")),
    }
    /// Operators that come straight after `group_by_key`.
    PerGroup {
        Combine: combine_values(TWO),
        Aggregate: aggregate_values(Plain("aggregator")),
        Sort: sort_values(),
        SortByKey: sort_values_by_key(VALUE),
    }
    /// Operators that the driver finishes, most of them as one plain value.
    Value {
        Len: len(),
        Sum: sum(),
        Min: min(),
        Max: max(),
        Reduce: reduce(TWO),
        Aggregate: aggregate(Plain("aggregator")),
        Top: top(N),
        TopByKey: top_by_key(N, ELEMENT),
        TopBy: top_by(N, TWO),
        Collect: collect(),
        CollectSet: collect_set(),
        CollectMap: collect_map(),
        Show: show(N),
    }
    /// Operators that end a chain.
    Sink {
        Lines: write_lines(PATH),
        Csv: write_csv(PATH),
        Jsonl: write_jsonl(PATH),
        Parquet: write_parquet(PATH),
        Delta: write_delta(PATH),
        With: write_with(PATH, Closure(&["out", "record"])),
        Format: write_format(PATH, Plain("format")),
        Custom: write(Plain("sink")),
    }
}

impl Parameter {
    /// An argument as a user might write it.
    pub fn example(self) -> String {
        match self {
            Closure(names) => format!("|{}| ..", names.join(", ")),
            Init => "|| state".to_owned(),
            Emitting => "|x, emit| ..".to_owned(),
            Collections => "other, ..".to_owned(),
            Plain(example) => example.to_owned(),
        }
    }

    /// Whether a closure with this many parameters fits.
    pub fn fits_closure(self, parameters: usize) -> bool {
        match self {
            Closure(names) => parameters == names.len(),
            Init => parameters == 0,
            Emitting => parameters >= 2,
            Collections | Plain(_) => false,
        }
    }
}

impl Operator {
    /// A call as a user might write it, in backticks.
    pub fn usage(&self) -> String {
        let arguments: Vec<String> = self.parameters.iter().map(|p| p.example()).collect();
        format!("`{}({})`", self.name, arguments.join(", "))
    }

    pub fn takes(&self, arguments: usize) -> bool {
        let takes_more = self.parameters.last() == Some(&Collections);
        arguments == self.parameters.len() || takes_more && arguments > self.parameters.len()
    }
}

pub fn source(name: &str) -> Option<&'static Operator> {
    ALL.iter().find(|operator| matches!(operator.kind, Kind::Source(_)) && operator.name == name)
}

pub fn method(name: &str) -> Option<&'static Operator> {
    ALL.iter().find(|operator| !matches!(operator.kind, Kind::Source(_)) && operator.name == name)
}

/// The kind of operator that `call` is, if its receiver is a collection.
pub fn kind_of(call: &syn::ExprMethodCall) -> Option<Kind> {
    method(&call.method.to_string()).map(|operator| operator.kind)
}
