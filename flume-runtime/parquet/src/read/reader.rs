//! Goes through a task's rows a batch at a time, and lends them as records.

use std::ops::Range;
use std::sync::Arc;

use flume_core::monitor::Skipped;
use flume_core::record::{Columns, Filling, Row, RowBuilder, is, make};
use flume_core::stage::{Reader, Worker};
use flume_core::types::Witness;
use flume_core::{Error, ErrorKind, Result};
use serde::Deserialize;

use super::file::{DeletedRows, OpenFile, Scan};
use super::footer::decode;
use super::late::LateTrial;
use super::mismatch::Mismatch;
use super::picker::positions;
use super::record::NamedValues;
use super::sharing::{Claim, Sharing};
use super::source::ParquetSource;
use super::statistics::filter_type;
use super::tasks::RowGroup;
use super::unread::Omitted;
use super::{folders, key_codes, record, rows};
use flume_io::fields::Unread;
use flume_io::filter::{JoinKeys, Predicate};
use flume_io::source::{Reject, first_position};
use flume_io::store::access::InputFile;
use flume_io::store::location::Location;

/// One worker's end of `read_parquet`.
pub struct ParquetReader<'s> {
    source: &'s ParquetSource,
    deleted_rows: fn(&InputFile) -> Result<DeletedRows>,
    predicate: Predicate,
    join_keys: JoinKeys,
    omitted: Omitted,
    late_trial: LateTrial,
    claim: Option<Claim>,
    /// The file of `group`.
    open: Option<OpenFile>,
    group: RowGroup,
    scan: Scan,
    /// The task's rows after this batch.
    left: Range<u64>,
    /// The number of the file's rows before this batch, and the position of the row before it.
    rows_before: u64,
    position: u64,
    passes: Vec<bool>,
    /// The batch's slots that become records, and how many of them have.
    picked: Vec<u32>,
    given: usize,
    /// How many slots the batch has, and the code of each one's key if a combiner has asked.
    slots: usize,
    key_codes: Vec<u32>,
    /// How many times it has opened a row group, each of which has dictionaries of its own.
    scans: u64,
    /// Made for the file when its first `Row` is asked for.
    row_builder: Option<RowBuilder>,
}

impl Reader for ParquetReader<'_> {
    fn next_task(&mut self, w: &Worker<'_>) -> bool {
        let (memory, budget) = (self.source.tasks.memory, w.context().options.memory / 2);
        let wait = || Claim::wait_for(w.shared_by_stage(Sharing::default), memory, budget);
        let claim = self.claim.get_or_insert_with(wait);
        let sharing = Arc::clone(&claim.sharing);
        let Some(task) = w.next_task() else {
            (self.open, self.claim) = (None, None);
            return false;
        };
        self.start(w, task, &sharing)
            .map_err(|error| w.fail(error.blaming(self.source.operator)))
            .is_ok()
    }

    fn fill(&mut self, w: &Worker<'_>) -> bool {
        self.given = 0;
        self.key_codes.clear();
        self.picked.clear();
        let (start, input) = (self.left.start, self.input());
        while self.picked.is_empty() && !self.left.is_empty() && !w.stopped() {
            if let Err(error) = decode(input, || self.read_batch()) {
                w.fail(error.blaming(self.source.operator));
                self.picked.clear();
            }
        }
        w.advance(self.group.bytes_of(start..self.left.start));
        let rows = self.left.start - start - self.picked.len() as u64;
        let pages = self.open.as_mut().map_or(0, OpenFile::take_skipped_pages);
        if rows > 0 {
            w.count_skipped(self.source.operator, Skipped { rows, pages, ..Skipped::default() });
        }
        !self.picked.is_empty()
    }

    fn place(&self) -> Option<String> {
        Some(format!("{}:{}", self.source.files.get(self.group.file)?.name(), self.row_number()))
    }
}

impl<'s> ParquetReader<'s> {
    pub(super) fn new(source: &'s ParquetSource) -> Self {
        let (predicate, claim, open, group, scan, passes, picked) = Default::default();
        Self {
            source,
            deleted_rows: |_| Ok(DeletedRows::default()),
            predicate,
            join_keys: JoinKeys::default(),
            omitted: Omitted::default(),
            late_trial: LateTrial::default(),
            claim,
            open,
            group,
            scan,
            left: 0..0,
            rows_before: 0,
            position: 0,
            passes,
            picked,
            given: 0,
            slots: 0,
            key_codes: Vec::new(),
            scans: 0,
            row_builder: None,
        }
    }

