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

/// The format of a sink, which is also taken for that of a file whose name does not say.
#[derive(Clone, Copy)]
pub enum Format<'a> {
    Csv {
        delimiter: u8,
        encoding: Option<&'a str>,
    },
    Json,
    /// With what gives the paths of a file's columns.
    Parquet(&'a dyn Fn(&Path) -> Result<Vec<String>>),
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

/// The columns of the rows that the job has read and that `request` replaces.
pub fn required_columns(request: &Request, run: &Run, own: Format<'_>) -> Result<Required> {
    let (files, names) = request.rewritten(run)?;
    let (in_folders, mut keys) = (names.len(), Keys::default());
    let mut required = Required { names, width: 0 };
    for file in &files {
        let name = file.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is = |extensions: &[&str]| name.split('.').skip(1).any(|end| extensions.contains(&end));
        let format = match own {
            Format::Csv { .. } if is(CSV_EXTENSIONS) => own,
            _ if is(CSV_EXTENSIONS) => Format::Csv { delimiter: b',', encoding: None },
            _ if is(JSON_EXTENSIONS) => Format::Json,
            _ if is(&["txt"]) => continue,
            Format::Csv { .. } | Format::Json if is(&["parquet"]) => {
                return Err(request.refuse(
                    "the job would replace the Parquet that it read with text, and their columns \
                     cannot be compared; write elsewhere, or add `.allow_missing_columns()`",
                ));
            }
            _ => own,
        };
        match format {
            Format::Csv { delimiter, encoding } => {
                let row = FirstRows::in_any_dialect(file, delimiter, encoding)?.first;
                required.width = required.width.max(row.len() + in_folders);
                if row.iter().all(|cell| cell.is_empty() || is_name(cell)) {
                    required.names.extend(row.into_iter().filter(|cell| !cell.is_empty()));
                }
            }
            Format::Json => keys.add(file, |_| false)?,
            Format::Parquet(columns) => {
                // A file that has been replaced since it was listed is a conflict.
                let found = columns(&file.path);
                required.names.extend(file.open().and(found)?);
            }
        }
    }
    required.names.extend(keys.columns());
    let is_kept =
        |name: &String| request.partition_columns().iter().any(|it| it.eq_ignore_ascii_case(name));
    required.names.retain(|name| !is_kept(name));
    required.width = required.width.saturating_sub(request.partition_columns().len());
    Ok(required)
}

/// Has the commit of JSON Lines refuse new rows that all lack a key of the rows they replace.
pub(super) fn require_keys(request: &mut Request, run: &Run) -> Result<()> {
    let Required { names, .. } = required_columns(request, run, Format::Json)?;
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
