//! `read_jsonl`.

mod field_names;
mod folders;
mod format;
mod key;
mod members;
mod parser;
mod reader;
mod string;
#[cfg(test)]
mod tests;
mod value;

use std::collections::BTreeMap;

use flume_core::record::{Column, Description, Row, Schema, Structure, TextOptions, describe};
use flume_core::stage::{Failure, Run, Worker};
use flume_core::types::Witness;
use serde::{Deserialize, Serialize};

use crate::blocks::{Blocks, FirstRecord, Folders, MAX_RECORD_SIZE, TextFiles, text_source};
use crate::stored::{Format, declare_columns};
use flume_io::schema::declare_schema;
use flume_io::source::paths::Paths;
use flume_io::source::settings::Request;
use flume_io::store::partition::PartitionColumn;
use format::JsonFormat;
use parser::{Parser, Surroundings};
pub use reader::JsonlReader;

const MAX_DEPTH: usize = 128;
/// A worker's stack has room for this many levels, even in a debug build.
const HIGHEST_MAX_DEPTH: usize = 2048;

/// The builder of `read_jsonl`.
pub struct Jsonl {
    request: Request,
    format: JsonFormat,
}

impl Jsonl {
    /// Reads a JSON value from each line of `paths`.
    pub fn new(paths: &(impl Paths + ?Sized)) -> Self {
        let mut format = JsonFormat::default();
        format.max_depth = MAX_DEPTH;
        Self { request: Request::new(paths, MAX_RECORD_SIZE), format }
    }

    flume_io::source_options!(records);

    /// Sets how deeply arrays and objects may nest.
    #[must_use]
    pub fn max_depth(mut self, levels: usize) -> Self {
        if levels > HIGHEST_MAX_DEPTH {
            let problem = format!("`.max_depth({levels})` must be at most {HIGHEST_MAX_DEPTH}");
            self.request.refuse(problem);
        }
        self.format.max_depth = levels;
        self
    }

    /// Finds the files, and learns the fields of `T`.
    pub fn open<'de, T: Deserialize<'de>>(
        mut self,
        run: &Run,
        operator: u32,
        _record: Witness<T>,
    ) -> Result<JsonlSource, Failure> {
        self.format.set_record(describe::<T>());
        self.find_files(describe::<T>(), run, operator)
    }

    fn find_files(
        self,
        record: &Description,
        run: &Run,
        operator: u32,
    ) -> Result<JsonlSource, Failure> {
        let Self { request, format } = self;
        let folders = Folders {
            record,
            is_respelled: &|text| format.text_options.may_change(text),
            own_columns: &|first| {
                Some(first_schema(first, &format)?.columns.into_iter().map(|it| it.name).collect())
            },
            takes_outer_folders: true,
        };
        let text = TextFiles::open(request, &format, Some(folders), run, operator)?;
        declare_columns(run, &text.files, Format::Json);
        if record.structure == Structure::Row
            && let Some((first, file)) = text.first_record(&format)
            && let Some(mut schema) = first_schema(&first, &format)
        {
            let column = |it: &PartitionColumn| Column {
                name: it.name.clone(),
                kind: it.column_type(TextOptions::USUAL),
            };
            schema.merge(Schema::of_file(
                file.partition.iter().map(column).collect(),
                BTreeMap::new(),
            ));
            declare_schema(run, operator, &schema);
        }
        Ok(JsonlSource { text, format })
    }
}

/// The keys of the records at the start of a file, if there are any.
fn first_schema(first: &FirstRecord, format: &JsonFormat) -> Option<Schema> {
    let (surroundings, text) = (Surroundings::new(format), first.block.text());
    let (mut schema, mut start) = (None::<Schema>, first.block.records().start);
    for line in text[first.block.records()].split_inclusive('\n') {
        if let Ok(row) = Row::deserialize(&mut Parser::new(text, start, &surroundings)) {
            let own = Schema::of_file(row.columns().to_vec(), BTreeMap::new());
            schema.get_or_insert_default().merge(own);
        }
        start += line.len();
    }
    schema
}

/// The files of `read_jsonl`.
#[derive(Serialize, Deserialize)]
pub struct JsonlSource {
    text: TextFiles,
    format: JsonFormat,
}
text_source!(JsonlSource);

impl JsonlSource {
    /// One thread's reader.
    pub fn reader(&self, worker: &Worker<'_>) -> JsonlReader<'_> {
        JsonlReader::new(Blocks::new(&self.text, &self.format, worker), &self.format)
    }
}
