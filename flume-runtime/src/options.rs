//! How a job runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::cancel::CancelHandle;
use crate::plan::Plan;
use flume_core::choices::Choice;
use flume_core::monitor::LogLevel;
use flume_core::options::{RunOptions, RunnerKind};
use flume_core::{Error, ErrorKind, Result, Size};

const MAX_THREADS: usize = 4096;

/// How a job runs.
///
/// Each setting has a method and a `FLUME_*` environment variable. A bad one fails the run with an
/// error that names it.
///
/// ```
/// let options = flume_runtime::Options::from_env()?.threads(4).memory("256MB");
/// # Ok::<(), flume_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) run: RunOptions,
    pub(crate) explain: Option<PlanFormat>,
    pub(crate) report: Option<(PathBuf, ReportFormat)>,
    pub(crate) log: LogLevel,
    pub(crate) spark_master: Option<String>,
    pub(crate) spark_args: Vec<String>,
    pub(crate) cancel: Option<CancelHandle>,
    /// What is wrong with each bad setting.
    problems: BTreeMap<&'static str, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PlanFormat {
    Text,
    Json,
    Dot,
    Mermaid,
}

impl PlanFormat {
    pub(crate) fn render(self, plan: &Plan) -> String {
        match self {
            Self::Text => plan.to_string(),
            Self::Json => plan.to_json(),
            Self::Dot => plan.to_dot(),
            Self::Mermaid => plan.to_mermaid(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReportFormat {
    Json,
    Html,
}

impl Default for Options {
    fn default() -> Self {
        static MACHINE: LazyLock<(usize, u64)> = LazyLock::new(|| {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            (cores, usable_memory().map_or(2 << 30, |bytes| bytes / 2))
        });
        Self {
            run: RunOptions { threads: MACHINE.0, memory: MACHINE.1, ..RunOptions::default() },
            explain: None,
            report: None,
            log: LogLevel::Off,
            spark_master: None,
            spark_args: Vec::new(),
            cancel: None,
            problems: BTreeMap::new(),
        }
    }
}

impl Options {
    /// The defaults, whatever the environment says.
    pub fn new() -> Self {
        Self::default()
    }

    /// The defaults, changed by the `FLUME_*` environment variables. An empty one counts as unset.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| std::env::var_os(name))
    }

    fn from_variables(get: impl Fn(&str) -> Option<std::ffi::OsString>) -> Result<Self> {
        type Setter = fn(Options, &Path) -> Options;
        fn text(value: &Path) -> String {
            value.to_string_lossy().trim().to_owned()
        }
        let variables: [(&str, Setter); 12] = [
            ("FLUME_THREADS", |options, value| options.threads_from(&text(value))),
            ("FLUME_MEMORY", |options, value| options.memory(text(value))),
            ("FLUME_TEMP_DIR", |options, value| options.temp_dir(value)),
            ("FLUME_SPLIT_SIZE", |options, value| options.split_size(text(value))),
            ("FLUME_EXPLAIN", |options, value| options.explain(text(value))),
            ("FLUME_REPORT", |options, value| options.report(value)),
            ("FLUME_LOG", |options, value| options.log(text(value))),
            ("FLUME_DRY_RUN", |options, value| options.dry_run_from(&text(value))),
            ("FLUME_CHECKPOINT_DIR", |options, value| options.checkpoint_dir(value)),
            ("FLUME_RUNNER", |options, value| options.runner(text(value))),
            ("FLUME_SPARK_MASTER", |options, value| options.spark_master(text(value))),
            ("FLUME_SPARK_ARGS", |options, value| options.spark_args_from(&text(value))),
        ];
        let mut options = Self::default();
        for (name, set) in variables {
            if let Some(value) = get(name).filter(|value| !value.is_empty()) {
                options = set(options, value.as_ref());
            }
        }
        options.check().map(|()| options)
    }

    /// Sets the number of worker threads (`FLUME_THREADS`). The default is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        self.threads_from(&threads.to_string())
    }

    fn threads_from(mut self, text: &str) -> Self {
        let threads = text.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count));
        self.note("threads", text, threads.is_some(), &format!("a number from 1 to {MAX_THREADS}"));
        self.run.threads = threads.unwrap_or(self.run.threads);
        self
    }

