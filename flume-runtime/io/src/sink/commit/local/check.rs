//! Whether what is at a local path may be replaced or added to.

use std::path::Path;
use std::{fs, io};

use crate::sink::disk::is_pinned;
use crate::sink::names::{foreign, is_of_an_output, within};
use crate::sink::staging::sweep;
use crate::sink::target::{Mode, OutputKind};

/// Refuses to replace anything but a file, or a directory that holds only an earlier output.
pub(in crate::sink::commit) fn check(place: &Path, kind: OutputKind, mode: Mode) -> io::Result<()> {
    let found = match fs::metadata(place) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        found => found?,
    };
    let reason = match kind {
        OutputKind::File if found.is_file() => return Ok(()),
        OutputKind::File if found.is_dir() => {
            "it is a directory; end the path in `/` to write part files, or name a file"
        }
        OutputKind::File => "it is not a regular file, so it cannot be replaced",
        _ if !found.is_dir() => "it is a file, and a path that ends in `/` is a directory",
        _ if !mode.replaces_all() => return check_writable(place, ""),
        _ if is_pinned(place) => {
            "a mount point or the working directory cannot be replaced; name a folder in it"
        }
        _ => return check_only_output(place, ""),
    };
    Err(io::Error::other(reason))
}

/// A rename in its parent could get around a folder's mode, but the mode says to leave it alone.
pub(super) fn check_writable(place: &Path, folder: &str) -> io::Result<()> {
    let is_read_only = |found: fs::Metadata| cfg!(unix) && found.permissions().readonly();
    if !fs::metadata(place.join(folder)).is_ok_and(is_read_only) {
        return Ok(());
    }
    let what = if folder.is_empty() { "the directory" } else { folder };
    Err(io::Error::new(io::ErrorKind::PermissionDenied, format!("{what} is read-only")))
}

fn check_only_output(place: &Path, folder: &str) -> io::Result<()> {
    check_writable(place, folder)?;
    // A run that wrote one partition by itself was staged in here.
    sweep(&place.join(folder));
    let mut is_empty = true;
    for entry in fs::read_dir(place.join(folder))? {
        let entry = entry?;
        let (found, path) =
            (entry.metadata()?, within(folder, &entry.file_name().to_string_lossy()));
        is_empty = false;
        if found.is_dir() {
            check_only_output(place, &path)?;
        } else if !found.is_file() || !is_of_an_output(&path, found.len()) {
            return Err(foreign(path));
        }
    }
    if is_empty && !folder.is_empty() { Err(foreign(folder)) } else { Ok(()) }
}
