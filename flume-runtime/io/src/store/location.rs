//! Where a path points: a file, a standard stream or an object. Sources and sinks both ask here.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Store;

static SCHEMES: OnceLock<&[Scheme]> = OnceLock::new();

/// A store other than the local disk, and the paths that lead to it.
pub struct Scheme {
    /// What such a path may have before its `://`. The first is the usual one.
    pub names: &'static [&'static str],
    /// What messages call the store.
    pub title: &'static str,
    /// What the names of its environment variables start with. Workers get the driver's.
    pub variables: &'static [&'static str],
    /// Keeps the files.
    pub store: &'static dyn Store,
}

/// Gives this process its stores, before any path is looked at. Later calls do nothing.
pub fn register(schemes: &'static [Scheme]) {
    SCHEMES.get_or_init(|| schemes);
}

pub(super) fn schemes() -> &'static [Scheme] {
    SCHEMES.get().copied().unwrap_or_default()
}

/// What a path stands for.
#[derive(Clone, Copy)]
pub enum Location<'a> {
    /// A file or a folder of this machine.
    Local,
    /// `"-"`: standard input to a source, and standard output to a sink.
    Standard,
    /// `scheme://bucket/key`.
    Remote {
        /// The store that it names.
        scheme: &'static Scheme,
        /// What comes before the next slash.
        bucket: &'a str,
        /// The rest, which may be empty.
        key: &'a str,
    },
}

impl<'a> Location<'a> {
    /// The error says why nothing can be read or written at `path`.
    pub fn of(path: &'a Path) -> Result<Self, String> {
        if path.as_os_str() == "-" {
            return Ok(Self::Standard);
        }
        let Some((name, rest)) = path.to_str().and_then(split_scheme) else {
            return Ok(Self::Local);
        };
        let is_among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        let scheme = schemes().iter().find(|scheme| is_among(scheme.names));
        let is_s3 = is_among(&["s3", "s3a", "s3n"]);
        let Some(title) = scheme.map(|scheme| scheme.title).or(is_s3.then_some("S3")) else {
            return Err(format!(
                "`{name}://` is not supported; give a local path or an `s3://` one, and start a \
                 local name that has a colon with `./`"
            ));
        };
        let Some(rest) = rest.strip_prefix('/') else {
            return Err(format!("a path on {title} starts with `{name}://`"));
        };
        let scheme = scheme.ok_or("`s3://` paths need the `s3` feature of flume-runtime")?;
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        Ok(Self::Remote { scheme, bucket, key })
    }

    /// Whether `path` names a file or a folder of this machine.
    pub fn is_local(path: &Path) -> bool {
        matches!(Location::of(path), Ok(Location::Local))
    }

    /// Whether `path` is on a store that is reached by requests.
    pub fn is_remote(path: &Path) -> bool {
        matches!(Location::of(path), Ok(Location::Remote { .. }))
    }
}

/// The path of `name` in a remote `folder`. Unlike [`Path::join`], it uses a slash on any system.
pub fn child(folder: &Path, name: &str) -> PathBuf {
    format!("{}/{name}", folder.to_string_lossy().trim_end_matches('/')).into()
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
        for path in ["a/b", "C:/data", "./gs://b", "logs/12:/x", "at 10:/x", "./-"] {
            assert!(Location::is_local(Path::new(path)), "{path}");
        }
        let refusal = |path| Location::of(Path::new(path)).err().unwrap();
        for path in ["gs://b/k", "hdfs:///k", "dbfs:/k", "file:///k", "s3:/b/k"] {
            assert!(refusal(path).contains("://"), "{path}");
        }
        for path in ["s3://b/k/l", "s3a://b/k/l", "S3N://b/k/l"] {
            assert!(refusal(path).contains("the `s3` feature"), "{path}");
        }
    }
}
