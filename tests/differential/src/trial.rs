//! Runs one program in many ways, and holds each run against the model.

use std::path::{Path, PathBuf};
use std::{env, fs};

use fastrand::Rng;
use flume_runtime::{BoxError, Options};

use crate::effects::Effects;
use crate::setting::Setting;
use crate::{Program, Tally, inputs, watch};

/// Each case is an edition of the inputs and the number that steers branches and loops. They share
/// a checkpoint folder, and each differs from the one before in only one of the two.
const CASES: [(u64, u64); 3] = [(0, 1), (0, 6), (1, 6)];

/// Stops at the first run that disagrees, and describes it.
pub(crate) fn check(program: &Program, tally: &mut Tally) -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let mut rng = Rng::with_seed(program.seed);
    for (edition, number) in CASES {
        let number = number + program.seed % 3;
        inputs::write(edition)?;
        let out = folder.path().join("out");
        let expected = Effects::of(&out, |out| Ok((program.model)(out, number)))?;
        let mut trial = Trial { program, number, out, expected, repeatable: None, tally };
        if env::var_os("FLUME_RUNNER").is_some() {
            return trial.run("under the environment's options", &Options::from_env()?).map(drop);
        }
        let steps = trial.without_checkpoints(&mut rng)?;
        trial.with_checkpoints(&mut rng, &folder.path().join("checkpoints"), steps)?;
    }
    Ok(())
}

struct Trial<'a> {
    program: &'a Program,
    number: u64,
    out: PathBuf,
    expected: Effects,
    repeatable: Option<Vec<u64>>,
    tally: &'a mut Tally,
}

impl Trial<'_> {
    /// Returns how many steps a run takes.
    fn without_checkpoints(&mut self, rng: &mut Rng) -> Result<u64, BoxError> {
        let is_on = rng.bool();
        let settings = [
            Setting::random(rng),
            Setting::random(rng).forcing(!is_on),
            Setting::plain().forcing(is_on),
            Setting::plain(),
        ];
        let mut steps = 0;
        for setting in settings {
            steps = self.run(&format!("on {setting}"), &setting.options())?;
        }
        Ok(steps)
    }

    fn with_checkpoints(
        &mut self,
        rng: &mut Rng,
        folder: &Path,
        steps: u64,
    ) -> Result<(), BoxError> {
        let mut run = |what: &str, rng: &mut Rng, stop: Option<u64>| {
            let setting = Setting::random(rng);
            let mut options = setting.options().checkpoint_dir(folder);
            if let Some(steps) = stop {
                options = options.cancel_handle(&watch::stop_after(steps));
            }
            self.run(&format!("{what}, on {setting}"), &options)
        };
        run("saving checkpoints", rng, None)?;
        run("again from its checkpoints", rng, None)?;
        if rng.bool() {
            remove_checkpoints(folder, &mut || rng.bool())?;
            run("from half of its checkpoints", rng, None)?;
        } else {
            remove_checkpoints(folder, &mut || true)?;
            let last_step = rng.u64(..=steps);
            run("to be stopped", rng, Some(last_step))?;
            run("from the checkpoints of a stopped run", rng, None)?;
        }
        Ok(())
    }

    /// Returns how many steps it took.
    fn run(&mut self, how: &str, options: &Options) -> Result<u64, BoxError> {
        let found = Effects::of(&self.out, |out| {
            let outcome = (self.program.planned)(out, self.number, options)?;
            self.tally.spilled += u64::from(outcome.report.bytes_spilled() > 0);
            self.tally.resumed += u64::from(outcome.report.stages.iter().any(|s| s.skipped > 0));
            Ok(outcome.value)
        })?;
        self.tally.runs += 1;
        if let Some(fault) = found.fault(&self.expected, self.repeatable.as_deref()) {
            let (number, expected) = (self.number, &self.expected);
            let earlier = &self.repeatable;
            let both = format!("  model: {expected:?}\n  Flume: {found:?}, earlier {earlier:?}");
            return Err(format!("{fault} with p = {number}, {how}\n{both}").into());
        }
        if found.was_cancelled() {
            self.tally.stopped += 1;
        } else {
            self.repeatable = Some(found.activity.repeatable);
        }
        Ok(found.activity.steps)
    }
}

fn remove_checkpoints(folder: &Path, goes: &mut dyn FnMut() -> bool) -> Result<(), BoxError> {
    let mut files = Vec::new();
    for job in fs::read_dir(folder)? {
        for file in fs::read_dir(job?.path())? {
            files.push(file?.path());
        }
    }
    files.sort();
    let remove = |path| fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    Ok(files.into_iter().filter(|_| goes()).try_for_each(remove)?)
}
