//! The language, through the real macro. Expansions must not trip even pedantic lints.

#![deny(clippy::pedantic)]
#![allow(clippy::redundant_closure_for_method_calls, reason = "closures are what is being tested")]

mod borrowing;
mod captures;
mod conditions;
mod control;
mod early_end;
mod err_results;
mod first_drafts;
mod join_order;
mod kept;
mod limits;
mod numbers_and_chunks;
mod operators;
mod own_views;
mod plans;
mod results;
mod sampling;
mod spellings;
mod transforms;
mod values;

use std::path::PathBuf;

use tempfile::TempDir;

/// A folder for one test's files.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, text: &str) -> PathBuf {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    fn lines(&self, name: &str) -> Vec<String> {
        sorted(
            std::fs::read_to_string(self.path(name)).unwrap().lines().map(str::to_owned).collect(),
        )
    }
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

fn owned<V: Clone>(pairs: &[(&str, V)]) -> Vec<(String, V)> {
    pairs.iter().map(|(key, value)| ((*key).to_owned(), value.clone())).collect()
}
