//! Reads a value from each line that is not blank.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use flume_core::record::{self, ColumnType, Columns, Row, RowBuilder, TextOptions, is, make};
use flume_core::stage::{Reader, Worker};
use serde::Deserialize;

use super::folders::check_row;
use super::format::JsonFormat;
use super::parser::{Parser, Surroundings};
use crate::blocks::Blocks;
use flume_io::fields::Unread;
use flume_io::source::Reject;
use flume_io::source::fault::Fault;
use flume_io::source::partition::advice_on_missing;

/// One thread's reader of JSON Lines.
pub struct JsonlReader<'s> {
    blocks: Blocks<'s>,
    format: &'s JsonFormat,
    surroundings: Surroundings<'s>,
    /// The offsets of the current line and of the next.
    current: Cell<usize>,
    next: Cell<usize>,
    /// The columns of the last `Row` that was given a spelling.
    row_columns: Cell<Option<Arc<Columns>>>,
}

impl Reader for JsonlReader<'_> {
    fn next_task(&mut self, worker: &Worker<'_>) -> bool {
        self.blocks.next_task(worker)
    }

    fn fill(&mut self, worker: &Worker<'_>) -> bool {
        let is_filled = self.blocks.fill(worker);
        self.blocks.block.use_line_feeds();
        self.next.set(self.blocks.block.records().start);
        self.surroundings.decoded.reset();
        if is_filled {
            self.surroundings.folders = self.format.folder_fields(&self.blocks.input().partition);
        }
        is_filled
    }

    fn place(&self) -> Option<String> {
        self.blocks.place(self.current.get())
    }
}

impl<'s> JsonlReader<'s> {
    pub(super) fn new(blocks: Blocks<'s>, format: &'s JsonFormat) -> Self {
        let surroundings = Surroundings::new(format);
        Self {
            blocks,
            format,
            surroundings,
            current: Cell::new(0),
            next: Cell::new(0),
            row_columns: Cell::new(None),
        }
    }

    /// Lets the reader give empty strings for the fields that are `unread`, once it has checked them.
    #[must_use]
    pub fn leaving_unread(mut self, unread: Unread) -> Self {
        let texts = unread.scalars().filter(|unread| unread.field.value.is::<String>());
        self.surroundings.unread = texts.flat_map(|it| it.field.names).copied().collect();
        self
    }

    /// The next record. A line that is not one fails the job.
    #[inline(always)]
    pub fn next<'r, T: Deserialize<'r>>(&'r mut self, worker: &Worker<'_>) -> Option<T> {
        self.blocks.or_fail(self.read(worker)?, worker)
    }

    /// The next record, or why its line is not one.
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
        let block = &self.blocks.block;
        while self.next.get() < block.records().end {
            self.current.set(self.next.get());
            if block.has_damage() && block.is_damaged(self.skip_line()) {
                return self.blocks.reject_damaged(self.skip_line(), worker).map(Err);
            }
            let mut parser = Parser::new(block.text(), self.current.get(), &self.surroundings);
            if parser.peek() == b'\n' {
                self.next.set(parser.offset + 1);
                continue;
            }
            worker.set_position(self.blocks.position(self.current.get()));
            let record = match is::<T, Row>() {
                true => self.read_row(&mut parser).map(make),
                false => T::deserialize(&mut parser),
            };
            if self.surroundings.long_numbers.must_read_again() {
                continue;
            }
            let fault = match record {
                Ok(record) if parser.peek() == b'\n' => {
                    self.next.set(parser.offset + 1);
                    return Some(Ok(record));
                }
                Ok(_) => parser.expected("the end of the line"),
                Err(fault) => fault,
            };
            return self.refuse(fault, parser.offset, worker).map(Err);
        }
        None
    }

    fn read_row(&self, parser: &mut Parser<'_>) -> Result<Row, Fault> {
        let mut row = Row::deserialize(parser)?;
        for folder in &self.blocks.input().partition {
            check_row(&row, folder, &self.format.text_options)?;
            let text = folder.value.as_deref();
            let kind = folder.column_type(TextOptions::USUAL);
            row.push_untyped(&folder.name, kind, text.unwrap_or_default(), text.is_none());
        }
        Ok(if self.format.text_options.date_formats.is_empty() {
            row
        } else {
            self.with_spelling(&row)
        })
    }

    /// Makes the cells that a `.date_format(..)` spells remember it, for `Row::get`.
    fn with_spelling(&self, row: &Row) -> Row {
        let text_options = &self.format.text_options;
        let (mut columns, mut cells) = (row.columns().to_vec(), Vec::from_iter(row.cells()));
        for (column, cell) in columns.iter_mut().zip(&mut cells) {
            if let record::Value::Int(_) = cell
                && text_options.may_change(&cell.to_string())
            {
                column.kind = ColumnType::Untyped(text_options.clone());
            } else if let record::Value::Text(text) | record::Value::Untyped { text, .. } = *cell
                && text_options.may_change(text)
            {
                column.kind = ColumnType::Untyped(text_options.clone());
                *cell = record::Value::Untyped { text, is_null: false };
            }
        }
        let last = self.row_columns.take().filter(|last| last[..] == columns);
        let columns = last.unwrap_or_else(|| Columns::new(columns));
        self.row_columns.set(Some(Arc::clone(&columns)));
        let mut builder = RowBuilder::new(columns);
        cells.into_iter().for_each(|cell| builder.push(cell));
        builder.finish()
    }

    /// Moves past the current line, and returns where it is.
    fn skip_line(&self) -> Range<usize> {
        let start = self.current.get();
        let rest = &self.blocks.block.text().as_bytes()[start..];
        self.next.set(start + memchr::memchr(b'\n', rest).map_or(rest.len(), |n| n + 1));
        start..self.next.get()
    }

    #[cold]
    fn refuse(&self, fault: Fault, offset: usize, worker: &Worker<'_>) -> Option<Box<Reject>> {
        let (line, text) = (self.skip_line(), self.blocks.block.text());
        let column = 1 + text.get(line.start..offset).map_or(0, |before| before.chars().count());
        let path: Vec<_> = fault.0.path.iter().rev().take(8).map(String::as_str).collect();
        let field =
            if path.is_empty() { String::new() } else { format!(", in `{}`", path.join(".")) };
        let advice = match (text[line.clone()].trim().as_bytes(), fault.0.missing) {
            ([b'{' | b'['] | [b'[', b'{', ..], _) => {
                "; JSON Lines has one whole record on each line"
            }
            (_, Some(name)) => advice_on_missing(name, self.blocks.input()),
            _ => "",
        };
        let reason = format!("column {column}{field}: {fault}{advice}");
        self.blocks.reject(line.clone(), line.start, reason, worker)
    }

    /// The file of the current block.
    #[must_use]
    pub fn file(&self) -> Arc<str> {
        self.blocks.file_name()
    }
}
