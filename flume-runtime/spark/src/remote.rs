//! What generated code has in a worker process.

use std::any::{Any, type_name};

use super::packed_variable::{Contents, PackedVariable};
use flume_core::stage::{Failure, Worker};
use flume_core::transform::Frame;
use flume_core::types::Witness;
use flume_core::{Error, ErrorKind, Result};

/// Runs a stage's body over this process's tasks.
type RunTask<'a> = dyn Fn(&dyn Fn(&Worker<'_>)) + 'a;

/// What generated code has in a worker: the variables, and the task to run with them.
pub struct Remote<'a> {
    variables: &'static [PackedVariable],
    frame: Frame,
    run: &'a RunTask<'a>,
}

impl<'a> Remote<'a> {
    pub(crate) fn new(variables: &'static [PackedVariable], run: &'a RunTask<'a>) -> Self {
        Self { variables, frame: Frame::default(), run }
    }

    /// The variable at `index`.
    #[must_use]
    pub fn variable(&self, index: usize) -> &'static PackedVariable {
        &self.variables[index]
    }

    /// Runs the task.
    pub fn run(&self, body: &dyn Fn(&Worker<'_>)) {
        (self.run)(body);
    }

    /// Unpacks a transform's variables.
    pub fn frame(&self, packed: &'static PackedVariable) -> Result<Frame, Failure> {
        let mut inner = Remote::new(&[], self.run);
        if let Contents::Frame(held) = &packed.0 {
            for (restore, packed) in held {
                inner.variables = std::slice::from_ref(packed);
                restore.resolve().map_err(Failure::of)?(&mut inner)?;
            }
        }
        Ok(inner.frame)
    }

    /// Puts a variable in the frame that is being unpacked.
    pub fn hold<T, R>(&mut self, index: usize, ty: Witness<T>, value: R) -> Result<(), Failure>
    where
        T: Any + Send + Sync,
        R: Any,
    {
        let Ok(value) = (Box::new(value) as Box<dyn Any>).downcast() else {
            let name = type_name::<T>();
            let message = format!("a worker cannot make a transform's `{name}`; box its closure");
            return Err(Failure::of(Error::new(ErrorKind::Config, message)));
        };
        self.frame.put(index, ty, *value, |_, _| {});
        Ok(())
    }
}
