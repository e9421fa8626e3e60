//! Finds a file's header and separator, from the names or the number of the record's fields.

use super::cell::unquote;
use super::columns::{Columns, is_part, list, same_name};
use super::shape::Kind;
use super::{Dialect, Header, can_delimit};
use crate::source::text::{Flaw, Framing, Head, Layout, NOT_UTF8, State};

/// How many rows that are not blank may be searched for the header.
const ROWS_SEARCHED: usize = 100;

/// One row, as one separator cuts it.
struct Reading {
    delimiter: u8,
    start: usize,
    end: usize,
    cells: Vec<String>,
    is_closed: bool,
}

/// The whole rows of `head` that are not blank and start no later than `last_start`.
fn rows<'a>(
    head: &'a Head<'_>,
    delimiter: u8,
    last_start: usize,
) -> impl Iterator<Item = Reading> + 'a {
    let framing = Framing { newline: head.newline, delimiter: Some(delimiter) };
    let mut next = head.start;
    let all = std::iter::from_fn(move || {
        let (start, mut state) = (next, State::MayOpen);
        let rest = Some(&head.bytes[start..]).filter(|r| !r.is_empty() && start <= last_start)?;
        next += framing.record_end(&mut state, rest).or(head.is_whole.then_some(rest.len()))?;
        let text = String::from_utf8_lossy(&head.bytes[start..next]);
        let cells = split(text.trim_end_matches(['\r', '\n']), delimiter);
        let is_blank = text.bytes().all(|byte| byte.is_ascii_whitespace() || byte == delimiter);
        let is_closed = state != State::Quoted;
        Some((!is_blank).then_some(Reading { delimiter, start, end: next, cells, is_closed }))
    });
    all.flatten()
}

fn split(mut row: &str, delimiter: u8) -> Vec<String> {
    let framing = Framing::of_cells(delimiter);
    let mut cells = Vec::new();
    while let Some(end) = framing.record_end(&mut State::MayOpen, row.as_bytes()) {
        cells.push(unquote(&row[..end - 1]).into_owned());
        row = &row[end..];
    }
    cells.push(unquote(row).into_owned());
    cells
}

impl Reading {
    fn flaw(&self, message: impl Into<String>) -> Flaw {
        Flaw { offset: self.start, message: message.into() }
    }

    fn or_else(&self, other: &Self) -> Flaw {
        self.flaw(format!(
            "this row can be read in two ways, separated by '{}' or by '{}'; choose one with \
             `.delimiter(..)`",
            self.delimiter.escape_ascii(),
            other.delimiter.escape_ascii()
        ))
    }

    /// Refuses a header that is not whole, or not text.
    fn check(&self, head: &Head<'_>) -> Result<(), Flaw> {
        if !self.is_closed {
            return Err(self.flaw(super::reader::OPEN_QUOTE));
        }
        str::from_utf8(&head.bytes[self.start..self.end]).map(drop).map_err(|_| self.flaw(NOT_UTF8))
    }
}

impl Dialect {
    /// `None` asks for more of the file.
    pub(crate) fn layout(&self, mut head: Head<'_>) -> Result<Option<Layout>, Flaw> {
        let declared = take_declared_delimiter(&mut head);
        let known = self.delimiter.or(declared);
        let delimiters: &[u8] = match &known {
            Some(delimiter) => std::slice::from_ref(delimiter),
            None if self.decimal_comma => b";\t|,",
            None => b",;\t|",
        };
        let found = match (&self.header, &self.shape.kind) {
            (Header::InFile, Kind::Struct(fields)) => by_names(&head, delimiters, fields)?,
            _ => self.by_count(&head, delimiters)?,
        };
        let layout = |delimiter, data_start, columns| {
            let framing = Framing { newline: head.newline, delimiter: Some(delimiter) };
            Some(Layout { framing, data_start, columns })
        };
        let Some(row) = found else {
            let start =
                if matches!(self.header, Header::None) { head.start } else { head.bytes.len() };
            return Ok(layout(delimiters[0], start, Columns::default()).filter(|_| head.is_whole));
        };
        let (names, data_start) = match &self.header {
            Header::None => return Ok(layout(row.delimiter, head.start, Columns::default())),
            Header::Given(names) => {
                let repeats_names = names.iter().zip(&row.cells).all(|(a, b)| same_name(a, b));
                let is_header = repeats_names && names.len() == row.cells.len();
                (names.clone(), if is_header { row.end } else { head.start })
            }
            Header::InFile => {
                row.check(&head)?;
                self.check_unnamed(&row)?;
                (row.cells.clone(), row.end)
            }
        };
        let columns = Columns::bind(names, &self.shape).map_err(|message| row.flaw(message))?;
        Ok(layout(row.delimiter, data_start, columns))
    }

