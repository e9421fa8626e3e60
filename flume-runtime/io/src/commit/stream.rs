//! Standard output, pipes and devices, which get a job's records once it has succeeded.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::sink::format::Piece;
use crate::sink::target::{OutputKind, Target};
use crate::store::location::Location;
use crate::table::{Changes, Reads, Transaction};

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

enum Stream {
    Stdout,
    Stderr,
    Other(PathBuf),
}

pub(super) struct StreamOutput {
    stream: Stream,
    contents: Option<PathBuf>,
}

impl StreamOutput {
    /// The stream at `path`, if an output of this `kind` would go to one.
    pub(super) fn at(path: &Path, kind: OutputKind) -> Option<Self> {
        let stream = match descriptor(path) {
            _ if matches!(Location::of(path), Ok(Location::Standard)) => Stream::Stdout,
            _ if kind != OutputKind::File || !Location::is_local(path) => return None,
            Some(1) => Stream::Stdout,
            Some(2) => Stream::Stderr,
            None if !is_pipe_or_device(path) => return None,
            _ => Stream::Other(path.to_owned()),
        };
        Some(Self { stream, contents: None })
    }
}

/// The open descriptor that a path such as `/dev/stdout` stands for. Following it to the end would
/// find the file that the shell redirected to, which is not ours to replace.
fn descriptor(path: &Path) -> Option<u32> {
    let own = ["/dev/fd", "/proc/self/fd"].map(|folder| fs::canonicalize(folder).ok());
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent()?.canonicalize().ok()?;
        if own.iter().flatten().any(|own| *own == folder) {
            return path.file_name()?.to_str()?.parse().ok();
        }
        path = folder.join(fs::read_link(&path).ok()?);
    }
    None
}

#[cfg(unix)]
fn is_pipe_or_device(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    let kind = fs::metadata(path).map(|found| found.file_type());
    kind.is_ok_and(|kind| kind.is_fifo() || kind.is_char_device())
}

#[cfg(not(unix))]
fn is_pipe_or_device(_: &Path) -> bool {
    false
}

fn copy(from: &Path, mut to: impl Write) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut to)?;
    to.flush()
}

impl Transaction for StreamOutput {
    fn prepare(
        &mut self,
        _: &Target,
        mut added: Vec<Piece>,
        _: &mut Reads,
        _: bool,
    ) -> io::Result<()> {
        self.contents = added.pop().map(|piece| piece.path);
        Ok(())
    }

    fn check(&mut self, _: &Target, _: &mut Reads) -> flume_core::Result<()> {
        Ok(())
    }

    fn preview(&self, _: &Target) -> io::Result<Changes> {
        Ok(Changes::default())
    }

    fn publish(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn settle(&mut self) -> io::Result<()> {
        let Some(contents) = &self.contents else { return Ok(()) };
        let copied = match &self.stream {
            Stream::Stdout => copy(contents, io::stdout().lock()),
            Stream::Stderr => copy(contents, io::stderr().lock()),
            Stream::Other(path) => copy(contents, File::options().append(true).open(path)?),
        };
        match copied {
            // A reader such as `head` leaves when it has seen enough.
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            copied => copied,
        }
    }

    fn roll_back(&mut self) -> io::Result<()> {
        Ok(())
    }
}
