//! Which of a stage's files a checkpoint stood in for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// How many files a line names.
const MOST_NAMES: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reuse {
    /// How many files the stage has.
    pub files: u64,
    /// Why each file was read, in whole or in part, by its name.
    pub computed: BTreeMap<String, String>,
    /// How many windows were restored, and how many were run.
    pub windows_restored: u64,
    pub windows_run: u64,
    /// Why the results of some were not saved.
    pub unsaved: BTreeSet<String>,
}

impl Reuse {
    pub(super) fn add(&mut self, other: &Self) {
        self.files += other.files;
        self.computed.extend(other.computed.clone());
        self.windows_restored += other.windows_restored;
        self.windows_run += other.windows_run;
        self.unsaved.extend(other.unsaved.clone());
    }

    #[must_use]
    pub fn files_reused(&self) -> u64 {
        self.files.saturating_sub(self.computed.len() as u64)
    }

    /// What the report and the log say.
    #[must_use]
    pub fn lines(&self) -> Vec<String> {
        let files = |count: u64| format!("{count} file{}", if count == 1 { "" } else { "s" });
        let mut by_reason = BTreeMap::<_, Vec<&str>>::new();
        for (name, reason) in &self.computed {
            by_reason.entry(reason).or_default().push(name);
        }
        let computed = by_reason.into_iter().map(|(reason, names)| {
            let shown = super::on_one_line(&names[..names.len().min(MOST_NAMES)].join(", "));
            let more = if names.len() > MOST_NAMES { ", ..." } else { "" };
            format!("computed: {reason} ({}: {shown}{more})", files(names.len() as u64))
        });
        let reused = format!("reused {} of {}", self.files_reused(), files(self.files));
        let unsaved = self.unsaved.iter().map(|reason| format!("no checkpoint kept: {reason}"));
        (self.files > 0).then_some(reused).into_iter().chain(computed).chain(unsaved).collect()
    }
}
