//! Runs generated programs through Flume and through a naive model, and compares what they give.

pub mod functions;
pub mod model;

use std::collections::BTreeMap;
use std::fs;
use std::process::ExitCode;

use flume_runtime::{Options, Outcome, Result};

/// A job of an input file, an output folder and a number that steers its branches and loops.
pub type Model = fn(&str, &str, u64) -> Vec<u64>;
pub type Planned = fn(&str, &str, u64, &Options) -> Result<Outcome<Vec<u64>>>;

pub struct Program {
    pub seed: u64,
    /// Where its generated source is.
    pub file: &'static str,
    pub model: Model,
    /// The same source through the macro, with the passes that each copy skips.
    pub planned: &'static [(&'static str, Planned)],
}

/// All that a run leaves behind.
#[derive(Debug)]
struct Effects {
    result: Result<Vec<u64>, String>,
    /// A hash of each output's lines.
    files: BTreeMap<String, u64>,
    calls: u64,
}

impl Effects {
    fn of(run: impl FnOnce(&str) -> Result<Vec<u64>, String>) -> std::io::Result<Self> {
        let out = tempfile::tempdir()?;
        let result = run(&out.path().to_string_lossy());
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(&out)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let text = fs::read_to_string(entry.path())?;
            let mut lines: Vec<&str> = text.lines().collect();
            if name.starts_with("unordered") {
                lines.sort_unstable();
            }
            files.insert(name, functions::hash(&lines));
        }
        Ok(Self { result, files, calls: functions::take_calls() })
    }

    /// Flume may leave out work that nothing needs, but never calls a closure twice.
    fn agrees_with(&self, model: &Self) -> bool {
        self.result == model.result && self.files == model.files && self.calls <= model.calls
    }
}

/// Each setting's name, the job's number and the options. With `FLUME_RUNNER` set, the environment
/// gives the only one.
fn settings() -> Result<Vec<(&'static str, u64, Options)>> {
    if std::env::var_os("FLUME_RUNNER").is_some() {
        return Ok(vec![("the environment's options", 1, Options::from_env()?)]);
    }
    let threads = |count| Options::new().threads(count);
    Ok(vec![
        ("1 thread", 1, threads(1)),
        ("4 threads", 1, threads(4).split_size("64B")),
        ("1 thread, tiny budget", 2, threads(1).memory("1KB").split_size("200B")),
        ("4 threads", 6, threads(4)),
        ("4 threads, tiny budget", 3, threads(4).memory("1KB")),
    ])
}

/// Returns how many runs disagree.
fn compare(programs: &[Program]) -> Result<usize, Box<dyn std::error::Error>> {
    let input = tempfile::NamedTempFile::new()?;
    let line = |n: u64| format!("w{} {} é{}\n", n % 7, functions::scramble(n) % 40, n % 3);
    fs::write(&input, (0..40).map(line).collect::<String>())?;
    let lines = input.path().to_string_lossy();
    let (mut runs, mut spilled, mut wrong) = (0, 0, 0);
    for Program { seed, file, model, planned } in programs {
        for (setting, number, options) in settings()? {
            let expected = Effects::of(|out| Ok(model(&lines, out, number)))?;
            for (skipped, job) in *planned {
                let found = Effects::of(|out| {
                    let outcome = job(&lines, out, number, &options).map_err(|e| e.to_string())?;
                    spilled += usize::from(outcome.report.bytes_spilled() > 0);
                    Ok(outcome.value)
                })?;
                runs += 1;
                if !found.agrees_with(&expected) {
                    wrong += 1;
                    println!("seed {seed} disagrees: p = {number}, {setting}, skip({skipped})");
                    println!("  {file}\n  model: {expected:?}\n  Flume: {found:?}");
                }
            }
        }
    }
    println!("{} programs, {runs} runs, {spilled} spilled, {wrong} wrong", programs.len());
    Ok(wrong)
}

/// The `main` of each part.
pub fn check(programs: &[Program]) -> ExitCode {
    flume_runtime::init();
    match compare(programs) {
        Ok(0) => return ExitCode::SUCCESS,
        Ok(_) => {}
        Err(error) => eprintln!("the programs could not be compared: {error}"),
    }
    ExitCode::FAILURE
}
