//! What the start of a file says about the rest: its line ending, and where its records begin.

use std::any::Any;
use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use flume_core::{Error, ErrorKind, Result};
use memchr::memchr_iter;

use super::syntax::Syntax;
use super::{endings, signatures};
use flume_io::source::settings::Settings;
use flume_io::store::access::InputFile;

/// How much is looked at first. It is fixed, so that the split size cannot change a decision.
pub(super) const HEAD_SIZE: usize = 16 << 10;

pub(crate) const NOT_UTF8: &str = "the text is not valid UTF-8; name the file's encoding, as in \
                                   `.encoding(\"windows-1252\")`, or add `.lossy()`";

/// What a format must say for its files to be split between tasks.
pub(crate) trait TextFormat: Sync {
    /// Reads a file's header, if the format has one. `None` asks for more of the file.
    fn preamble(&self, head: Head<'_>) -> Result<Option<Preamble>, Flaw> {
        Ok(Some(Preamble::new(Syntax::of_lines(head.newline), head.start)))
    }

    /// Whether a bare carriage return may end a record in a file that also has line feeds.
    fn takes_mixed_endings(&self) -> bool {
        false
    }
}

pub(crate) struct Preamble {
    pub(crate) syntax: Syntax,
    /// The offset of the first record in the decoded text.
    pub(crate) data_start: usize,
    /// What the format has learnt from a header, for its own reader.
    pub(crate) header: Option<Arc<dyn Any + Send + Sync>>,
    /// How many lines come before the first record.
    pub(super) lines: u64,
    /// Whether bare carriage returns end records as well as `syntax.newline` does.
    pub(super) has_mixed_endings: bool,
}

/// The start of a file's text.
pub(crate) struct Head<'a> {
    pub(crate) file: &'a InputFile,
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

impl Preamble {
    pub(crate) fn new(syntax: Syntax, data_start: usize) -> Self {
        Self { syntax, data_start, header: None, lines: 0, has_mixed_endings: false }
    }

    /// The header, as the type that the format gave it.
    pub(crate) fn header<H: Any + Send + Sync>(&self) -> Arc<H> {
        let header = self.header.clone().and_then(|header| header.downcast().ok());
        header.expect("a format reads the header that it made")
    }

    /// Reads as much of a file into `bytes` as it takes. `extend` brings them to a length, or to
    /// the end of the file.
    pub(super) fn read(
        file: &InputFile,
        settings: &Settings,
        format: &dyn TextFormat,
        bytes: &mut Vec<u8>,
        extend: &mut dyn FnMut(&mut Vec<u8>, usize) -> io::Result<()>,
    ) -> Result<Self> {
        let mut size = HEAD_SIZE;
        loop {
            extend(bytes, size).map_err(|cause| file.unreadable(cause))?;
            let is_whole = bytes.len() < size;
            let has_only_returns = endings::has_only_returns(bytes, is_whole);
            let has_mixed_endings = format.takes_mixed_endings()
                && (has_only_returns || endings::first_row_ends_in_return(bytes));
            let newline = if has_only_returns && !has_mixed_endings { b'\r' } else { b'\n' };
            let bytes = match has_mixed_endings {
                true => Cow::Owned(endings::with_line_feeds(bytes)),
                false => Cow::Borrowed(bytes.as_slice()),
            };
            let lines_before = |offset| memchr_iter(newline, &bytes[..offset]).count() as u64;
            let start = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
            let head = Head { file, bytes: &bytes, start, newline, is_whole };
            let flaw = match Self::of(head, settings, format) {
                Ok(Some(found)) => {
                    let lines = lines_before(found.data_start);
                    return Ok(Self { lines, has_mixed_endings, ..found });
                }
                Ok(None) if size <= settings.max_record_size => {
                    size *= 2;
                    continue;
                }
                Ok(None) => {
                    let what = "the text up to the end of the header or first record";
                    Flaw { offset: 0, message: settings.too_large(what) }
                }
                Err(flaw) => flaw,
            };
            let place = format_args!("{}:{}", file.shown.display(), 1 + lines_before(flaw.offset));
            return Err(Error::new(ErrorKind::Data, flaw.message).within(place));
        }
    }

    /// `None` asks for more of the file.
    fn of(
        mut head: Head<'_>,
        settings: &Settings,
        format: &dyn TextFormat,
    ) -> Result<Option<Self>, Flaw> {
        if let Some(message) = signatures::why_not_text(head.bytes) {
            return Err(Flaw { offset: 0, message });
        }
        if let Some(last) = settings.skip_rows.checked_sub(1) {
            head.start = match memchr_iter(head.newline, head.bytes).nth(last) {
                Some(newline) => newline + 1,
                None if head.is_whole => head.bytes.len(),
                None => return Ok(None),
            };
        }
        format.preamble(head)
    }
}
