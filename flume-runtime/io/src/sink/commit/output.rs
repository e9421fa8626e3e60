//! One output: checks its place, gathers its pieces and makes files of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

use flume_core::stage::Context;
use flume_core::{Error, Result};

use super::destination::Destination;
use super::local::{self, LocalOutput};
use super::publisher::{Contents, Publisher, join, name_parts};
use crate::sink::format::{FileFormat, Piece};
use crate::sink::manifest::Written;
use crate::sink::names::unique;
use crate::sink::request::Request;
use crate::sink::shards::recut;
use crate::sink::staging::Stagings;
use crate::sink::table::Table;
use crate::sink::target::{Holding, Mode, OutputKind, PartSize, Target};

pub(super) struct Output {
    pub(super) target: Target,
    /// The one spelling of its path. A stream has none.
    pub(super) place: Option<PathBuf>,
    pub(super) publisher: Box<dyn Publisher>,
    format: Box<dyn FileFormat>,
    /// What worker processes wrote, in the order of their tasks.
    accepted: BTreeMap<u64, Vec<Piece>>,
}

impl Output {
    pub(super) fn open(
        id: usize,
        operator: u32,
        request: &Request,
        format: Box<dyn FileFormat>,
        destination: Destination,
        stagings: &mut Stagings,
    ) -> Result<Self> {
        let (kind, mode, part_size) = (request.kind()?, request.mode()?, request.part_size()?);
        request.columns.check().map_err(|reason| request.refuse(reason))?;
        let (place, shown) = (destination.place(), request.path.display().to_string());
        let failed = |cause| Error::io(format_args!("write {shown}"), cause);
        if let Destination::Local(place) = &destination {
            local::check(place, kind, mode).map_err(|cause| request.refuse(cause))?;
        }
        let (publisher, holding, run): (Box<dyn Publisher>, _, _) = match destination {
            Destination::Stream(stream) => (Box::new(stream), Holding::Driver, unique()),
            Destination::Local(place) => {
                let output = LocalOutput::new(stagings, place, kind, mode, id).map_err(failed)?;
                let (holding, run) = (Holding::Folder(output.work.clone()), output.staging.run);
                (Box::new(output), holding, run)
            }
            #[cfg(feature = "s3")]
            Destination::S3 { bucket, key } => {
                super::remote::open(bucket, key, kind, mode).map_err(failed)?
            }
        };
        let table = list_table(place.as_deref(), mode).map_err(failed)?;
        if let Some(table) = &table {
            // What `partition_by` will name its folders is not known yet.
            let folder = (!request.partitioned).then(|| request.columns.sample_folder());
            let fits = table.check_fit(format.extensions(), folder.as_deref());
            fits.map_err(|cause| request.refuse(cause))?;
        }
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
        Ok(Self { target, place, publisher, format, accepted: BTreeMap::new() })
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
        is_awaited: bool,
    ) -> io::Result<()> {
        let scratch = self.scratch(context, stagings)?;
        let mut pieces = self.finished_pieces(context, &scratch)?;
        let Target { kind, mode, part_size, run, ref extension, .. } = self.target;
        let table = list_table(self.place.as_deref(), mode)?;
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
            (Some(table), _) => {
                let folders: BTreeSet<_> = pieces.iter().map(|piece| &*piece.folder).collect();
                table.check_fit(self.format.extensions(), folders.iter().copied())?;
                if mode == Mode::Append {
                    name_parts(pieces, table.next_parts(), Some(run), extension)
                } else {
                    table.check_replaceable(self.format.extensions(), &folders)?;
                    // Only a disk can swap a folder. On S3 old and new parts lie side by side.
                    let can_swap = matches!(self.target.holding, Holding::Folder(_));
                    name_parts(pieces, HashMap::new(), (!can_swap).then_some(run), extension)
                }
            }
        };
        self.accepted.clear();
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

/// The table at `place`, if the sink adds to one.
fn list_table(place: Option<&Path>, mode: Mode) -> io::Result<Option<Table>> {
    place.filter(|_| !mode.replaces_all()).map(Table::list).transpose()
}
