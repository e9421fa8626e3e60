//! What the run's sources have said of their files' columns, for its sinks to ask.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use flume_core::Result;
use flume_core::record::Schema;
use flume_core::stage::Run;

use crate::sink::columns::Required;
use crate::sink::request::Request;
use crate::store::access::InputFile;

/// Gives the columns that hold values in some of a source's files.
type ColumnsOf = Box<dyn Fn(&[&InputFile]) -> Result<Required>>;

#[derive(Default)]
struct Sources {
    /// Those of `Row`s, by the numbers of their operators.
    schemas: RefCell<BTreeMap<u32, Schema>>,
    readers: RefCell<Vec<(HashSet<PathBuf>, ColumnsOf)>>,
}

/// Says what columns the `Row`s of the source `operator` have, so that an output with no rows has
/// them too.
pub fn declare_schema(run: &Run, operator: u32, schema: &Schema) {
    run.attached::<Sources>().schemas.borrow_mut().insert(operator, schema.clone());
}

/// Says how to find the columns of a source's `files`, should a sink be about to replace them.
pub fn declare_columns(
    run: &Run,
    files: &[InputFile],
    columns_of: impl Fn(&[&InputFile]) -> Result<Required> + 'static,
) {
    let paths = files.iter().map(|file| file.path.clone()).collect();
    run.attached::<Sources>().readers.borrow_mut().push((paths, Box::new(columns_of)));
}

impl Request {
    /// That of the `Row`s that the sink's come from. It is empty unless each source has declared one.
    pub fn source_schema(&self, run: &Run) -> Schema {
        let (known, mut all) = (run.attached::<Sources>().schemas.borrow(), Schema::default());
        let schemas: Option<Vec<_>> = self.sources.iter().map(|it| known.get(it)).collect();
        schemas.into_iter().flatten().for_each(|schema| all.merge(schema.clone()));
        match (self.changes_rows, self.appends) {
            (false, _) => all,
            // A table must not get a file with columns that its rows might not have had.
            (true, true) => Schema::default(),
            (true, false) => Schema::of_file(all.columns, BTreeMap::new()),
        }
    }

    /// The columns of the rows that the job has read and that the sink replaces.
    pub fn required_columns(&self, run: &Run) -> Result<Required> {
        let (files, names) = self.rewritten(run)?;
        let (in_folders, mut required) = (names.len(), Required { names, width: 0 });
        for (paths, columns_of) in &*run.attached::<Sources>().readers.borrow() {
            let own = Vec::from_iter(files.iter().filter(|file| paths.contains(&file.path)));
            let Required { names, width } = columns_of(&own)?;
            required.names.extend(names);
            required.width = required.width.max(if width > 0 { width + in_folders } else { 0 });
        }
        let kept = self.partition_columns();
        required.names.retain(|name| !kept.iter().any(|it| it.eq_ignore_ascii_case(name)));
        required.width = required.width.saturating_sub(kept.len());
        Ok(required)
    }
}
