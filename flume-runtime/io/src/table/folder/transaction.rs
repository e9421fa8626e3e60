//! A write to a folder or a file: checks it by the rules, names its parts, and has them published.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::PathBuf;

use flume_core::Result;
use flume_core::options::{RunOptions, RunnerKind};

use super::contents::Contents;
use super::disk::{self, DiskPublisher};
use super::dry_run::{NoPublisher, changes_to_directory};
use super::objects;
use super::publisher::{NewFiles, Publisher, Removals};
use super::rules::Rules;
use crate::sink::columns::ColumnCheck;
use crate::sink::format::Piece;
use crate::sink::names::{part_name, relative, run_of_append, within};
use crate::sink::target::{Mode, OutputKind, Target};
use crate::store;
use crate::store::location::Location;
use crate::table::sharing::snapshot::look_between_commits;
use crate::table::{Changes, Reads, Transaction, Write};

pub(crate) struct FolderTransaction {
    rules: Rules,
    /// The tables that the place is or lies in, its own first. Only a disk has any.
    tables: Vec<PathBuf>,
    publisher: Box<dyn Publisher>,
    column_check: Option<ColumnCheck>,
    /// The folders that get rows, and the new files if they are on this machine.
    prepared: (BTreeSet<String>, Vec<PathBuf>),
    /// The paths of the new files within the directory.
    names: Vec<String>,
    removals: Removals,
}

impl FolderTransaction {
    pub(crate) fn begin(target: &mut Target, mut write: Write<'_>) -> Result<Self> {
        let Write { request, place, .. } = write;
        let rules = Rules::new(target, &write);
        rules.check_inputs(write.reads).map_err(|reason| request.refuse(reason))?;
        // What `partition_by` will name its folders is not known yet.
        let folder = (!request.partitioned).then(|| request.columns.sample_folder());
        let contents = look_between_commits(place, || {
            let contents = rules.list().map_err(|cause| request.refuse(cause))?;
            let checked = rules.check_before_work(&contents, folder.as_deref(), write.reads);
            checked.map(|()| contents).map_err(|cause| request.refuse(cause))
        })?;
        target.spellings = (!target.mode.replaces_all()).then(|| contents.spellings());
        let tables = match Location::is_remote(place) {
            true => Vec::new(),
            false => disk::tables_of_output(&request.path, place, target.kind),
        };
        let publisher = publisher(target, &mut write, &tables);
        let publisher = publisher.map_err(|cause| target.io_error(cause))?;
        let (column_check, (prepared, names, removals)) =
            (request.column_check.clone(), Default::default());
        Ok(Self { rules, tables, publisher, column_check, prepared, names, removals })
    }
}

fn publisher(
    target: &mut Target,
    write: &mut Write<'_>,
    tables: &[PathBuf],
) -> io::Result<Box<dyn Publisher>> {
    let RunOptions { is_dry_run, runner, .. } = write.context.options;
    let (place, is_remote) = (write.place, Location::is_remote(write.place));
    // Its pieces can wait in the temporary folder, so it makes nothing at the place.
    if is_dry_run && runner == RunnerKind::Local {
        if !is_remote {
            disk::check_without_staging(place, target.mode)?;
        }
        return Ok(Box::new(NoPublisher::new(target, place, None)));
    }
    let real = match is_remote {
        true => objects::publisher(target, place)?,
        false => Box::new(DiskPublisher::new(target, write, tables)?),
    };
    Ok(if is_dry_run { Box::new(NoPublisher::new(target, place, Some(real))) } else { real })
}

impl Transaction for FolderTransaction {
    fn locks(&self) -> &[PathBuf] {
        &self.tables
    }

    fn check_inputs(&self, reads: &mut Reads) -> Result<(), String> {
        self.rules.check_inputs(reads)
    }

