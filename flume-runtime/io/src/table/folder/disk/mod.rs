//! Publishes on a disk, by renaming.
//!
//! The new files are first laid out as they will appear. A write that replaces everything then
//! swaps the whole of that in. One that replaces partitions swaps each one's folder, and an append
//! moves in what the table lacks. Several renames are made one, by a mirror or by a journal.

mod check;
mod mirror;
mod swap;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use flume_core::options::RunnerKind;

pub(super) use self::check::{check, check_without_staging, check_writable};
use self::swap::Swap;
use super::publisher::{NewFiles, Publisher, Removals};
use crate::sink::names::SUCCESS;
use crate::sink::staging::{Staging, admit_workers, inherit_permissions};
use crate::sink::target::{Mode, OutputKind, PieceLocation, Target};
use crate::store::disk::files::{is_mount_point, is_unsupported, sync_all};
use crate::store::disk::system::{exchange, has_access_list};
use crate::table::Write;
use crate::table::paths::{is_output, is_partition, resolve, table_of, tables_around};
use crate::table::sharing::journal::{Change, Journal};
use crate::table::sharing::table_lock::is_forbidden;

pub(super) struct DiskPublisher {
    place: PathBuf,
    kind: OutputKind,
    mode: Mode,
    staging: Staging,
    /// Where workers put their pieces.
    work: PathBuf,
    /// Where the output is laid out.
    new: PathBuf,
    /// The directories to sync once the place exists.
    parents: Vec<PathBuf>,
    /// The table whose journal it uses, which is its place or above it.
    table: PathBuf,
    /// The folders that get rows, by their paths within the place.
    folders: BTreeSet<PathBuf>,
    swaps: Vec<Swap>,
    journal: Option<Journal>,
}

impl DiskPublisher {
    /// `tables` are those that the place is or lies in, its own first. It also tells `target` where
    /// its pieces wait.
    pub(super) fn new(
        target: &mut Target,
        write: &mut Write<'_>,
        tables: &[PathBuf],
    ) -> io::Result<Self> {
        let (place, kind, mode) = (write.place.to_owned(), target.kind, target.mode);
        let parent = place.parent().ok_or(ErrorKind::InvalidInput)?;
        // Inside a table, a staging folder would be in the way of the runs that replace it.
        let outermost = tables.iter().filter(|table| can_stage_above(table, &place)).min();
        let above = outermost.and_then(|table| table.parent());
        // A table that stays in place can be staged from within, if it cannot be from beside.
        let stays = !mode.replaces_all() && place.is_dir();
        let beside = (!stays || !is_mount_point(&place)).then_some(parent);
        let mut staging = Err(ErrorKind::PermissionDenied.into());
        for home in [above, beside, stays.then_some(&*place)].into_iter().flatten() {
            if staging.as_ref().is_err_and(is_forbidden) {
                staging = write.stagings.within(home);
            }
        }
        let staging = staging?;
        if mode.replaces_all() {
            staging.check_swappable(&place)?;
        }
        let work = staging.work_folder(target.id, &place)?;
        if !matches!(write.context.options.runner, RunnerKind::Local) {
            admit_workers(&work, &place)?;
        }
        (target.piece_location, target.run) = (PieceLocation::Folder(work.clone()), staging.run);
        let (new, parents) =
            (work.join("new"), write.stagings.changed_by_entry_in(staging.parent()));
        let table = tables.first().filter(|table| is_on_one_mount(table, &place));
        let table = table.unwrap_or(&place).clone();
        let (folders, swaps, journal) = Default::default();
        Ok(Self { place, kind, mode, staging, work, new, parents, table, folders, swaps, journal })
    }

    /// Returns every file and folder in the directory.
    fn fill_directory(&self, contents: &NewFiles) -> io::Result<BTreeSet<PathBuf>> {
        fs::create_dir(&self.new)?;
        let mut made = BTreeSet::new();
        for (piece, path) in &contents.files {
            let path = self.new.join(path);
            fs::create_dir_all(self.new.join(&piece.folder))?;
            if path.exists() {
                let folder = &piece.folder;
                let reason = format!("this file system cannot tell {folder} from another folder");
                return Err(io::Error::other(reason));
            }
            fs::rename(&piece.path, &path)?;
            made.extend(path.ancestors().take_while(|path| *path != self.new).map(Path::to_owned));
        }
        if !contents.joins_table {
            File::create_new(self.new.join(SUCCESS))?;
            made.insert(self.new.join(SUCCESS));
        }
        Ok(made)
    }

