//! What the start of a file says about the rest: its line ending, and where its records begin.

use std::io;

use memchr::{memchr, memchr_iter};

use super::{Format, Framing, TextFiles};
use crate::formats::csv::read::Columns;
use crate::store::access::InputFile;
use flume_core::{Error, ErrorKind, Result};

/// How much is looked at first. It is fixed, so that the split size cannot change a decision.
pub(super) const HEAD_SIZE: usize = 16 << 10;

pub(crate) const NOT_UTF8: &str = "the text is not valid UTF-8; name the file's encoding, as in \
                                   `.encoding(\"windows-1252\")`";

pub(crate) struct Layout {
    pub(crate) framing: Framing,
    /// The offset of the first record in the decoded text.
    pub(crate) data_start: usize,
    pub(crate) columns: Columns,
}

/// The start of a file's text.
pub(crate) struct Head<'a> {
    pub(crate) bytes: &'a [u8],
    /// The offset after the byte order mark and the skipped lines.
    pub(crate) start: usize,
    pub(crate) newline: u8,
    pub(crate) is_whole: bool,
}

/// Why a file cannot be read at all.
pub(crate) struct Flaw {
    pub(crate) offset: usize,
    pub(crate) message: String,
}

impl Layout {
    /// Reads as much of a file into `bytes` as it takes. `extend` brings them to a length, or to
    /// the end of the file.
    pub(super) fn read(
        source: &TextFiles,
        file: &InputFile,
        bytes: &mut Vec<u8>,
        extend: &mut dyn FnMut(&mut Vec<u8>, usize) -> io::Result<()>,
    ) -> Result<Self> {
        let mut size = HEAD_SIZE;
        loop {
            extend(bytes, size).map_err(|cause| file.unreadable(cause))?;
            let is_whole = bytes.len() < size;
            let newline = line_ending(bytes, matches!(source.format, Format::Csv(_)));
            let start = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
            let flaw = match Self::of(source, Head { bytes, start, newline, is_whole }) {
                Ok(Some(layout)) => return Ok(layout),
                Ok(None) if size <= source.settings.max_record_size => {
                    size *= 2;
                    continue;
                }
                Ok(None) => {
                    let what = "the text up to the end of the header or first record";
                    Flaw { offset: 0, message: source.settings.too_large(what) }
                }
                Err(flaw) => flaw,
            };
            let line = 1 + memchr_iter(newline, &bytes[..flaw.offset]).count();
            let place = format_args!("{}:{line}", file.shown.display());
            return Err(Error::new(ErrorKind::Data, flaw.message).within(place));
        }
    }

    /// `None` asks for more of the file.
    fn of(source: &TextFiles, mut head: Head<'_>) -> Result<Option<Self>, Flaw> {
        if let Some(message) = not_text(head.bytes) {
            return Err(Flaw { offset: 0, message: message.to_owned() });
        }
        if let Some(last) = source.settings.skip_rows.checked_sub(1) {
            head.start = match memchr_iter(head.newline, head.bytes).nth(last) {
                Some(newline) => newline + 1,
                None if head.is_whole => head.bytes.len(),
                None => return Ok(None),
            };
        }
        if let Format::Csv(dialect) = &source.format {
            return dialect.layout(head);
        }
        let framing = Framing { newline: head.newline, delimiter: None };
        Ok(Some(Self { framing, data_start: head.start, columns: Columns::default() }))
    }
}

/// A line feed, unless lines end in a bare carriage return, as Excel for Mac saves them. There
/// a quoted cell may still hold line feeds.
fn line_ending(head: &[u8], has_quotes: bool) -> u8 {
    let before_feed = &head[..memchr(b'\n', head).unwrap_or(head.len())];
    let is_bare = |at: &usize| head.get(at + 1).is_some_and(|next| !b"\r\n".contains(next));
    let has_feed = before_feed.len() < head.len();
    let is_return = match memchr(b'\r', before_feed) {
        None => false,
        Some(first) if !has_feed => first + 1 < HEAD_SIZE,
        Some(_) => {
            let outside_quotes = head.split(|&byte| byte == b'"').step_by(2);
            has_quotes
                && memchr_iter(b'\r', before_feed).any(|at| is_bare(&at))
                && !{ outside_quotes }.any(|text| text.contains(&b'\n'))
        }
    };
    if is_return { b'\r' } else { b'\n' }
}

/// Why these bytes, though they may pass for UTF-8, would be misread as that.
fn not_text(head: &[u8]) -> Option<&'static str> {
    match head {
        [0x1f, 0x8b, ..] => Some("the file is compressed; add `.compress(\"gzip\")`"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("the file is compressed; add `.compress(\"zstd\")`"),
        [1..=255, 0, 1..=255, 0, 1..=255, 0, ..] => {
            Some("the file seems to be UTF-16; add `.encoding(\"utf-16le\")`")
        }
        [0, 1..=255, 0, 1..=255, 0, 1..=255, ..] => {
            Some("the file seems to be UTF-16; add `.encoding(\"utf-16be\")`")
        }
        _ => None,
    }
}
