//! From formatted UTF-8 to the bytes of a text file, which is a header and then chunks.

use std::path::Path;
use std::{fs, io};

use encoding_rs::{EncoderResult, Encoding};
use flume_core::Result;
use flume_core::stage::{Run, Worker};
use serde::{Deserialize, Serialize};

use super::batches::Batches;
use super::format::{Batch, FileFormat, Piece, concatenate};
use super::request::Request;
use super::target::Target;
use crate::compression::Compression;

/// Large enough to compress well and to make a write cheap, small enough to stay in cache.
pub(super) const CHUNK: usize = 512 << 10;

/// An opened sink of any text format.
#[derive(Serialize, Deserialize)]
pub struct TextFile {
    target: Target,
    codec: TextCodec,
}

impl TextFile {
    /// `header` is what a file holds if it gets no record.
    pub fn open(
        run: &Run,
        operator: u32,
        request: &Request,
        extensions: &'static [&'static str],
        encoding: Option<&str>,
        header: &[u8],
    ) -> Result<Self> {
        let mut codec = TextCodec::new(request, encoding)?;
        codec.empty =
            codec.encode(codec.marked(header)).map_err(|reason| request.refuse(reason))?;
        codec.extensions = extensions;
        Ok(Self { target: request.open(run, operator, codec.clone())?, codec })
    }

    /// A sink of bytes that are no text. `format` makes files of its chunks, if they are not such already.
    pub(super) fn of_bytes(
        run: &Run,
        operator: u32,
        request: &Request,
        (extensions, compression): (&'static [&'static str], Compression),
        format: Option<impl FileFormat + 'static>,
    ) -> Result<Self> {
        let empty = compression.apply(Vec::new()).map_err(|cause| request.refuse(cause))?;
        let codec =
            TextCodec { compression, encoding: None, byte_order_mark: false, empty, extensions };
        let target = match format {
            Some(format) => request.open(run, operator, format),
            None => request.open(run, operator, codec.clone()),
        };
        Ok(Self { target: target?, codec })
    }

    /// For a format that learns its header from the first record.
    pub fn batches(&self, w: &Worker<'_>, ordered: bool) -> Batches<Vec<u8>> {
        Batches::new(w, &self.target, self.codec.clone(), ordered)
    }

    pub fn batches_without_header(&self, w: &Worker<'_>, ordered: bool) -> Batches<Vec<u8>> {
        let batches = self.batches(w, ordered);
        let mark = || if self.codec.byte_order_mark { self.codec.empty.clone() } else { vec![] };
        batches.pieces().header.get_or_init(mark);
        batches
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TextCodec {
    compression: Compression,
    /// The label of an encoding other than UTF-8.
    encoding: Option<String>,
    byte_order_mark: bool,
    /// The contents of a file with no records.
    empty: Vec<u8>,
    /// Only the driver asks for these.
    #[serde(skip)]
    extensions: &'static [&'static str],
}

impl TextCodec {
    fn new(request: &Request, label: Option<&str>) -> Result<Self> {
        let compression = choose_compression(request)?;
        let label = label.unwrap_or("utf-8");
        let marked = label.eq_ignore_ascii_case("utf-8-bom");
        let known = Encoding::for_label_no_replacement(label.as_bytes());
        let Some(encoding) = known.or(marked.then_some(encoding_rs::UTF_8)) else {
            return Err(request.refuse(format_args!("`.encoding({label:?})` is unknown")));
        };
        Ok(Self {
            compression,
            encoding: (encoding != encoding_rs::UTF_8).then(|| encoding.name().to_owned()),
            byte_order_mark: marked || encoding.output_encoding() != encoding,
            empty: Vec::new(),
            extensions: &[],
        })
    }

    /// The bytes before a file's first chunk.
    pub fn header(&self, line: &[u8]) -> Result<Vec<u8>, String> {
        let text = self.marked(line);
        if text.is_empty() { Ok(text) } else { self.encode(text) }
    }

    fn marked(&self, line: &[u8]) -> Vec<u8> {
        [if self.byte_order_mark { "\u{feff}" } else { "" }.as_bytes(), line].concat()
    }

    fn encode(&self, mut text: Vec<u8>) -> Result<Vec<u8>, String> {
        if let Some(encoding) = self.encoding.as_ref().and_then(|e| Encoding::for_label(e.as_ref()))
        {
            text = transcode(str::from_utf8(&text).map_err(|cause| cause.to_string())?, encoding)?;
        }
        self.compression.apply(text).map_err(|cause| cause.to_string())
    }
}

impl FileFormat for TextCodec {
    fn extensions(&self) -> &'static [&'static str] {
        self.extensions
    }

    fn suffix(&self) -> &'static str {
        self.compression.suffix()
    }

    /// A compressed file needs at least one member, even if that is empty.
    fn finish(&self, mut pieces: Vec<Piece>) -> io::Result<Vec<Piece>> {
        for piece in pieces.iter_mut().filter(|piece| piece.len == 0) {
            let nothing = self.compression.apply(Vec::new())?;
            fs::write(&piece.path, &nothing)?;
            piece.len = nothing.len() as u64;
        }
        Ok(pieces)
    }

    fn join(&self, pieces: &[Piece], path: &Path) -> io::Result<()> {
        let Some(first) = pieces.first() else { return fs::write(path, &self.empty) };
        let bodies = pieces.iter().map(|piece| (piece, piece.header_len..piece.len));
        concatenate(&first.header()?, bodies, path).map(drop)
    }

    fn leaves_pieces_unchanged(&self) -> bool {
        true
    }

    fn is_same_in_every_process(&self) -> bool {
        true
    }
}

fn choose_compression(request: &Request) -> Result<Compression> {
    let chosen = Compression::for_text(request.file()?, request.chosen_compression()?);
    chosen.map_err(|reason| request.refuse(reason))
}

fn transcode(text: &str, encoding: &'static Encoding) -> Result<Vec<u8>, String> {
    // encoding_rs decodes UTF-16 but has no encoder for it.
    if encoding == encoding_rs::UTF_16LE {
        return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    }
    if encoding == encoding_rs::UTF_16BE {
        return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    let mut encoder = encoding.new_encoder();
    let room = encoder.max_buffer_length_from_utf8_without_replacement(text.len());
    let mut bytes = Vec::with_capacity(room.unwrap_or_default());
    match encoder.encode_from_utf8_to_vec_without_replacement(text, &mut bytes, true).0 {
        EncoderResult::InputEmpty => Ok(bytes),
        EncoderResult::Unmappable(c) => Err(format!("{} has no {c:?}", encoding.name())),
        EncoderResult::OutputFull => Err("a record is too long to encode".to_owned()),
    }
}

impl Batch for Vec<u8> {
    type Codec = TextCodec;
    const FULL: usize = CHUNK;

    #[inline]
    fn size(&self) -> usize {
        self.len()
    }

    fn encode(self, codec: &TextCodec) -> Result<Vec<u8>, String> {
        codec.encode(self)
    }

    fn recycle(mut spent: Vec<u8>) -> Self {
        spent.clear();
        spent
    }
}