    /// Lists the changes that put what was laid out at `path` in the same place in the output.
    fn plan(&self, path: PathBuf, changes: &mut Vec<Change>) -> io::Result<()> {
        let [new, place] =
            [&self.new, &self.place].map(|top| top.iter().chain(&path).collect::<PathBuf>());
        let is_replaced = self.mode != Mode::Append && self.folders.contains(&path);
        if !place.exists() || self.mode.replaces_all() || is_replaced {
            changes.push(Change { new: Some(new), place });
        } else if new.is_dir() {
            let names = fs::read_dir(&new)?.map(|entry| Ok(entry?.file_name()));
            for name in names.collect::<io::Result<BTreeSet<_>>>()? {
                self.plan(path.join(name), changes)?;
            }
        }
        Ok(())
    }

    /// The folders to remove: those that are `emptied`, or else the highest that hold nothing else.
    fn removed_with(&self, emptied: &BTreeSet<String>) -> io::Result<BTreeSet<PathBuf>> {
        let mut removed: BTreeSet<_> = emptied.iter().map(PathBuf::from).collect();
        let above = removed.iter().flat_map(|folder| folder.ancestors().skip(1));
        let above: BTreeSet<_> =
            above.filter(|it| *it != Path::new("")).map(Path::to_owned).collect();
        for folder in above.into_iter().rev().filter(|folder| !self.new.join(folder).exists()) {
            let entries = fs::read_dir(self.place.join(&folder))?;
            let entries = entries.map(|entry| Ok(folder.join(entry?.file_name())));
            let entries = entries.collect::<io::Result<Vec<_>>>()?;
            if entries.iter().all(|entry| removed.contains(entry)) {
                entries.iter().for_each(|entry| _ = removed.remove(entry));
                removed.insert(folder);
            }
        }
        Ok(removed)
    }

    /// Wraps the output in the folders above its place that are missing, so that they appear with it.
    fn with_parents(&self) -> io::Result<Change> {
        let is_missing = |folder: &&Path| !folder.exists();
        let top = self.place.ancestors().take_while(is_missing).last().unwrap_or(&self.place);
        let wrapper = self.work.join("above");
        let inner = wrapper.join(self.place.strip_prefix(top).expect("it is above the place"));
        fs::create_dir_all(inner.parent().expect("it is in the wrapper"))?;
        fs::rename(&self.new, &inner)?;
        sync_all(inner.ancestors().skip(1).take_while(|folder| folder.starts_with(&wrapper)))?;
        Ok(Change { new: Some(wrapper), place: top.to_owned() })
    }

    fn swap(&mut self, new: PathBuf, place: PathBuf) -> io::Result<()> {
        self.swaps.push_mut(Swap::new(new, place)).apply(&self.staging)
    }

    fn apply(&mut self, mut changes: Vec<Change>) -> io::Result<()> {
        let is_one_rename = |it: &Change| it.new.is_some() && !it.place.is_dir();
        let can_exchange =
            matches!(&changes[..], [only] if is_one_rename(only)) || self.can_exchange()?;
        let mut is_mirrored = false;
        if self.mode == Mode::Append && changes.len() > 1 && can_exchange {
            let mirrored = mirror::combine(&changes, &self.work)?;
            is_mirrored = mirrored.is_some();
            changes = mirrored.map_or(changes, |change| vec![change]);
        }
        if let ([Change { new: Some(new), place }], true) = (&changes[..], can_exchange) {
            self.swap(new.clone(), place.clone())?;
            if is_mirrored {
                mirror::keep_added_meanwhile(new, place);
            }
            return sync_all(place.parent());
        }
        let journal = match Journal::create(&self.table) {
            Err(cause) if is_forbidden(&cause) => Journal::create(&self.place),
            created => created,
        };
        let put = |new, place| Swap::new(new, place).apply(&self.staging);
        self.journal.insert(journal?).apply(&changes, can_exchange, put)
    }

