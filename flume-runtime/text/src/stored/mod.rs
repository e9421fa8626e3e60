//! The columns of files that are already stored, for a sink that joins or replaces them.

mod csv_rows;
mod json_keys;

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use flume_core::stage::Run;
use flume_core::{Error, ErrorKind, Result};

pub(super) use self::csv_rows::{FirstRows, is_name};
use self::json_keys::Keys;
use flume_io::Compression;
use flume_io::sink::columns::{Required, missing_column};
use flume_io::sink::request::Request;
use flume_io::source::decompress::{Bytes, decompress};
use flume_io::store::access::{InputFile, unreadable};
use flume_io::store::folder::find;

pub(super) const CSV_EXTENSIONS: &[&str] = &["csv", "tsv"];
pub(super) const JSON_EXTENSIONS: &[&str] = &["jsonl", "json", "ndjson"];

/// The format of a source's files.
pub(super) enum Format {
    Csv {
        delimiter: u8,
        encoding: Option<String>,
    },
    Json,
    /// Whatever each file's name says.
    Lines,
}

fn file_at(path: &Path) -> Result<InputFile> {
    find(path)?.ok_or_else(|| unreadable(path, "no such file"))?.into_file()
}

/// A staged file has no extension, so its first bytes say how it is compressed.
fn contents(file: &InputFile) -> Result<Bytes> {
    let (mut bytes, mut start) = (file.stream()?, Vec::new());
    bytes.by_ref().take(4).read_to_end(&mut start).map_err(|cause| file.unreadable(cause))?;
    let compression = match start[..] {
        [0x1f, 0x8b, ..] => Compression::Gzip,
        [0x28, 0xb5, 0x2f, 0xfd] => Compression::Zstd,
        _ => Compression::None,
    };
    let bytes = Box::new(Cursor::new(start).chain(bytes));
    decompress(bytes, compression).map_err(|cause| file.unreadable(cause))
}

/// Tells the run how to find the columns of a source's `files`.
pub(super) fn declare_columns(run: &Run, files: &[InputFile], format: Format) {
    flume_io::schema::declare_columns(run, files, move |files| {
        let (mut required, mut keys) = (Required::default(), Keys::default());
        for file in files {
            let name = file.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let is = |known: &[&str]| name.split('.').skip(1).any(|end| known.contains(&end));
            let (delimiter, encoding) = match &format {
                Format::Csv { delimiter, encoding } => (*delimiter, encoding.as_deref()),
                Format::Lines if is(CSV_EXTENSIONS) => (b',', None),
                Format::Lines if !is(JSON_EXTENSIONS) => continue,
                Format::Json | Format::Lines => {
                    keys.add(file, |_| false)?;
                    continue;
                }
            };
            let row = FirstRows::in_any_dialect(file, delimiter, encoding)?.first;
            required.width = required.width.max(row.len());
            if row.iter().all(|cell| cell.is_empty() || is_name(cell)) {
                required.names.extend(row.into_iter().filter(|cell| !cell.is_empty()));
            }
        }
        required.names.extend(keys.columns());
        Ok(required)
    });
}

/// Has the commit of JSON Lines refuse new rows that all lack a key of the rows they replace.
pub(super) fn require_keys(request: &mut Request, run: &Run) -> Result<()> {
    let Required { names, .. } = request.required_columns(run)?;
    if names.is_empty() {
        return Ok(());
    }
    request.column_check = Some(Arc::new(move |_, files| {
        let mut keys = Keys::default();
        let has_all = |keys: &Keys| names.iter().all(|name| keys.has(name));
        for file in files {
            if !has_all(&keys) {
                keys.add(&file_at(file)?, has_all)?;
            }
        }
        let missing = names.iter().find(|name| keys.lacks(name));
        missing.map_or(Ok(()), |name| Err(Error::new(ErrorKind::Config, missing_column(name))))
    }));
    Ok(())
}
