//! Decodes other encodings to UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};
use flume_io::source::settings::Settings;

use super::signatures::{SIGNATURE_SIZE, why_not_text};

/// Stands for bytes that the encoding does not have. It is never valid UTF-8, so the record that
/// holds it is reported with its line like any other that is not text.
const MALFORMED: u8 = 0xff;

/// The encoding that a byte order mark names, unless that is UTF-8.
pub(super) fn marked_encoding(head: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(head).map(|(encoding, _)| encoding).filter(|&e| e != encoding_rs::UTF_8)
}

/// `bytes` as UTF-8. A byte order mark overrides the encoding that is named.
pub(super) fn to_utf8(
    mut bytes: Box<dyn Read + Send>,
    settings: &Settings,
) -> io::Result<Box<dyn Read + Send>> {
    let mut mark = Vec::new();
    bytes.by_ref().take(SIGNATURE_SIZE).read_to_end(&mut mark)?;
    if matches!(mark[..], [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..]) {
        return Err(io::Error::other("it is UTF-32; save it as UTF-8"));
    }
    let named = settings.encoding.as_ref().and_then(|label| Encoding::for_label(label.as_bytes()));
    let encoding =
        marked_encoding(&mark).or(named).or(settings.is_lossy.then_some(encoding_rs::UTF_8));
    // Decoding would hide what such a file is.
    if encoding.is_some_and(Encoding::is_ascii_compatible)
        && let Some(reason) = why_not_text(&mark)
    {
        return Err(io::Error::other(reason));
    }
    let bytes = Cursor::new(mark).chain(bytes);
    let Some(encoding) = encoding else { return Ok(Box::new(bytes)) };
    Ok(Box::new(Transcoder {
        bytes: BufReader::with_capacity(16 << 10, bytes),
        decoder: Some(encoding.new_decoder()),
        text: Cursor::default(),
        malformed: if settings.is_lossy { "\u{fffd}".as_bytes() } else { &[MALFORMED] },
    }))
}

struct Transcoder<R> {
    bytes: R,
    /// `None` after the end.
    decoder: Option<Decoder>,
    text: Cursor<Vec<u8>>,
    malformed: &'static [u8],
}

impl<R: BufRead> Read for Transcoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() {
            let Some(decoder) = &mut self.decoder else { break };
            let bytes = self.bytes.fill_buf()?;
            let is_last = bytes.is_empty();
            self.text.set_position(0);
            let text = self.text.get_mut();
            text.resize(bytes.len().min(4096) * 3 + 16, 0);
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, text, is_last);
            self.bytes.consume(read);
            text.truncate(written);
            match result {
                DecoderResult::Malformed(..) => text.extend(self.malformed),
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
            }
        }
        self.text.read(buffer)
    }
}
