//! Stands in for a publisher in a dry run, and works out what a real one would change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::contents::Contents;
use super::publisher::{NewFiles, Publisher, Removals};
use crate::sink::names::{SUCCESS, folder_and_name, relative};
use crate::sink::target::{Mode, Target};
use crate::sink::upload::abort_all;
use crate::store::location::Location;
use crate::table::Changes;

/// Leaves the new files where they wait.
pub(super) struct NoPublisher {
    is_remote: bool,
    extension: String,
    /// It owns the hidden folder that a cluster's workers write to.
    _unused: Option<Box<dyn Publisher>>,
}

impl NoPublisher {
    pub(super) fn new(target: &Target, place: &Path, real: Option<Box<dyn Publisher>>) -> Self {
        let (is_remote, extension) = (Location::is_remote(place), target.extension.clone());
        Self { is_remote, extension, _unused: real }
    }
}

impl Publisher for NoPublisher {
    fn prepare(&mut self, new: NewFiles) -> io::Result<Vec<PathBuf>> {
        let pieces = new.files.iter().map(|(piece, _)| piece);
        if self.is_remote {
            abort_all(pieces);
            return Ok(Vec::new());
        }
        // The check of their columns tells their compression by their names.
        let named =
            pieces.map(|piece| (&piece.path, piece.path.with_added_extension(&self.extension)));
        named.map(|(old, new)| fs::rename(old, &new).map(|()| new)).collect()
    }

    fn publish(&mut self, _: &Removals) -> io::Result<()> {
        Err(io::Error::other("a dry run publishes nothing"))
    }

    fn roll_back(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What becomes of the directory at `place`, which holds `old`, when it gets the files `new`.
pub(super) fn changes_to_directory(
    target: &Target,
    place: &Path,
    old: &Contents,
    new: &[String],
    removals: &Removals,
) -> Changes {
    let new_folders: BTreeSet<_> = new.iter().map(|file| folder_and_name(file).0).collect();
    let is_replaced = |folder: &str| match target.mode {
        Mode::Plain | Mode::Overwrite => true,
        Mode::Append => false,
        Mode::ReplacePartitions | Mode::ReplaceWhere => {
            new_folders.contains(folder) || removals.emptied.contains(folder)
        }
    };
    let is_shown = |file: &&String| folder_and_name(file).1 != SUCCESS && !file.contains(".flume-");
    let old_files = old.files.iter().chain(old.hidden.iter().filter(is_shown));
    let before = with_partitions(old_files.clone());
    let removed = with_partitions(old_files.filter(|file| is_replaced(folder_and_name(file).0)));
    let written = with_partitions(new.iter());

    let shown = |path: &String| target.show(path);
    let summaries = removals.summaries.iter().map(|file| {
        relative(file, place).map_or_else(|| file.display().to_string(), |path| shown(&path))
    });
    Changes {
        added: written.difference(&before).map(shown).collect(),
        replaced: written.intersection(&removed).map(shown).collect(),
        deleted: removed.difference(&written).map(shown).chain(summaries).collect(),
    }
}

/// `files`, and the folders that hold them.
fn with_partitions<'f>(files: impl Iterator<Item = &'f String>) -> BTreeSet<String> {
    let partition = |file: &str| Some(file[..=file.rfind('/')?].to_owned());
    files.flat_map(|file| [Some(file.clone()), partition(file)]).flatten().collect()
}
