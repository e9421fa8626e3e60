//! Spill files. They have no name, so the system deletes them when the last block in one is
//! dropped or the process dies, and no other run or user can open them.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Block, Reservation};
use crate::shuffle::hints;
use crate::stage::lock;
use crate::{Error, Result};

pub(super) struct SpillFile {
    file: File,
    end: AtomicU64,
    folder: PathBuf,
    /// Pays for the lists that hold its blocks, with their spare capacity.
    listing: Mutex<Reservation>,
}

/// Where bytes are in a spill file. The checksum never leaves memory.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    offset: u64,
    checksum: u32,
}

fn write_error(folder: &Path, cause: io::Error) -> Error {
    let advice = "FLUME_TEMP_DIR chooses another folder";
    Error::io(format_args!("spill to {}", folder.display()), format_args!("{cause} ({advice})"))
}

impl SpillFile {
    pub(super) fn create(folder: &Path, listing: Reservation) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(|cause| write_error(folder, cause))?;
        Ok(Self {
            file,
            end: AtomicU64::new(0),
            folder: folder.to_owned(),
            listing: Mutex::new(listing),
        })
    }

    pub(super) fn append(&self, bytes: &[u8]) -> Result<Extent> {
        let offset = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        write_at(&self.file, bytes, offset).map_err(|cause| write_error(&self.folder, cause))?;
        lock(&self.listing).grow(2 * size_of::<Block>());
        Ok(Extent { offset, checksum: crc32fast::hash(bytes) })
    }

    pub(super) fn read_ahead(&self, extent: Extent, length: usize) {
        hints::read_ahead(&self.file, extent.offset, length);
    }

    pub(super) fn read(&self, extent: Extent, into: &mut [u8]) -> Result<()> {
        let checked = read_at(&self.file, into, extent.offset).and_then(|()| {
            let intact = crc32fast::hash(into) == extent.checksum;
            intact.then_some(()).ok_or_else(|| io::Error::other("its checksum does not match"))
        });
        let folder = self.folder.display();
        checked.map_err(|cause| Error::io(format_args!("read a spill file in {folder}"), cause))
    }
}

#[cfg(unix)]
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(unix)]
fn read_at(file: &File, into: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, into, offset)
}

#[cfg(windows)]
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let written = std::os::windows::fs::FileExt::seek_write(file, bytes, offset)?;
    (written == bytes.len()).then_some(()).ok_or(io::ErrorKind::WriteZero.into())
}

#[cfg(windows)]
fn read_at(file: &File, into: &mut [u8], offset: u64) -> io::Result<()> {
    let read = std::os::windows::fs::FileExt::seek_read(file, into, offset)?;
    (read == into.len()).then_some(()).ok_or(io::ErrorKind::UnexpectedEof.into())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::shuffle::storage::Pool;

    fn create(folder: &Path) -> SpillFile {
        SpillFile::create(folder, Arc::new(Pool::new(0, 1)).open_account()).unwrap()
    }

    #[test]
    fn a_changed_byte_is_noticed_and_the_folder_stays_empty() {
        let folder = tempfile::tempdir().unwrap();
        let spill = create(folder.path());
        let (first, second) = (spill.append(b"first").unwrap(), spill.append(b"other").unwrap());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);

        write_at(&spill.file, b"!", 2).unwrap();
        let mut bytes = [0; 5];
        assert!(spill.read(first, &mut bytes).unwrap_err().to_string().contains("checksum"));
        spill.read(second, &mut bytes).unwrap();
        assert_eq!(&bytes, b"other");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_is_an_error_that_says_what_to_do() {
        let folder = tempfile::tempdir().unwrap();
        let mut spill = create(folder.path());
        spill.file = File::options().write(true).open("/dev/full").unwrap();
        let message = spill.append(b"bytes").err().unwrap().to_string();
        assert!(message.contains("os error 28") && message.contains("FLUME_TEMP_DIR"), "{message}");
    }
}
