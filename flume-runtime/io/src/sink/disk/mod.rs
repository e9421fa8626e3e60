//! The system calls that make outputs durable and swap them in.

#![allow(unsafe_code)]

pub(super) mod mounts;

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::Path;

#[cfg(unix)]
pub(super) use platform::copy_access_list;
pub(super) use platform::{exchange, has_access_list, start_writeback};

use super::parallel::try_each;

const SYNC_THREADS: usize = 16;

/// Waits until these files and directories are on the disk.
pub(super) fn sync_all(paths: impl IntoIterator<Item: AsRef<Path> + Send>) -> io::Result<()> {
    let paths = Vec::from_iter(paths);
    let threads = if paths.len() <= SYNC_THREADS { 1 } else { SYNC_THREADS };
    try_each(paths, threads, |path| sync(path.as_ref()))
}

fn sync(path: &Path) -> io::Result<()> {
    if cfg!(windows) && path.is_dir() {
        return Ok(());
    }
    match File::options().read(true).write(cfg!(windows)).open(path)?.sync_all() {
        // Some network file systems cannot sync a directory.
        Err(cause) if is_unsupported(&cause) && path.is_dir() => Ok(()),
        synced => synced,
    }
}

pub(super) fn is_unsupported(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
}

pub(super) fn is_mount_point(directory: &Path) -> bool {
    let device = |path: &Path| fs::metadata(path).ok().map(|found| identity(&found).0);
    let differs = |parent: &Path| device(directory).is_some_and(|own| Some(own) != device(parent));
    directory.parent().is_none_or(differs) || mounts::is_mounted(directory)
}

/// Whether a directory is a mount point or holds the working directory, and so must stay in place.
pub(super) fn is_pinned(directory: &Path) -> bool {
    is_mount_point(directory)
        || std::env::current_dir().is_ok_and(|working| working.starts_with(directory))
}

/// A file's device and its number there.
#[cfg(unix)]
pub(super) fn identity(metadata: &fs::Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
pub(super) fn identity(_: &fs::Metadata) -> (u64, u64) {
    (0, 0)
}

/// Makes directories that only their owner may enter. Unlike a later change of mode, this keeps
/// what they pass on from their parents: the group and the default access list.
#[cfg_attr(not(unix), allow(unused_mut))]
pub(super) fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// Lets only its owner into a directory, and lets the owner change it.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(super) fn make_private(directory: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(directory, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Gives `path` the owner, group and mode that `model` describes.
pub(super) fn copy_access(model: &fs::Metadata, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        std::os::unix::fs::chown(path, Some(model.uid()), Some(model.gid()))?;
    }
    fs::set_permissions(path, model.permissions())
}

/// The users and groups that may use a file, beyond those of its mode.
#[cfg(unix)]
#[derive(Clone, Copy)]
pub(super) enum AccessList {
    Own,
    /// The list that a directory gives to what is created in it.
    Default,
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod platform {
    use std::ffi::{CStr, CString};
    use std::ops::Range;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;

    use super::{AccessList, File, Path, io};

    /// Swaps two files or directories in one step.
    pub fn exchange(a: &Path, b: &Path) -> io::Result<()> {
        let (a, b) =
            (CString::new(a.as_os_str().as_bytes())?, CString::new(b.as_os_str().as_bytes())?);
        let here = libc::AT_FDCWD;
        // SAFETY: both pointers are to NUL-terminated strings that outlive the call.
        match unsafe { libc::renameat2(here, a.as_ptr(), here, b.as_ptr(), libc::RENAME_EXCHANGE) }
        {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn attribute(list: AccessList) -> &'static CStr {
        match list {
            AccessList::Own => c"system.posix_acl_access",
            AccessList::Default => c"system.posix_acl_default",
        }
    }

    fn access_list(path: &Path, list: AccessList) -> io::Result<Option<Vec<u8>>> {
        let (path, name) = (CString::new(path.as_os_str().as_bytes())?, attribute(list));
        let get = |value: &mut [u8]| {
            // SAFETY: both strings are NUL-terminated, and at most `value.len()` bytes are written.
            let len = unsafe {
                libc::getxattr(path.as_ptr(), name.as_ptr(), value.as_mut_ptr().cast(), value.len())
            };
            usize::try_from(len).map_err(|_| io::Error::last_os_error())
        };
        // With no room for the value, the call gives its length.
        let Ok(len @ 1..) = get(&mut []) else { return Ok(None) };
        let mut value = vec![0; len];
        let len = get(&mut value)?;
        value.truncate(len);
        Ok(Some(value))
    }

    /// Whether more than its mode says who may use a directory.
    pub fn has_access_list(directory: &Path) -> io::Result<bool> {
        let has = |list| access_list(directory, list).map(|found| found.is_some());
        Ok(has(AccessList::Own)? || has(AccessList::Default)?)
    }

    /// Gives `to` the list that `from` has, or none if that has none.
    pub fn copy_access_list(from: &Path, to: &Path, list: AccessList) -> io::Result<()> {
        let wanted = access_list(from, list)?;
        if wanted == access_list(to, list)? {
            return Ok(());
        }
        let (path, name) = (CString::new(to.as_os_str().as_bytes())?, attribute(list).as_ptr());
        // SAFETY: both strings are NUL-terminated, and the value has the length that is given.
        let status = unsafe {
            match &wanted {
                Some(new) => libc::setxattr(path.as_ptr(), name, new.as_ptr().cast(), new.len(), 0),
                None => libc::removexattr(path.as_ptr(), name),
            }
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Has the disk start on `range` now, so that the final sync finds little left to do. That
    /// sync also reports any error.
    pub fn start_writeback(file: &File, range: Range<u64>) {
        // A page that the next chunk will dirty again is left for that chunk.
        let [start, end] = [range.start, range.end].map(|offset| (offset & !0xffff) as i64);
        // SAFETY: the call takes no pointer, and the descriptor is open.
        unsafe {
            libc::sync_file_range(file.as_raw_fd(), start, end - start, libc::SYNC_FILE_RANGE_WRITE)
        };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod platform {
    use super::{File, Path, io};

    pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn has_access_list(_: &Path) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }

    #[cfg(unix)]
    pub fn copy_access_list(_: &Path, _: &Path, _: super::AccessList) -> io::Result<()> {
        Ok(())
    }

    pub fn start_writeback(_: &File, _: std::ops::Range<u64>) {}
}
