//! The system calls that make outputs durable and swap them in.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use platform::{exchange, start_writeback};

/// Disks finish many syncs at once in little more than the time of one.
const SYNC_THREADS: usize = 16;

/// Waits until these files and directories are on the disk.
pub(crate) fn sync_all(paths: &[PathBuf]) -> io::Result<()> {
    let sync_each = |paths: &[PathBuf]| paths.iter().try_for_each(|path| sync(path));
    if paths.len() <= SYNC_THREADS {
        return sync_each(paths);
    }
    std::thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(SYNC_THREADS));
        let spawn =
            |share| std::thread::Builder::new().spawn_scoped(scope, move || sync_each(share));
        let threads = shares.map(spawn).collect::<io::Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("syncing does not panic"))
    })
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

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod platform {
    use std::ffi::CString;
    use std::ops::Range;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;

    use super::{File, Path, io};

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

    pub fn start_writeback(_: &File, _: std::ops::Range<u64>) {}
}
