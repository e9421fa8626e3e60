//! How a format's builder joins the run's commit.

use std::collections::BTreeSet;
use std::path::PathBuf;

use flume_core::Result;
use flume_core::stage::Run;

use super::columns::model_files;
use super::commit::{Outputs, look_between_commits};
use super::format::FileFormat;
use super::request::Request;
use super::table::{Table, columns};
use super::target::Target;
use crate::store::access::InputFile;
use crate::store::location::Location;

impl Request {
    /// Checks the path and the options, and prepares a place for the pieces.
    pub fn open(
        &self,
        run: &Run,
        operator: u32,
        format: impl FileFormat + 'static,
    ) -> Result<Target> {
        run.attached::<Outputs>().add(&run.context, operator, self, Box::new(format))
    }

    /// Calls `look` with files that show the columns of the table that this sink adds to. There
    /// are none if it adds to no table.
    pub fn look_at_table<T>(
        &self,
        extensions: &[&str],
        look: impl Fn(&[PathBuf]) -> Result<T>,
    ) -> Result<T> {
        if self.mode()?.replaces_all() {
            return look(&[]);
        }
        look_between_commits(&self.path, || {
            let table = Table::list(&self.path).map_err(|cause| self.refuse(cause))?;
            look(&model_files(&table, &self.path, extensions))
        })
    }

    /// The files that the job has read and this sink replaces, if the new rows must have all their
    /// columns. With them come the columns that only their folders hold.
    pub fn rewritten(&self, run: &Run) -> Result<(Vec<InputFile>, BTreeSet<String>)> {
        // On S3 such a job is refused for another reason.
        if self.allows_missing_columns || Location::is_remote(&self.path) {
            return Ok(Default::default());
        }
        let (files, folders): (_, BTreeSet<_>) =
            run.attached::<Outputs>().rewritten_by(self)?.into_iter().unzip();
        // What `partition_by` will name its folders is not known.
        let folders = folders.iter().filter(|_| !self.partitioned);
        Ok((files, folders.flat_map(|folder| columns(folder)).flatten().collect()))
    }
}
