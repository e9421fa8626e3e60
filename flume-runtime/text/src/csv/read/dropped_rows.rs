//! Refuses to drop a row that may be a record: a tuple's first row, and the rows above a header.

use flume_core::record::Scalar;

use super::cell_type::{CellType, Fit, parses};
use super::columns::Columns;
use super::dialect::{Dialect, is_placeholder};
use super::first_rows::{ROWS_SEARCHED, Reading, rows};
use super::shape::Kind;
use crate::blocks::{Flaw, Head};
use flume_io::source::fault::excerpt;

/// How many rows must agree on what a column holds, before a first row that differs is a header.
const ROWS_TO_AGREE: usize = 2;
const NAMES_SHOWN: usize = 12;

impl Dialect {
    /// Fails unless `header`, and all that is above it, can be told from records.
    pub(super) fn check_dropped_rows(&self, head: &Head<'_>, header: &Reading) -> Result<(), Flaw> {
        let syntax = self.syntax(header.delimiter);
        let below = || rows(head, syntax, header.end).take(ROWS_SEARCHED).collect::<Vec<_>>();
        match self.shape.kind {
            Kind::Tuple(_) | Kind::List => self.check_first_row(header, &below()),
            Kind::Struct(_) if header.start > head.start => {
                let above = rows(head, syntax, head.start).take_while(|it| it.start < header.start);
                self.check_titles(head, &above.collect::<Vec<_>>(), header, &below())
            }
            Kind::Map | Kind::AnyColumns => self.check_names(header),
            Kind::Struct(_) => Ok(()),
        }
    }

    /// A record that takes every column has no names to know its header by either. But a header is
    /// not all values, nor has it a value and none of the first file's names.
    fn check_names(&self, header: &Reading) -> Result<(), Flaw> {
        let cells = || header.cells.iter().map(|it| it.trim()).filter(|it| !it.is_empty());
        // pandas numbers the columns that have no names.
        let is_numbered =
            cells().count() > 2 && cells().zip(0..).all(|(it, at)| it.parse() == Ok(at));
        let is_foreign =
            !self.first_file.columns.is_empty() && !cells().any(|it| self.first_file.has(it));
        let is_value = |cell| self.is_value(cell);
        let is_record = cells().any(is_value) && (is_foreign || cells().all(is_value));
        if is_record && !is_numbered { Err(may_be_record(header)) } else { Ok(()) }
    }

    /// A record that binds by position has no names to know its header by.
    fn check_first_row(&self, first: &Reading, below: &[Reading]) -> Result<(), Flaw> {
        let fit = |column: usize| self.fit(self.shape.cell_type(column), &first.cells[column]);
        let columns = || 0..first.cells.len();
        let holds_value = columns().any(|column| {
            let cell = &first.cells[column];
            is_number(cell) || fit(column) == Fit::Parsed && self.is_value(cell)
        });
        if !holds_value && first.cells.len() > 2 && first.is_one_cell() {
            return Err(first.flaw("the first row seems to be a title; add `.skip_rows(..)`"));
        }
        // Every row under so short a header is a bad record, whose error says more.
        if !holds_value && first.cells.len() < self.shape.width.unwrap_or(0) {
            return Ok(());
        }
        let all_below = |column: usize, test: &dyn Fn(&str) -> bool| {
            let cells = below.iter().filter_map(|row| row.cells.get(column));
            let cells: Vec<_> = cells.filter(|cell| !self.may_be_null(cell)).collect();
            cells.len() >= ROWS_TO_AGREE && cells.iter().all(|cell| test(cell))
        };
        let may_all_be_names = first.cells.iter().all(|cell| !self.is_value(cell));
        let shows_header = |column: usize| {
            let cell = &first.cells[column];
            !self.may_be_null(cell)
                && match fit(column) {
                    Fit::Refused => is_name(cell),
                    Fit::Parsed => false,
                    Fit::Text => {
                        may_all_be_names
                            && is_name(cell)
                            && all_below(column, &|cell| self.is_value(cell))
                    }
                    Fit::Unknown => {
                        may_all_be_names && !has_digit(cell) && all_below(column, &has_digit)
                    }
                }
        };
        if !holds_value && columns().any(shows_header) {
            return Ok(());
        }
        Err(may_be_record(first))
    }

