//! The codecs that sinks write.

use std::io::{self, Write};
use std::path::Path;

/// The ends of names that promise a compression or an archive that no sink writes. Readers of the
/// ones that are built on gzip need more than gzip: a tar archive inside, or BGZF's block sizes.
const UNWRITTEN: [&str; 25] = [
    "7z", "bgz", "bgzf", "br", "brotli", "deflate", "lz", "lz4", "lzma", "lzo", "rar", "sz", "tar",
    "tar.bz2", "tar.gz", "tar.xz", "tar.zst", "tbz", "tbz2", "tgz", "txz", "tzst", "z", "zip",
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
    /// Xz, which needs the feature `xz`.
    Xz,
    /// Bzip2, which needs the feature `bzip2`.
    Bzip2,
}

impl AsRef<str> for Compression {
    fn as_ref(&self) -> &str {
        match self {
            Self::None => "none",
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Snappy => "snappy",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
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
            "xz" => Ok(Self::Xz),
            "bzip2" | "bz2" => Ok(Self::Bzip2),
            _ => Err(format!(
                "`.compress({name:?})` is unknown; use \"gzip\", \"zstd\", \"none\" or, \
                 for Parquet, \"snappy\"; \"xz\" and \"bzip2\" are cargo features"
            )),
        }
    }

    /// Fails if its cargo feature is off.
    pub(crate) fn available(self) -> Result<Self, String> {
        let is_missing = self == Self::Xz && !cfg!(feature = "xz")
            || self == Self::Bzip2 && !cfg!(feature = "bzip2");
        let name = self.as_ref();
        match is_missing {
            false => Ok(self),
            true => Err(format!(
                "{name} is a cargo feature; add `features = [{name:?}]` to the flume-runtime dependency"
            )),
        }
    }

    /// What the last extension of `path` says, such as `.gz`, or for an archive `.tgz`.
    pub(crate) fn of_name(path: &Path, may_be_archive: bool) -> Self {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        match (ending.as_str(), may_be_archive) {
            ("gz", _) | ("tgz", true) => Self::Gzip,
            ("zst", _) | ("tzst", true) => Self::Zstd,
            ("xz", _) | ("txz", true) => Self::Xz,
            ("bz2", _) | ("tbz" | "tbz2", true) => Self::Bzip2,
            _ => Self::None,
        }
    }

    /// The compression of a sink of the user's own bytes, which may be packed in any way already.
    pub(crate) fn for_bytes(name: &Path, chosen: Option<Self>) -> Result<Self, String> {
        match (chosen, Self::of_name(name, true)) {
            (Some(Self::Snappy), _) => Err("Snappy is for Parquet only".to_owned()),
            (None, named) => named.available(),
            (Some(chosen), named) if [chosen, named].contains(&Self::None) || chosen == named => {
                chosen.available()
            }
            _ => Err("its extension and `.compress(..)` disagree".to_owned()),
        }
    }

    /// The compression of a text sink. `file` is its path, unless it writes a directory.
    pub(crate) fn for_text(file: Option<&Path>, chosen: Option<Self>) -> Result<Self, String> {
        let promise = Promise::of(file);
        match (chosen, &promise) {
            (Some(Self::Snappy), _) => Err("Snappy is for Parquet only".to_owned()),
            (_, None) => chosen.unwrap_or(Self::None).available(),
            (Some(Self::None), Some(Promise { codec: Some(Self::Xz | Self::Bzip2), .. })) => {
                Ok(Self::None)
            }
            (_, Some(Promise { ending, codec: Some(codec) })) if *codec != Self::Snappy => {
                codec.available().map_err(|feature| {
                    format!(
                        "Flume does not write `{ending}` files unless asked: {feature}. Or end its \
                         name in `.gz` or `.zst`, or add `.compress(\"none\")` if it is plain text"
                    )
                })?;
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
    #[doc(hidden)]
    pub fn for_parquet(file: Option<&Path>, chosen: Option<Self>) -> Result<Self, String> {
        let codec = chosen.unwrap_or(Self::Snappy);
        match Promise::of(file) {
            _ if matches!(codec, Self::Xz | Self::Bzip2) => {
                Err(format!("Parquet is not compressed by {}; use \"zstd\"", codec.as_ref()))
            }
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
            Self::Xz => ".xz",
            Self::Bzip2 => ".bz2",
            Self::None | Self::Snappy => "",
        }
    }

    /// Makes `bytes` one gzip member, zstd frame or the like. Each format allows many in a file,
    /// which lets every worker compress its own.
    pub(crate) fn apply(self, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        match self {
            Self::None | Self::Snappy => Ok(bytes),
            Self::Gzip => {
                // The usual level 6 takes up to twice as long, to save at most 4% of the size.
                let level = flate2::Compression::new(5);
                let mut member = flate2::write::GzEncoder::new(Vec::new(), level);
                member.write_all(&bytes)?;
                member.finish()
            }
            Self::Zstd => {
                let mut frame = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
                frame.include_checksum(true)?;
                frame.compress(&bytes)
            }
            #[cfg(feature = "xz")]
            Self::Xz => {
                use liblzma::stream::{Check, Filters, LzmaOptions, Stream};
                // The usual dictionary takes 94 MB, and is far longer than one chunk.
                let mut options = LzmaOptions::new_preset(6)?;
                options.dict_size(1 << 19);
                let stream =
                    Stream::new_stream_encoder(Filters::new().lzma2(&options), Check::Crc64)?;
                let mut member = liblzma::write::XzEncoder::new_stream(Vec::new(), stream);
                member.write_all(&bytes)?;
                member.finish()
            }
            #[cfg(feature = "bzip2")]
            Self::Bzip2 => {
                let mut member = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
                member.write_all(&bytes)?;
                member.finish()
            }
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            missing => Err(io::Error::other(missing.available().err().unwrap_or_default())),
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
