//! Whether what is at a local path may be replaced or added to.

use std::path::Path;
use std::{fs, io};

use crate::sink::names::{is_hidden_folder, within};
use crate::sink::staging::{refuse_mount_inside, sweep};
use crate::sink::target::{Mode, OutputKind};
use crate::store::disk::files::must_stay_in_place;
use crate::store::disk::mounts::is_mounted;

/// Refuses what is of another kind than the output, or may not be changed.
pub(crate) fn check(place: &Path, kind: OutputKind, mode: Mode) -> io::Result<()> {
    let found = match fs::metadata(place) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        found => found?,
    };
    let reason = match kind {
        _ if found.is_file() && is_mounted(place) => {
            "the file is a mount point, so it cannot be replaced in one step; mount the folder that \
             holds it instead"
        }
        OutputKind::File if found.is_file() => return Ok(()),
        OutputKind::File if found.is_dir() => {
            "it is a directory; end the path in `/` to write part files, or name a file"
        }
        OutputKind::File => "it is not a regular file, so it cannot be replaced",
        _ if !found.is_dir() => "it is a file, and a path that ends in `/` is a directory",
        _ if !mode.replaces_all() => return check_writable(place, ""),
        _ if must_stay_in_place(place) => {
            "a mount point or the working directory cannot be replaced; name a folder in it"
        }
        _ => return check_all_writable(place, ""),
    };
    Err(io::Error::other(reason))
}

/// For a dry run: refuses what making a staging folder for `place` would have shown to be wrong.
pub(crate) fn check_without_staging(place: &Path, mode: Mode) -> io::Result<()> {
    // Where it can, the system gives such a file no name, and the folder stays as it was.
    let try_writing = |folder: &Path| tempfile::tempfile_in(folder).map(drop);
    if !mode.replaces_all() && place.is_dir() {
        return try_writing(place);
    }
    let parent = place.ancestors().skip(1).find(|folder| folder.exists());
    try_writing(parent.ok_or(io::ErrorKind::InvalidInput)?)?;
    if place.is_dir() { refuse_mount_inside(place) } else { Ok(()) }
}

/// A rename in its parent could get around a folder's mode, but the mode says to leave it alone.
pub(crate) fn check_writable(place: &Path, folder: &str) -> io::Result<()> {
    let is_read_only = |found: fs::Metadata| cfg!(unix) && found.permissions().readonly();
    if !fs::metadata(place.join(folder)).is_ok_and(is_read_only) {
        return Ok(());
    }
    let what = if folder.is_empty() { "the directory" } else { folder };
    Err(io::Error::new(io::ErrorKind::PermissionDenied, format!("{what} is read-only")))
}

/// Also removes what killed runs left in the tree, which is in nobody's way.
fn check_all_writable(place: &Path, folder: &str) -> io::Result<()> {
    check_writable(place, folder)?;
    sweep(&place.join(folder));
    for entry in fs::read_dir(place.join(folder)).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !is_hidden_folder(&name) {
            check_all_writable(place, &within(folder, &name))?;
        }
    }
    Ok(())
}
