//! How a format's builder joins the run's commit.

use std::collections::BTreeSet;
use std::sync::Arc;

use flume_core::stage::Run;
use flume_core::{Result, lock};

use super::output::Output;
use super::stream::StreamOutput;
use super::{Outputs, Uncommitted};
use crate::sink::format::FileFormat;
use crate::sink::names::{folder_in, unique};
use crate::sink::partition::column_of;
use crate::sink::request::Request;
use crate::sink::target::{Mode, PartSize, PieceLocation, Target};
use crate::store::access::InputFile;
use crate::store::location::Location;
use crate::table::paths::resolve;
use crate::table::reads::under;
use crate::table::scope::{Extent, WriteScope};
use crate::table::{FolderTransaction, Transaction, Write};

type Begin<'a> = &'a mut dyn FnMut(&mut Target, Write<'_>) -> Result<Box<dyn Transaction>>;

impl Request {
    /// Checks the path and the options, and begins a write to the file or the folder there.
    pub fn open(
        &self,
        run: &Run,
        operator: u32,
        format: impl FileFormat + 'static,
    ) -> Result<Target> {
        self.open_by(run, operator, Box::new(format), &mut |target, write| {
            Ok(Box::new(FolderTransaction::begin(target, write)?))
        })
    }

    /// Like [`Self::open`], for any kind of table. Before the job does any work, `begin` refuses a
    /// write that is sure to fail, and sets `target.piece_location` unless pieces may wait on the driver.
    pub fn open_by(
        &self,
        run: &Run,
        operator: u32,
        format: Box<dyn FileFormat>,
        begin: Begin<'_>,
    ) -> Result<Target> {
        let state = &mut *lock(&run.attached::<Outputs>().state);
        let mut target = self.target(state.outputs.len(), operator, &*format)?;
        let (place, transaction) = match StreamOutput::at(&self.path, target.kind) {
            Some(stream) => (None, Box::new(stream) as Box<dyn Transaction>),
            None => {
                let place = &resolve(&self.path).map_err(|cause| self.refuse(cause))?;
                let Uncommitted { outputs, places, reads, stagings, .. } = state;
                let above = place.ancestors().find_map(|path| places.get(path));
                if let Some(&id) = above.or_else(|| Some(under(places, place).next()?.1)) {
                    return Err(self.refuse(format_args!(
                        "the job also writes {}, and two sinks cannot share a path",
                        outputs[id].target.shown
                    )));
                }
                let (extensions, context) = (format.extensions(), &run.context);
                let write = Write { request: self, place, extensions, reads, stagings, context };
                (Some(place.clone()), begin(&mut target, write)?)
            }
        };
        state.context.get_or_insert_with(|| Arc::clone(&run.context));
        let output = Output::new(target.clone(), place, transaction, format);
        state.note_tables(&output);
        state.outputs.push(output);
        Ok(target)
    }

    fn target(&self, id: usize, operator: u32, format: &dyn FileFormat) -> Result<Target> {
        let (kind, mode, part_size) = (self.kind()?, self.mode()?, self.part_size()?);
        self.columns.check().map_err(|reason| self.refuse(reason))?;
        Ok(Target {
            id,
            operator,
            shown: self.path.display().to_string(),
            kind,
            mode,
            named: self.named.clone(),
            part_size,
            columns: self.columns.clone(),
            spellings: None,
            extension: format!("{}{}", format.extensions()[0], format.suffix()),
            run: unique(),
            piece_location: PieceLocation::Driver,
            workers_finish: format.is_same_in_every_process()
                && !matches!(part_size, PartSize::Shards(_)),
        })
    }

    /// The files that the job has read and this sink replaces, if the new rows must have all their
    /// columns. With them come the columns that only their folders hold.
    pub fn rewritten(&self, run: &Run) -> Result<(Vec<InputFile>, BTreeSet<String>)> {
        // On an object store such a job is refused for another reason.
        if self.allows_missing_columns || Location::is_remote(&self.path) {
            return Ok(Default::default());
        }
        let extent = match self.mode()? {
            Mode::Plain | Mode::Append => return Ok(Default::default()),
            // Each partition that `.replace_partitions()` has read must get rows.
            Mode::Overwrite | Mode::ReplacePartitions => Extent::All,
            Mode::ReplaceWhere => Extent::Named(self.named.clone()),
        };
        let place = resolve(&self.path).map_err(|cause| self.refuse(cause))?;
        let own = WriteScope { place, extent, is_append: false };
        let reads = &mut lock(&run.attached::<Outputs>().state).reads;
        let (mut files, mut columns) = (Vec::new(), BTreeSet::new());
        for (path, file) in reads.files_in(&own.place).filter(|(path, _)| own.replaces(path)) {
            // What `partition_by` will name its folders is not known.
            let folder = folder_in(path, &own.place).filter(|_| !self.partitioned);
            columns.extend(folder.unwrap_or_default().split_terminator('/').filter_map(column_of));
            files.push(file.clone());
        }
        Ok((files, columns))
    }
}
