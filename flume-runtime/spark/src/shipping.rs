//! The variables that driver code sets aside, for stages that are shipped later.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::entry::Entry;
use super::parcel::{Contents, Parcel};
use super::remote::Remote;
use flume_core::lock;
use flume_core::stage::Failure;
use flume_core::transform::Frame;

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
