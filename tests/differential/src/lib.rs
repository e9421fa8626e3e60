//! Runs generated programs through Flume and through a naive model, and compares what they give.

mod disguised;
mod effects;
mod files;
pub mod functions;
mod inputs;
pub mod model;
pub mod records;
mod sale;
mod setting;
mod trial;
mod watch;

use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use flume_runtime::{Options, Outcome, Result};

/// A program takes well under a second, or a minute on Spark. One that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(600);

/// A job of an output folder and a number that steers its branches and loops.
#[derive(Clone, Copy)]
pub struct Program {
    pub seed: u64,
    /// Where its generated source is.
    pub file: &'static str,
    pub model: fn(&str, u64) -> Vec<u64>,
    /// The same source through the macro.
    pub planned: Planned,
}

type Planned = fn(&str, u64, &Options) -> Result<Outcome<Vec<u64>>>;

/// How many runs there were, and how many of them did each thing that the test is meant to cover.
#[derive(Clone, Copy, Default)]
struct Tally {
    runs: u64,
    spilled: u64,
    resumed: u64,
    stopped: u64,
}

/// The `main` of each part.
pub fn check(programs: &[Program]) -> ExitCode {
    flume_runtime::init();
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    inputs::keep_in(folder.path());
    let (mut tally, mut wrong) = (Tally::default(), 0);
    for &program in programs {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send((trial::check(&program, &mut tally), tally)));
        let verdict = match receiver.recv_timeout(PATIENCE) {
            Ok((verdict, counted)) => {
                tally = counted;
                verdict
            }
            Err(RecvTimeoutError::Timeout) => Err("it hangs".into()),
            Err(RecvTimeoutError::Disconnected) => Err("the test panicked".into()),
        };
        if let Err(fault) = verdict {
            println!("seed {}: {fault}\n  {}", program.seed, program.file);
            wrong += 1;
        }
    }
    let (count, Tally { runs, spilled, resumed, stopped }) = (programs.len(), tally);
    println!(
        "{count} programs, {wrong} wrong; {runs} runs, {spilled} spilled, {resumed} resumed, \
         {stopped} stopped"
    );
    if wrong == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
