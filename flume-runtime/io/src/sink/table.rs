//! The directory that a sink writes, as it is before the commit, whichever tool made it.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::{fs, io};

use super::names::{SUCCESS, folder_and_name, parse_part_name, within};
use super::partition::{Spellings, column_of, loose_spelling, usual_spelling};
use crate::store::location::Location;

/// Starts the names of the files and folders by which runs commit.
pub(super) const WORKING_FILE: &str = ".flume-";

#[derive(Default)]
pub(super) struct Table {
    /// The paths within it that readers see, sorted.
    pub(super) files: Vec<String>,
    /// Those that readers skip. On a disk, one entry stands for all that a hidden folder holds.
    pub(super) hidden: Vec<String>,
    /// What no sink makes, whatever its name: links, empty folders, and inner markers with contents.
    pub(super) irregular: Vec<String>,
}

impl Table {
    /// A table that does not exist has no files.
    pub fn list(place: &Path) -> io::Result<Self> {
        let mut table = Self::default();
        match Location::of(place).map_err(io::Error::other)? {
            #[cfg(feature = "s3")]
            Location::S3 { bucket, key } => {
                use crate::store::s3::{Bucket, committed, is_marker};
                let start = within(key.trim_matches('/'), "").len();
                for object in committed(Bucket::named(bucket)?.list(key.trim_matches('/'))?) {
                    let path = &object.key[start..];
                    if !is_marker(folder_and_name(path).1) && !path.contains(".flume-staging/") {
                        table.add(path.to_owned(), || object.size);
                    }
                }
            }
            _ => table.walk(place, "")?,
        }
        table.files.sort();
        Ok(table)
    }

    fn add(&mut self, path: String, len: impl FnOnce() -> u64) {
        let (folder, name) = folder_and_name(&path);
        if name == SUCCESS && !folder.is_empty() && len() > 0 {
            self.irregular.push(path.clone());
        }
        let is_hidden = name.starts_with(['.', '_']) || folder.split('/').any(is_hidden_folder);
        if is_hidden { self.hidden.push(path) } else { self.files.push(path) }
    }

    fn walk(&mut self, root: &Path, folder: &str) -> io::Result<()> {
        let mut entries = match fs::read_dir(root.join(folder)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries?.peekable(),
        };
        if entries.peek().is_none() && !folder.is_empty() && !folder.contains('=') {
            self.irregular.push(folder.to_owned());
        }
        for entry in entries {
            let entry = entry?;
            let (name, kind) =
                (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
            let path = within(folder, &name);
            if !kind.is_dir() && !kind.is_file() {
                self.irregular.push(path.clone());
            }
            if !(kind.is_dir() || kind.is_symlink() && entry.path().is_dir()) {
                self.add(path, || entry.metadata().map_or(0, |found| found.len()));
            } else if is_hidden_folder(&name) {
                let first = fs::read_dir(entry.path()).into_iter().flatten().flatten().next();
                let first = first.map(|first| first.file_name()).unwrap_or_default();
                self.hidden.push(within(&path, &first.to_string_lossy()));
            } else {
                self.walk(root, &path)?;
            }
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn data_files(&self, extensions: &[&str]) -> impl Iterator<Item = &str> {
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

pub fn refuse(reason: String) -> io::Result<()> {
    Err(io::Error::other(reason))
}

pub(super) fn is_hidden_folder(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

/// Hive's own files have no extension, and a compressed file has a second one.
pub(super) fn is_data(file: &str, extensions: &[&str]) -> bool {
    let name = folder_and_name(file).1;
    let is_ours = |found: &str| extensions.iter().any(|ours| ours.eq_ignore_ascii_case(found));
    name.split('.').skip(1).any(is_ours)
        || !name.contains('.') && name.contains(|c: char| c.is_ascii_digit())
}

pub fn columns(folder: &str) -> Vec<Option<String>> {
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
