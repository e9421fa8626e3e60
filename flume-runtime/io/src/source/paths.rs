//! What a source takes as its `paths`.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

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
