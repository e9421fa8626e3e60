//! The codecs that sinks write.

use std::io::{self, Write};
use std::path::Path;

/// The ends of names that promise a compression or an archive that no sink writes. Readers of the
/// ones that are built on gzip need more than gzip: a tar archive inside, or BGZF's block sizes.
const UNWRITTEN: [&str; 26] = [
    "7z", "bgz", "bgzf", "br", "brotli", "bz2", "bzip2", "deflate", "lz", "lz4", "lzma", "lzo",
    "rar", "sz", "tar", "tar.gz", "tar.zst", "tbz", "tbz2", "tgz", "txz", "tzst", "xz", "z", "zip",
    "zlib",
];

/// What `.compress(..)` takes. It also takes the name, such as `"gzip"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// No compression.
    None,
    /// Gzip, which everything reads.
    Gzip,
    /// Zstandard, which is faster and smaller than gzip.
    Zstd,
    /// Snappy, for Parquet only.
    Snappy,
}

impl AsRef<str> for Compression {
    fn as_ref(&self) -> &str {
        match self {
            Self::None => "none",
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Snappy => "snappy",
        }
    }
}

impl Compression {
    pub(crate) fn named(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "none" => Ok(Self::None),
            "gzip" | "gz" => Ok(Self::Gzip),
            "zstd" | "zst" => Ok(Self::Zstd),
            "snappy" => Ok(Self::Snappy),
            _ => Err(format!(
                "`.compress({name:?})` is unknown; use \"gzip\", \"zstd\", \"none\" or, \
                 for Parquet, \"snappy\""
            )),
        }
    }

    /// The compression of a text sink. `file` is its path, unless it writes a directory.
    pub(crate) fn for_text(file: Option<&Path>, chosen: Option<Self>) -> Result<Self, String> {
        let promise = Promise::of(file);
        match (chosen, &promise) {
            (Some(Self::Snappy), _) => Err("Snappy is for Parquet only".to_owned()),
            (_, None) => Ok(chosen.unwrap_or(Self::None)),
            (_, Some(Promise { ending, codec: Some(codec @ (Self::Gzip | Self::Zstd)) })) => {
                match chosen {
                    Some(chosen) if chosen == *codec => Ok(chosen),
                    Some(_) => Err("its extension and `.compress(..)` disagree".to_owned()),
                    None if ending == codec.suffix() => Ok(*codec),
                    None => Err(format!(
                        "few readers know `{ending}`; end its name in `{}`, or add \
                         `.compress({:?})`",
                        codec.suffix(),
                        codec.as_ref()
                    )),
                }
            }
            (Some(Self::None), _) => Ok(Self::None),
            (_, Some(Promise { ending, .. })) => Err(format!(
                "Flume does not write `{ending}` files; end its name in `.gz` or `.zst`, or add \
                 `.compress(\"none\")` if it is meant to be plain text"
            )),
        }
    }

    /// The codec of a Parquet sink's pages. By custom, a file's name may end in that codec's.
    pub fn for_parquet(file: Option<&Path>, chosen: Option<Self>) -> Result<Self, String> {
        let codec = chosen.unwrap_or(Self::Snappy);
        match Promise::of(file) {
            None => Ok(codec),
            Some(promise) if promise.codec.unwrap_or(Self::None) == codec => Ok(codec),
            Some(Promise { ending, .. }) => Err(format!(
                "a Parquet file is no `{ending}` file, since it is compressed inside; end its name \
                 in `.parquet`, and choose a codec with `.compress(..)`"
            )),
        }
    }

    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
            Self::None | Self::Snappy => "",
        }
    }

    /// Makes `bytes` one gzip member or zstd frame. Both formats allow many in a file, which
    /// lets every worker compress its own.
    pub(crate) fn apply(self, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        match self {
            Self::None | Self::Snappy => Ok(bytes),
            Self::Gzip => {
                let mut member = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                member.write_all(&bytes)?;
                member.finish()
            }
            Self::Zstd => {
                let mut frame = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
                frame.include_checksum(true)?;
                frame.compress(&bytes)
            }
        }
    }
}

/// What a file's name says of how it is packed.
struct Promise {
    /// In lower case, with its dot.
    ending: String,
    /// `None` if no sink has it.
    codec: Option<Compression>,
}

impl Promise {
    fn of(file: Option<&Path>) -> Option<Self> {
        let name = file?.file_name()?.to_string_lossy().to_ascii_lowercase();
        let mut endings = name.match_indices('.').map(|(dot, _)| &name[dot..]);
        endings.find_map(|ending| {
            let codec = Compression::named(&ending[1..]).ok().filter(|&c| c != Compression::None);
            let is_packed = codec.is_some() || UNWRITTEN.contains(&&ending[1..]);
            is_packed.then(|| Self { ending: ending.to_owned(), codec })
        })
    }
}
