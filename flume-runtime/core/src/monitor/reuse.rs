//! Which of a stage's files a checkpoint stood in for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How many files a line names.
const MOST_NAMES: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reuse {
    /// How many files the stage has.
    pub files: u64,
    /// Why each file was read, in whole or in part, by its name.
    pub computed: BTreeMap<String, String>,
    /// How many of those an earlier round of a loop had read too.
    pub read_again: u64,
    /// How many windows were restored, and how many were run.
    pub windows_restored: u64,
    pub windows_run: u64,
    /// Why what was made of each file was not saved.
    pub unsaved: BTreeMap<String, String>,
}

impl Reuse {
    pub(super) fn add(&mut self, other: &Self) {
        self.files += other.files;
        self.computed.extend(other.computed.clone());
        self.windows_restored += other.windows_restored;
        self.read_again += other.read_again;
        self.windows_run += other.windows_run;
        self.unsaved.extend(other.unsaved.clone());
    }

    #[must_use]
    pub fn files_reused(&self) -> u64 {
        self.files.saturating_sub(self.computed.len() as u64 + self.read_again)
    }

    /// What the report and the log say.
    #[must_use]
    pub fn lines(&self) -> Vec<String> {
        let reused = format!("reused {} of {}", self.files_reused(), files(self.files));
        let mut lines = Vec::from_iter((self.files > 0).then_some(reused));
        lines.extend(by_reason("computed", &self.computed));
        lines.extend(by_reason("no checkpoint kept", &self.unsaved));
        lines
    }
}

fn files(count: u64) -> String {
    format!("{count} file{}", if count == 1 { "" } else { "s" })
}

fn by_reason(what: &str, reasons: &BTreeMap<String, String>) -> impl Iterator<Item = String> {
    let mut names = BTreeMap::<_, Vec<&str>>::new();
    reasons.iter().for_each(|(name, reason)| names.entry(reason).or_default().push(name));
    names.into_iter().map(move |(reason, names)| {
        let shown = super::on_one_line(&names[..names.len().min(MOST_NAMES)].join(", "));
        let more = if names.len() > MOST_NAMES { ", ..." } else { "" };
        format!("{what}: {reason} ({}: {shown}{more})", files(names.len() as u64))
    })
}
