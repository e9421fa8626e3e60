//! Walks the rows of each batch, and decides what becomes of one that does not fit.

use std::cell::{Cell as Shared, RefCell};
use std::ops::Range;
use std::sync::Arc;

use bumpalo::Bump;
use serde::Deserialize;

use super::Dialect;
use super::cell::{Cell, split_quoted};
use super::columns::{Columns, list};
use super::index::{Alphabet, Index, Instructions};
use super::row::Row;
use crate::source::Reject;
use crate::source::fault::{Fault, excerpt};
use crate::source::text::{Blocks, Framing, State};
use flume_core::stage::Worker;

pub(super) const OPEN_QUOTE: &str = "a quote opens on this line and is never closed";

/// Reads rows. Each batch of them is a block to the stage.
pub struct CsvReader<'s> {
    blocks: Blocks<'s>,
    dialect: &'s Dialect,
    pub(super) decimal_point: u8,
    pub(super) instructions: Instructions,
    index: Index,
    /// Where the next batch starts in the block.
    next_batch: usize,
    /// The number of cells in every row, if no row of the batch needs a closer look. Else 0.
    stride: usize,
    /// The first cells of the last row and of the next.
    last: Shared<usize>,
    next: Shared<usize>,
    /// Cells of this batch whose text differs from the file's bytes.
    decoded: Bump,
    /// Columns of this batch whose type has refused a blank cell, so that there it means `None`.
    /// Serde does not say what is in an `Option`, and `""` is a string but not a number.
    not_text: RefCell<Vec<usize>>,
    has_other_nulls: Shared<bool>,
}

/// What becomes of a row that is not a record.
enum Verdict {
    ReadOn,
    /// `None` if the job has failed.
    Reject(Option<Box<Reject>>),
}

impl<'s> CsvReader<'s> {
    pub(super) fn new(blocks: Blocks<'s>, dialect: &'s Dialect) -> Self {
        Self {
            blocks,
            dialect,
            decimal_point: if dialect.decimal_comma { b',' } else { b'.' },
            instructions: Instructions::best(),
            index: Index::default(),
            next_batch: 0,
            stride: 0,
            last: Shared::new(0),
            next: Shared::new(0),
            decoded: Bump::new(),
            not_text: RefCell::default(),
            has_other_nulls: Shared::new(false),
        }
    }

