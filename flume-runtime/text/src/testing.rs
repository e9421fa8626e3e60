//! Runs readers by hand on random input.

use std::io::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tempfile::NamedTempFile;

use flume_core::Result;
use flume_core::options::RunOptions;
use flume_core::stage::{Run, TaskQueue, Worker};

/// Runs `case` on `count` fixed seeds. With `FLUME_FUZZ_SECONDS` it goes on for that long.
pub(crate) fn for_each_seed(count: u64, mut case: impl FnMut(&mut Rng)) {
    struct Seed(u64);
    impl Drop for Seed {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("the seed was {}", self.0);
            }
        }
    }
    let seconds = std::env::var("FLUME_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    let seeds = (0..).take_while(|&seed| seed < count || Instant::now() < end);
    let cases = seeds.map(Seed).map(|seed| case(&mut Rng::with_seed(seed.0))).count();
    println!("{cases} cases");
}

pub(crate) fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Inserts some of `pieces` into `bytes`, and removes or changes a few bytes.
pub(crate) fn mutate(random: &mut Rng, bytes: &mut Vec<u8>, pieces: &[&str]) {
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        match random.u8(..8) {
            0 | 1 if at < bytes.len() => drop(bytes.remove(at)),
            2 if at < bytes.len() => bytes[at] = random.u8(..),
            _ => drop(bytes.splice(at..at, pick(random, pieces).bytes())),
        }
    }
}

/// A file, and a run that splits it at a given size.
pub(crate) struct Bench {
    pub(crate) file: NamedTempFile,
    pub(crate) run: Run,
}

impl Bench {
    pub(crate) fn new(bytes: &[u8], split: usize) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        let options = RunOptions { split_size: Some(split as u64), ..RunOptions::default() };
        Self { file, run: Run::without_runner(options).unwrap() }
    }

    /// Runs `body` on ranges of tasks that share nothing, as a cluster's processes do.
    pub(crate) fn run_apart(
        &self,
        random: &mut Rng,
        tasks: u64,
        mut body: impl FnMut(&Worker<'_>),
    ) -> Result<()> {
        let longest = pick(random, &[1, 3, tasks.max(1)]);
        let mut range: Range<u64> = 0..0;
        while range.end < tasks {
            range = range.end..tasks.min(range.end + random.u64(1..=longest));
            body(&Worker::new(&self.run.context, &TaskQueue::new(range.clone()), &[], &[]));
        }
        self.run.context.take_error()
    }
}
