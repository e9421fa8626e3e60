//! All that a run leaves behind.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use flume_runtime::{BoxError, ErrorKind, Result};

use crate::files;
use crate::functions::hash;
use crate::watch::Activity;

#[derive(Debug)]
pub(crate) struct Effects {
    result: Result<Vec<u64>>,
    /// A hash of each output's records.
    files: BTreeMap<String, u64>,
    pub(crate) activity: Activity,
}

impl Effects {
    /// Gives `run` the folder `out` for its outputs.
    pub(crate) fn of(
        out: &Path,
        run: impl FnOnce(&str) -> Result<Vec<u64>>,
    ) -> Result<Self, BoxError> {
        fs::create_dir(out)?;
        let result = run(&out.to_string_lossy());
        let activity = Activity::take();
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(out)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let mut records: Vec<u64> = match name.ends_with(".txt") {
                true => fs::read_to_string(entry.path())?.lines().map(|line| hash(&line)).collect(),
                false => files::read(&entry.path())?.iter().map(hash).collect(),
            };
            if name.starts_with("unordered") {
                records.sort_unstable();
            }
            files.insert(name, hash(&records));
        }
        fs::remove_dir_all(out)?;
        // Hashing the outputs took steps too.
        Activity::take();
        Ok(Self { result, files, activity })
    }

    pub(crate) fn was_cancelled(&self) -> bool {
        self.result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled)
    }

    /// The first promise that this run breaks. `repeatable` is what earlier runs gave.
    pub(crate) fn fault(&self, model: &Self, repeatable: Option<&[u64]>) -> Option<&'static str> {
        if self.was_cancelled() {
            return (!self.files.is_empty()).then_some("a cancelled run left files");
        }
        let (found, expected) = (&self.activity, &model.activity);
        let faults = [
            (self.result.is_err(), "it failed"),
            (self.result.as_ref().ok() != model.result.as_ref().ok(), "the result differs"),
            (self.files != model.files, "a file differs"),
            // Flume may leave out work that nothing needs.
            (found.calls > expected.calls, "a closure was called too often"),
            (found.traced != expected.traced, "the statements ran in another order"),
            (repeatable.is_some_and(|first| first != found.repeatable), "a sample changed"),
        ];
        faults.into_iter().find_map(|(is_broken, fault)| is_broken.then_some(fault))
    }
}