    /// Sets the budget for the runtime's buffers and tables (`FLUME_MEMORY`). The default is half
    /// of the RAM or of the cgroup's limit, whichever is less. On Spark it is for each task, and the
    /// default is 512 MiB.
    pub fn memory(mut self, size: impl Size) -> Self {
        self.run.memory = self.size("memory", &size.to_string()).unwrap_or(self.run.memory);
        self.run.is_memory_set = true;
        self
    }

    /// Sets where spill files go (`FLUME_TEMP_DIR`).
    pub fn temp_dir(mut self, directory: impl AsRef<Path>) -> Self {
        self.run.temp_dir = directory.as_ref().to_owned();
        self
    }

    /// Sets how much of a file one task reads (`FLUME_SPLIT_SIZE`). It never changes a result.
    pub fn split_size(mut self, size: impl Size) -> Self {
        self.run.split_size = self.size("split_size", &size.to_string());
        self
    }

    /// Prints the plan to stderr before the run, as `text`, `json`, `dot` or `mermaid`
    /// (`FLUME_EXPLAIN`). The default is `off`.
    pub fn explain(mut self, format: impl AsRef<str>) -> Self {
        let choices = [
            ("text", Some(PlanFormat::Text)),
            ("json", Some(PlanFormat::Json)),
            ("dot", Some(PlanFormat::Dot)),
            ("mermaid", Some(PlanFormat::Mermaid)),
            ("off", None),
        ];
        self.explain = self.choose("explain", format.as_ref(), &choices).flatten();
        self
    }

    /// Writes the run's [`Report`](crate::Report) to a `.json` or `.html` file (`FLUME_REPORT`).
    pub fn report(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let format = match extension.to_str() {
            Some("json") => Some(ReportFormat::Json),
            Some("html" | "htm") => Some(ReportFormat::Html),
            _ => None,
        };
        let expected = "a path that ends in .json or .html";
        self.note("report", &path.to_string_lossy(), format.is_some(), expected);
        self.report = format.map(|format| (path.to_owned(), format));
        self
    }

    /// Writes plain, timestamped lines to stderr (`FLUME_LOG`). With `info` they give the stages,
    /// rows, counters, outputs and the error, and with `error` only the last. The default is `off`.
    pub fn log(mut self, level: impl AsRef<str>) -> Self {
        let choices =
            [("info", LogLevel::Info), ("error", LogLevel::Error), ("off", LogLevel::Off)];
        self.log = self.choose("log", level.as_ref(), &choices).unwrap_or_default();
        self
    }

    /// Runs the job and checks its outputs, but publishes none (`FLUME_DRY_RUN=1`). What it would
    /// add, replace and delete goes to stderr and to [`Report::outputs`](crate::Report::outputs).
    pub fn dry_run(self, is_dry_run: bool) -> Self {
        self.dry_run_from(&is_dry_run.to_string())
    }

    fn dry_run_from(mut self, text: &str) -> Self {
        let choices = [("1", true), ("true", true), ("0", false), ("false", false)];
        self.run.is_dry_run = self.choose("dry_run", text, &choices).unwrap_or_default();
        self
    }

    /// Saves finished work in `directory`, on a disk or a store, so that a rerun reads only new and
    /// changed files (`FLUME_CHECKPOINT_DIR`).
    pub fn checkpoint_dir(mut self, directory: impl AsRef<Path>) -> Self {
        self.run.checkpoint_dir = Some(directory.as_ref().to_owned());
        self
    }

    /// Chooses `local`, the default, or `spark` (`FLUME_RUNNER`).
    pub fn runner(mut self, name: impl AsRef<str>) -> Self {
        let choices = [("local", RunnerKind::Local), ("spark", RunnerKind::Spark)];
        self.run.runner = self.choose("runner", name.as_ref(), &choices).unwrap_or(self.run.runner);
        self
    }

    /// Sets the `spark` runner's master, as `spark-submit` takes it (`FLUME_SPARK_MASTER`).
    pub fn spark_master(mut self, master: impl AsRef<str>) -> Self {
        self.spark_master = Some(master.as_ref().to_owned());
        self
    }

