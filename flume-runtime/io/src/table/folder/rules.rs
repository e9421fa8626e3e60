//! Whether a write may go ahead, given what is at its place and what the job has read there.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::contents::{Contents, refuse};
use super::disk;
use super::logged_table::{DELTA, LoggedTable};
use crate::sink::named_partitions::NamedPartitions;
use crate::sink::names::{folder_in, relative};
use crate::sink::target::{Mode, OutputKind, Target};
use crate::store::location::Location;
use crate::table::paths::is_partition;
use crate::table::{Reads, Write};

/// pyarrow's list of a table's row groups, and its schema.
const SUMMARIES: [&str; 2] = ["_metadata", "_common_metadata"];

pub(super) struct Rules {
    pub(super) place: PathBuf,
    pub(super) extensions: &'static [&'static str],
    kind: OutputKind,
    mode: Mode,
    named: NamedPartitions,
    may_add_columns: bool,
}

impl Rules {
    pub(super) fn new(target: &Target, write: &Write<'_>) -> Self {
        let (place, extensions) = (write.place.to_owned(), write.extensions);
        let (kind, mode, named) = (target.kind, target.mode, target.named.clone());
        Self {
            place,
            extensions,
            kind,
            mode,
            named,
            may_add_columns: write.request.allows_new_columns,
        }
    }

    /// What is in the directory, if anything may be written there. A file holds nothing.
    pub(super) fn list(&self) -> io::Result<Contents> {
        if !Location::is_remote(&self.place) {
            disk::check(&self.place, self.kind, self.mode)?;
        }
        self.refuse_logged_table()?;
        if self.kind == OutputKind::File {
            Ok(Contents::default())
        } else {
            Contents::list(&self.place)
        }
    }

    /// The directory, or the one that holds the file, and those above it up to its table.
    fn folders_up_to_table(&self) -> impl Iterator<Item = &Path> {
        let folders = self.place.ancestors().skip(usize::from(self.kind == OutputKind::File));
        let partitions = folders.clone().take_while(|folder| is_partition(folder)).count();
        folders.take(partitions + 1)
    }

    fn refuse_logged_table(&self) -> io::Result<()> {
        let mut folders: Vec<_> = self.folders_up_to_table().collect();
        let is_text_file = self.kind == OutputKind::File && !self.is_parquet();
        // On an object store each look takes requests, and these tables keep no text beside their logs.
        if is_text_file && folders.len() == 1 && Location::is_remote(&self.place) {
            return Ok(());
        }
        // Iceberg's parts are under `data`, and the others' may be under folders of any name.
        let top =
            folders.last().filter(|top| self.kind != OutputKind::File || top.ends_with("data"));
        folders.extend(top.and_then(|top| top.parent()));
        let Some(LoggedTable { folder, format }) = folders.into_iter().find_map(LoggedTable::at)
        else {
            return Ok(());
        };
        let advice = match format {
            DELTA => "which only `write_delta` may change; use that, or",
            _ => "whose log Flume does not write;",
        };
        let (folder, format) = (folder.display(), format.trim_end_matches(" Lake"));
        refuse(format!("{folder} is {format} table, {advice} write to another directory"))
    }

    fn is_parquet(&self) -> bool {
        self.extensions.contains(&"parquet")
    }

    /// `sample` is a folder like those that the rows will go to, if that is known.
    pub(super) fn check_before_work(
        &self,
        table: &Contents,
        sample: Option<&str>,
        reads: &mut Reads,
    ) -> io::Result<()> {
        let extensions = self.extensions;
        match self.mode {
            Mode::Plain => {
                table.check_only_parts()?;
                table.check_same_layout(extensions, sample)
            }
            Mode::Overwrite => {
                let read =
                    reads.files_in(&self.place).filter_map(|(at, _)| relative(at, &self.place));
                let read: BTreeSet<_> = read.collect();
                table.check_only_data(extensions, |file| read.contains(file))
            }
            Mode::Append | Mode::ReplacePartitions | Mode::ReplaceWhere => {
                table.check_fit(extensions, sample)?;
                if Location::is_remote(&self.place)
                    && table.hidden.iter().any(|it| it == SUMMARIES[0])
                {
                    return refuse(format!(
                        "its {} file would hide the new rows from pyarrow; delete that file first",
                        SUMMARIES[0]
                    ));
                }
                self.named.check_table(&table.folders()).or_else(refuse)?;
                table.check_replaceable(extensions, &self.named_in(table))
            }
        }
    }

