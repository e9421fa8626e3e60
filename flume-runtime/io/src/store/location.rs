//! Where a path points: a file, a standard stream or an object. Sources and sinks both ask here.

use std::path::Path;

/// Hadoop's `s3a` and `s3n` name the same objects as `s3`.
const S3_SCHEMES: [&str; 3] = ["s3", "s3a", "s3n"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location<'a> {
    Local(&'a Path),
    /// `"-"`: standard input to a source, and standard output to a sink.
    Standard,
    S3 {
        bucket: &'a str,
        key: &'a str,
    },
}

impl<'a> Location<'a> {
    /// The error says why nothing can be read or written at `path`.
    pub fn of(path: &'a Path) -> Result<Self, String> {
        if path.as_os_str() == "-" {
            return Ok(Self::Standard);
        }
        let Some((scheme, rest)) = path.to_str().and_then(split_scheme) else {
            return Ok(Self::Local(path));
        };
        if !S3_SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)) {
            return Err(format!(
                "`{scheme}://` is not supported; give a local path or an `s3://` one, and start a \
                 local name that has a colon with `./`"
            ));
        }
        let Some(rest) = rest.strip_prefix('/') else {
            return Err(format!("a path on S3 starts with `{scheme}://`"));
        };
        if !cfg!(feature = "s3") {
            return Err("`s3://` paths need the `s3` feature of flume-runtime".to_owned());
        }
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        Ok(Self::S3 { bucket, key })
    }

    pub(crate) fn is_remote(path: &Path) -> bool {
        matches!(Location::of(path), Ok(Location::S3 { .. }))
    }
}

/// The scheme, and what follows its `:/`. A single letter is a Windows drive.
fn split_scheme(path: &str) -> Option<(&str, &str)> {
    path.split_once(":/").filter(|(scheme, _)| {
        scheme.len() > 1
            && scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_scheme_makes_a_path_remote() {
        for path in ["a/b", "C:/data", "./gs://b", "logs/12:/x", "at 10:/x", "./-"].map(Path::new) {
            assert_eq!(Location::of(path), Ok(Location::Local(path)));
        }
        for path in ["gs://b/k", "hdfs:///k", "dbfs:/k", "file:///k", "s3:/b/k"] {
            assert!(Location::of(Path::new(path)).unwrap_err().contains("://"), "{path}");
        }
        for path in ["s3://b/k/l", "s3a://b/k/l", "S3N://b/k/l"] {
            let expected = Location::S3 { bucket: "b", key: "k/l" };
            assert_eq!(
                Location::of(Path::new(path)).ok(),
                cfg!(feature = "s3").then_some(expected)
            );
        }
    }
}