    fn prepare(
        &mut self,
        target: &Target,
        added: Vec<Piece>,
        reads: &mut Reads,
        is_awaited: bool,
    ) -> io::Result<()> {
        let (mode, place, is_remote) = (target.mode, &self.rules.place, self.tables.is_empty());
        let kept = if mode.replaces_all() { Contents::default() } else { Contents::list(place)? };
        let run = match mode {
            Mode::Plain | Mode::Overwrite => None,
            // Only a disk can swap a folder. Elsewhere old and new parts lie side by side.
            _ if is_remote => Some(target.run),
            Mode::ReplacePartitions | Mode::ReplaceWhere => None,
            Mode::Append => {
                let has_read = self.tables.iter().any(|table| !reads.of(table).is_empty());
                Some(run_of_append(target.run, has_read))
            }
        };
        let mut next = if mode == Mode::Append { kept.next_parts() } else { HashMap::new() };
        let folders = added.iter().map(|piece| piece.folder.clone()).collect();
        let with_name = |piece: Piece| {
            let index = next.entry(piece.folder.clone()).or_insert(0);
            let path = within(&piece.folder, &part_name(*index, run, &target.extension));
            *index = index.saturating_add(1);
            (piece, if target.kind == OutputKind::File { String::new() } else { path })
        };
        let files: Vec<_> = added.into_iter().map(with_name).collect();
        // A worker that has uploaded a part has named it too.
        let uploaded = |piece: &Piece| relative(&piece.upload.as_ref()?.path, place);
        self.names = files.iter().map(|(it, name)| uploaded(it).unwrap_or(name.clone())).collect();
        let new = NewFiles { files, joins_table: !kept.files.is_empty(), is_awaited };
        self.prepared = (folders, self.publisher.prepare(new)?);
        Ok(())
    }

    fn check(&mut self, target: &Target, reads: &mut Reads) -> Result<()> {
        let Self { rules, prepared: (folders, files), .. } = &*self;
        let contents = rules.list().map_err(|cause| target.refuse(cause))?;
        let emptied = rules.check_before_commit(&contents, folders, reads);
        let emptied = emptied.map_err(|cause| target.refuse(cause))?;
        if let Some(check) = self.column_check.as_ref().filter(|_| !files.is_empty()) {
            let kept = if target.mode.replaces_all() { &Contents::default() } else { &contents };
            let models = kept.model_files(&rules.place, rules.extensions);
            check(&models, files).map_err(|error| target.blame(error))?;
        }
        let is_idle = !target.mode.replaces_all() && folders.is_empty() && emptied.is_empty();
        let summaries = if is_idle { Vec::new() } else { rules.summaries() };
        self.removals = Removals { emptied, summaries };
        Ok(())
    }

    fn preview(&self, target: &Target) -> io::Result<Changes> {
        let Self { rules, prepared: (folders, _), names, removals, .. } = self;
        let place = &rules.place;
        if target.kind == OutputKind::File {
            let deleted = removals.summaries.iter().map(|it| it.display().to_string()).collect();
            let mut changes = Changes { deleted, ..Changes::default() };
            let exists = store::of(place).find(place)?.is_some_and(|old| !old.is_folder());
            let list = if exists { &mut changes.replaced } else { &mut changes.added };
            list.insert(target.shown.clone());
            return Ok(changes);
        }
        for folder in folders.iter().chain(&removals.emptied).filter(|_| !self.tables.is_empty()) {
            disk::check_writable(place, folder)?;
        }
        Ok(changes_to_directory(target, place, &Contents::list(place)?, names, removals))
    }

    fn publish(&mut self) -> io::Result<()> {
        self.publisher.publish(&self.removals)
    }

    /// There is no way back from here, so even a request that was refused is made again.
    fn settle(&mut self) -> io::Result<()> {
        let mut settle = || self.publisher.settle();
        settle().or_else(|_| settle()).or_else(|_| settle())
    }

    fn roll_back(&mut self) -> io::Result<()> {
        self.publisher.roll_back()
    }
}