    /// Has the reader leave out the rows of each file that its table has deleted.
    #[must_use]
    pub fn without(self, deleted_rows: fn(&InputFile) -> Result<DeletedRows>) -> Self {
        Self { deleted_rows, ..self }
    }

    /// Lets the reader leave out rows that `predicate` does not keep.
    #[must_use]
    pub fn keep_only(self, predicate: Predicate) -> Self {
        Self { predicate, ..self }
    }

    /// Lets the reader leave out rows that a join will find no match for.
    #[must_use]
    pub fn keep_matching(self, join_keys: JoinKeys) -> Self {
        Self { join_keys, ..self }
    }

    /// Lets the reader give placeholders for the fields that are `unread`.
    #[must_use]
    pub fn leaving_unread(mut self, unread: Unread) -> Self {
        self.omitted.unread = unread;
        self
    }

    /// Lets the reader give placeholders for the fields that are `late` to the source's filter.
    #[must_use]
    pub fn building_late(mut self, late: Unread) -> Self {
        self.omitted.late = late;
        self
    }

    /// Whether each row of this batch is to be shown to the filter first.
    pub fn builds_late(&mut self, w: &Worker<'_>) -> bool {
        self.open.as_ref().is_some_and(|file| self.late_trial.begin(w, file, self.picked.len()))
    }

    /// The next row of the batch, with placeholders for all but the `fields` that the filter reads.
    #[inline(always)]
    pub fn next_for_filter<'r, T: Deserialize<'r>>(
        &'r mut self,
        w: &Worker<'_>,
        _: Witness<T>,
        fields: impl FnOnce(&mut Filling<'_, T, NamedValues<'r>>) -> bool,
    ) -> Option<T> {
        let slot = self.advance(w)?;
        let (file, named) = (self.open.as_ref()?, self.scan.named_for_filter.as_deref());
        if let Some(record) = record::read_named(file, named, slot, fields) {
            return Some(record);
        }
        self.or_fail(w, record::read_for_filter(file, slot))
    }

    /// Has [`Self::next`] give the row that has just passed the filter.
    #[inline(always)]
    pub fn step_back(&mut self) {
        self.given -= 1;
        self.late_trial.passed += 1;
    }

    /// Codes the batch's rows by the named fields at `positions`. Gives a number that stands for what the
    /// codes mean, and how many there can be.
    pub fn key_codes(&mut self, w: &Worker<'_>, positions: &[usize]) -> Option<(u64, usize)> {
        let (file, named) = (self.open.as_ref()?, self.scan.named.as_ref()?);
        let columns = positions.iter().map(|&position| &file.columns[named[position]]);
        let sizes = (self.slots, self.group.rows);
        Some((self.scans, key_codes::combine(w, columns, sizes, &mut self.key_codes)?))
    }

    /// The code of the row that comes next, or one that no row has.
    #[inline(always)]
    #[must_use]
    pub fn next_code(&self) -> u32 {
        let code = self.picked.get(self.given).and_then(|&slot| self.key_codes.get(slot as usize));
        code.copied().unwrap_or(u32::MAX)
    }

