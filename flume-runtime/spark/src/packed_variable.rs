//! A variable on its way to a worker.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::function_offset::FunctionOffset;
use flume_core::codec::tied_to_its_process;
use flume_core::stage::Limit;
use flume_core::transform::Offsets;

/// One variable, as a worker gets it.
#[derive(Clone, Serialize, Deserialize)]
pub struct PackedVariable(pub(crate) Contents);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Contents {
    Serialized(Bytes),
    /// The worker runs the variable's `let` again, on these variables.
    Computed(Vec<PackedVariable>),
    /// Its type says all there is to say, as that of a closure that captures nothing.
    ZeroSized,
    /// A [`Maker`](super::packing::Maker) of the variable's type, and the closure to call it on.
    Erased(FunctionOffset, Box<PackedVariable>),
    /// It shares its count with the original, so what a worker has left can be put back.
    Limit(Option<Limit>),
    /// A transform's variables, each with the code that puts it in a new frame.
    Frame(Vec<(FunctionOffset, PackedVariable)>),
    /// A transform's first operator.
    Offsets(u32),
    /// Why it cannot travel, and what to do.
    Refused(String),
}

impl PackedVariable {
    /// The count of a `take`, if its arm was taken.
    #[must_use]
    pub fn limit(limit: Option<&Limit>) -> Self {
        Self(Contents::Limit(limit.cloned()))
    }

    /// Stands in for the variable `name`, which holds `state`, such as a `Mutex`.
    #[must_use]
    pub fn tied(name: &str, state: &str) -> Self {
        Self(Contents::Refused(format!("{name}: {}", tied_to_its_process(state))))
    }

    /// The count that [`Self::limit`] was given.
    #[must_use]
    pub fn to_limit(&self) -> Option<Limit> {
        self.limits().first().copied().cloned()
    }

    /// Where a transform's numbers start, for a stage that it runs by itself.
    #[must_use]
    pub fn offsets(offsets: Offsets<'_>) -> Self {
        Self(Contents::Offsets(offsets.operators))
    }

    /// As much of what [`Self::offsets`] was given as a stage uses.
    #[must_use]
    pub fn to_offsets(&self) -> Offsets<'static> {
        let Contents::Offsets(operators) = self.0 else {
            unreachable!("variables keep their order")
        };
        Offsets { operators, stages: 0, datasets: 0, outputs: &[] }
    }

    /// Whether the worker has to compute the value.
    #[must_use]
    pub fn is_computed(&self) -> bool {
        matches!(self.0, Contents::Computed(_))
    }

    /// One of the variables that it is computed from.
    #[must_use]
    pub fn input(&self, index: usize) -> &Self {
        self.parts()[index]
    }

    fn parts(&self) -> Vec<&Self> {
        match &self.0 {
            Contents::Computed(inputs) => inputs.iter().collect(),
            Contents::Frame(held) => held.iter().map(|(_, packed)| packed).collect(),
            Contents::Erased(_, closure) => vec![closure],
            _ => Vec::new(),
        }
    }

    pub(crate) fn limits(&self) -> Vec<&Limit> {
        match &self.0 {
            Contents::Limit(limit) => limit.iter().collect(),
            _ => self.parts().into_iter().flat_map(Self::limits).collect(),
        }
    }

    pub(crate) fn obstacle(&self) -> Option<&str> {
        match &self.0 {
            Contents::Refused(reason) => Some(reason),
            _ => self.parts().into_iter().find_map(Self::obstacle),
        }
    }
}
