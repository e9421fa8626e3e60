//! One output: checks its place, gathers its pieces and makes files of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

use flume_core::stage::Context;
use flume_core::{Error, Result};

use super::admission::{Write, tables_of_output};
use super::destination::Destination;
use super::local::LocalOutput;
use super::publisher::{Contents, Publisher, Removals, join, name_parts};
use super::reads::Reads;
use super::snapshot::look_between_commits;
use crate::sink::columns::{ColumnCheck, model_files};
use crate::sink::extent::{Extent, Footprint};
use crate::sink::format::{FileFormat, Piece};
use crate::sink::manifest::Written;
use crate::sink::names::{run_of_append, unique};
use crate::sink::request::Request;
use crate::sink::shards::recut;
use crate::sink::staging::Stagings;
use crate::sink::table::Table;
use crate::sink::target::{Holding, Mode, OutputKind, PartSize, Target};
use crate::store::location::Location;

pub(super) struct Output {
    pub(super) target: Target,
    /// The one spelling of its path. A stream has none.
    pub(super) place: Option<PathBuf>,
    /// The tables whose locks its commit takes, its own first. Only a disk has any.
    pub(super) tables: Vec<PathBuf>,
    pub(super) publisher: Box<dyn Publisher>,
    format: Box<dyn FileFormat>,
    /// What worker processes wrote, in the order of their tasks.
    accepted: BTreeMap<u64, Vec<Piece>>,
    /// The folders that get rows, once it is prepared.
    folders: BTreeSet<String>,
    column_check: Option<ColumnCheck>,
    may_add_columns: bool,
    removals: Removals,
}

impl Output {
    pub fn open(
        id: usize,
        operator: u32,
        request: &Request,
        format: Box<dyn FileFormat>,
        destination: Destination,
        stagings: &mut Stagings,
        reads: &mut Reads,
    ) -> Result<Self> {
        let (kind, mode, part_size) = (request.kind()?, request.mode()?, request.part_size()?);
        request.columns.check().map_err(|reason| request.refuse(reason))?;
        let (place, shown) = (destination.place(), request.path.display().to_string());
        let failed = |cause| Error::io(format_args!("write {shown}"), cause);
        let (mut table, mut tables, reads) = (None, Vec::new(), RefCell::new(reads));
        if let Some(place) = &place {
            let write = Write { place, kind, mode, named: &request.named, format: &*format };
            // What `partition_by` will name its folders is not known yet.
            let folder = (!request.partitioned).then(|| request.columns.sample_folder());
            let look = || {
                let table = write.list().map_err(|cause| request.refuse(cause))?;
                let checked =
                    write.check_before_work(&table, folder.as_deref(), &mut reads.borrow_mut());
                checked.map(|()| table).map_err(|cause| request.refuse(cause))
            };
            table = Some(look_between_commits(place, look)?).filter(|_| !mode.replaces_all());
            if !Location::is_remote(place) {
                tables = tables_of_output(&request.path, place, kind);
            }
        }
        let (publisher, holding, run): (Box<dyn Publisher>, _, _) = match destination {
            Destination::Stream(stream) => (Box::new(stream), Holding::Driver, unique()),
            Destination::Local(place) => {
                let output =
                    LocalOutput::new(stagings, place, &tables, kind, mode, id).map_err(failed)?;
                let (holding, run) = (Holding::Folder(output.work.clone()), output.staging.run);
                (Box::new(output), holding, run)
            }
            #[cfg(feature = "s3")]
            Destination::S3 { bucket, key } => {
                super::remote::open(bucket, key, kind, mode).map_err(failed)?
            }
        };
        let target = Target {
            id,
            operator,
            shown,
            kind,
            mode,
            named: request.named.clone(),
            part_size,
            columns: request.columns.clone(),
            spellings: table.map(|table| table.spellings()),
            extension: format!("{}{}", format.extensions()[0], format.suffix()),
            run,
            holding,
            workers_finish: format.is_same_in_every_process()
                && !matches!(part_size, PartSize::Shards(_)),
        };
        let (accepted, folders, removals) = Default::default();
        let (column_check, may_add_columns) =
            (request.column_check.clone(), request.allows_new_columns);
        Ok(Self {
            target,
            place,
            tables,
            publisher,
            format,
            accepted,
            folders,
            column_check,
            may_add_columns,
            removals,
        })
    }

    /// A write with no mode cannot replace the job's input, so nothing at its own place was read.
    pub(super) fn may_have_read(&self, table: &Path) -> bool {
        self.target.mode != Mode::Plain || self.place.as_deref() != Some(table)
    }

    /// What it does to its place, once it is prepared.
    pub(super) fn footprint(&self) -> Option<Footprint> {
        let extent = match self.target.mode {
            Mode::Plain | Mode::Overwrite => Extent::All,
            Mode::ReplaceWhere => Extent::Named(self.target.named.clone()),
            Mode::ReplacePartitions | Mode::Append => Extent::Folders(self.folders.clone()),
        };
        let is_append = self.target.mode == Mode::Append;
        Some(Footprint { place: self.place.clone()?, extent, is_append })
    }

