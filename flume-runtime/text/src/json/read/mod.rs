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

use std::collections::HashMap;

use flume_core::record::{Description, describe};
use flume_core::stage::{Failure, Run, Worker};
use flume_core::types::Witness;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::blocks::{Blocks, FirstRecord, Folders, MAX_RECORD_SIZE, TextFiles, text_source};
use crate::stored::{Format, declare_columns};
use flume_io::source::paths::Paths;
use flume_io::source::settings::Request;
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
            own_columns: &|first| first_keys(first, &format),
            takes_outer_folders: true,
        };
        let text = TextFiles::open(request, &format, Some(folders), run, operator)?;
        declare_columns(run, &text.files, Format::Json);
        Ok(JsonlSource { text, format })
    }
}

/// The keys of the records at the start of a file, if there are any.
fn first_keys(first: &FirstRecord, format: &JsonFormat) -> Option<Vec<String>> {
    let (surroundings, text) = (Surroundings::new(format), first.block.text());
    let mut keys: Option<HashMap<_, _>> = None;
    let mut start = first.block.records().start;
    for line in text[first.block.records()].split_inclusive('\n') {
        let found = HashMap::<String, IgnoredAny>::deserialize(&mut Parser::new(
            text,
            start,
            &surroundings,
        ));
        if let Ok(found) = found {
            keys.get_or_insert_default().extend(found);
        }
        start += line.len();
    }
    Some(keys?.into_keys().collect())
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
