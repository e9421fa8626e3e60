//! What a source takes as its `paths`, and the files that they name.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::sink::Outputs;
use crate::store::access::{self, InputFile};
use flume_core::stage::Run;
use flume_core::{Error, ErrorKind, Result};

/// A file, a glob, a directory, or a list of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a path or a list of paths",
    note = "give a `&str`, `String`, `&Path` or `PathBuf`, or an array, slice or `Vec` of them"
)]
pub trait Paths {
    /// Appends each path.
    fn list(&self, paths: &mut Vec<PathBuf>);
}

macro_rules! one_path {
    ($($path:ty),*) => {$(
        impl Paths for $path {
            fn list(&self, paths: &mut Vec<PathBuf>) {
                paths.push(PathBuf::from(self));
            }
        }
    )*};
}
one_path!(str, String, Path, PathBuf, OsStr, OsString);

macro_rules! behind_pointer {
    ($($pointer:ty $(: $bound:ident)?),*) => {$(
        impl<P: Paths + ?Sized $(+ $bound)?> Paths for $pointer {
            fn list(&self, paths: &mut Vec<PathBuf>) {
                (**self).list(paths);
            }
        }
    )*};
}
behind_pointer!(&P, Box<P>, Arc<P>, Cow<'_, P>: ToOwned);

impl<P: Paths> Paths for [P] {
    fn list(&self, paths: &mut Vec<PathBuf>) {
        self.iter().for_each(|path| path.list(paths));
    }
}

impl<P: Paths, const N: usize> Paths for [P; N] {
    fn list(&self, paths: &mut Vec<PathBuf>) {
        self.as_slice().list(paths);
    }
}

impl<P: Paths> Paths for Vec<P> {
    fn list(&self, paths: &mut Vec<PathBuf>) {
        self.as_slice().list(paths);
    }
}

/// The paths that a source was given.
pub(crate) struct Selection {
    patterns: Vec<PathBuf>,
    pub(crate) allow_empty: bool,
}

impl Selection {
    pub(crate) fn new(paths: &(impl Paths + ?Sized)) -> Self {
        let mut patterns = Vec::new();
        paths.list(&mut patterns);
        Self { patterns, allow_empty: false }
    }

    /// Finds the files, and tells the run that they are its inputs.
    pub(crate) fn resolve(&self, run: &Run) -> Result<Vec<InputFile>> {
        const ADVICE: &str = "add `.allow_empty()` if no input is fine";
        if self.patterns.is_empty() && !self.allow_empty {
            let message = format_args!("the list of paths is empty; {ADVICE}");
            return Err(Error::new(ErrorKind::Config, message));
        }
        let mut files = Vec::new();
        for pattern in &self.patterns {
            let found = access::expand(pattern)?;
            if found.is_empty() && !self.allow_empty {
                let cause = if pattern.is_dir() { "it holds no files" } else { "no such file" };
                let action = format_args!("read {}", pattern.display());
                return Err(Error::io(action, format_args!("{cause}; {ADVICE}")));
            }
            files.extend(found);
        }
        let paths: Vec<_> = files.iter().map(|file| file.shown.clone()).collect();
        run.attached::<Outputs>().declare_inputs(&self.patterns, &paths)?;
        Ok(files)
    }
}

/// Bytes that change when `files` or the `settings` they are read with do. A pipe has none.
pub(crate) fn fingerprint(
    files: &[InputFile],
    settings: &impl serde::Serialize,
) -> Option<Vec<u8>> {
    let can_tell = files.iter().all(|file| file.version.is_some());
    serde_json::to_vec(&(files, settings)).ok().filter(|_| can_tell)
}
