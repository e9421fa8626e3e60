//! How a format's builder joins the run's commit.

use std::path::PathBuf;

use flume_core::Result;
use flume_core::stage::Run;

use super::commit::Outputs;
use super::format::FileFormat;
use super::request::Request;
use super::table::Table;
use super::target::Target;

impl Request {
    /// Checks the path and the options, and prepares a place for the pieces.
    pub(crate) fn open(
        &self,
        run: &Run,
        operator: u32,
        format: impl FileFormat + 'static,
    ) -> Result<Target> {
        run.attached::<Outputs>().add(&run.context, operator, self, Box::new(format))
    }

    /// The files of the table that this sink adds to, if it adds to one.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    pub(crate) fn table_files(&self, extensions: &[&str]) -> Result<Vec<PathBuf>> {
        if self.mode()?.replaces_all() {
            return Ok(Vec::new());
        }
        let table = Table::list(&self.path).map_err(|cause| self.refuse(cause))?;
        Ok(table.data_files(extensions).map(|file| self.path.join(file)).collect())
    }
}
