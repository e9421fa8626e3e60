//! Puts row groups that were encoded apart into files with one schema.
//!
//! A column whose type is already right is copied as it is. The others, and runs of small row
//! groups, are decoded and written again.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;

use super::Settings;
use super::rewrite::{nearest, rewrite};
use super::schema::{merge, schema_of_nothing};
use crate::sink::pieces::Piece;

/// Row groups under this size are joined with their neighbours, up to `JOINED_SIZE`.
const SMALL_SIZE: i64 = 128 << 10;
const JOINED_SIZE: i64 = 4 << 20;

/// Turns each piece, so far a run of framed files, into one Parquet file.
pub(crate) fn finish_pieces(settings: &Settings, mut pieces: Vec<Piece>) -> io::Result<Vec<Piece>> {
    let finish = || {
        let schema = common_schema(settings, pieces.iter().flat_map(|piece| frames(&piece.path)))?;
        for piece in &mut pieces {
            let finished = piece.path.with_extension("parquet");
            write(settings, &schema, frames(&piece.path), &finished)?;
            piece.len = fs::metadata(&finished)?.len();
            fs::remove_file(std::mem::replace(&mut piece.path, finished))?;
        }
        Ok(pieces)
    };
    finish().map_err(|cause| io::Error::other(reason(cause)))
}

/// Makes one file of finished pieces, of which there may be none.
pub(crate) fn join(settings: &Settings, pieces: &[Piece], path: &Path) -> io::Result<()> {
    let files = || {
        let whole = |piece: &Piece| {
            Ok(Window { file: Arc::new(File::open(&piece.path)?), start: 0, len: piece.len })
        };
        pieces.iter().map(whole)
    };
    common_schema(settings, files())
        .and_then(|schema| write(settings, &schema, files(), path))
        .map_err(|cause| io::Error::other(reason(cause)))
}

/// The error's text, without the library's prefix.
pub(super) fn reason(error: ParquetError) -> String {
    match error {
        ParquetError::General(text) => text,
        ParquetError::External(cause) => cause.to_string(),
        other => other.to_string(),
    }
}

/// A Parquet file within a larger file.
#[derive(Clone)]
pub(super) struct Window {
    file: Arc<File>,
    start: u64,
    len: u64,
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Window {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        self.file.get_read(self.start + start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.file.get_bytes(self.start + start, length)
    }
}

fn frames(path: &Path) -> Vec<Result<Window>> {
    let list = || {
        let file = Arc::new(File::open(path)?);
        let (mut windows, mut at, end) = (Vec::new(), 0, file.metadata()?.len());
        while at < end {
            let mut len = [0; 8];
            (&*file).seek(io::SeekFrom::Start(at))?;
            (&*file).read_exact(&mut len)?;
            let (start, len) = (at + 8, u64::from_le_bytes(len));
            windows.push(Ok(Window { file: Arc::clone(&file), start, len }));
            at = start + len;
        }
        Ok(windows)
    };
    list().unwrap_or_else(|cause: io::Error| vec![Err(cause.into())])
}

fn common_schema(
    settings: &Settings,
    files: impl Iterator<Item = Result<Window>>,
) -> Result<TypePtr> {
    let mut common = None;
    for file in files {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file?)?;
        let schema = metadata.file_metadata().schema_descr().root_schema_ptr();
        common = Some(merge(common.as_ref().unwrap_or(&schema), &schema)?);
    }
    common.map_or_else(|| schema_of_nothing(settings), Ok)
}

pub(super) type Source = (Arc<Window>, RowGroupMetaData);

fn write(
    settings: &Settings,
    schema: &TypePtr,
    files: impl IntoIterator<Item = Result<Window>>,
    path: &Path,
) -> Result<()> {
    let file = io::BufWriter::with_capacity(1 << 20, File::create_new(path)?);
    let mut writer = SerializedFileWriter::new(file, Arc::clone(schema), settings.properties())?;
    let (mut run, mut run_size) = (Vec::new(), 0);
    for file in files {
        let file = Arc::new(file?);
        for group in ParquetMetaDataReader::new().parse_and_finish(&*file)?.row_groups() {
            // Constant columns take next to no bytes, and a run holds its files open.
            let size = (group.total_byte_size() + group.num_rows()).max(JOINED_SIZE / 256);
            if size >= SMALL_SIZE || run_size >= JOINED_SIZE {
                write_group(&mut writer, &std::mem::take(&mut run))?;
                run_size = 0;
            }
            run.push((Arc::clone(&file), group.clone()));
            run_size += if size >= SMALL_SIZE { JOINED_SIZE } else { size };
        }
    }
    write_group(&mut writer, &run)?;
    Ok(io::Write::flush(&mut writer.into_inner()?)?)
}

fn write_group(
    writer: &mut SerializedFileWriter<io::BufWriter<File>>,
    sources: &[Source],
) -> Result<()> {
    if sources.is_empty() {
        return Ok(());
    }
    let columns = writer.schema_descr().columns().to_vec();
    let mut group = writer.next_row_group()?;
    for (index, column) in columns.iter().enumerate() {
        if let [(file, source)] = sources
            && let chunk = nearest(source, index, column).0
            && chunk.column_descr() == &**column
        {
            let copy = ColumnCloseResult {
                bytes_written: chunk.compressed_size() as u64,
                rows_written: source.num_rows() as u64,
                metadata: chunk.clone(),
                bloom_filter: None,
                column_index: None,
                offset_index: None,
            };
            group.append_column(&**file, copy)?;
            continue;
        }
        let mut to = group.next_column()?.expect("the writer has this schema");
        for source in sources {
            rewrite(source, index, column, to.untyped())?;
        }
        to.close()?;
    }
    group.close().map(drop)
}
