//! Where a path points: a file, a standard stream or an object. Sources and sinks both ask here.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Store;

static CONNECTORS: OnceLock<&[Connector]> = OnceLock::new();

/// A kind of store other than the local disk. A build knows of all, whichever it can reach.
pub struct Scheme {
    /// What such a path may have before its `://`. The first is the usual one.
    pub names: &'static [&'static str],
    /// What messages call the store.
    pub title: &'static str,
    /// The feature of `flume-runtime` that adds it.
    feature: &'static str,
}

/// Hadoop's `s3a` and `s3n` name the same objects.
pub static S3: Scheme = Scheme { names: &["s3", "s3a", "s3n"], title: "S3", feature: "s3" };
/// Azure's Blob Storage.
pub static AZURE: Scheme =
    Scheme { names: &["az", "abfs", "abfss"], title: "Azure", feature: "azure" };
/// Google Cloud Storage.
pub static GCS: Scheme = Scheme { names: &["gs"], title: "GCS", feature: "gcs" };
/// Web servers, which have files but no folders, and are only read.
pub static WEB: Scheme =
    Scheme { names: &["https", "http"], title: "a web server", feature: "http" };

impl Scheme {
    fn has_name(&self, name: &str) -> bool {
        self.names.iter().any(|known| known.eq_ignore_ascii_case(name))
    }
}

/// How this build reaches the paths of one scheme.
pub struct Connector {
    /// The paths that lead to it.
    pub scheme: &'static Scheme,
    /// What the names of its environment variables start with. Workers get the driver's.
    pub variables: &'static [&'static str],
    /// Keeps the files.
    pub store: &'static dyn Store,
}

/// Gives this process its stores, before any path is looked at. Later calls do nothing.
pub fn register(connectors: &'static [Connector]) {
    CONNECTORS.get_or_init(|| connectors);
}

pub(super) fn connectors() -> &'static [Connector] {
    CONNECTORS.get().copied().unwrap_or_default()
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
        /// The kind of store that it names.
        scheme: &'static Scheme,
        /// That store.
        store: &'static dyn Store,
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
        let Some(scheme) = [&S3, &AZURE, &GCS, &WEB].into_iter().find(|it| it.has_name(name))
        else {
            return Err(format!(
                "`{name}://` is not supported; give a local path or an `s3://`, `az://`, `gs://` or \
                 `https://` one, and start a local name that has a colon with `./`"
            ));
        };
        let Some(rest) = rest.strip_prefix('/') else {
            return Err(format!("a path on {} starts with `{name}://`", scheme.title));
        };
        let Some(connector) = connectors().iter().find(|it| it.scheme.has_name(name)) else {
            let feature = scheme.feature;
            return Err(format!("`{name}://` paths need the `{feature}` feature of flume-runtime"));
        };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        Ok(Self::Remote { scheme, store: connector.store, bucket, key })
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

/// Whether `path` is a web address, whose `?` starts a query and is no glob.
pub fn is_web(path: &Path) -> bool {
    path.to_str().and_then(split_scheme).is_some_and(|(name, _)| WEB.has_name(name))
}

/// `path` as messages and reports may give it: a web address loses its user, password and query,
/// any of which may be a secret.
pub fn shown(path: &Path) -> Cow<'_, Path> {
    let Some((name, rest)) = path.to_str().and_then(split_scheme).filter(|_| is_web(path)) else {
        return path.into();
    };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let (slashes, rest) = rest.split_at(rest.len() - rest.trim_start_matches('/').len());
    let authority = rest.split('/').next().unwrap_or_default();
    let host = authority.rfind('@').map_or(0, |at| at + 1);
    PathBuf::from(format!("{name}:/{slashes}{}", &rest[host..])).into()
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
        for (path, feature) in [("abfss://c@a/k", "azure"), ("gs://b", "gcs"), ("http://h", "http")]
        {
            assert!(refusal(path).contains(&format!("the `{feature}` feature")), "{path}");
        }
    }

    #[test]
    fn only_a_web_address_has_secrets_to_hide() {
        let shown = |path: &str| shown(Path::new(path)).display().to_string();
        assert_eq!(shown("https://me:p@ss@host:1/a@b.csv?sig=x/y#z"), "https://host:1/a@b.csv");
        assert_eq!(shown("HTTP:/me@host?sig=a@b"), "HTTP:/host");
        for path in ["s3://b/a?.csv", "abfss://c@a/k#1", "a?b"] {
            assert_eq!(shown(path), path);
        }
    }
}