    /// Repeats the checks that depend on what is there, which may have changed since it was opened.
    pub fn check(&mut self, reads: &mut Reads) -> Result<()> {
        let Self { place: Some(place), target, .. } = &*self else { return Ok(()) };
        let Target { kind, mode, ref named, .. } = *target;
        let write = Write { place, kind, mode, named, format: &*self.format };
        let table = write.list().map_err(|cause| target.refuse(cause))?;
        let emptied = write.check_before_commit(&table, &self.folders, reads);
        let emptied = emptied.map_err(|cause| target.refuse(cause))?;
        let files = self.publisher.prepared_files();
        if let Some(check) = self.column_check.as_ref().filter(|_| !files.is_empty()) {
            let kept = if mode.replaces_all() { &Table::default() } else { &table };
            let models = model_files(kept, place, self.format.extensions());
            check(&models, files).map_err(|error| target.blame(error))?;
        }
        let is_idle = !mode.replaces_all() && self.folders.is_empty() && emptied.is_empty();
        let summaries = if is_idle { Vec::new() } else { write.summaries(self.may_add_columns) };
        self.removals = Removals { emptied, summaries };
        Ok(())
    }

    pub(super) fn publish(&mut self) -> io::Result<()> {
        self.publisher.publish(&self.removals)
    }

    pub(super) fn is_stream(&self) -> bool {
        self.place.is_none()
    }

    /// A folder of this output's own, on this machine.
    fn scratch(&self, context: &Context, stagings: &mut Stagings) -> io::Result<PathBuf> {
        if let Holding::Folder(folder) = &self.target.holding {
            return Ok(folder.clone());
        }
        let folder = stagings.private_within(&context.options.temp_dir)?;
        let folder = folder.join(self.target.id.to_string());
        fs::create_dir_all(&folder).map(|()| folder)
    }

    /// A stream's pieces come with their contents, at the start of `carried`.
    pub(super) fn accept(
        &mut self,
        rank: u64,
        mut pieces: Vec<Piece>,
        carried: &mut &[u8],
        context: &Context,
        stagings: &mut Stagings,
    ) -> io::Result<()> {
        if self.is_stream() {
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
        let mut pieces = self.finished_pieces(context, &scratch)?;
        let Target { kind, mode, part_size, run, ref extension, .. } = self.target;
        let place = self.place.as_deref().filter(|_| !mode.replaces_all());
        let table = place.map(Table::list).transpose()?;
        let files = match (&table, kind) {
            (_, OutputKind::File) => {
                vec![(join(&*self.format, pieces, &scratch.join("whole"))?, String::new())]
            }
            (None, _) => {
                if pieces.is_empty() && kind == OutputKind::Directory {
                    let count = if let PartSize::Shards(count) = part_size { count } else { 1 };
                    let empty =
                        |n| join(&*self.format, vec![], &scratch.join(format!("empty-{n}")));
                    pieces = (0..count).map(empty).collect::<io::Result<_>>()?;
                }
                name_parts(pieces, HashMap::new(), None, extension)
            }
            (Some(table), _) if mode == Mode::Append => {
                let has_read = self.tables.iter().any(|table| !reads.of(table).is_empty());
                let run = if self.tables.is_empty() { run } else { run_of_append(run, has_read) };
                name_parts(pieces, table.next_parts(), Some(run), extension)
            }
            (Some(_), _) => {
                // Only a disk can swap a folder. On S3 old and new parts lie side by side.
                let can_swap = matches!(self.target.holding, Holding::Folder(_));
                name_parts(pieces, HashMap::new(), (!can_swap).then_some(run), extension)
            }
        };
        self.accepted.clear();
        self.folders = files.iter().map(|(piece, _)| piece.folder.clone()).collect();
        let joins_table = table.is_some_and(|table| !table.is_empty());
        self.publisher.prepare(&self.target, Contents { files, joins_table, is_awaited })
    }

    /// This process's pieces and then those of worker processes, as valid files.
    fn finished_pieces(&self, context: &Context, scratch: &Path) -> io::Result<Vec<Piece>> {
        let mut pieces = context.attached::<Written>().close(self.target.id)?;
        for (index, piece) in self.accepted.values().flatten().enumerate() {
            let mut piece = piece.clone();
            self.publisher.fetch(&mut piece, scratch.join(format!("fetched-{index}")))?;
            pieces.push(piece);
        }
        if let PartSize::Shards(count) = self.target.part_size {
            pieces = recut(pieces, count, scratch)?;
        }
        if self.target.workers_finish { Ok(pieces) } else { self.format.finish(pieces) }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let unpublished = std::mem::take(&mut self.accepted).into_values().flatten();
        self.publisher.discard(&unpublished.collect::<Vec<_>>());
    }
}