    /// Adds arguments for `spark-submit`, such as `["--executor-cores", "8"]`. `FLUME_SPARK_ARGS`
    /// is split at spaces outside quotes, and nothing in it is expanded.
    pub fn spark_args(mut self, arguments: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.spark_args.extend(arguments.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    fn spark_args_from(mut self, text: &str) -> Self {
        let arguments = shlex::split(text);
        // A setting may hold a password, so the text is not repeated.
        self.note("spark_args", "...", arguments.is_some(), "words whose quotes are closed");
        self.spark_args(arguments.unwrap_or_default())
    }

    /// Lets `handle` cancel the runs that use these options.
    pub fn cancel_handle(mut self, handle: &CancelHandle) -> Self {
        self.cancel = Some(handle.clone());
        self
    }

    /// For tests: makes `choice` wherever it is correct, whatever it costs, or else never.
    #[doc(hidden)]
    pub fn force(mut self, choice: Choice, is_on: bool) -> Self {
        self.run.forced.set(choice, is_on);
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.problems.is_empty() {
            return Ok(());
        }
        let problems: Vec<_> = self.problems.values().map(String::as_str).collect();
        Err(Error::new(ErrorKind::Config, problems.join("; ")))
    }

    fn size(&mut self, setting: &'static str, text: &str) -> Option<u64> {
        let size = text.trim().parse::<bytesize::ByteSize>().ok().filter(|size| size.0 > 0);
        self.note(setting, text, size.is_some(), "a size above zero, such as 256MB or 1GiB");
        size.map(|size| size.0)
    }

    fn choose<T: Copy>(
        &mut self,
        setting: &'static str,
        text: &str,
        choices: &[(&str, T)],
    ) -> Option<T> {
        let choice = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        self.note(setting, text, choice.is_some(), &format!("one of {}", names.join(", ")));
        choice.map(|(_, value)| *value)
    }

    fn note(&mut self, setting: &'static str, text: &str, is_good: bool, expected: &str) {
        if is_good {
            self.problems.remove(setting);
        } else {
            let name = format!("FLUME_{} (`Options::{setting}`)", setting.to_uppercase());
            self.problems.insert(setting, format!("{name} is {text:?}, but must be {expected}"));
        }
    }
}

fn usable_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        let this = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(this, false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    let limit = cgroup.or_else(|| system.cgroup_limits()).map(|limits| limits.total_memory);
    Some(system.total_memory().min(limit.unwrap_or(u64::MAX))).filter(|&bytes| bytes > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Options> {
        Options::from_variables(|asked| (asked == name).then(|| value.into()))
    }

    #[test]
    fn sizes_read_in_decimal_and_binary_units() {
        for (text, bytes) in
            [("256MB", 256_000_000), ("1GiB", 1 << 30), (" 1.5 kb ", 1500), ("1", 1)]
        {
            assert_eq!(with("FLUME_MEMORY", text).unwrap().run.memory, bytes);
        }
        assert_eq!(Options::new().memory(8 << 30).run.memory, 8_589_934_592);
    }

    #[test]
    fn a_bad_variable_is_named_with_its_value() {
        let bad = [
            ("FLUME_THREADS", "0"),
            ("FLUME_THREADS", "many"),
            ("FLUME_THREADS", "1000000"),
            ("FLUME_MEMORY", "1,5GB"),
            ("FLUME_MEMORY", "-1"),
            ("FLUME_SPLIT_SIZE", "0"),
            ("FLUME_EXPLAIN", "svg"),
            ("FLUME_REPORT", "run.txt"),
            ("FLUME_RUNNER", "flink"),
            ("FLUME_LOG", "loud"),
            ("FLUME_DRY_RUN", "maybe"),
        ];
        for (name, value) in bad {
            let message = with(name, value).unwrap_err().to_string();
            assert!(message.contains(name) && message.contains(value), "{message}");
        }
    }

    #[test]
    fn an_empty_variable_is_unset_and_a_later_setting_replaces_a_bad_one() {
        assert!(with("FLUME_CHECKPOINT_DIR", "").unwrap().run.checkpoint_dir.is_none());
        assert!(Options::new().threads(0).check().is_err());
        assert!(Options::new().threads(0).threads(1).check().is_ok());
    }
}
