//! The rows at the start of a file, as each possible separator would cut them.

use super::quotes::{OPEN_QUOTE, unquote};
use crate::blocks::{Flaw, Head, NOT_UTF8, State, Syntax};

/// How many rows that are not blank may be searched for the header, or for what the rows are like.
pub(super) const ROWS_SEARCHED: usize = 100;

/// One row, as one separator cuts it.
pub(super) struct Reading {
    pub(super) delimiter: u8,
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) cells: Vec<String>,
    is_closed: bool,
}

/// The whole rows of `head` from `start` on, less blank ones and comments.
pub(super) fn rows<'a>(
    head: &'a Head<'_>,
    syntax: Syntax,
    start: usize,
) -> impl Iterator<Item = Reading> + 'a {
    let (delimiter, mut next) = (syntax.delimiter.unwrap_or(b','), start);
    let all = std::iter::from_fn(move || {
        let (start, mut state) = (next, State::RecordStart);
        let rest = Some(&head.bytes[start..]).filter(|rest| !rest.is_empty())?;
        next += syntax.record_end(&mut state, rest).or(head.is_whole.then_some(rest.len()))?;
        let text = String::from_utf8_lossy(&head.bytes[start..next]);
        let is_blank = text.bytes().all(|byte| byte.is_ascii_whitespace() || byte == delimiter);
        let is_row = !is_blank && Some(rest[0]) != syntax.comment;
        Some(is_row.then(|| {
            let cells = split(text.trim_end_matches(['\r', '\n']), syntax);
            Reading { delimiter, start, end: next, cells, is_closed: !state.is_in_quotes() }
        }))
    });
    all.flatten()
}

fn split(mut row: &str, syntax: Syntax) -> Vec<String> {
    let mut cells = Vec::new();
    while let Some(end) = syntax.of_cells().record_end(&mut State::MayOpen, row.as_bytes()) {
        cells.push(unquote(&row[..end - 1], syntax).into_owned());
        row = &row[end..];
    }
    cells.push(unquote(row, syntax).into_owned());
    cells
}

impl Reading {
    pub(super) fn flaw(&self, message: impl Into<String>) -> Flaw {
        Flaw { offset: self.start, message: message.into() }
    }

    /// Whether every cell after the first is empty.
    pub(super) fn is_one_cell(&self) -> bool {
        self.cells.iter().skip(1).all(String::is_empty)
    }

    pub(super) fn or_else(&self, other: &Self) -> Flaw {
        self.flaw(format!(
            "this row can be read in two ways, separated by '{}' or by '{}'; choose one with \
             `.delimiter(..)`",
            self.delimiter.escape_ascii(),
            other.delimiter.escape_ascii()
        ))
    }

    /// Refuses a header that is not whole, or not text.
    pub(super) fn check(&self, head: &Head<'_>) -> Result<(), Flaw> {
        if !self.is_closed {
            return Err(self.flaw(format!("{OPEN_QUOTE}; if quotes are text, add `.no_quotes()`")));
        }
        str::from_utf8(&head.bytes[self.start..self.end]).map(drop).map_err(|_| self.flaw(NOT_UTF8))
    }
}
