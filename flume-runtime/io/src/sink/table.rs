//! The directory that `.append()` or `.replace_partitions()` writes into, whichever tool made it.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::{fs, io};

use super::names::{folder_and_name, parse_part_name, within};
use super::partition::{Spellings, column_of, loose_spelling, usual_spelling};
use crate::store::location::Location;

/// Folders that mark a table whose own log says which of its files count.
const LOGS: [(&str, &str); 3] =
    [("_delta_log", "Delta"), (".hoodie", "Hudi"), ("_spark_metadata", "Spark streaming")];

pub(super) struct Table {
    /// The paths within it that readers see, sorted.
    files: Vec<String>,
    logged_by: Option<&'static str>,
}

impl Table {
    /// A table that does not exist has no files.
    pub(super) fn list(place: &Path) -> io::Result<Self> {
        let mut files = Vec::new();
        match Location::of(place).map_err(io::Error::other)? {
            #[cfg(feature = "s3")]
            Location::S3 { bucket, key } => {
                use crate::store::s3::{Bucket, committed};
                let start = within(key.trim_matches('/'), "").len();
                let objects = committed(Bucket::named(bucket)?.list(key.trim_matches('/'))?);
                files.extend(objects.iter().map(|object| object.key[start..].to_owned()));
            }
            _ => walk(place, "", &mut files)?,
        }
        let is_in = |log: &str| files.iter().any(|file| file.split('/').next() == Some(log));
        let is_iceberg = |file: &String| file.ends_with(".metadata.json");
        let logged_by = LOGS.iter().find(|(log, _)| is_in(log)).map(|&(_, format)| format);
        let logged_by = logged_by.or(files.iter().any(is_iceberg).then_some("Iceberg"));
        files.retain(|file| {
            let (folder, name) = folder_and_name(file);
            !name.starts_with(['.', '_']) && !folder.split('/').any(is_hidden_folder)
        });
        files.sort();
        Ok(Self { files, logged_by })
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

    fn folders(&self) -> BTreeSet<&str> {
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
        if let Some(format) = self.logged_by {
            return refuse(format!("it is a {format} table, whose log Flume does not write"));
        }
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

fn refuse(reason: String) -> io::Result<()> {
    Err(io::Error::other(reason))
}

pub(super) fn is_hidden_folder(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

/// Hive's own files have no extension, and a compressed file has a second one.
fn is_data(file: &str, extensions: &[&str]) -> bool {
    let name = folder_and_name(file).1;
    let is_ours = |found: &str| extensions.iter().any(|ours| ours.eq_ignore_ascii_case(found));
    name.split('.').skip(1).any(is_ours)
        || !name.contains('.') && name.contains(|c: char| c.is_ascii_digit())
}

fn columns(folder: &str) -> Vec<Option<String>> {
    folder.split_terminator('/').map(column_of).collect()
}

fn describe(columns: &[Option<String>]) -> String {
    let names: Vec<_> = columns.iter().map(|name| name.as_deref().unwrap_or("a name")).collect();
    if names.is_empty() {
        "not partitioned".into()
    } else {
        format!("partitioned by {}", names.join(", "))
    }
}

/// Lists a hidden folder as if it were a file, and does not go into it.
fn walk(root: &Path, folder: &str, files: &mut Vec<String>) -> io::Result<()> {
    let entries = match fs::read_dir(root.join(folder)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        entries => entries?,
    };
    for entry in entries {
        let entry = entry?;
        let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
        if !(kind.is_dir() || kind.is_symlink() && entry.path().is_dir()) {
            files.push(within(folder, &name));
        } else if is_hidden_folder(&name) {
            files.push(within(folder, &name) + "/");
        } else {
            walk(root, &within(folder, &name), files)?;
        }
    }
    Ok(())
}
