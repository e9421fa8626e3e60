//! What stands in for the system calls of Linux on other systems.

use std::io;
use std::path::Path;

pub(crate) fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn start_writeback(_: &std::fs::File, _: std::ops::Range<u64>) {}

pub(crate) fn has_access_list(_: &Path) -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(unix)]
pub(crate) fn copy_access_list(_: &Path, _: &Path, _: &str) -> io::Result<()> {
    Ok(())
}
