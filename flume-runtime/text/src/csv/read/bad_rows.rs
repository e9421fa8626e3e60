//! Decides what becomes of a row that may not be a record, and names the option that would help.

use std::ops::Range;

use flume_core::stage::Worker;

use super::batch::{Batch, is_line_end};
use super::dialect::is_placeholder;
use super::quotes::{OPEN_QUOTE, split_quoted};
use super::row::RowCells;
use crate::blocks::State;
use flume_io::source::Reject;
use flume_io::source::fault::list;
use flume_io::source::fault::{Fault, excerpt};

/// What becomes of a row that is not a record.
pub(super) enum Verdict {
    ReadOn,
    /// `None` if the job has failed.
    Reject(Option<Box<Reject>>),
}

impl Batch<'_> {
    /// Finds the end of the current row. `None` if it may be deserialized.
    pub(super) fn look_closely(&self, worker: &Worker<'_>) -> Option<Verdict> {
        let (text, first, columns) = (self.text().as_bytes(), self.current.get(), &self.columns);
        let ends_row = |&next: &u32| text[next as usize - 1] == b'\n';
        let cells = 1 + self.index.starts[first + 1..].iter().position(ends_row).unwrap_or(0);
        self.next.set(first + cells);
        let has_spare = columns.has_spare_cell
            && cells == columns.width + 1
            && is_line_end(&text[self.index.starts[first + cells - 1] as usize..]);
        self.spare.set(usize::from(has_spare));
        if self.index.rows == 0 {
            return Some(self.refuse_open_quote(worker));
        }
        if Some(text[self.row_bytes().start]) == self.dialect.comment {
            return Some(Verdict::ReadOn);
        }
        if self.blocks.block.is_damaged(self.row_bytes()) {
            return Some(Verdict::Reject(self.blocks.reject_damaged(self.row_bytes(), worker)));
        }
        let row = RowCells::new(self);
        if cells == 1 && !row.cell(0).is_quoted() && row.cell(0).text().is_empty() {
            let is_none = columns.is_one_option || self.dialect.shape.is_one_option(columns.width);
            return (!is_none).then_some(Verdict::ReadOn);
        }
        if let Some((offset, reason)) = self.misplaced_quote(&row) {
            return Some(self.refuse(offset, format!("{reason}{}", self.quote_advice()), worker));
        }
        let who = if columns.names.is_empty() { "the record takes" } else { "the header has" };
        let fits = columns.width == 0 || row.width() == columns.width;
        if !fits {
            return Some(self.refuse_width(columns.width, who, worker));
        }
        self.contradiction(&row).map(|reason| self.refuse(self.row_bytes().start, reason, worker))
    }

    /// A quote that probably does not mean what RFC 4180 makes of it, and why.
    fn misplaced_quote(&self, row: &RowCells<'_>) -> Option<(usize, &'static str)> {
        let is_assumed = self.dialect.assumes_quoting();
        let cells = (0..row.width()).map(|column| row.cell(column));
        for cell in cells.take_while(|_| self.index.has_trailing_text).filter(|c| c.is_quoted()) {
            let (inner, trailing) = split_quoted(cell.raw(), self.dialect.escape())?;
            let reason = if trailing.trim().is_empty() {
                continue;
            } else if inner.contains('\n') {
                "a quote opens on this line, and what closes it on a later line is in the middle \
                 of a cell"
            } else if self.doubts_quotes() || is_assumed && cell.raw().contains("\\\"") {
                "a cell goes on after its closing quote"
            } else {
                continue;
            };
            return Some((cell.start as usize, reason));
        }
        if !self.index.has_quoted_newline || !self.doubts_quotes() || row.width() < 2 {
            return None;
        }
        let lines = self.text()[self.row_bytes()].lines().filter(|line| !line.is_empty());
        let is_row = |line: &str| line.matches('\t').count() + 1 == row.width();
        (lines.clone().count() > 1 && lines.clone().all(is_row)).then(|| {
            let reason = "a quote opens on this line and closes on a later one, but each of those \
                          lines could be a row";
            (self.row_bytes().start, reason)
        })
    }

    /// The option that would give the current row's quotes another meaning.
    fn quote_advice(&self) -> &'static str {
        let text = &self.text()[self.row_bytes()];
        let has_escaped_separator = |it: u8| text.contains(&format!("\\{}", char::from(it)));
        if self.dialect.escape.is_none()
            && self.syntax().delimiter.is_some_and(has_escaped_separator)
        {
            "; if a backslash escapes a separator, add `.escape(b'\\\\')`"
        } else if !self.dialect.assumes_quoting() || !text.contains('"') {
            ""
        } else if text.contains("\\\"") {
            "; if a backslash escapes a quote, as Spark writes, add `.escape(b'\\\\')`"
        } else if self.doubts_quotes() {
            "; add `.no_quotes()` if quotes are text in this file, or `.escape(b'\"')` if they \
             enclose cells"
        } else {
            "; if quotes are text in this file, add `.no_quotes()`"
        }
    }

    #[cold]
    fn refuse(&self, offset: usize, mut reason: String, worker: &Worker<'_>) -> Verdict {
        let (row, names) = (RowCells::new(self), &self.columns.names);
        let is_blank = |column| row.cell(column).text().trim().is_empty();
        // Under a header of one column the separator is a guess, and may be a cell's whole text.
        let is_guess = names.len() == 1 && row.width() > 1 && self.dialect.delimiter.is_none();
        if self.index.rows > 0 && !is_guess && (0..row.width()).all(is_blank) {
            return Verdict::ReadOn;
        }
        let lines = [&self.text()[self.row_bytes()], names.first().map_or("", String::as_str)];
        if self.dialect.comment.is_none() && lines.iter().any(|line| line.starts_with('#')) {
            reason += "; if lines that start with `#` are comments, add `.comment(b'#')`";
        }
        Verdict::Reject(self.blocks.reject(self.row_bytes(), offset, reason, worker))
    }

    #[cold]
    fn refuse_open_quote(&self, worker: &Worker<'_>) -> Verdict {
        let (cells, text) = (self.syntax().of_cells(), self.text().as_bytes());
        let Range { mut start, end } = self.row_bytes();
        while let Some(length) = cells.record_end(&mut State::MayOpen, &text[start..end]) {
            start += length;
        }
        self.refuse(start, format!("{OPEN_QUOTE}{}", self.quote_advice()), worker)
    }

    #[cold]
    pub(super) fn refuse_width(&self, expected: usize, who: &str, worker: &Worker<'_>) -> Verdict {
        let (found, row) = (RowCells::new(self).width(), self.text()[self.row_bytes()].trim_end());
        let cells = if found == 1 { "cell" } else { "cells" };
        let advice = match self.quote_advice() {
            _ if row.contains('\r') => "; its lines end in more than one way",
            "" if self.columns.names.len() == 1 => {
                "; add `.skip_rows(..)` if that header is a title, or name the `.delimiter(..)`"
            }
            advice => advice,
        };
        let row = excerpt(row, 80);
        let reason = format!("the row has {found} {cells}, but {who} {expected}: {row:?}{advice}");
        self.refuse(self.row_bytes().start, reason, worker)
    }

    /// Decides on a row whose record gave `fault` after it had taken `used` cells.
    #[cold]
    pub(super) fn judge(&self, fault: Fault, used: usize, worker: &Worker<'_>) -> Verdict {
        let (row, columns, start) = (RowCells::new(self), &self.columns, self.row_bytes().start);
        if let (Some(field), None) = (fault.0.missing, fault.0.column) {
            let found = list(&columns.names);
            let hint = flume_io::source::partition::advice_on_missing(field, self.blocks.input());
            let message =
                format!("there is no column `{field}`; the columns found are {found}{hint}");
            self.blocks.fail(self.blocks.error_in_file(&message), worker);
            return Verdict::Reject(None);
        }
        let column = fault.0.column.or((used == 1).then_some(0));
        let is_folder = |column: &usize| *column >= row.width() && columns.is_bound(*column);
        if let Some(column) = column.filter(is_folder) {
            let name = &self.blocks.input().partition[column - row.width()].name;
            let text = row.cell(column).text();
            let reason =
                format!("the folder for `{name}` says {text:?}: {fault}{}", self.advice(text));
            return Verdict::Reject(self.blocks.reject(self.row_bytes(), start, reason, worker));
        }
        let Some(column) = column.filter(|&column| column < row.width()) else {
            return self.refuse(start, fault.0.message, worker);
        };
        let text = row.cell(column).text();
        if self.dialect.spells_null(text.trim()) && !self.not_text.borrow().contains(&column) {
            self.not_text.borrow_mut().push(column);
            self.has_other_nulls.set(true);
            self.next.set(self.current.get());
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
        let decimal_comma = self.dialect.text_options.decimal_comma;
        if self.dialect.spells_null(text) {
            "; make the field an `Option` if it may be missing".to_owned()
        } else if is_placeholder(text) {
            format!("; if that means no value, use an `Option` and add `.null({text:?})`")
        } else if !decimal_comma && is_number_with(',') {
            "; if the comma marks decimals and not thousands, add `.decimal_comma()`".to_owned()
        } else if decimal_comma && is_number_with('.') {
            "; under `.decimal_comma()` a number has no point".to_owned()
        } else if is_dressed_number(text) {
            "; a number takes no thousands separators, currency or brackets, and only a leading `-`, \
             so read the cell as text and clean it"
                .to_owned()
        } else {
            String::new()
        }
    }
}

/// Whether `text` is a number as a report prints one, such as `1,200.50`, `(75.25)` or `$5`.
fn is_dressed_number(text: &str) -> bool {
    let has_dress =
        text.contains(|c| " ,'()$€£¥%\u{a0}\u{202f}\u{2212}".contains(c)) || text.ends_with('-');
    let is_wordy = text.contains(|c: char| c.is_alphabetic() || "/:".contains(c));
    has_dress && !is_wordy && text.contains(|c: char| c.is_ascii_digit())
}
