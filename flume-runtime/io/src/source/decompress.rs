//! The contents of a compressed file.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

use crate::Compression;

const BUFFER_SIZE: usize = 16 << 10;
/// The largest window that the format has, as `zstd --long=31` asks for. Only the part of it that a
/// file fills takes memory.
const ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

pub type Bytes = Box<dyn Read + Send>;

pub fn decompress(bytes: Bytes, compression: Compression) -> io::Result<Bytes> {
    let buffered = |bytes| BufReader::with_capacity(BUFFER_SIZE, bytes);
    let contents: Bytes = match compression {
        Compression::None | Compression::Snappy => return Ok(bytes),
        Compression::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(buffered(bytes))))),
        Compression::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(buffered(bytes))?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            Box::new(decoder)
        }
        #[cfg(feature = "xz")]
        Compression::Xz => {
            Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(buffered(bytes)))
        }
        #[cfg(feature = "bzip2")]
        Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(bytes))),
        #[allow(unreachable_patterns, reason = "it depends on the features")]
        missing => return Err(io::Error::other(missing.available().err().unwrap_or_default())),
    };
    Ok(Box::new(Named(contents, compression)))
}

/// Names the compression in a decoder's errors.
struct Named(Bytes, Compression);

impl Read for Named {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| {
            let name = self.1.as_ref();
            let advice = "if it is not that, say what it is with `.compress(..)`";
            io::Error::new(cause.kind(), format!("{cause} (it is read as {name}; {advice})"))
        })
    }
}

/// Every member of a gzip file. Zeros may follow one, as tapes and block devices pad files.
struct GzipMembers(Option<GzDecoder<BufReader<Bytes>>>);

impl Read for GzipMembers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_more = skip_zeros(member.get_mut())?;
            self.0 =
                self.0.take().filter(|_| has_more).map(|done| GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    }
}

/// Returns whether anything follows them.
fn skip_zeros(bytes: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let next = bytes.fill_buf()?;
        match next.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!next.is_empty()),
            zeros => bytes.consume(zeros),
        }
    }
}