    /// Moves to the next split.
    pub fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        self.blocks.next_task(worker)
    }

    /// Indexes the next batch of rows.
    pub fn fill(&mut self, worker: &Worker<'_>) -> bool {
        if self.next_batch >= self.blocks.block.records().end {
            if !self.blocks.fill(worker) {
                return false;
            }
            self.next_batch = self.blocks.block.records().start;
        }
        let (block, layout) = (&self.blocks.block, self.blocks.layout());
        let (text, end) = (block.text().as_bytes(), block.records().end);
        let delimiter = layout.framing.delimiter.unwrap_or(b',');
        let alphabet = Alphabet { delimiter, newline: block.newline() };
        let index = &mut self.index;
        index.build(self.instructions, text, self.next_batch..end, alphabet);
        if index.rows == 0 {
            // The rest is one cell of a row that `look_closely` rejects.
            (index.starts[1], index.cells) = (end as u32, 1);
        }
        let width = match layout.columns.names.len() {
            0 => index.cells / index.rows.max(1),
            names => names,
        };
        // A blank line looks like a row of one cell.
        let is_plain = width > 1 && !index.has_trailing_text && !block.has_damage();
        let is_regular = is_plain && index.is_rectangle(text, width, alphabet.newline);
        self.stride = if is_regular { width } else { 0 };
        self.next_batch = index.starts[index.cells] as usize;
        self.last.set(0);
        self.next.set(0);
        self.decoded.reset();
        self.not_text.get_mut().clear();
        self.has_other_nulls.set(!self.dialect.nulls.is_empty());
        !worker.stopped()
    }

    /// The next record. A row that is not one fails the job.
    #[inline(always)]
    pub fn next<'r, T: Deserialize<'r>>(&'r mut self, worker: &Worker<'_>) -> Option<T> {
        self.blocks.or_fail(self.read(worker)?, worker)
    }

    /// The next record, or why its row is not one.
    #[inline(always)]
    pub fn next_or_reject<'r, T: Deserialize<'r>>(
        &'r mut self,
        worker: &Worker<'_>,
    ) -> Option<Result<T, Reject>> {
        Some(self.read(worker)?.map_err(|reject| *reject))
    }

    #[inline(always)]
    fn read<'r, T: Deserialize<'r>>(
        &'r self,
        worker: &Worker<'_>,
    ) -> Option<Result<T, Box<Reject>>> {
        while self.next.get() < self.index.cells {
            self.last.set(self.next.get());
            self.next.set(self.last.get() + self.stride);
            let looked = if self.stride == 0 { self.look_closely(worker) } else { None };
            let verdict = if let Some(verdict) = looked {
                verdict
            } else {
                worker.set_position(self.blocks.position(self.bytes().start));
                let mut row = self.row();
                let record = T::deserialize(&mut row);
                match record {
                    Ok(record) if row.used == row.width() || self.may_skip_columns() => {
                        return Some(Ok(record));
                    }
                    Ok(_) => self.refuse_width(row.used, "the record takes", worker),
                    Err(fault) => self.judge(fault, row.used, worker),
                }
            };
            if let Verdict::Reject(reject) = verdict {
                return reject.map(Err);
            }
        }
        None
    }

    #[inline(always)]
    fn may_skip_columns(&self) -> bool {
        !self.columns().names.is_empty() && !self.dialect.shape.has_optional_tuple
    }

    #[inline(always)]
    fn row(&self) -> Row<'_> {
        Row::new(self, &self.index.starts[self.last.get()..self.next.get() + 1])
    }

    /// Where the last row is in the block.
    #[inline(always)]
    fn bytes(&self) -> Range<usize> {
        self.index.starts[self.last.get()] as usize..self.index.starts[self.next.get()] as usize
    }

    /// Finds the end of the last row. `None` if it may be deserialized.
    fn look_closely(&self, worker: &Worker<'_>) -> Option<Verdict> {
        let (block, first) = (&self.blocks.block, self.last.get());
        let ends_row = |&next: &u32| block.text().as_bytes()[next as usize - 1] == block.newline();
        let width = 1 + self.index.starts[first + 1..].iter().position(ends_row).unwrap_or(0);
        self.next.set(first + width);
        if self.index.rows == 0 {
            return Some(self.refuse_open_quote(worker));
        }
        if block.is_damaged(self.bytes()) {
            return Some(Verdict::Reject(self.blocks.reject_damaged(self.bytes(), worker)));
        }
        let (row, names) = (self.row(), self.columns().names.len());
        if width == 1 && !row.cell(0).is_quoted() && row.cell(0).text().is_empty() {
            let is_none = self.dialect.shape.is_one_option(names);
            return (!is_none).then_some(Verdict::ReadOn);
        }
        let swallows_lines = |&column: &usize| {
            let quoted = Some(row.cell(column)).filter(|cell| cell.is_quoted());
            quoted.and_then(|cell| split_quoted(cell.raw())).is_some_and(|(inner, trailing)| {
                !trailing.trim().is_empty() && inner.as_bytes().contains(&block.newline())
            })
        };
        if self.index.has_trailing_text
            && let Some(column) = (0..width).find(swallows_lines)
        {
            let reason = "a quote opens on this line, and what closes it on a later line is in \
                          the middle of a cell";
            return Some(self.refuse(row.cell(column).start as usize, reason.to_owned(), worker));
        }
        (names != 0 && width != names).then(|| self.refuse_width(names, "the header has", worker))
    }

    #[cold]
    fn refuse(&self, offset: usize, reason: String, worker: &Worker<'_>) -> Verdict {
        let row = self.row();
        let is_blank = |column| row.cell(column).text().trim().is_empty();
        if self.index.rows > 0 && (0..row.width()).all(is_blank) {
            return Verdict::ReadOn;
        }
        Verdict::Reject(self.blocks.reject(self.bytes(), offset, reason, worker))
    }

    #[cold]
    fn refuse_open_quote(&self, worker: &Worker<'_>) -> Verdict {
        let delimiter = self.blocks.layout().framing.delimiter;
        let cells = Framing::of_cells(delimiter.unwrap_or(b','));
        let Range { mut start, end } = self.bytes();
        let mut state = State::MayOpen;
        while let Some(length) = cells.record_end(&mut state, &self.text().as_bytes()[start..end]) {
            start += length;
        }
        self.refuse(start, OPEN_QUOTE.to_owned(), worker)
    }

    #[cold]
    fn refuse_width(&self, expected: usize, who: &str, worker: &Worker<'_>) -> Verdict {
        let (found, text) = (self.row().width(), excerpt(self.text()[self.bytes()].trim_end(), 80));
        let cells = if found == 1 { "cell" } else { "cells" };
        let reason = format!("the row has {found} {cells}, but {who} {expected}: {text:?}");
        self.refuse(self.bytes().start, reason, worker)
    }

    #[cold]
    fn judge(&self, fault: Fault, used: usize, worker: &Worker<'_>) -> Verdict {
        let (row, columns, start) = (self.row(), self.columns(), self.bytes().start);
        if let (Some(field), None) = (fault.0.missing, fault.0.column) {
            let found = list(&columns.names);
            let message = format!("there is no column `{field}`; the columns found are {found}");
            self.blocks.fail(self.blocks.error_in_file(&message), worker);
            return Verdict::Reject(None);
        }
        let column = fault.0.column.or((used == 1).then_some(0));
        let Some(column) = column.filter(|&column| column < row.width()) else {
            return self.refuse(start, fault.0.message, worker);
        };
        let text = row.cell(column).text();
        if self.spells_null(text.trim()) && !self.not_text.borrow().contains(&column) {
            self.not_text.borrow_mut().push(column);
            self.has_other_nulls.set(true);
            self.next.set(self.last.get());
            return Verdict::ReadOn;
        }
        let (name, advice) = (columns.describe(column), self.advice(text.trim()));
        self.refuse(start, format!("{name} is {:?}: {fault}{advice}", excerpt(text, 80)), worker)
    }

    /// The option that would help with a cell that its field refused.
    fn advice(&self, text: &str) -> String {
        let is_number_with = |mark| {
            let is_numeric = |c: char| c.is_ascii_digit() || "+-eE".contains(c) || c == mark;
            text.matches(mark).count() == 1 && text.chars().all(is_numeric)
        };
        let is_placeholder = ["na", "n/a", "#n/a", "null", "none", "nil", "\\n", "-", "?"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(text));
        if self.spells_null(text) {
            "; make the field an `Option` if it may be missing".to_owned()
        } else if is_placeholder {
            format!("; if that means no value, use an `Option` and add `.null({text:?})`")
        } else if !self.dialect.decimal_comma && is_number_with(',') {
            "; if the comma marks decimals and not thousands, add `.decimal_comma()`".to_owned()
        } else if self.dialect.decimal_comma && is_number_with('.') {
            "; under `.decimal_comma()` a number has no point".to_owned()
        } else {
            String::new()
        }
    }

    fn spells_null(&self, text: &str) -> bool {
        text.is_empty() || self.dialect.nulls.iter().any(|null| null == text)
    }

    /// Whether a cell that is not empty might be `None` all the same.
    #[inline(always)]
    pub(super) fn has_other_nulls(&self) -> bool {
        self.has_other_nulls.get()
    }

    /// Whether a space that starts `cell` is part of the separator before it.
    pub(super) fn follows_space(&self, cell: Cell<'_>) -> bool {
        self.columns().is_spaced && cell.start as usize != self.bytes().start
    }

    pub(super) fn is_null(&self, cell: Cell<'_>) -> bool {
        let text = cell.text();
        let is_cell =
            |&column: &usize| self.index.starts.get(self.last.get() + column) == Some(&cell.start);
        !cell.is_quoted() && self.spells_null(text)
            || self.spells_null(text.trim()) && self.not_text.borrow().iter().any(is_cell)
    }

    #[inline(always)]
    pub(super) fn text(&self) -> &str {
        self.blocks.block.text()
    }

    #[inline(always)]
    pub(super) fn columns(&self) -> &Columns {
        &self.blocks.layout().columns
    }

    /// Lends `text` for as long as the batch.
    pub(super) fn keep(&self, text: &str) -> &str {
        self.decoded.alloc_str(text)
    }

    /// The file of the current block.
    #[must_use]
    pub fn file(&self) -> Arc<str> {
        self.blocks.file_name()
    }

    /// The file and line of the last record.
    #[must_use]
    pub fn place(&self) -> Option<String> {
        self.blocks.place(*self.index.starts.get(self.last.get())? as usize)
    }
}