    /// Whether the file system swaps two directories in one step.
    fn can_exchange(&self) -> io::Result<bool> {
        let [a, b] = ["a", "b"].map(|name| self.work.join(name));
        fs::create_dir(&a)?;
        fs::create_dir(&b)?;
        match exchange(&a, &b) {
            Err(cause) if is_unsupported(&cause) => Ok(false),
            exchanged => exchanged.map(|()| true),
        }
    }
}

/// The tables on a disk that an output is or lies in, its own first. `path` is as the user gave it.
pub(super) fn tables_of_output(path: &Path, place: &Path, kind: OutputKind) -> Vec<PathBuf> {
    let path = std::path::absolute(path).unwrap_or_else(|_| place.to_owned());
    let [folder, spelled] = [place, &path].map(|at| match kind {
        OutputKind::File => at.parent().filter(|folder| is_partition(folder) || is_output(folder)),
        _ => Some(at),
    });
    let mut tables = folder.map_or(vec![place.to_owned()], |at| tables_around(at).collect());
    // A partition may be a link to a folder outside its table.
    let linked = spelled.filter(|at| is_partition(at)).and_then(|at| resolve(table_of(at)).ok());
    tables.extend(linked.filter(|table| !tables.contains(table) && table.is_dir()));
    tables
}

/// Whether a rename can get from `table` to `place`.
fn is_on_one_mount(table: &Path, place: &Path) -> bool {
    let mut between = place.ancestors().take_while(|folder| *folder != table);
    place.starts_with(table) && !between.any(|folder| folder.is_dir() && is_mount_point(folder))
}

/// Whether what is made beside `table` can be moved to `place` in it, and is as if made there.
fn can_stage_above(table: &Path, place: &Path) -> bool {
    #[cfg(unix)]
    let sets_group = |folder: &Path| {
        fs::metadata(folder).is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o2000 != 0)
    };
    #[cfg(not(unix))]
    let sets_group = |_: &Path| false;
    let passes_on_access = |folder| sets_group(folder) || has_access_list(folder).unwrap_or(false);
    table != place
        && is_on_one_mount(table, place)
        && !is_mount_point(table)
        && !place.ancestors().skip(1).find(|folder| folder.exists()).is_some_and(passes_on_access)
}

impl Publisher for DiskPublisher {
    fn prepare(&mut self, contents: NewFiles) -> io::Result<Vec<PathBuf>> {
        if !self.mode.replaces_all() && contents.files.is_empty() {
            return Ok(Vec::new());
        }
        let mut made = match self.kind {
            OutputKind::File => {
                fs::rename(&contents.files[0].0.path, &self.new).map(|()| [].into())?
            }
            _ => self.fill_directory(&contents)?,
        };
        made.insert(self.new.clone());
        self.folders =
            contents.files.iter().map(|(piece, _)| piece.folder.clone().into()).collect();
        // An old file may go between two looks at it, if another run commits.
        let inherit = || inherit_permissions(&self.place, &self.new);
        inherit().or_else(|_| inherit())?;
        sync_all(made)?;
        let laid_out = |path| self.new.iter().chain(Path::new(path)).collect();
        Ok(contents.files.iter().map(|(_, path)| laid_out(path)).collect())
    }

    fn publish(&mut self, removals: &Removals) -> io::Result<()> {
        let (mut changes, removed) = (Vec::new(), self.removed_with(&removals.emptied)?);
        for folder in self.folders.iter().chain(&removed) {
            check_writable(&self.place, &folder.to_string_lossy())?;
        }
        if self.new.exists() && self.place.parent().is_some_and(|parent| !parent.exists()) {
            changes.push(self.with_parents()?);
        } else if self.new.exists() {
            self.plan(PathBuf::new(), &mut changes)?;
        }
        changes.extend(removed.iter().map(|at| Change { new: None, place: self.place.join(at) }));
        if changes.is_empty() {
            return Ok(());
        }
        // The table is whole without these, so they can go first.
        for (index, summary) in removals.summaries.iter().enumerate() {
            self.swap(summary.clone(), self.work.join(format!("summary-{index}")))?;
            sync_all(summary.parent())?;
        }
        self.apply(changes)?;
        sync_all(self.parents.iter().skip(1))
    }

    fn roll_back(&mut self) -> io::Result<()> {
        let undone = self.journal.as_ref().map_or(Ok(()), Journal::undo);
        self.swaps.iter_mut().rev().map(Swap::undo).fold(undone, Result::and)
    }
}
