//! Finds the table's rows that have one of a write's keys, and writes their files again without them.
//!
//! What became of each file is remembered, so a commit that another has overtaken looks only at the
//! files that the other added.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use flume_core::parallel::try_each;
use flume_core::stage::Context;
use flume_core::{Error, Result, lock};
use flume_io::store::access::InputFile;
use flume_io::table::NewFiles;
use flume_parquet::table::{Declared, DeletedRows, Rewrite, Settings, TableFile};

use super::added::{describe, indexed_columns};
use super::keys::{Held, Key, NewKeys, places_in};
use crate::actions::{DataFile, FileId};
use crate::kernel::{Snapshot, Wanted, deleted_rows};
use crate::skipping::FileFacts;

/// How many files are open at once for each thread.
const FILES_IN_A_WAVE: usize = 8;

/// What becomes of one of the table's files.
enum Fate {
    Stays,
    /// With the file that takes its other rows, if it has any.
    Goes(Option<DataFile>),
}

/// A bit for each row of a file, as far as the last that is set.
#[derive(Default)]
struct Marks(Vec<u64>);

impl Marks {
    fn set(&mut self, row: u64) {
        let word = (row / 64) as usize;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (row % 64);
    }

    #[inline]
    fn has(&self, row: u64) -> bool {
        self.0.get((row / 64) as usize).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }
}

struct Opened {
    file: TableFile,
    deleted: DeletedRows,
}

/// What a merge works with.
pub(super) struct Tools<'a> {
    pub(super) key: &'a Key<'a>,
    /// Those of the table once the write is committed.
    pub(super) columns: &'a [Declared],
    pub(super) settings: &'a Settings,
    pub(super) context: &'a Context,
}

pub(super) struct Merge {
    keys: NewKeys,
    fates: HashMap<FileId, Fate>,
    rewrites: usize,
}

impl Merge {
    pub(super) fn new(tools: &Tools<'_>, own: &[InputFile], are_unique: bool) -> Result<Self> {
        let keys = NewKeys::read(tools.key, own, are_unique, tools.context)?;
        Ok(Self { keys, fates: HashMap::new(), rewrites: 0 })
    }