    /// The first row, under the separator that gives it enough cells.
    fn by_count(&self, head: &Head<'_>, delimiters: &[u8]) -> Result<Option<Reading>, Flaw> {
        let least = match (&self.header, &self.shape.kind) {
            (Header::Given(names), _) => names.len(),
            (Header::None, Kind::Tuple(cells)) => *cells,
            (_, Kind::Tuple(cells)) => *cells.max(&2),
            (_, Kind::Struct(fields)) => fields.len().min(2),
            _ => 2,
        };
        let first_row = |&delimiter: &u8| rows(head, delimiter, usize::MAX).next();
        let Some(usual) = first_row(&delimiters[0]) else { return Ok(None) };
        let is_list = matches!(self.shape.kind, Kind::List);
        let others = delimiters[1..].iter().filter_map(first_row);
        let mut others = others.filter(|row| {
            let is_number_comma = self.decimal_comma && row.delimiter == b',';
            least > 1 && row.cells.len() >= least && !(is_number_comma && usual.cells.len() > 1)
        });
        match (usual.cells.len() >= least, others.next(), others.next()) {
            (true, Some(other), _) if !is_list => Err(usual.or_else(&other)),
            (false, Some(one), Some(other)) => Err(one.or_else(&other)),
            (false, Some(only), None) => Ok(Some(only)),
            _ => Ok(Some(usual)),
        }
    }

    /// A tuple has no names to know its header by, so refuse to drop a row that cannot be one.
    fn check_unnamed(&self, row: &Reading) -> Result<(), Flaw> {
        if !matches!(self.shape.kind, Kind::Tuple(_)) {
            return Ok(());
        }
        let is_number = |cell: &String| {
            cell.contains(|c: char| c.is_ascii_digit())
                && cell.trim().replace(',', ".").parse::<f64>().is_ok()
        };
        if row.cells.iter().any(is_number) {
            return Err(row.flaw(
                "the first row holds a number, so it may not be a header; add `.no_header()` if \
                 it is a record, or `.skip_rows(1).no_header()` if not",
            ));
        }
        if row.cells.len() > 2 && row.cells[1..].iter().all(|cell| cell.is_empty()) {
            return Err(row.flaw("the first row seems to be a title; add `.skip_rows(..)`"));
        }
        Ok(())
    }
}

/// Excel's first line `sep=;`.
fn take_declared_delimiter(head: &mut Head<'_>) -> Option<u8> {
    let [b's', b'e', b'p', b'=', delimiter, rest @ ..] = &head.bytes[head.start..] else {
        return None;
    };
    let ending = [&b"\r\n"[..], b"\n", b"\r"].into_iter().find(|end| rest.starts_with(end))?;
    can_delimit(*delimiter).then(|| {
        head.start += "sep=;".len() + ending.len();
        *delimiter
    })
}

/// The row that has the most of `fields`, and of those the first.
fn by_names(
    head: &Head<'_>,
    delimiters: &[u8],
    fields: &[String],
) -> Result<Option<Reading>, Flaw> {
    let mut found: Vec<(usize, Reading)> = Vec::new();
    let (mut last_start, mut searched) = (usize::MAX, 0);
    // The first row is nearly always the header, so try it alone before searching further.
    for depth in [1, ROWS_SEARCHED] {
        found.clear();
        for &delimiter in delimiters {
            for (index, row) in rows(head, delimiter, last_start).take(depth).enumerate() {
                searched = searched.max(index + 1);
                let is_found = |field: &&String| {
                    row.cells.iter().any(|c| same_name(c, field) || is_part(c, field))
                };
                let (score, start) = (fields.iter().filter(is_found).count(), row.start);
                found.push((score, row));
                if score == fields.len() {
                    last_start = start;
                    break;
                }
            }
        }
        if last_start != usize::MAX {
            break;
        }
    }
    found.sort_by_key(|(score, row)| (std::cmp::Reverse(*score), row.start));
    let mut found = found.into_iter();
    let Some((score, best)) = found.next() else { return Ok(None) };
    let mut rivals = found.filter(|(other, row)| (*other, row.start) == (score, best.start));
    if score > 0 || fields.is_empty() {
        return match rivals.find(|(_, rival)| rival.cells != best.cells) {
            Some((_, rival)) => Err(best.or_else(&rival)),
            None => Ok(Some(best)),
        };
    }
    if !head.is_whole && searched < ROWS_SEARCHED {
        return Ok(None);
    }
    best.check(head)?;
    let widest = rivals.map(|(_, row)| row.cells).max_by_key(Vec::len).unwrap_or_default();
    Err(best.flaw(format!(
        "no header has any of the columns {}; the columns found are {}. If the file has no \
         header add `.no_header()`, and for another separator `.delimiter(..)`",
        list(fields),
        list(if widest.len() > best.cells.len() { &widest } else { &best.cells })
    )))
}
