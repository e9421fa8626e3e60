//! The system calls of Linux that the standard library lacks.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{XattrFlags, getxattr, removexattr, setxattr};

use super::files::{DEFAULT_ACCESS_LIST, OWN_ACCESS_LIST};

/// Swaps two files or directories in one step. It goes through the C library, where the tests of
/// faults intercept it.
pub(crate) fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    let (a, b) = (CString::new(a.as_os_str().as_bytes())?, CString::new(b.as_os_str().as_bytes())?);
    let here = libc::AT_FDCWD;
    // SAFETY: both pointers are to NUL-terminated strings that outlive the call.
    match unsafe { libc::renameat2(here, a.as_ptr(), here, b.as_ptr(), libc::RENAME_EXCHANGE) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Has the disk start on `range` now, so that the final sync finds little left to do. That sync
/// also reports any error.
pub(crate) fn start_writeback(file: &File, range: Range<u64>) {
    // A page that the next chunk will dirty again is left for that chunk.
    let [start, end] = [range.start, range.end].map(|offset| (offset & !0xffff) as i64);
    let flags = libc::SYNC_FILE_RANGE_WRITE;
    // SAFETY: the call takes no pointer, and the descriptor is open.
    unsafe { libc::sync_file_range(file.as_raw_fd(), start, end - start, flags) };
}

fn access_list(path: &Path, list: &str) -> Option<Vec<u8>> {
    // Linux allows no longer value, and rustix cannot be asked for the length.
    let mut value = vec![0; 64 << 10];
    let len = getxattr(path, list, &mut value[..]).ok()?;
    (len > 0).then(|| value[..len].to_vec())
}

/// Whether more than its mode says who may use a directory.
pub(crate) fn has_access_list(directory: &Path) -> io::Result<bool> {
    let has = |list| access_list(directory, list).is_some();
    Ok(has(OWN_ACCESS_LIST) || has(DEFAULT_ACCESS_LIST))
}

/// Gives `to` the `list` that `from` has, or none if that has none.
pub(crate) fn copy_access_list(from: &Path, to: &Path, list: &str) -> io::Result<()> {
    match access_list(from, list) {
        wanted if wanted == access_list(to, list) => Ok(()),
        Some(wanted) => Ok(setxattr(to, list, &wanted, XattrFlags::empty())?),
        None => Ok(removexattr(to, list)?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_list_is_found_copied_and_removed() {
        // The format's version, then a tag, permissions and an id for each entry.
        let words: [u32; 11] = [2, 0x7_0001, !0, 0x4_0002, 0, 0x4, !0, 0x4_0010, !0, 0x20, !0];
        let value = words.map(u32::to_le_bytes).concat();
        for list in [OWN_ACCESS_LIST, DEFAULT_ACCESS_LIST] {
            let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
            let [with, copy, without] = folders.each_ref().map(|folder| folder.path());
            setxattr(with, list, &value, XattrFlags::empty()).unwrap();
            copy_access_list(with, copy, list).unwrap();
            assert_eq!(access_list(copy, list).as_ref(), Some(&value));
            assert!(has_access_list(copy).unwrap());
            copy_access_list(without, copy, list).unwrap();
            assert!(!has_access_list(copy).unwrap());
        }
    }
}