    /// The files that go from `table`, and those that take their other rows.
    pub(super) fn apply(
        &mut self,
        table: Option<&Snapshot>,
        tools: &Tools<'_>,
        new_files: &mut NewFiles,
    ) -> Result<(Vec<DataFile>, Vec<DataFile>)> {
        let Some(table) = table else {
            // Scattered keys show their duplicates only when they meet.
            let nothing = self.keys.buckets_like_these();
            nothing.map_or(Ok(()), |nothing| self.keys.meet(tools.key, &nothing, drop))?;
            return Ok(Default::default());
        };
        let may_have_keys = |file: &FileFacts<'_>| {
            let mut columns = tools.key.columns.iter().zip(&self.keys.limits);
            columns.all(|(column, limits)| file.limits(column).may_meet(limits))
        };
        let (candidates, _) = table.files(Wanted::Passing(&may_have_keys), true)?;
        let mut unseen =
            Vec::from_iter(candidates.iter().filter(|it| !self.fates.contains_key(&it.id())));
        // With the small ones last, the threads finish together.
        unseen.sort_by_key(|file| Reverse(file.size));
        let marks = self.find(table, &unseen, tools)?;
        let (touched, others): (Vec<_>, Vec<_>) =
            unseen.into_iter().zip(marks).partition(|(_, marks)| !marks.0.is_empty());
        self.fates.extend(others.into_iter().map(|(file, _)| (file.id(), Fate::Stays)));
        let mut touched = touched.into_iter().peekable();
        while touched.peek().is_some() {
            let wave = touched.by_ref().take(wave_size(tools));
            self.rewrite(table, wave.collect(), tools, new_files)?;
        }
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        for file in candidates {
            if let Fate::Goes(rest) = &self.fates[&file.id()] {
                added.extend(rest.clone());
                removed.push(file);
            }
        }
        Ok((removed, added))
    }

    /// The rows of each of `files` that count and have one of the keys.
    fn find(&self, table: &Snapshot, files: &[&DataFile], tools: &Tools<'_>) -> Result<Vec<Marks>> {
        let marks = Vec::from_iter(files.iter().map(|_| Mutex::new(Marks::default())));
        let (key, buckets) = (tools.key, self.keys.buckets_like_these());
        for (wave, files) in files.chunks(wave_size(tools)).enumerate() {
            each_row_group(&open_all(table, files, tools)?, tools, |at, opened, group| {
                let (number, mut records) = (wave * wave_size(tools) + at, Vec::new());
                let mut scatter = buckets.as_ref().map(|it| it.scatter(tools.context));
                opened.file.read(group, &key.columns, |batch| {
                    let mut deleted = opened.deleted.within(batch.first_row, batch.len).peekable();
                    let slots = (0..batch.len).filter(|slot| deleted.next_if_eq(slot).is_none());
                    key.list((number as u32, batch), slots, &mut records)?;
                    if let Held::Whole(set) = &self.keys.held {
                        let (found, mut marks) = (places_in(set, &records), lock(&marks[number]));
                        found.for_each(|(_, row)| marks.set(row));
                    }
                    scatter.as_mut().map_or(Ok(()), |scatter| scatter.add(&records))
                })?;
                scatter.map_or(Ok(()), |scatter| scatter.finish())
            })?;
        }
        if let Some(buckets) = &buckets {
            self.keys.meet(key, buckets, |(file, row)| lock(&marks[file as usize]).set(row))?;
        }
        Ok(marks.iter().map(|marks| std::mem::take(&mut *lock(marks))).collect())
    }

    fn rewrite(
        &mut self,
        table: &Snapshot,
        wave: Vec<(&DataFile, Marks)>,
        tools: &Tools<'_>,
        new_files: &mut NewFiles,
    ) -> Result<()> {
        let (files, mut marks): (Vec<_>, Vec<_>) = wave.into_iter().unzip();
        let opened = open_all(table, &files, tools)?;
        let mut rewrites = Vec::new();
        for (opened, marks) in opened.iter().zip(&mut marks) {
            let rows = opened.file.rows();
            opened.deleted.0.iter().take_while(|&&row| row < rows).for_each(|&row| marks.set(row));
            self.rewrites += 1;
            let path = new_files.scratch().join(format!("rewritten-{}", self.rewrites));
            rewrites.push(Rewrite::new(tools.settings, tools.columns, path));
        }
        each_row_group(&opened, tools, |at, opened, group| {
            rewrites[at].add(&opened.file, group, |row| !marks[at].has(row))
        })?;
        let failed = |cause| Error::io("write a file of the table", cause);
        let (mut pieces, mut owners) = (Vec::new(), Vec::new());
        for (file, rewrite) in files.into_iter().zip(rewrites) {
            match rewrite.finish().map_err(failed)? {
                Some(mut piece) => {
                    piece.folder = folder_of(file);
                    pieces.push(piece);
                    owners.push(file);
                }
                None => _ = self.fates.insert(file.id(), Fate::Goes(None)),
            }
        }
        let indexed = indexed_columns(Some(&table.metadata));
        for (old, new) in owners.into_iter().zip(new_files.add(pieces).map_err(failed)?) {
            let rest = describe(
                &TableFile::open(new.contents)?,
                &new.name,
                old.partition_values.clone(),
                indexed,
            )?;
            self.fates.insert(old.id(), Fate::Goes(Some(rest)));
        }
        Ok(())
    }
}

fn wave_size(tools: &Tools<'_>) -> usize {
    FILES_IN_A_WAVE * tools.context.options.threads.max(1)
}

/// Its folder within the table, or the table's own if it lies elsewhere.
fn folder_of(file: &DataFile) -> String {
    let name = file.name().filter(|name| !Path::new(name).iter().any(|step| step == ".."));
    name.as_deref()
        .and_then(|name| name.rsplit_once('/'))
        .map_or("", |(folder, _)| folder)
        .to_owned()
}

fn open_all(table: &Snapshot, files: &[&DataFile], tools: &Tools<'_>) -> Result<Vec<Opened>> {
    let slots = Vec::from_iter(files.iter().map(|_| OnceLock::new()));
    try_each(files.iter().zip(&slots), tools.context.options.threads, |(file, slot)| {
        let input = table.input(file)?;
        let opened = Opened { deleted: deleted_rows(&input)?, file: TableFile::open(input)? };
        slot.get_or_init(|| opened);
        Ok::<_, Error>(())
    })?;
    Ok(slots.into_iter().filter_map(OnceLock::into_inner).collect())
}

/// Calls `work`, on all threads, with each file's index, the file, and each of its row groups.
fn each_row_group(
    files: &[Opened],
    tools: &Tools<'_>,
    work: impl Fn(usize, &Opened, usize) -> Result<()> + Sync,
) -> Result<()> {
    let groups = files
        .iter()
        .enumerate()
        .flat_map(|(at, it)| (0..it.file.row_groups()).map(move |group| (at, group)));
    try_each(groups, tools.context.options.threads, |(at, group)| work(at, &files[at], group))
}
