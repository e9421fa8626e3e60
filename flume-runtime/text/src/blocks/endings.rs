//! Line endings other than a line feed.

use std::io::{self, Read};

use memchr::memchr;

use super::syntax::{State, Syntax};

/// Whether `head` has carriage returns and no line feed, as old Mac programs save text. A return at
/// the very end of `head` may yet have a line feed after it.
pub(super) fn has_only_returns(head: &[u8], is_whole: bool) -> bool {
    let is_settled = |first: usize| is_whole || first + 1 < head.len();
    memchr(b'\n', head).is_none() && memchr(b'\r', head).is_some_and(is_settled)
}

/// Whether the first row ends in a bare carriage return, whatever later ones end in.
pub(super) fn first_row_ends_in_return(head: &[u8]) -> bool {
    let mut is_in_quotes = false;
    for pair in head.windows(2) {
        match pair {
            [b'"', _] => is_in_quotes = !is_in_quotes,
            _ if is_in_quotes => {}
            [b'\n', _] => break,
            // One before a separator is left from pasting files side by side.
            [b'\r', next] if !b"\r\n,;\t|".contains(next) => return true,
            _ => {}
        }
    }
    false
}

/// `head` with a line feed for each bare carriage return, at the same offsets.
pub(super) fn with_line_feeds(head: &[u8]) -> Vec<u8> {
    let is_bare = |at: usize| head[at] == b'\r' && head.get(at + 1) != Some(&b'\n');
    (0..head.len()).map(|at| if is_bare(at) { b'\n' } else { head[at] }).collect()
}

/// Makes every line ending outside quotes one line feed.
pub(super) struct LineFeeds<R> {
    text: R,
    syntax: Syntax,
    state: State,
    follows_return: bool,
}

impl<R> LineFeeds<R> {
    pub(super) fn new(text: R, syntax: Syntax) -> Self {
        Self { text, syntax, state: State::RecordStart, follows_return: false }
    }
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.text.read(buffer)?, 0);
            for at in 0..count {
                if std::mem::take(&mut self.follows_return) && buffer[at] == b'\n' {
                    continue;
                }
                self.follows_return = buffer[at] == b'\r' && !self.state.is_in_quotes();
                buffer[kept] = if self.follows_return { b'\n' } else { buffer[at] };
                self.state = self.syntax.step(self.state, buffer[kept]);
                kept += 1;
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}
