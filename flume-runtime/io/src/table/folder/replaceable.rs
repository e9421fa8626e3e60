//! What a write may delete when it replaces a whole directory.

use std::collections::BTreeSet;
use std::io;

use super::contents::{Contents, columns, describe, is_data, refuse};
use crate::sink::names::{SUCCESS, folder_and_name, is_hidden_folder, parse_part_name};
use crate::sink::partition::usual_spelling;

/// Starts the names of the files and folders by which runs commit.
const WORKING_FILE: &str = ".flume-";

/// What the parts of any engine end in.
const DATA_EXTENSIONS: &[&str] = &["csv", "tsv", "json", "jsonl", "ndjson", "txt", "parquet"];

impl Contents {
    /// For a write with no mode, which deletes only what Flume wrote.
    pub(super) fn check_only_parts(&self) -> io::Result<()> {
        self.check_all(|file| {
            let name = folder_and_name(file).1;
            name == SUCCESS || parse_part_name(name).is_some()
        })
    }

    /// For `.overwrite()`, which also deletes another tool's table. A file that has no part's name
    /// and lies in no partition may be anything, unless the job `has_read` it.
    pub(super) fn check_only_data(
        &self,
        extensions: &[&str],
        has_read: impl Fn(&str) -> bool,
    ) -> io::Result<()> {
        self.check_all(|file| {
            let (folder, name) = folder_and_name(file);
            let is_in_table = folder_and_name(folder).1.contains('=') || has_read(file);
            is_marker(name)
                || is_named_by_an_engine(name) && is_data(name, DATA_EXTENSIONS)
                || (is_in_table || is_named_by_an_engine(name)) && is_data(name, extensions)
        })
    }

    fn check_all(&self, may_go: impl Fn(&str) -> bool) -> io::Result<()> {
        if self.hidden.iter().any(|path| path.contains(".flume-staging-")) {
            return refuse("another run is writing into it; run the job again later".to_owned());
        }
        let is_foreign = |path: &&String| {
            let in_hidden_folder = folder_and_name(path).0.split('/').any(is_hidden_folder);
            !path.split('/').any(|name| name.starts_with(WORKING_FILE))
                && (in_hidden_folder || !may_go(path))
        };
        let foreign = self.files.iter().chain(&self.hidden).find(is_foreign);
        if let Some(entry) = foreign.or(self.irregular.first()) {
            return refuse(format!(
                "it holds {entry}, which is no part of an earlier output; name a new or empty \
                 directory, or give a table a mode: `.append()`, `.replace_partitions()`, or \
                 `.overwrite()`, which deletes data files only"
            ));
        }
        self.check_one_output()
    }

    /// A folder with a marker of its own is a partition only of a directory that has one too.
    fn check_one_output(&self) -> io::Result<()> {
        let marked = self.hidden.iter().map(|path| folder_and_name(path));
        let marked: BTreeSet<_> =
            marked.filter(|(_, name)| *name == SUCCESS).map(|it| it.0).collect();
        let is_output = |folder: &&&str| columns(folder).contains(&None);
        match marked.iter().find(is_output).filter(|_| !marked.contains("")) {
            None => Ok(()),
            Some(folder) => refuse(format!(
                "it holds {folder}/, which is another output, and not even `.overwrite()` deletes \
                 those; name a directory of this output's own, or remove {folder}/ first"
            )),
        }
    }

    /// Refuses to replace parts of another format, or in other folders than those like `sample`.
    pub(super) fn check_same_layout(
        &self,
        extensions: &[&str],
        sample: Option<&str>,
    ) -> io::Result<()> {
        const ADVICE: &str = "write elsewhere, or add `.overwrite()` to replace it all";
        if let Some(file) = self.files.iter().find(|file| !is_data(file, extensions)) {
            return refuse(format!("it holds {file}, an output of another format; {ADVICE}"));
        }
        let ours = sample.map(columns);
        let differs =
            |theirs: &Vec<_>| ours.as_ref().map_or(theirs.is_empty(), |ours| ours != theirs);
        let Some(theirs) = self.folders().into_iter().map(columns).find(differs) else {
            return Ok(());
        };
        let ours = ours.map_or("partitioned".to_owned(), |ours| describe(&ours));
        refuse(format!(
            "what is there is {}, and the new rows are {ours}; {ADVICE}",
            describe(&theirs)
        ))
    }

    /// Refuses to delete a partition that is not among the `new` folders.
    pub(super) fn check_none_lost(&self, new: &BTreeSet<String>) -> io::Result<()> {
        let new: BTreeSet<_> = new.iter().map(|folder| usual_spelling(folder)).collect();
        let mut lost = self.folders().into_iter().filter(|old| !new.contains(&usual_spelling(old)));
        let Some(first) = lost.next() else { return Ok(()) };
        let more = match lost.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        refuse(format!(
            "that would delete the partition {first}{more}, for which this run has no rows; add \
             `.replace_partitions()`, `.replace_where(..)` or `.append()` to keep the others, or \
             `.overwrite()` to delete them"
        ))
    }
}

/// What Spark, Hadoop and pyarrow put beside their parts.
fn is_marker(name: &str) -> bool {
    [SUCCESS, "_metadata", "_common_metadata"].contains(&name)
        || name.starts_with('.') && name.ends_with(".crc")
        || ["_started_", "_committed_"].iter().any(|start| name.starts_with(start))
}

/// Such as `part-0`, Dask's `part.0`, DuckDB's `data_0`, or pyarrow's 32 hexadecimal digits.
fn is_named_by_an_engine(name: &str) -> bool {
    let is_numbered = |start| {
        name.strip_prefix(start)
            .is_some_and(|rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    ["part-", "part.", "part-m-", "part-r-", "data_"].into_iter().any(is_numbered)
        || name.bytes().take_while(u8::is_ascii_hexdigit).count() >= 32
}
