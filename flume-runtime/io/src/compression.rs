//! The codecs that sinks write.

use std::io::{self, Write};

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
