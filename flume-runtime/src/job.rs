//! A planned job and what running it gives.

use std::marker::PhantomData;

use crate::stage::{Failure, Run};
use crate::{Options, Result};

/// The generated function that runs a job's statements and stages in order.
pub trait JobBody<T>: FnOnce(&Run) -> Result<T, Failure> {}

impl<T, F: FnOnce(&Run) -> Result<T, Failure>> JobBody<T> for F {}

/// A job that is planned and has not run.
#[must_use = "a job does nothing until `.run()` is called"]
pub struct Job<T, B> {
    plan: &'static str,
    body: B,
    result: PhantomData<fn() -> T>,
}

/// A finished job's result and measurements.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome<T> {
    /// The job's result.
    pub value: T,
}

impl<T, B: FnOnce(&Run) -> Result<T, Failure>> Job<T, B> {
    #[doc(hidden)]
    pub fn __new(plan: &'static str, body: B) -> Self {
        Self { plan, body, result: PhantomData }
    }

    /// Runs the job under [`Options::from_env`].
    pub fn run(self) -> Result<T> {
        Ok(self.run_with(&Options::from_env()?)?.value)
    }

    /// Runs the job under `options`.
    pub fn run_with(self, options: &Options) -> Result<Outcome<T>> {
        let run = Run::start(self.plan, options)?;
        let value = (self.body)(&run).map_err(Failure::into_error)?;
        run.finish()?;
        Ok(Outcome { value })
    }
}
