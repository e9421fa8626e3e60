//! The variables that driver code sets aside, for stages that are shipped later.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::function_offset::FunctionOffset;
use super::packed_variable::{Contents, PackedVariable};
use super::remote::Remote;
use flume_core::lock;
use flume_core::stage::Failure;
use flume_core::transform::Frame;

/// What the driver code of a job, or of one call of a transform, sets aside for later stages.
/// Generated code numbers the variables.
#[derive(Default)]
pub struct KeptVariables(Mutex<KeptMaps>);

#[derive(Default)]
struct KeptMaps {
    kept: BTreeMap<u32, PackedVariable>,
    inputs: BTreeMap<u32, Vec<PackedVariable>>,
    held: BTreeMap<u32, (FunctionOffset, PackedVariable)>,
    /// Closure arguments that another transform passed on, by position.
    closures: BTreeMap<u32, PackedVariable>,
}

/// Gives generated code what a transform has set aside.
pub trait FrameVariables {
    /// What the transform has set aside.
    fn kept_variables(&self) -> &KeptVariables;
}

impl FrameVariables for Frame {
    fn kept_variables(&self) -> &KeptVariables {
        self.1.get()
    }
}

impl KeptVariables {
    /// Keeps a variable that may have been moved by the time that it is needed.
    pub fn keep(&self, variable: u32, packed: PackedVariable) {
        lock(&self.0).kept.insert(variable, packed);
    }

    /// What [`Self::keep`] was last given.
    #[must_use]
    pub fn kept(&self, variable: u32) -> PackedVariable {
        lock(&self.0).kept[&variable].clone()
    }

    /// Notes the inputs of a `let` that is about to run.
    pub fn define(&self, variable: u32, inputs: &[PackedVariable]) {
        lock(&self.0).inputs.insert(variable, inputs.to_vec());
    }

    /// What [`Self::define`] was last given.
    #[must_use]
    pub fn inputs(&self, variable: u32) -> Option<Vec<PackedVariable>> {
        lock(&self.0).inputs.get(&variable).cloned()
    }

    /// Notes that the closure argument at `position` is the calling transform's own.
    pub fn set_closure(&self, position: u32, packed: PackedVariable) {
        lock(&self.0).closures.insert(position, packed);
    }

    /// What [`Self::set_closure`] was last given.
    #[must_use]
    pub fn closure(&self, position: u32) -> Option<PackedVariable> {
        lock(&self.0).closures.get(&position).cloned()
    }

    /// Adds a variable to the frame that the caller's stages get. `restore` unpacks it there.
    pub fn hold<F>(&self, variable: u32, packed: PackedVariable, restore: F) -> Result<(), Failure>
    where
        F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy,
    {
        lock(&self.0)
            .held
            .insert(variable, (FunctionOffset::of(restore).map_err(Failure::of)?, packed));
        Ok(())
    }

    /// The variables that [`Self::hold`] was given.
    #[must_use]
    pub fn frame(&self) -> PackedVariable {
        PackedVariable(Contents::Frame(lock(&self.0).held.values().cloned().collect()))
    }
}
