//! A planned job and what running it gives.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::{Error, ErrorKind, Options, Plan, Report, Result, report, runner};
use flume_core::counter::Tally;
use flume_core::lock;
use flume_core::monitor::Log;
use flume_core::options::RunOptions;
use flume_core::stage::{Blame, Context, Failure, Run, is_err};
use flume_io::Outputs;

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
    /// What the run measured.
    pub report: Report,
}

impl<T, B: FnOnce(&Run) -> Result<T, Failure>> Job<T, B> {
    #[doc(hidden)]
    pub fn __new(plan: &'static str, body: B) -> Self {
        Self { plan, body, result: PhantomData }
    }

    /// The plan that was made at compile time. Nothing runs.
    #[must_use]
    pub fn plan(&self) -> Plan {
        Plan::parse(self.plan)
    }

    /// Runs the job under [`Options::from_env`].
    pub fn run(self) -> Result<T> {
        Ok(self.run_with(&Options::from_env()?)?.value)
    }

    /// Runs the job under `options`.
    ///
    /// A panic in the job's own code is returned as an error, and a failed job publishes nothing.
    /// Nor does a job whose own result is an `Err`, which is returned as the outcome's value.
    pub fn run_with(self, options: &Options) -> Result<Outcome<T>> {
        let (mut body, mut value) = (Some(self.body), None);
        let report = execute(self.plan, std::any::type_name::<B>(), options, &mut |run| {
            value = body.take().map(|body| body(run)).transpose()?;
            Ok(!value.as_ref().is_some_and(is_err))
        })?;
        Ok(Outcome { value: value.expect("the body has run"), report })
    }
}

/// All of a run that does not depend on the job's types. `body` says whether to publish.
fn execute(
    plan: &'static str,
    job: &str,
    options: &Options,
    body: &mut dyn FnMut(&Run) -> Result<bool, Failure>,
) -> Result<Report> {
    let plan = Plan::parse(plan);
    let log = Log { level: options.log, job: plan.description.job_name().to_owned() };
    let outcome = run_and_report(plan, job, options, &log, body);
    outcome.inspect_err(|error| log.error(format_args!("failed: {error}")))
}

fn run_and_report(
    plan: Plan,
    job: &str,
    options: &Options,
    log: &Log,
    body: &mut dyn FnMut(&Run) -> Result<bool, Failure>,
) -> Result<Report> {
    if let Some(format) = options.explain {
        report::tell(format.render(&plan).trim_end());
    }
    options.check()?;
    let mut context = Context::new(options.run.clone())?;
    context.monitor.plan = plan.description.clone();
    context.monitor.log = log.clone();
    let context = Arc::new(context);
    if let Some(handle) = &options.cancel {
        handle.watch(&context);
    }
    let run = Run::new(Arc::clone(&context), runner::start(options, &context, job)?);
    report::check_path(options)?;
    let name = context.monitor.plan.job_name();
    tracing::info!(
        job = name,
        options.threads = options.run.threads,
        options.memory = options.run.memory,
        "job started"
    );
    let RunOptions { threads, memory, is_dry_run, .. } = options.run;
    log.info(format_args!("started: threads={threads} memory={memory} dry_run={is_dry_run}"));

    let (mut publishes, mut outputs, tally) = (true, Vec::new(), Tally::begin());
    let result = Blame::catch(|| {
        // Dropping the run discards what it has staged.
        let run = run;
        run.context.take_error()?;
        publishes = body(&run).map_err(Failure::into_error)?;
        run.context.conclude()?;
        if publishes {
            outputs = Outputs::finish(&run)?;
            run.runner.succeeded();
        }
        Ok(run.context.monitor.elapsed())
    });
    let result = result.flatten();
    lock(&context.monitor.driver).counts = tally.take();
    // Stopping a cluster comes after the outputs are in place, and does not count.
    let elapsed = *result.as_ref().unwrap_or(&context.monitor.elapsed());
    // An error from the driver may be a mere consequence of the one that stopped the run.
    let error = context.conclude().and(result).err().map(|error| plan.explain(error));

    let own_error = (!publishes).then(|| {
        Error::new(ErrorKind::User, "the job's result is an `Err`, so it published nothing")
    });
    let reported = error.as_ref().or(own_error.as_ref());

    let report = Report::new(plan, &context, elapsed, outputs, reported);
    report.tell(log);
    report::write_file(options, &report);
    let (seconds, failure) = (report.elapsed.as_secs_f64(), reported.map(ToString::to_string));
    tracing::info!(job = name, seconds, error = failure, "job ended");
    match reported {
        None => log.info(format_args!("succeeded: seconds={seconds:.3}")),
        Some(own) if error.is_none() => log.error(format_args!("failed: {own}")),
        Some(_) => {}
    }
    error.map_or(Ok(report), Err)
}
