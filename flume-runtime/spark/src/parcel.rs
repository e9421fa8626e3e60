//! A variable on its way to a worker.

use std::collections::BTreeMap;
use std::sync::Mutex;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::worker::Remote;
use flume_core::lock;
use flume_core::stage::{Failure, Limit};
use flume_core::transform::{Frame, Offsets};

/// One variable, as a worker gets it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parcel(pub(crate) Contents);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Contents {
    Serialized(Bytes),
    /// The worker runs the variable's `let` again, on these variables.
    Computed(Vec<Parcel>),
    /// Its type says all there is to say, as that of a closure that captures nothing.
    ZeroSized,
    /// A [`Maker`](super::erasure::Maker) of the variable's type, and the parcel to call it on.
    Erased(Entry, Box<Parcel>),
    /// It shares its count with the original, so what a worker has left can be put back.
    Limit(Option<Limit>),
    /// A transform's variables, each with the code that puts it in a new frame.
    Frame(Vec<(Entry, Parcel)>),
    /// A transform's first operator.
    Offsets(u32),
    /// Why it cannot travel.
    Stranded(String),
}

impl Parcel {
    /// The count of a `take`, if its arm was taken.
    #[must_use]
    pub fn limit(limit: Option<&Limit>) -> Self {
        Self(Contents::Limit(limit.cloned()))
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
        let Contents::Offsets(operators) = self.0 else { unreachable!("parcels keep their order") };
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
            Contents::Frame(held) => held.iter().map(|(_, parcel)| parcel).collect(),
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
            Contents::Stranded(reason) => Some(reason),
            _ => self.parts().into_iter().find_map(Self::obstacle),
        }
    }
}

/// What the driver code of a job, or of one call of a transform, sets aside for later stages.
/// Generated code numbers the variables.
#[derive(Default)]
pub struct Shipping(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    kept: BTreeMap<u32, Parcel>,
    inputs: BTreeMap<u32, Vec<Parcel>>,
    held: BTreeMap<u32, (Entry, Parcel)>,
    /// Closure arguments that another transform passed on, by position.
    closures: BTreeMap<u32, Parcel>,
}

/// Gives generated code what a transform has set aside.
pub trait FrameShipping {
    /// What the transform has set aside.
    fn shipping(&self) -> &Shipping;
}

impl FrameShipping for Frame {
    fn shipping(&self) -> &Shipping {
        self.1.get()
    }
}

impl Shipping {
    /// Keeps a variable that may have been moved by the time that it is needed.
    pub fn keep(&self, variable: u32, parcel: Parcel) {
        lock(&self.0).kept.insert(variable, parcel);
    }

    /// What [`Self::keep`] was last given.
    #[must_use]
    pub fn kept(&self, variable: u32) -> Parcel {
        lock(&self.0).kept[&variable].clone()
    }

    /// Notes the inputs of a `let` that is about to run.
    pub fn define(&self, variable: u32, inputs: &[Parcel]) {
        lock(&self.0).inputs.insert(variable, inputs.to_vec());
    }

    /// What [`Self::define`] was last given.
    #[must_use]
    pub fn inputs(&self, variable: u32) -> Option<Vec<Parcel>> {
        lock(&self.0).inputs.get(&variable).cloned()
    }

    /// Notes that the closure argument at `position` is the calling transform's own.
    pub fn set_closure(&self, position: u32, parcel: Parcel) {
        lock(&self.0).closures.insert(position, parcel);
    }

    /// What [`Self::set_closure`] was last given.
    #[must_use]
    pub fn closure(&self, position: u32) -> Option<Parcel> {
        lock(&self.0).closures.get(&position).cloned()
    }

    /// Adds a variable to the frame that the caller's stages get. `restore` unpacks it there.
    pub fn hold<F>(&self, variable: u32, parcel: Parcel, restore: F) -> Result<(), Failure>
    where
        F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy,
    {
        lock(&self.0).held.insert(variable, (Entry::of(restore).map_err(Failure::of)?, parcel));
        Ok(())
    }

    /// The variables that [`Self::hold`] was given.
    #[must_use]
    pub fn frame(&self) -> Parcel {
        Parcel(Contents::Frame(lock(&self.0).held.values().cloned().collect()))
    }
}
