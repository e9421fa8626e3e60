//! What records pass through: a stage's root, its element-wise operators, and its writers.

use proc_macro2::TokenStream;
use syn::Ident;

use super::aggregation::{Aggregation, Order};
use super::ids::{Dataset, OpId, Ty};
use super::variables::Code;

/// A type that may borrow, and its owned form.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub shape: Ty,
    pub owned: Ty,
    pub owned_shape: Ty,
}

#[derive(Clone, Copy)]
pub struct Side {
    pub dataset: Dataset,
    pub key: Crossing,
    pub value: Crossing,
    /// Whether the values of a group own or borrow, if they might hold a struct that borrows.
    pub ownership: Option<Ty>,
}

#[derive(Clone)]
pub enum Root {
    Source {
        source: Code,
        /// The type that it deserializes. Other sources tell their own.
        record: Option<Ty>,
        with_file: bool,
        with_rejects: bool,
        skips: Skips,
        /// The test of `.record_start(..)`.
        record_start: Option<Box<Code>>,
        /// Whether its records are open files, which the parser of `read_with` follows.
        is_streamed: bool,
    },
    Load(Dataset),
    Groups {
        sides: Vec<Side>,
        view: View,
    },
    Gather(Dataset, Crossing),
    /// One value for each key.
    FirstOfKeys(Side),
    /// The blocks of a sort's rows, which are partitioned into ranges without being decoded.
    Stashed(Dataset),
    Sorted(Dataset, Crossing, Order),
    /// A transform's input, by its position among the parameters.
    Input(usize),
}

/// What a source can leave unread, if it is told of a filter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Skips {
    Nothing,
    Partitions,
    Rows,
}

/// What a reducer makes of each key's sides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Group,
    Cogroup,
    Join(Join),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
}

#[allow(clippy::large_enum_variant, reason = "there is one for each operator in a job")]
pub enum Element {
    Apply(Apply),
    ParallelDo {
        function: Code,
        emitters: Vec<Ident>,
    },
    SplitResults,
    Own {
        shape: Ty,
    },
    /// Gives the digest and the bytes of its input.
    Encode(Crossing),
    /// Gives the element that it has the bytes of, which may borrow from them.
    Decode(Crossing),
    Combine(Aggregation),
    SortValues(Order),
    /// With two outputs, the second gets what fails the test.
    Filter(Code),
    Inspect(Code),
    Take {
        limit: Code,
        ordered: bool,
    },
    Sample(Code),
    /// Sends records to the arm whose flag is set.
    Gate(Vec<Code>),
}

/// An operator that is one expression. In its templates, `ID` stands for the operator's number,
/// `RECORD` for its input, `STATE` for the place of its state, and `CODE0` and so on for its code.
pub struct Apply {
    pub template: TokenStream,
    pub code: Vec<Code>,
    /// Makes each thread's state.
    pub state: Option<TokenStream>,
    /// Evaluates to an `Option` of one more output, at the end of each task.
    pub at_task_end: Option<TokenStream>,
    pub takes: Takes,
    pub gives: Gives,
    pub flow: Flow,
}

/// What an [`Apply`] makes of its input, for the passes that read closures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Unknown,
    /// What its first closure gives for it, as in `map` and `flat_map`.
    Mapped,
    /// What its second closure gives for a state and it.
    MappedWithState,
    /// The same key, and what its closure gives for the value.
    ValueMapped,
    /// A pair of what its closure gives, and it.
    Keyed,
    /// A pair of a number and it.
    Numbered,
}

/// What `RECORD` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Value,
    Reference,
    /// One field of a pair, by value.
    Half(usize),
}

/// What an [`Apply`] evaluates to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gives {
    One,
    Option,
    /// A `Result` whose error fails the job.
    Result,
    Iterator,
}

/// What the rest of the macro has to know of an [`Element`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Traits {
    /// It hands on the very records that it is given, so it needs them only if a later one does.
    pub passes: bool,
    /// It needs no more than a reference.
    pub borrows: bool,
    /// It gives exactly one record for each.
    pub keeps_count: bool,
    /// What follows it is pasted inside its own code.
    pub encloses: bool,
}

impl Element {
    pub fn traits(&self) -> Traits {
        let none = Traits { passes: false, borrows: false, keeps_count: false, encloses: false };
        match self {
            Self::Apply(Apply { takes, gives, .. }) => Traits {
                borrows: *takes == Takes::Reference,
                keeps_count: *gives == Gives::One,
                encloses: *gives == Gives::Iterator,
                ..none
            },
            Self::Own { .. } | Self::Combine(_) | Self::SortValues(_) => {
                Traits { keeps_count: true, ..none }
            }
            Self::Encode(_) | Self::Decode(_) => Traits { borrows: true, ..none },
            Self::ParallelDo { .. } | Self::SplitResults => Traits { encloses: true, ..none },
            Self::Filter(_) | Self::Take { .. } | Self::Sample(_) => {
                Traits { passes: true, ..none }
            }
            Self::Inspect(_) => Traits { passes: true, keeps_count: true, ..none },
            Self::Gate(_) => Traits { passes: true, encloses: true, ..none },
        }
    }
}

/// Who turns a sink's records into bytes.
pub enum Encoding {
    Sink,
    /// The closure of `write_with`.
    Closure(Box<Code>),
    /// The codec, until a `Format` gets them.
    Codec,
}

pub enum Write {
    /// With `whole`, the element is the key and the value is `()`.
    Shuffle {
        group: OpId,
        side: Side,
        whole: bool,
        peer: Option<Dataset>,
    },
    Store(Dataset),
    Spread(Dataset, Crossing),
    /// Each element is the value, under the key that `key` gives for it.
    DropRepeats {
        side: Side,
        key: Code,
    },
    Stash {
        rows: Dataset,
        sample: Dataset,
        crossing: Crossing,
        order: Order,
    },
    Ranges {
        dataset: Dataset,
        crossing: Crossing,
        splitters: Code,
        order: Order,
    },
    /// With no shape, it adds `()` for each element.
    Partial {
        dataset: Dataset,
        shape: Option<Ty>,
        aggregation: Aggregation,
        ordered: bool,
    },
    Sink {
        sink: Code,
        partition: Option<Code>,
        encoding: Encoding,
        ordered: bool,
    },
    /// A transform's result, by its position.
    Output {
        position: usize,
        declared: Ty,
    },
}
