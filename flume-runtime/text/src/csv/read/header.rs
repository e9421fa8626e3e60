//! Finds a file's header and separator, from the names or the number of the record's fields.

use std::cmp::Reverse;
use std::sync::Arc;

use super::columns::{Columns, is_part};
use super::dialect::{Dialect, Header, can_be_special};
use super::first_rows::{ROWS_SEARCHED, Reading, rows};
use super::shape::Kind;
use crate::blocks::{Flaw, Head, Preamble, TextFormat};
use flume_core::record::same_name;
use flume_io::source::fault::list;
use flume_io::source::partition::column_for_field;

impl TextFormat for Dialect {
    fn preamble(&self, mut head: Head<'_>) -> Result<Option<Preamble>, Flaw> {
        let declared = take_declared_delimiter(&mut head);
        let delimiters =
            self.delimiter.or(declared).map_or_else(|| self.guesses(&head), |d| vec![d]);
        let found = match (&self.header, &self.shape.kind) {
            (Header::InFile, Kind::Struct(fields)) if !self.own_fields(&head).is_empty() => {
                self.by_names(&head, &delimiters, fields)?
            }
            _ => self.by_count(&head, &delimiters)?,
        };
        let (delimiter, data_start, columns) = match found {
            Some(row) => {
                let (data_start, columns) = self.columns(&head, &row)?;
                (row.delimiter, data_start, columns)
            }
            None if !head.is_whole => return Ok(None),
            None if matches!(self.header, Header::None) => {
                (delimiters[0], head.start, Columns::default())
            }
            None => (delimiters[0], head.bytes.len(), Columns::default()),
        };
        let mut preamble = Preamble::new(self.syntax(delimiter), data_start);
        preamble.header = Some(Arc::new(columns));
        Ok(Some(preamble))
    }

    fn takes_mixed_endings(&self) -> bool {
        true
    }
}

impl Dialect {
    /// The separators to try, the likeliest first.
    fn guesses(&self, head: &Head<'_>) -> Vec<u8> {
        let name = head.file.shown.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_tsv = name.split('.').skip(1).any(|extension| matches!(extension, "tsv" | "tab"));
        let is_single = matches!(self.shape.kind, Kind::Tuple(1));
        let is_bare_list = matches!((&self.header, &self.shape.kind), (Header::None, Kind::List));
        let guesses: &[u8] = match (is_tsv, self.text_options.decimal_comma) {
            // Nothing in such a file could show that its name is wrong.
            (true, _) if is_single || is_bare_list => b"\t",
            (true, false) => b"\t,;|",
            (true, true) => b"\t;|,",
            (false, false) => b",;\t|",
            (false, true) => b";\t|,",
        };
        let is_free = |&byte: &u8| ![self.comment, self.escape()].contains(&Some(byte));
        guesses.iter().copied().filter(is_free).collect()
    }

    /// The names of each field that no folder above the file names.
    fn own_fields(&self, head: &Head<'_>) -> Vec<&Vec<String>> {
        let Kind::Struct(fields) = &self.shape.kind else { return Vec::new() };
        fields
            .iter()
            .filter(|names| column_for_field(names, &head.file.partition).is_none())
            .collect()
    }

    /// Where the records start and what their columns are, given the header or the first record.
    fn columns(&self, head: &Head<'_>, row: &Reading) -> Result<(usize, Columns), Flaw> {
        let (mut names, data_start) = match &self.header {
            Header::None => (self.implied_names(head, row), head.start),
            Header::Given(names) => {
                let repeats_names = names.iter().zip(&row.cells).all(|(a, b)| same_name(a, b));
                let is_header = repeats_names
                    && row.cells.get(names.len()..).is_some_and(|more| more.concat().is_empty());
                (names.clone(), if is_header { row.end } else { head.start })
            }
            Header::InFile => {
                row.check(head)?;
                self.check_dropped_rows(head, row)?;
                (row.cells.clone(), row.end)
            }
        };
        // One row with a cell too many may have a separator in its text. All of them is a style.
        let all_rows = |test: &dyn Fn(&[String]) -> bool| {
            let first = rows(head, self.syntax(row.delimiter), data_start).take(ROWS_SEARCHED);
            let mut first = first.peekable();
            first.peek().is_some() && first.all(|row| test(&row.cells))
        };
        if names.last().is_some_and(String::is_empty)
            && all_rows(&|row| row.len() + 1 == names.len())
        {
            names.pop();
        }
        // Spreadsheets save columns that were only formatted, and a `Row` needs a name for each.
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if matches!(self.shape.kind, Kind::AnyColumns)
            && named + 1 < names.len()
            && all_rows(&|row| row.iter().skip(named).all(String::is_empty))
        {
            (named..names.len()).for_each(|column| names[column] = default_name(column));
        }
        // One such column is only a separator at the end of each line.
        if matches!(self.shape.kind, Kind::AnyColumns)
            && named > 1
            && named + 1 == names.len()
            && all_rows(&|row| row.get(named..) == Some(&[String::new()]))
        {
            names.pop();
        }
        let width = if names.is_empty() { self.shape.width.unwrap_or(0) } else { names.len() };
        let has_spare_cell =
            width > 1 && all_rows(&|row| row.get(width..) == Some(&[String::new()]));
        let mut columns = match names.is_empty() {
            true => Columns::default(),
            false => Columns::bind(names, &self.shape, &head.file.partition)
                .map_err(|message| row.flaw(message))?,
        };
        if has_spare_cell {
            (columns.width, columns.has_spare_cell) = (width, true);
        }
        columns.shared = self.shared_columns(&columns, &head.file.partition);
        Ok((data_start, columns))
    }

