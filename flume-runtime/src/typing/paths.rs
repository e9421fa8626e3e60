//! Lets a source take any `AsRef<Path>`, or a list of them. One trait cannot cover both, so method
//! lookup tries each in turn.

use std::path::Path;

use super::Probe;
use flume_io::generated::Paths;

#[doc(hidden)]
impl<'a, T: Paths + ?Sized> Probe<&'a T> {
    #[must_use]
    pub fn __flume_paths(self) -> &'a T {
        self.0
    }
}

#[doc(hidden)]
pub trait AnyPath<'a> {
    fn __flume_paths(self) -> &'a Path;
}

impl<'a, T: AsRef<Path> + ?Sized> AnyPath<'a> for Probe<&'a T> {
    fn __flume_paths(self) -> &'a Path {
        self.0.as_ref()
    }
}

#[doc(hidden)]
pub trait AnyPaths<'a, P> {
    fn __flume_paths(&self) -> Vec<&'a Path>;
}

impl<'a, P: AsRef<Path> + 'a, T: AsRef<[P]> + ?Sized> AnyPaths<'a, P> for Probe<&'a T> {
    fn __flume_paths(&self) -> Vec<&'a Path> {
        self.0.as_ref().iter().map(P::as_ref).collect()
    }
}

/// Leaves it to the source to say what is wrong with any other type.
#[doc(hidden)]
pub trait NoPaths<T> {
    fn __flume_paths(&mut self) -> T;
}

impl<T: Copy> NoPaths<T> for Probe<T> {
    fn __flume_paths(&mut self) -> T {
        self.0
    }
}