    /// A thread's tasks come in order, so one in the same row group goes on from the last.
    fn start(&mut self, w: &Worker<'_>, task: u64, sharing: &Sharing) -> Result<()> {
        if self.join_keys.narrow(w, self.source.tasks.rows, &mut self.predicate) {
            self.open = None;
        }
        let (group, mut rows) = self.source.tasks.get(task);
        if let Some(window) = w.window().and_then(|window| window.offsets(group.file)) {
            let [from, to] =
                [window.start, window.end].map(|at| at.saturating_sub(group.first_row));
            rows = rows.start.clamp(from, to)..rows.end.clamp(from, to);
        }
        let last = std::mem::replace(&mut self.group, group);
        let kept = self.open.take().filter(|_| last.file == group.file);
        let is_same_group =
            kept.is_some() && last.index == group.index && self.left.end <= rows.start;
        self.row_builder.take_if(|_| kept.is_none());
        let mut open = kept.map_or_else(|| self.open_file(), Ok)?;
        if open
            .footer
            .row_groups()
            .get(group.index)
            .is_none_or(|now| now.num_rows() as u64 != group.rows)
        {
            return Err(self.input().unreadable("it changed while the job ran"));
        }
        if !is_same_group {
            let options = &w.context().options;
            let allowance = options.memory / 8 / options.threads.max(1) as u64;
            let (shared, folders) = (sharing.pages(&group, w.window()), &self.input().partition);
            let scan = || open.scan(group.index, shared, allowance, &self.omitted, folders);
            self.scan = decode(self.input(), scan)?;
            self.scans += 1;
        }
        if self.scan.wanted.is_empty() && rows.start == 0 {
            w.count_skipped(self.source.operator, Skipped { row_groups: 1, ..Skipped::default() });
        }
        (self.open, self.left) = (Some(open), rows);
        Ok(())
    }

    fn open_file(&self) -> Result<OpenFile> {
        let (input, projection) = (self.input(), &self.source.projection);
        let wanted = &projection.wanted;
        let handle = Arc::new(input.open()?);
        let footer = self.source.footers.get(self.group.file, input, &handle)?;
        let names = projection.names(&footer);
        let mut columns = decode(input, || projection.columns(input, footer.file_metadata()))?;
        let is_in_order = wanted
            .bind(&mut columns, &names, projection.folders(input), self.source.is_any_wanted)
            .map_err(|why| self.wrong_columns(&why, &names))?;
        let filter = self.predicate.bind(|field| {
            let at = wanted.column_of(field, &columns)?;
            // Skipping by such a column would hide the rows that contradict their folder.
            let is_checked = input.partition.iter().any(|it| folders::must_agree(&columns[at], it));
            Some((at, filter_type(&columns[at]).filter(|_| !is_checked)?))
        });
        let is_remote = Location::is_remote(&input.path);
        let (len, deleted) = (input.len, (self.deleted_rows)(input)?);
        Ok(OpenFile { handle, len, is_remote, footer, columns, is_in_order, filter, deleted })
    }

    /// Moves past the next rows of the task, and decodes those that are picked.
    fn read_batch(&mut self) -> parquet::errors::Result<()> {
        let input = self.input();
        let Scan { wanted, picker, batch_rows, .. } = &mut self.scan;
        let OpenFile { columns, deleted, .. } = self.open.as_mut().expect("a task has started");
        let next = wanted.get(wanted.partition_point(|rows| rows.end <= self.left.start));
        let Some(rows) = next.filter(|rows| rows.start < self.left.end) else {
            self.left.start = self.left.end;
            return Ok(());
        };
        let start = rows.start.max(self.left.start);
        let len = (rows.end.min(self.left.end) - start).min(*batch_rows) as usize;
        (self.left.start, self.slots) = (start + len as u64, len);
        self.rows_before = self.group.first_row.wrapping_add(start);
        self.position = first_position(self.group.file as u64).wrapping_add(self.rows_before);
        let deleted = deleted.within(self.rows_before, len);
        if picker.is_none() && deleted.len() == 0 {
            self.picked.extend(0..len as u32);
        } else {
            self.passes.clear();
            self.passes.resize(len, true);
            picker.as_mut().map_or(Ok(()), |it| it.mark(columns, start, &mut self.passes))?;
            deleted.for_each(|slot| self.passes[slot] = false);
            positions(&self.passes, &mut self.picked);
        }
        let only = (self.picked.len() < len / 2).then_some(&self.picked[..]);
        for column in columns.iter_mut().filter(|_| !self.picked.is_empty()) {
            column.read(start, len)?;
            column.look_up(only)?;
        }
        folders::check(columns, &input.partition, &self.picked)
    }

    /// The next row of the batch. One that does not fit `T` fails the job.
    #[inline(always)]
    pub fn next<'r, T: Deserialize<'r>>(&'r mut self, w: &Worker<'_>) -> Option<T> {
        let slot = self.advance(w)?;
        if is::<T, Row>() {
            return self.row(slot).map(make);
        }
        self.or_fail(w, record::read(self.open.as_ref()?, slot))
    }