    fn check_titles(
        &self,
        head: &Head<'_>,
        above: &[Reading],
        header: &Reading,
        below: &[Reading],
    ) -> Result<(), Flaw> {
        // A spreadsheet pads a title with separators, and then a struct of text can hold it.
        let is_set_apart = above.last().is_some_and(|last| last.end < header.start);
        let is_unlike_records = header.cells.len() > 2
            && !below.is_empty()
            && below.iter().all(|row| !row.is_one_cell());
        let is_padded_title = |row: &Reading| {
            (is_set_apart || is_unlike_records)
                && row.cells.len() > 1
                && row.is_one_cell()
                && !self.is_value(&row.cells[0])
        };
        // A row above may have some of the names too, and records of its own under it.
        let earlier = above.iter().enumerate().map(|(at, row)| (row, &above[at + 1..]));
        for (names, rows) in [(header, above)].into_iter().chain(earlier) {
            let bound = Columns::bind(names.cells.clone(), &self.shape, &head.file.partition);
            let Ok(columns) = bound else { continue };
            let is_record = |row: &&Reading| !is_padded_title(row) && self.is_record(row, &columns);
            if let Some(record) = rows.iter().find(is_record) {
                let lines = memchr::memchr_iter(head.newline, &head.bytes[..header.start]).count();
                return Err(record.flaw(format!(
                    "this row reads as a record, but it is above the header on line {}; add \
                     `.skip_rows({lines})` if the lines above the header may be dropped, or \
                     `.no_header()` if that line is a record too, or else mend the file",
                    lines + 1
                )));
            }
        }
        Ok(())
    }

    fn is_record(&self, row: &Reading, columns: &Columns) -> bool {
        // Either line may end in a separator that the other lacks.
        let fits = |long: &[String], short: &[String]| {
            matches!(long.get(short.len()..), Some([]))
                || long.get(short.len()..) == Some(&[String::new()])
        };
        let mut own = columns.bound.iter().filter(|it| it.columns.start < columns.width).peekable();
        (fits(&row.cells, &columns.names) || fits(&columns.names, &row.cells))
            && own.peek().is_some()
            && own.all(|binding| {
                let cell = row.cells.get(binding.columns.start).map_or("", String::as_str);
                self.fit(self.shape.field_type(&binding.key), cell) != Fit::Refused
            })
    }

    fn fit(&self, cell_type: &CellType, cell: &str) -> Fit {
        cell_type.fit(cell, self.spells_null(cell.trim()), &self.text_options)
    }

    fn may_be_null(&self, cell: &str) -> bool {
        self.spells_null(cell.trim()) || is_placeholder(cell.trim())
    }

    /// Whether the text is a number, a date, a time or a `bool`, as a column's name hardly ever is.
    fn is_value(&self, cell: &str) -> bool {
        let moments = [Scalar::Date, Scalar::Time, Scalar::DateTime, Scalar::DateTimeUtc];
        is_number(cell)
            || ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(cell.trim()))
            || has_digit(cell) && moments.into_iter().any(|it| parses(it, cell, &self.text_options))
    }
}

fn may_be_record(first: &Reading) -> Flaw {
    let names = first.cells.iter().take(NAMES_SHOWN).map(|it| format!("{:?}", excerpt(it, 60)));
    let more = (first.cells.len() > NAMES_SHOWN).then(|| "..".to_owned());
    first.flaw(format!(
        "the first row could be a record as well as a header; add `.no_header()` if it is a \
             record, `.header([{}])` if it names the columns, or `.skip_rows(..)` if it is a title",
        names.chain(more).collect::<Vec<_>>().join(", ")
    ))
}

fn has_digit(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit())
}

fn is_number(cell: &str) -> bool {
    has_digit(cell) && cell.trim().replace(',', ".").parse::<f64>().is_ok()
}

/// `$5` and `05/03/2024` are values that their column refuses, rather than names.
fn is_name(cell: &str) -> bool {
    !cell.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_numeric)
}
