//! A local file that is compared with its listing after each read.

use std::fs::File;
use std::io::{self, Read};

use crate::store::OpenFile;
use crate::store::access::InputFile;
use crate::store::version::{LocalVersion, read_exact_at};

pub(super) struct LocalFile {
    /// Limited to the listed length.
    stream: io::Take<File>,
    version: Option<LocalVersion>,
    /// How far [`Read`] has got.
    position: u64,
}

impl LocalFile {
    pub(super) fn open(listed: &InputFile) -> io::Result<Self> {
        let (file, version) = (File::open(&listed.path)?, listed.local.clone());
        let len = file.metadata()?.len();
        if listed.is_part() && len > listed.len {
            return Err(io::Error::other("it was replaced or changed while the job ran"));
        }
        // A pipe has no length, and nor has a file of `/proc`.
        let limit = if len == 0 || version.is_none() { u64::MAX } else { listed.len };
        let opened = Self { stream: file.take(limit), version, position: 0 };
        opened.check(&[], 0).map(|()| opened)
    }

    /// Notes that `bytes` have been read at `offset`, and fails if the file has changed.
    fn check(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let Some(version) = &self.version else { return Ok(()) };
        version.note_read(bytes, offset);
        version.check(self.stream.get_ref())
    }
}

impl OpenFile for LocalFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let read = read_exact_at(self.stream.get_ref(), buffer, offset);
        self.check(if read.is_ok() { buffer } else { &[] }, offset).and(read)
    }
}

impl Read for LocalFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.stream.limit() == 0 {
            return Ok(0);
        }
        let count = self.stream.read(buffer)?;
        self.check(&buffer[..count], self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}
