//! The directory that a sink writes, as it is before the commit, whichever tool made it.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use super::markers::{entries, is_marker};
use super::pattern::is_hidden;
use crate::sink::names::{
    SUCCESS, folder_and_name, is_hidden_folder, parse_part_name, relative, within,
};
use crate::sink::partition::{Spellings, column_of, loose_spelling, usual_spelling};
use crate::store::folder::Names;

#[derive(Default)]
pub(super) struct Contents {
    /// The paths within it that readers see, sorted.
    pub(super) files: Vec<String>,
    /// Those that readers skip. On a disk, one entry stands for all that a hidden folder holds.
    pub(super) hidden: Vec<String>,
    /// What no sink makes, whatever its name: links, empty folders, and inner markers with contents.
    pub(super) irregular: Vec<String>,
}

impl Contents {
    /// A table that does not exist has no files.
    pub(super) fn list(place: &Path) -> io::Result<Self> {
        let mut contents = Self::default();
        contents.add(place, place)?;
        contents.files.sort();
        Ok(contents)
    }

    /// Adds what is below `folder`, and says whether there is anything.
    fn add(&mut self, root: &Path, folder: &Path) -> io::Result<bool> {
        let found = entries(folder, Names::AtAnyDepth)?;
        let has_entries = !found.is_empty();
        for entry in found.into_iter().filter(|entry| !is_marker(entry)) {
            let path = relative(&entry.path, root).expect("it was listed there");
            let (folder, name) = folder_and_name(&path);
            let is_hidden = is_hidden(&entry) || folder.split('/').any(is_hidden_folder);
            self.irregular.extend(entry.is_special.then(|| path.clone()));
            if !entry.is_folder() {
                let is_inner_marker = name == SUCCESS && !folder.is_empty();
                if is_inner_marker && entry.into_file().is_ok_and(|file| file.len > 0) {
                    self.irregular.push(path.clone());
                }
                if is_hidden { self.hidden.push(path) } else { self.files.push(path) }
            } else if is_hidden {
                let inside = entries(&entry.path, Names::ALL).unwrap_or_default();
                self.hidden
                    .push(within(&path, &inside.first().map(|it| it.name()).unwrap_or_default()));
            } else if !self.add(root, &entry.path)? && !path.contains('=') {
                self.irregular.push(path);
            }
        }
        Ok(has_entries)
    }

    /// The files that its columns are taken from: its last, its first and, on a disk, its newest.
    pub(super) fn model_files(&self, place: &Path, extensions: &[&str]) -> Vec<PathBuf> {
        let described = self.data_files(extensions).map(|file| {
            let path = place.join(file);
            (path.metadata().ok(), path)
        });
        let files: Vec<_> =
            described.filter(|(found, _)| found.as_ref().is_none_or(|it| it.len() > 0)).collect();
        let newest = files.iter().max_by_key(|(found, _)| found.as_ref()?.modified().ok());
        let mut models = Vec::new();
        for (_, path) in [files.last(), files.first(), newest].into_iter().flatten() {
            if !models.contains(path) {
                models.push(path.clone());
            }
        }
        models
    }

    fn data_files(&self, extensions: &[&str]) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str).filter(|file| is_data(file, extensions))
    }

    pub(super) fn spellings(&self) -> Spellings {
        Spellings::of(self.folders())
    }

    pub(super) fn folders(&self) -> BTreeSet<&str> {
        self.files.iter().map(|file| folder_and_name(file).0).collect()
    }

    /// For each folder, the number after that of its last part, so that later rows sort later.
    pub(super) fn next_parts(&self) -> HashMap<String, u64> {
        let mut next = HashMap::new();
        for (folder, name) in self.files.iter().map(|file| folder_and_name(file)) {
            if let Some((index, _)) = parse_part_name(name) {
                let after = next.entry(folder.to_owned()).or_insert(0);
                *after = index.saturating_add(1).max(*after);
            }
        }
        next
    }

    /// Refuses files of another format, and `folders` that are named after other columns.
    pub(super) fn check_fit<'f>(
        &self,
        extensions: &[&str],
        folders: impl IntoIterator<Item = &'f str>,
    ) -> io::Result<()> {
        let mut model = self.data_files(extensions).next().map(|file| folder_and_name(file).0);
        if let (None, Some(file)) = (model, self.files.first()) {
            return refuse(format!("it holds {file}, and a table's files have one format"));
        }
        for folder in folders {
            let (theirs, ours) = (columns(model.get_or_insert(folder)), columns(folder));
            if theirs != ours {
                let (theirs, ours) = (describe(&theirs), describe(&ours));
                return refuse(format!(
                    "the table is {theirs}, and the new rows are {ours}; give \
                     `.partition_by_columns(..)` the table's columns, in its order"
                ));
            }
        }
        Ok(())
    }

    /// Refuses to delete what is not data, or to leave old rows of a partition under another name.
    pub(super) fn check_replaceable(
        &self,
        extensions: &[&str],
        replaced: &BTreeSet<&str>,
    ) -> io::Result<()> {
        for file in &self.files {
            let mut folders = file.match_indices('/').map(|(end, _)| file.split_at(end));
            if let Some((_, rest)) = folders.find(|(folder, _)| replaced.contains(folder))
                && (rest[1..].contains('/') || !is_data(file, extensions))
            {
                return refuse(format!("that would delete {file}, which is no part of the table"));
            }
        }
        let existing = self.folders();
        let mut by_value = HashMap::<_, Vec<&str>>::new();
        replaced.iter().for_each(|new| by_value.entry(loose_spelling(new)).or_default().push(new));
        for old in existing.difference(replaced) {
            // Where the table has both `id=01` and `id=1`, the column is text and they differ.
            let is_twin = |new: &&&str| {
                !existing.contains(**new) || usual_spelling(new) == usual_spelling(old)
            };
            if let Some(new) =
                by_value.get(&loose_spelling(old)).into_iter().flatten().find(is_twin)
            {
                return refuse(format!(
                    "the new rows go to {new}, and the table has {old}, which would keep its old \
                     rows; spell the column as the table does, or merge those folders"
                ));
            }
        }
        Ok(())
    }
}

pub(super) fn refuse(reason: String) -> io::Result<()> {
    Err(io::Error::other(reason))
}

/// Hive's own files have no extension, and a compressed file has a second one.
pub(super) fn is_data(file: &str, extensions: &[&str]) -> bool {
    let name = folder_and_name(file).1;
    let ended = name.to_ascii_lowercase() + ".";
    extensions.iter().any(|ours| ended.contains(&format!(".{}.", ours.to_ascii_lowercase())))
        || !name.contains('.') && name.contains(|c: char| c.is_ascii_digit())
}

pub(super) fn columns(folder: &str) -> Vec<Option<String>> {
    folder.split_terminator('/').map(column_of).collect()
}

pub(super) fn describe(columns: &[Option<String>]) -> String {
    let names: Vec<_> = columns.iter().map(|name| name.as_deref().unwrap_or("a name")).collect();
    if names.is_empty() {
        "not partitioned".into()
    } else {
        format!("partitioned by {}", names.join(", "))
    }
}
