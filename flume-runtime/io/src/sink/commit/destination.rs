//! Where an output really goes.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use super::stream::StreamOutput;
use crate::sink::disk::mounts::is_mounted;
use crate::sink::target::OutputKind;
use crate::store::location::Location;

pub(super) enum Destination {
    Stream(StreamOutput),
    Local(PathBuf),
    /// The key has no slash at either end.
    #[cfg(feature = "s3")]
    S3 {
        bucket: String,
        key: String,
    },
}

impl Destination {
    pub fn of(path: &Path, kind: OutputKind) -> io::Result<Self> {
        Ok(match Location::of(path).map_err(io::Error::other)? {
            Location::Standard => Self::Stream(StreamOutput::standard()),
            #[cfg(feature = "s3")]
            Location::S3 { bucket, key } => {
                Self::S3 { bucket: bucket.to_owned(), key: key.trim_matches('/').to_owned() }
            }
            _ => match StreamOutput::at(path).filter(|_| kind == OutputKind::File) {
                Some(stream) => Self::Stream(stream),
                None => Self::local(resolve_local(path)?)?,
            },
        })
    }

    fn local(place: PathBuf) -> io::Result<Self> {
        if place.is_file() && is_mounted(&place) {
            return Err(io::Error::other(
                "the file is a mount point, so it cannot be replaced in one step; mount the \
                 folder that holds it instead",
            ));
        }
        Ok(Self::Local(place))
    }

    /// What [`resolve`] gives for its path. A stream has no place that a job could replace.
    pub(super) fn place(&self) -> Option<PathBuf> {
        match self {
            Self::Stream(_) => None,
            Self::Local(place) => Some(place.clone()),
            #[cfg(feature = "s3")]
            Self::S3 { bucket, key } => Some(format!("s3://{bucket}/{key}").into()),
        }
    }
}

/// One spelling for all that name the same place, whether or not it exists.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    match Location::of(path).map_err(io::Error::other)? {
        Location::Local(path) => resolve_local(path),
        Location::Standard => Ok(path.to_owned()),
        Location::S3 { bucket, key } => Ok(format!("s3://{bucket}/{key}").into()),
    }
}

/// The absolute path with no links or dots in it.
fn resolve_local(path: &Path) -> io::Result<PathBuf> {
    // Collecting drops a final slash, behind which a link would not be seen as one.
    let path: PathBuf = std::path::absolute(path)?.components().collect();
    match path.canonicalize() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let Some(parent) = path.parent() else { return Err(cause) };
            let mut resolved = resolve_local(parent)?;
            match path.components().next_back() {
                Some(Component::Normal(name)) => match fs::read_link(resolved.join(name)) {
                    Ok(link) => return resolve_local(&resolved.join(link)),
                    Err(_) => resolved.push(name),
                },
                _ => drop(resolved.pop()),
            }
            Ok(resolved)
        }
        found => found,
    }
}
