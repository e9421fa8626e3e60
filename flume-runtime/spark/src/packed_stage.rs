//! Asks a stage for its code and its variables.

use super::function_offset::FunctionOffset;
use super::packed_variable::PackedVariable;
use super::remote::Remote;
use flume_core::stage::{Captures, Context, Failure, Stage};
use flume_core::{Error, ErrorKind, Result};

/// A stage's code and variables, as a worker needs them.
pub(crate) struct PackedStage {
    pub(crate) entry: FunctionOffset,
    pub(crate) variables: Vec<PackedVariable>,
}

impl PackedStage {
    pub(crate) fn of(stage: &Stage<'_>, context: &Context) -> Result<Self> {
        let mut captures = Captures { packed_stage: Some(Box::new(())), ..Captures::default() };
        (stage.captures)(&mut captures);
        let refuse = |reason: &str| {
            let stage = context.monitor.plan.stage_name(stage.id as usize);
            Error::new(ErrorKind::Config, format!("cannot ship {stage} to Spark: {reason}"))
        };
        let packed = captures
            .packed_stage
            .and_then(|given| given.downcast::<Result<Self>>().ok())
            .ok_or_else(|| {
                refuse("a `pipeline!` expression runs only locally; write the job as a `fn`")
            })?;
        let packed = packed.map_err(|cause| refuse(&cause.to_string()))?;
        match packed.variables.iter().find_map(PackedVariable::obstacle) {
            None => Ok(packed),
            Some(obstacle) => Err(refuse(obstacle)),
        }
    }
}

/// Lets generated code hand over a stage.
pub trait Ship {
    /// Gives the stage's variables, and its body as a closure that captures only types.
    fn ship<F>(&mut self, variables: &[PackedVariable], body: F)
    where
        F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy;
}

impl Ship for Captures {
    fn ship<F>(&mut self, variables: &[PackedVariable], body: F)
    where
        F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy,
    {
        let packed = FunctionOffset::of(body)
            .map(|entry| PackedStage { entry, variables: variables.to_vec() });
        self.packed_stage = Some(Box::new(packed));
    }
}