    /// The same, for a struct of which closures read only the `fields`.
    #[inline(always)]
    pub fn next_named<'r, T: Deserialize<'r>>(
        &'r mut self,
        w: &Worker<'_>,
        _: Witness<T>,
        fields: impl FnOnce(&mut Filling<'_, T, NamedValues<'r>>) -> bool,
    ) -> Option<T> {
        if is::<T, Row>() {
            return self.next(w);
        }
        let slot = self.advance(w)?;
        let file = self.open.as_ref()?;
        if let Some(record) = record::read_named(file, self.scan.named.as_deref(), slot, fields) {
            return Some(record);
        }
        self.or_fail(w, record::read(file, slot))
    }

    #[inline(always)]
    fn or_fail<T>(&self, w: &Worker<'_>, record: Result<T, Mismatch>) -> Option<T> {
        match record {
            Ok(record) => Some(record),
            Err(mismatch) => {
                self.fail(w, mismatch);
                None
            }
        }
    }

    /// The next row of the batch, or why it does not fit `T`.
    #[inline]
    pub fn next_or_reject<'r, T: Deserialize<'r>>(
        &'r mut self,
        w: &Worker<'_>,
    ) -> Option<Result<T, Reject>> {
        let slot = self.advance(w)?;
        if is::<T, Row>() {
            return self.row(slot).map(make).map(Ok);
        }
        match record::read(self.open.as_ref()?, slot) {
            Ok(record) => Some(Ok(record)),
            Err(mismatch) => self.reject(w, mismatch).map(Err),
        }
    }

    fn row(&mut self, slot: usize) -> Option<Row> {
        let OpenFile { columns, footer, .. } = self.open.as_ref()?;
        let builder = self.row_builder.get_or_insert_with(|| {
            let file = self.source.projection.table.is_none().then(|| footer.file_metadata());
            RowBuilder::new(Columns::new(rows::describe(columns, file, &self.source.schema)))
        });
        Some(rows::build(builder, columns, slot))
    }

    #[inline(always)]
    fn advance(&mut self, w: &Worker<'_>) -> Option<usize> {
        let slot = *self.picked.get(self.given)?;
        self.given += 1;
        w.set_position(self.position.wrapping_add(u64::from(slot) + 1));
        Some(slot as usize)
    }

    /// The file of the current batch.
    #[must_use]
    pub fn file(&self) -> Arc<str> {
        self.input().name()
    }

    fn last_slot(&self) -> Option<usize> {
        self.picked.get(self.given.checked_sub(1)?).map(|&slot| slot as usize)
    }

    /// Counts from 1.
    fn row_number(&self) -> u64 {
        self.rows_before.wrapping_add(self.last_slot().map_or(0, |slot| slot as u64 + 1))
    }

    #[cold]
    fn fail(&self, w: &Worker<'_>, mismatch: Mismatch) {
        if let Some(reject) = self.reject(w, mismatch) {
            w.fail(reject.into_error().blaming(self.source.operator));
        }
    }

    #[cold]
    fn reject(&self, w: &Worker<'_>, mismatch: Mismatch) -> Option<Reject> {
        let open = self.open.as_ref()?;
        if mismatch.is_for_every_row() {
            w.fail(
                self.wrong_columns(&mismatch, &self.source.projection.names(&open.footer))
                    .blaming(self.source.operator),
            );
            return None;
        }
        // Showing the row may meet other mismatches.
        let reason = mismatch.to_string();
        let text = record::as_json(&open.columns, self.last_slot()?);
        Some(Reject::new(self.file().to_string(), self.row_number(), text, reason))
    }

    fn wrong_columns(&self, reason: &dyn std::fmt::Display, stored: &[&str]) -> Error {
        let folders = self.input().partition.iter().map(|folder| folder.name.as_str());
        let names: Vec<_> =
            stored.iter().copied().chain(folders.filter(|name| !stored.contains(name))).collect();
        Error::new(
            ErrorKind::Data,
            format_args!("{}: {reason}; the columns are {}", self.file(), names.join(", ")),
        )
    }

    fn input(&self) -> &'s InputFile {
        &self.source.files[self.group.file]
    }
}

impl ParquetSource {
    /// One worker's end of the source.
    #[must_use]
    pub fn reader(&self, _: &Worker<'_>) -> ParquetReader<'_> {
        ParquetReader::new(self)
    }
}
