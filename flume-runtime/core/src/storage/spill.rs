//! Spill files. They have no name, so the system deletes them when the last block in one is
//! dropped or the process dies, and no other run or user can open them.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::packer::{Packer, unpack};
use super::pool::Reservation;
use crate::hints;
use crate::lock;
use crate::{Error, Result};

pub(super) struct SpillFile {
    file: File,
    end: AtomicU64,
    packer: Packer,
    folder: PathBuf,
    /// Pays for the lists that hold its blocks, with their spare capacity.
    listing: Mutex<Reservation>,
}

/// Where bytes are in a spill file. The checksum never leaves memory.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) offset: u64,
    length: usize,
    /// How much of the file after it is set aside for it.
    room: u32,
    checksum: u32,
    packed: bool,
}

/// Bytes as they go into a spill file.
pub(super) enum Stored<'a> {
    Plain(&'a [u8]),
    Packed(Vec<u8>),
}

impl Stored<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Plain(bytes) => bytes,
            Self::Packed(bytes) => bytes,
        }
    }

    fn is_packed(&self) -> bool {
        matches!(self, Self::Packed(_))
    }
}

impl Extent {
    /// Grows to cover `next` if it can, and gives the offset at which to write that.
    pub(super) fn claim(&mut self, next: &Stored<'_>) -> Option<u64> {
        let length = u32::try_from(next.bytes().len()).ok()?;
        self.room = self.room.checked_sub(length).filter(|_| self.packed == next.is_packed())?;
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        checksum.update(next.bytes());
        self.checksum = checksum.finalize();
        let offset = self.offset + self.length as u64;
        self.length += next.bytes().len();
        Some(offset)
    }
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
            packer: Packer::default(),
            folder: folder.to_owned(),
            listing: Mutex::new(listing),
        })
    }

    pub(super) fn prepare<'a>(&self, bytes: &'a [u8]) -> Stored<'a> {
        self.packer.pack(bytes).map_or(Stored::Plain(bytes), Stored::Packed)
    }

    /// Sets aside the place of `first`, and room after it for about `later_blocks` more of its size.
    pub(super) fn allot(&self, first: &Stored<'_>, later_blocks: usize) -> Extent {
        let length = first.bytes().len();
        // Compressed sizes vary a little.
        let margin = if first.is_packed() && later_blocks > 0 { length / 4 } else { 0 };
        let room = u32::try_from(later_blocks * length + margin).unwrap_or_default();
        let offset = self.end.fetch_add(length as u64 + u64::from(room), Ordering::Relaxed);
        let checksum = crc32fast::hash(first.bytes());
        Extent { offset, length, room, checksum, packed: first.is_packed() }
    }

    /// Charges the budget for `bytes` more of the lists that hold its blocks.
    pub(super) fn charge(&self, bytes: usize) {
        lock(&self.listing).grow(bytes);
    }

    pub(super) fn write(&self, offset: u64, stored: &Stored<'_>) -> Result<()> {
        write_at(&self.file, stored.bytes(), offset)
            .map_err(|cause| write_error(&self.folder, cause))
    }

    pub(super) fn read_ahead(&self, extent: Extent) {
        hints::read_ahead(&self.file, extent.offset, extent.length);
    }

    /// `into` is as long as the bytes were before compression.
    pub(super) fn read(&self, extent: Extent, into: &mut [u8]) -> Result<()> {
        let outcome = if extent.packed {
            let mut packed = vec![0; extent.length];
            self.read_stored(extent, &mut packed).and_then(|()| unpack(&packed, into))
        } else {
            self.read_stored(extent, into)
        };
        let folder = self.folder.display();
        outcome.map_err(|cause| Error::io(format_args!("read a spill file in {folder}"), cause))
    }

    fn read_stored(&self, extent: Extent, into: &mut [u8]) -> io::Result<()> {
        read_at(&self.file, into, extent.offset)?;
        let intact = crc32fast::hash(into) == extent.checksum;
        intact.then_some(()).ok_or_else(|| io::Error::other("its checksum does not match"))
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
    use crate::storage::Pool;

    fn create(folder: &Path) -> SpillFile {
        SpillFile::create(folder, Arc::new(Pool::new(0, 1, 1)).open_account()).unwrap()
    }

    fn append(spill: &SpillFile, bytes: &[u8]) -> Result<Extent> {
        let stored = spill.prepare(bytes);
        let extent = spill.allot(&stored, 0);
        spill.write(extent.offset, &stored).map(|()| extent)
    }

    #[test]
    fn a_changed_byte_is_noticed_and_the_folder_stays_empty() {
        let folder = tempfile::tempdir().unwrap();
        let spill = create(folder.path());
        let (first, second) =
            (append(&spill, b"first").unwrap(), append(&spill, b"other").unwrap());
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
        let message = append(&spill, b"bytes").err().unwrap().to_string();
        assert!(message.contains("os error 28") && message.contains("FLUME_TEMP_DIR"), "{message}");
    }
}
