//! Everything that sources ask of a file system: listing, and reading by range or as a stream.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use crate::store::s3;
use flume_core::{Error, ErrorKind, Result};

/// One file of a source, as it was when the source was opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InputFile {
    /// The path as the user would write it.
    pub(crate) shown: PathBuf,
    /// The absolute path.
    pub(crate) path: PathBuf,
    pub(crate) len: u64,
    /// Changes when the file does. A pipe has none, and can be read only once, from its start.
    pub(crate) version: Option<String>,
}

impl InputFile {
    fn local(shown: PathBuf, metadata: &Metadata) -> Result<Self> {
        let path = std::path::absolute(&shown).map_err(|cause| unreadable(&shown, cause))?;
        let version = metadata.is_file().then(|| {
            let modified = metadata.modified().ok().and_then(|t| t.duration_since(UNIX_EPOCH).ok());
            modified.unwrap_or_default().as_nanos().to_string()
        });
        Ok(Self { shown, path, len: if metadata.is_file() { metadata.len() } else { 0 }, version })
    }

    /// The name that `with_file` and a `Reject` give.
    pub(crate) fn name(&self) -> Arc<str> {
        self.shown.to_string_lossy().into()
    }

    pub(crate) fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        unreadable(&self.shown, cause)
    }

    pub(crate) fn open(&self) -> Result<Handle> {
        #[cfg(feature = "s3")]
        if s3::split(&self.path).is_some() {
            let object = s3::input::OpenObject::new(&self.path, self.len, self.version.clone());
            return object
                .map(|object| Handle::S3(object.into()))
                .map_err(|cause| self.unreadable(cause));
        }
        File::open(&self.path).map(Handle::Local).map_err(|cause| self.unreadable(cause))
    }
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::io(format_args!("read {}", path.display()), cause)
}

/// An open file.
pub(crate) enum Handle {
    Local(File),
    #[cfg(feature = "s3")]
    S3(Box<s3::input::OpenObject>),
}

impl Handle {
    /// Fills `buffer` from `offset`. The range must lie within the file's listed length.
    pub(crate) fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match self {
            Self::Local(file) => read_exact_at(file, buffer, offset),
            #[cfg(feature = "s3")]
            Self::S3(object) => object.read_at(buffer, offset),
        }
        .map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it shrank while the job ran"),
            _ => cause,
        })
    }

    /// The whole of a file that nothing has read yet.
    pub(crate) fn into_stream(self) -> Box<dyn Read + Send> {
        match self {
            Self::Local(file) => Box::new(file),
            #[cfg(feature = "s3")]
            Self::S3(object) => object,
        }
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(not(unix))]
fn read_exact_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    file.read_exact(buffer)
}

/// The files of one path, directory or glob, in the order of their names.
pub(crate) fn expand(pattern: &Path) -> Result<Vec<InputFile>> {
    match s3::split(pattern) {
        #[cfg(feature = "s3")]
        Some((bucket, key)) => {
            return s3::input::expand(bucket, key).map_err(|cause| unreadable(pattern, cause));
        }
        #[cfg(not(feature = "s3"))]
        Some(_) => return Err(unreadable(pattern, s3::NEEDS_FEATURE)),
        None => {}
    }
    let mut files = Vec::new();
    // A name that exists is never a glob, so `data[1].csv` means that file.
    match (fs::metadata(pattern), as_glob(pattern)) {
        (Ok(_), _) => add(pattern.to_owned(), &mut files)?,
        (Err(_), Some(glob)) => add_matches(pattern, &glob, &mut files)?,
        (Err(cause), None) if cause.kind() == io::ErrorKind::NotFound => {}
        (Err(cause), None) => return Err(unreadable(pattern, cause)),
    }
    Ok(files)
}

/// `pattern` with the directories that exist escaped, if the rest of it has a wildcard.
fn as_glob(pattern: &Path) -> Option<String> {
    let base = pattern.ancestors().find(|base| base.is_dir()).unwrap_or(Path::new(""));
    let rest = pattern.strip_prefix(base).ok()?.to_str()?;
    let glob = Path::new(&glob::Pattern::escape(base.to_str()?)).join(rest);
    rest.contains(['*', '?', '[']).then(|| glob.to_string_lossy().into_owned())
}

fn add_matches(pattern: &Path, glob: &str, files: &mut Vec<InputFile>) -> Result<()> {
    let malformed = |cause: glob::PatternError| {
        let message = format!("{} is neither a file nor a glob: {}", pattern.display(), cause.msg);
        Error::new(ErrorKind::Config, message)
    };
    let visible =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let lists_directory = pattern.ends_with("*") || pattern.ends_with("**");
    let glob = if pattern.ends_with("**") { &glob[..glob.len() - 1] } else { glob };
    let mut last_directory: Option<PathBuf> = None;
    let mut matches = glob::glob_with(glob, visible)
        .map_err(malformed)?
        .map(|path| path.map_err(|cause| unreadable(cause.path(), cause.error())))
        .collect::<Result<Vec<_>>>()?;
    matches.sort();
    for path in matches {
        // `**` matches a directory and also what is in it.
        let is_added = last_directory.as_ref().is_some_and(|parent| path.starts_with(parent));
        if is_added || lists_directory && is_hidden(&path) {
            continue;
        }
        if path.is_dir() {
            last_directory = Some(path.clone());
        }
        add(path, files)?;
    }
    Ok(())
}

/// Whether a directory's entry is a marker or a work file, such as `_SUCCESS`.
pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'_' | b'.', ..]))
}

fn add(path: PathBuf, files: &mut Vec<InputFile>) -> Result<()> {
    let metadata = fs::metadata(&path).map_err(|cause| unreadable(&path, cause))?;
    if !metadata.is_dir() {
        files.push(InputFile::local(path, &metadata)?);
        return Ok(());
    }
    let mut entries = fs::read_dir(&path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        .map_err(|cause| unreadable(&path, cause))?;
    entries.retain(|entry| !is_hidden(entry));
    entries.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    entries.into_iter().try_for_each(|entry| add(entry, files))
}
