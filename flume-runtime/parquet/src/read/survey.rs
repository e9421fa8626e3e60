//! What the footers of a source's files show together.

use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::SchemaDescPtr;

use super::binding::Wanted;
use super::calendar::Calendar;
use super::footer::{column_names, decode};
use super::{rows, schema};
use crate::annotations::other_metadata;
use flume_core::record::Schema;
use flume_io::store::access::InputFile;

#[derive(Default)]
pub(super) struct Survey {
    /// Whether any file has a column that the record takes.
    pub(super) is_any_wanted: bool,
    /// Only for a source of `Row`s.
    pub(super) schema: Schema,
    /// The last file's columns and folders. Most files have the same.
    last: Option<(SchemaDescPtr, Vec<String>)>,
}

impl Survey {
    pub(super) fn add(&mut self, file: &InputFile, footer: &ParquetMetaData, wanted: &Wanted) {
        let (about, names) = (footer.file_metadata(), column_names(footer));
        self.is_any_wanted = self.is_any_wanted || names.iter().any(|name| wanted.takes(name));
        if !matches!(wanted, Wanted::Row) {
            return;
        }
        let folders = file.partition.iter().map(|folder| folder.name.clone()).collect();
        let layout = (about.schema_descr_ptr(), folders);
        let mut columns = Vec::new();
        if self.last.as_ref() != Some(&layout) {
            // A file that cannot be read fails the job later, if it has rows.
            let all =
                decode(file, || schema::columns(about.schema(), Calendar::default(), |_| true));
            columns = all.unwrap_or_default();
            let _ = wanted.bind(&mut columns, &names, &file.partition, true);
            self.last = Some(layout);
        }
        let columns = rows::describe(
            &columns,
            Some(about).filter(|_| !columns.is_empty()),
            &Schema::default(),
        );
        self.schema.merge(Schema::of_file(columns, other_metadata(about)));
    }

    /// Adds the survey of the files that come next.
    pub(super) fn merge(&mut self, next: Self) {
        self.is_any_wanted |= next.is_any_wanted;
        self.schema.merge(next.schema);
    }
}