    fn named_in<'t>(&self, table: &'t Contents) -> BTreeSet<&'t str> {
        let mut folders = table.folders();
        folders.retain(|folder| self.mode == Mode::ReplaceWhere && self.named.contains(folder));
        folders
    }

    /// Checks it all again, now that rows go to `folders`. Gives the partitions that are emptied.
    pub(super) fn check_before_commit(
        &self,
        table: &Contents,
        folders: &BTreeSet<String>,
        reads: &mut Reads,
    ) -> io::Result<BTreeSet<String>> {
        let (extensions, new) = (self.extensions, folders.iter().map(String::as_str));
        let sample = (self.kind != OutputKind::Partitioned).then_some("");
        self.check_before_work(table, sample, reads)?;
        match self.mode {
            Mode::Plain => table.check_none_lost(folders)?,
            Mode::Overwrite => {}
            Mode::Append => table.check_fit(extensions, new)?,
            Mode::ReplacePartitions | Mode::ReplaceWhere => {
                table.check_fit(extensions, new.clone())?;
                table.check_replaceable(extensions, &new.collect())?;
            }
        }
        if self.mode == Mode::ReplacePartitions {
            let mut read =
                reads.files_in(&self.place).filter_map(|(at, _)| folder_in(at, &self.place));
            if let Some(folder) = read.find(|folder| !folders.contains(folder)) {
                refuse(format!(
                    "the job read {folder} and has no rows for it, so `.replace_partitions()` \
                     would keep its old rows; name the partitions to replace with \
                     `.replace_where(..)`, or replace the whole table with `.overwrite()`"
                ))?;
            }
        }
        let emptied = self.named_in(table).into_iter().filter(|old| !folders.contains(*old));
        Ok(emptied.map(str::to_owned).collect())
    }

    /// The summary files on a disk that the write outdates, but for those that it replaces.
    pub(super) fn summaries(&self) -> Vec<PathBuf> {
        let names = &SUMMARIES[..if self.may_add_columns { 2 } else { 1 }];
        let stays = |folder: &&Path| *folder != self.place || !self.mode.replaces_all();
        let folders = self.folders_up_to_table().filter(stays).filter(|_| self.is_parquet());
        let files = folders.flat_map(|folder| names.iter().map(|name| folder.join(name)));
        files.filter(|file| file.is_file()).collect()
    }

    /// Says why it may not replace what the job reads, if it would.
    pub(super) fn check_inputs(&self, reads: &mut Reads) -> Result<(), String> {
        let location = Location::of(&self.place)?;
        if self.mode == Mode::Append || self.mode != Mode::Plain && Location::is_local(&self.place)
        {
            return Ok(());
        }
        let Some(input) = reads.any_in(&self.place).map(|input| input.display().to_string()) else {
            return Ok(());
        };
        match location {
            Location::Remote { .. }
                if self.mode == Mode::ReplaceWhere && !self.reads_named(reads) =>
            {
                Ok(())
            }
            Location::Remote { scheme, .. } => Err(format!(
                "that would replace {input}, an input of this job, and {} has no lock to keep the \
                 rows that other runs write meanwhile; write to another path, or use \
                 `.replace_where(..)` for partitions that the job does not read",
                scheme.title
            )),
            _ => Err(format!(
                "that would replace {input}, an input of this job; write elsewhere, or add \
                 `.overwrite()` to rewrite it in place"
            )),
        }
    }

    /// Whether the job read one of the named partitions, or found that it had no files.
    fn reads_named(&self, reads: &mut Reads) -> bool {
        let Self { place, named, .. } = self;
        let is_named = |file| folder_in(file, place).is_some_and(|folder| named.contains(&folder));
        if reads.files_in(place).any(|(file, _)| is_named(file)) {
            return true;
        }
        reads.starts_around(place).into_iter().any(|(read, base, is_glob)| {
            // A glob may match any folder, so only the files that it found count.
            !is_glob
                && relative(&base, place).is_none_or(|folder| named.may_be_in(&folder))
                && named.may_pass(|partition| reads.all[read].may_read(partition))
        })
    }
}
