//! The steps by which an output appears, which each kind of place takes in its own way.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::sink::format::{FileFormat, Piece};
use crate::sink::names::{part_name, within};
use crate::sink::target::Target;

pub(super) trait Publisher: Send {
    /// Brings a worker process's piece to this machine, at `path`, if it is elsewhere.
    fn fetch(&self, _piece: &mut Piece, _path: PathBuf) -> io::Result<()> {
        Ok(())
    }

    /// Does all that can be done without showing anything.
    fn prepare(&mut self, target: &Target, contents: Contents) -> io::Result<()>;

    /// The prepared files, if they are on this machine.
    fn prepared_files(&self) -> &[PathBuf] {
        &[]
    }

    fn publish(&mut self, removals: &Removals) -> io::Result<()>;

    /// Does what cannot be undone, once every output has been published.
    fn settle(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Undoes `publish`, however far it got.
    fn roll_back(&mut self) -> io::Result<()>;

    /// Lets go of what worker processes wrote for a job that failed.
    fn discard(&self, _pieces: &[Piece]) {}
}

/// What must go although nothing takes its place.
#[derive(Default)]
pub(super) struct Removals {
    /// The partitions that are replaced by no rows, by their paths within the directory.
    pub(super) emptied: BTreeSet<String>,
    /// Files that list the table's parts, and would hide the new ones.
    pub(super) summaries: Vec<PathBuf>,
}

/// An output's finished files.
pub(super) struct Contents {
    /// Each with its path within the directory. An output that is one file has one, with no path.
    pub(super) files: Vec<(Piece, String)>,
    /// Whether the directory is a table that has files already.
    pub(super) joins_table: bool,
    /// Whether a custom sink or a stream comes after `publish`. It must find this output in place,
    /// and may yet have it rolled back.
    #[cfg_attr(not(feature = "s3"), allow(dead_code))]
    pub(super) is_awaited: bool,
}

/// Makes one file of finished pieces, of which there may be none.
pub(super) fn join(
    format: &dyn FileFormat,
    mut pieces: Vec<Piece>,
    path: &Path,
) -> io::Result<Piece> {
    if pieces.len() == 1 {
        return Ok(pieces.remove(0));
    }
    format.join(&pieces, path)?;
    pieces.iter().try_for_each(|piece| fs::remove_file(&piece.path))?;
    Ok(Piece { path: path.to_owned(), len: fs::metadata(path)?.len(), ..Piece::default() })
}

/// Numbers the parts of each folder, from where `next` says or else from zero.
pub(super) fn name_parts(
    pieces: Vec<Piece>,
    mut next: HashMap<String, u64>,
    run: Option<u64>,
    extension: &str,
) -> Vec<(Piece, String)> {
    let with_name = |piece: Piece| {
        let index = next.entry(piece.folder.clone()).or_insert(0);
        let path = within(&piece.folder, &part_name(*index, run, extension));
        *index = index.saturating_add(1);
        (piece, path)
    };
    pieces.into_iter().map(with_name).collect()
}