    /// The names of the columns of a file with no header. There are none if they bind by position.
    fn implied_names(&self, head: &Head<'_>, first: &Reading) -> Vec<String> {
        let own = self.own_fields(head);
        match &self.shape.kind {
            // Spark writes no header, and leaves the folders' columns out of the files.
            Kind::Struct(fields) if own.len() < fields.len() && own.len() == first.cells.len() => {
                own.iter().map(|names| names[0].clone()).collect()
            }
            Kind::AnyColumns => (0..first.cells.len()).map(default_name).collect(),
            _ => Vec::new(),
        }
    }

    /// The first row, under the separator that gives it enough cells.
    fn by_count(&self, head: &Head<'_>, delimiters: &[u8]) -> Result<Option<Reading>, Flaw> {
        let least = match (&self.header, &self.shape.kind) {
            (Header::Given(names), _) => names.len(),
            (Header::None, Kind::Tuple(cells)) => *cells,
            (_, Kind::Tuple(cells)) => *cells.max(&2),
            (Header::None, Kind::Struct(fields)) => fields.len().min(2),
            _ => 2,
        };
        let first_row = |&delimiter: &u8| rows(head, self.syntax(delimiter), head.start).next();
        let Some(usual) = first_row(&delimiters[0]) else { return Ok(None) };
        let is_list = matches!(self.shape.kind, Kind::List);
        let others = delimiters[1..].iter().filter_map(first_row);
        let mut others = others.filter(|row| {
            let is_number_comma = self.text_options.decimal_comma && row.delimiter == b',';
            least > 1 && row.cells.len() >= least && !(is_number_comma && usual.cells.len() > 1)
        });
        // Tabs come first only if the file's name says so, and that settles it.
        let is_settled = is_list || usual.delimiter == b'\t';
        match (usual.cells.len() >= least, others.next(), others.next()) {
            (true, Some(other), _) if !is_settled => Err(usual.or_else(&other)),
            (false, Some(one), Some(other)) => Err(one.or_else(&other)),
            (false, Some(only), None) => Ok(Some(only)),
            _ => Ok(Some(usual)),
        }
    }

    /// The row that has the most of `fields`, and of those the first.
    fn by_names(
        &self,
        head: &Head<'_>,
        delimiters: &[u8],
        fields: &[Vec<String>],
    ) -> Result<Option<Reading>, Flaw> {
        let own_fields = self.own_fields(head);
        let mut found: Vec<(usize, Reading)> = Vec::new();
        let (mut last_start, mut searched) = (usize::MAX, 0);
        // The first row is nearly always the header, so try it alone before searching further.
        for depth in [1, ROWS_SEARCHED] {
            found.clear();
            for &delimiter in delimiters {
                let rows = rows(head, self.syntax(delimiter), head.start);
                let limit = last_start;
                for (index, row) in
                    rows.take(depth).take_while(|row| row.start <= limit).enumerate()
                {
                    searched = searched.max(index + 1);
                    let has = |name: &String| {
                        row.cells.iter().any(|c| same_name(c, name) || is_part(c, name))
                    };
                    let is_found = |names: &&Vec<String>| names.iter().any(has);
                    let is_complete = own_fields.iter().all(is_found);
                    if is_complete {
                        last_start = row.start;
                    }
                    found.push((fields.iter().filter(is_found).count(), row));
                    if is_complete {
                        break;
                    }
                }
            }
            if last_start != usize::MAX {
                break;
            }
        }
        found.sort_by_key(|(score, row)| (Reverse(*score), row.start));
        let mut found = found.into_iter();
        let Some((score, best)) = found.next() else { return Ok(None) };
        let mut rivals = found.filter(|(other, row)| (*other, row.start) == (score, best.start));
        if score > 0 {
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
            list(&fields.concat()),
            list(if widest.len() > best.cells.len() { &widest } else { &best.cells })
        )))
    }
}

fn default_name(column: usize) -> String {
    format!("column{}", column + 1)
}

/// Excel's first line `sep=;`.
fn take_declared_delimiter(head: &mut Head<'_>) -> Option<u8> {
    let [b's', b'e', b'p', b'=', delimiter, rest @ ..] = &head.bytes[head.start..] else {
        return None;
    };
    let ending = [&b"\r\n"[..], b"\n"].into_iter().find(|end| rest.starts_with(end))?;
    can_be_special(*delimiter).then(|| {
        head.start += "sep=;".len() + ending.len();
        *delimiter
    })
}
