//! One output: gathers its pieces, makes files of them, and gives those to its table.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use flume_core::stage::Context;

use super::report::OutputReport;
use crate::sink::format::{FileFormat, Piece};
use crate::sink::manifest::Written;
use crate::sink::names::unique;
use crate::sink::shards::recut;
use crate::sink::staging::Stagings;
use crate::sink::target::{Mode, OutputKind, PartSize, PieceLocation, Target};
use crate::sink::upload::{abort_all, fetch};
use crate::store::location::Location;
use crate::table::scope::{Extent, WriteScope};
use crate::table::sharing::snapshot::look_between_commits;
use crate::table::{Changes, Reads, Transaction};

pub(super) struct Output {
    pub(super) target: Target,
    /// The one spelling of its path. A stream has none.
    pub(super) place: Option<PathBuf>,
    pub(super) transaction: Box<dyn Transaction>,
    /// Whether the transaction has been told to publish.
    pub(super) may_show: bool,
    report: OutputReport,
    format: Box<dyn FileFormat>,
    /// What worker processes wrote, in the order of their tasks.
    accepted: BTreeMap<u64, Vec<Piece>>,
    /// The folders that get rows, once it is prepared.
    folders: BTreeSet<String>,
}

impl Output {
    pub(super) fn new(
        target: Target,
        place: Option<PathBuf>,
        transaction: Box<dyn Transaction>,
        format: Box<dyn FileFormat>,
    ) -> Self {
        let (accepted, folders) = Default::default();
        let (operator, path) = (target.operator as usize, Some(target.shown.clone()));
        let report = OutputReport { operator, path, ..OutputReport::default() };
        Self { target, place, transaction, may_show: false, report, format, accepted, folders }
    }

    /// A write with no mode cannot replace the job's input, so nothing at its own place was read.
    pub(super) fn may_have_read(&self, table: &Path) -> bool {
        self.target.mode != Mode::Plain || self.place.as_deref() != Some(table)
    }

    /// What it does to its place, once it is prepared.
    pub(super) fn scope(&self) -> Option<WriteScope> {
        let extent = match self.target.mode {
            Mode::Plain | Mode::Overwrite => Extent::All,
            Mode::ReplaceWhere => Extent::Named(self.target.named.clone()),
            Mode::ReplacePartitions | Mode::Append => Extent::Folders(self.folders.clone()),
        };
        let is_append = self.target.mode == Mode::Append;
        Some(WriteScope { place: self.place.clone()?, extent, is_append })
    }

    pub(super) fn publish(&mut self) -> io::Result<()> {
        self.may_show = true;
        self.transaction.publish()
    }

    /// Checks it as a commit would, and reports what that would change. The table is not locked.
    pub(super) fn preview(&mut self, reads: &mut Reads) -> flume_core::Result<()> {
        let Self { target, place, transaction, report, .. } = self;
        let mut look = || {
            transaction.check(target, reads)?;
            transaction.preview(target).map_err(|cause| target.io_error(cause))
        };
        let Changes { added, replaced, deleted } = match place {
            Some(place) => look_between_commits(place, look)?,
            None => look()?,
        };
        [report.added, report.replaced, report.deleted] =
            [added, replaced, deleted].map(Vec::from_iter);
        Ok(())
    }

    pub(super) fn take_report(&mut self) -> OutputReport {
        let mut report = std::mem::take(&mut self.report);
        if let Some(written) = self.transaction.written() {
            (report.files, report.bytes) = written;
        }
        report
    }

    pub(super) fn is_stream(&self) -> bool {
        self.place.is_none()
    }

    /// A folder of this output's own, on this machine.
    fn scratch(&self, context: &Context, stagings: &mut Stagings) -> io::Result<PathBuf> {
        if let PieceLocation::Folder(folder) = &self.target.piece_location {
            return Ok(folder.clone());
        }
        let folder =
            stagings.folder_in(&context.options.temp_dir)?.join(self.target.id.to_string());
        fs::create_dir_all(&folder).map(|()| folder)
    }

    /// Pieces that wait on the driver come with their contents, at the start of `carried`.
    pub(super) fn accept(
        &mut self,
        rank: u64,
        mut pieces: Vec<Piece>,
        carried: &mut &[u8],
        context: &Context,
        stagings: &mut Stagings,
    ) -> io::Result<()> {
        if let PieceLocation::Driver = self.target.piece_location {
            let scratch = self.scratch(context, stagings)?;
            for piece in &mut pieces {
                let contents = carried.split_off(..piece.len as usize);
                piece.path = scratch.join(format!("{:016x}", unique()));
                fs::write(&piece.path, contents.ok_or(io::ErrorKind::UnexpectedEof)?)?;
            }
        }
        self.accepted.entry(rank).or_default().extend(pieces);
        Ok(())
    }

    pub(super) fn prepare(
        &mut self,
        context: &Context,
        stagings: &mut Stagings,
        reads: &mut Reads,
        is_awaited: bool,
    ) -> io::Result<()> {
        let scratch = self.scratch(context, stagings)?;
        let mut files = self.finished_pieces(context, &scratch)?;
        let Target { kind, mode, part_size, .. } = self.target;
        if kind == OutputKind::File {
            files = vec![self.join(files, scratch.join("whole"))?];
        } else if files.is_empty() && kind == OutputKind::Directory && mode.replaces_all() {
            let count = if let PartSize::Shards(count) = part_size { count } else { 1 };
            let empty = |n| self.join(Vec::new(), scratch.join(format!("empty-{n}")));
            files = (0..count).map(empty).collect::<io::Result<_>>()?;
        }
        self.folders = files.iter().map(|file| file.folder.clone()).collect();
        (self.report.files, self.report.bytes) = (files.len(), files.iter().map(|it| it.len).sum());
        self.transaction.prepare(&self.target, files, reads, is_awaited)?;
        self.accepted.clear();
        Ok(())
    }

    /// This process's pieces and then those of worker processes, as valid files.
    fn finished_pieces(&self, context: &Context, scratch: &Path) -> io::Result<Vec<Piece>> {
        let mut pieces = context.attached::<Written>().close(self.target.id)?;
        for (index, mut piece) in self.accepted.values().flatten().cloned().enumerate() {
            if Location::is_remote(&piece.path) {
                fetch(&mut piece, scratch.join(format!("fetched-{index}")))?;
            }
            pieces.push(piece);
        }
        if let PartSize::Shards(count) = self.target.part_size {
            pieces = recut(pieces, count, scratch, context.options.threads)?;
        }
        if self.target.workers_finish { Ok(pieces) } else { self.format.finish(pieces) }
    }

    /// Makes one file of finished pieces, of which there may be none.
    fn join(&self, mut pieces: Vec<Piece>, path: PathBuf) -> io::Result<Piece> {
        if pieces.len() == 1 {
            return Ok(pieces.remove(0));
        }
        self.format.join(&pieces, &path)?;
        pieces.iter().try_for_each(|piece| fs::remove_file(&piece.path))?;
        Ok(Piece { len: fs::metadata(&path)?.len(), path, ..Piece::default() })
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        abort_all(self.accepted.values().flatten());
    }
}
