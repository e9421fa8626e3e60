//! One Parquet file: its footer, and the columns of a row group.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::column::reader::get_column_reader;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::column::Column;
use super::leaf::Leaf;
use super::value::field_for;
use crate::store::access::{Handle, InputFile};
use flume_core::lock;
use flume_core::stage::Blame;
use flume_core::{Error, ErrorKind};

/// How much of a column chunk is read at once.
const WINDOW: u64 = 512 << 10;

pub(super) struct OpenFile {
    handle: Arc<Handle>,
    len: u64,
    pub(super) metadata: ParquetMetaData,
}

/// Runs the library on `file`. It panics on some damaged input.
pub(super) fn decode<T>(
    file: &InputFile,
    work: impl FnOnce() -> Result<T>,
) -> flume_core::Result<T> {
    let reason = match Blame::catch(work) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(ParquetError::External(cause))) if cause.is::<io::Error>() => {
            return Err(file.unreadable(cause));
        }
        Ok(Err(ParquetError::General(reason))) => reason,
        Ok(Err(other)) => other.to_string(),
        Err(panic) => format!("it is damaged ({panic})"),
    };
    Err(Error::new(
        ErrorKind::Data,
        format_args!("cannot read {} as Parquet: {reason}", file.shown.display()),
    ))
}

impl OpenFile {
    pub(super) fn new(file: &InputFile) -> flume_core::Result<Self> {
        if file.version.is_none() {
            return Err(
                file.unreadable("Parquet is read from its end, so it cannot come from a pipe")
            );
        }
        let (handle, len) = (Arc::new(file.open()?), file.len);
        let whole = Ranges::new(&handle, len);
        let metadata = decode(file, || ParquetMetaDataReader::new().parse_and_finish(&whole))?;
        Ok(Self { handle, len, metadata })
    }

    pub(super) fn column_names(&self) -> Vec<&str> {
        self.metadata
            .file_metadata()
            .schema()
            .get_fields()
            .iter()
            .map(|field| field.name())
            .collect()
    }

    /// Opens the columns that `fields` stand for, under those names; with no fields, all of them.
    pub(super) fn columns(&self, group: usize, fields: Option<&[String]>) -> Result<Vec<Column>> {
        let (group, names) = (self.metadata.row_group(group), self.column_names());
        let fields: Option<Vec<_>> =
            fields.map(|fields| fields.iter().map(String::as_str).collect());
        let schema = group.schema_descr();
        let mut chunks = group.columns().iter().enumerate().peekable();
        let mut columns = Vec::new();
        for (index, field) in schema.root_schema().get_fields().iter().enumerate() {
            let name = match &fields {
                Some(fields) => field_for(field.name(), fields, |field| names.contains(&field)),
                None => Some(field.name()),
            };
            let Some(name) = name else { continue };
            while chunks.next_if(|&(leaf, _)| schema.get_column_root_idx(leaf) < index).is_some() {}
            let mut column = Column::open(field, &mut || match chunks.next() {
                Some((_, chunk)) => self.leaf(chunk, group.num_rows() as usize),
                None => Err(ParquetError::General("a row group lacks a column".to_owned())),
            })?;
            name.clone_into(&mut column.name);
            columns.push(column);
        }
        Ok(columns)
    }

    fn leaf(&self, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Leaf> {
        let (start, len) = chunk.byte_range();
        let ranges = Arc::new(Ranges::new(&self.handle, self.len.min(start.saturating_add(len))));
        let pages = Box::new(SerializedPageReader::new(ranges, chunk, rows, None)?);
        Ok(Leaf::new(get_column_reader(chunk.column_descr_ptr(), pages), chunk.column_descr_ptr()))
    }
}

/// The bytes of a file up to `end`, read a window at a time.
#[derive(Clone)]
struct Ranges {
    handle: Arc<Handle>,
    end: u64,
    window: Arc<Mutex<(u64, Bytes)>>,
    /// How far [`Read`] has got.
    position: u64,
}

impl Ranges {
    fn new(handle: &Arc<Handle>, end: u64) -> Self {
        Self { handle: Arc::clone(handle), end, window: Arc::default(), position: 0 }
    }
}

impl Length for Ranges {
    fn len(&self) -> u64 {
        self.end
    }
}

impl ChunkReader for Ranges {
    type T = Self;

    fn get_read(&self, position: u64) -> Result<Self> {
        Ok(Self { position, ..self.clone() })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        let end = start.checked_add(len as u64).filter(|&end| end <= self.end);
        let end =
            end.ok_or_else(|| ParquetError::General("a page lies outside its column".into()))?;
        let (held_from, held) = &mut *lock(&self.window);
        if start < *held_from || end > *held_from + held.len() as u64 {
            let mut bytes = vec![0; (self.end.min(start + WINDOW).max(end) - start) as usize];
            self.handle.read_at(&mut bytes, start)?;
            (*held_from, *held) = (start, bytes.into());
        }
        Ok(held.slice((start - *held_from) as usize..(end - *held_from) as usize))
    }
}

impl Read for Ranges {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.end.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        buffer[..len].copy_from_slice(&self.get_bytes(self.position, len)?);
        self.position += len as u64;
        Ok(len)
    }
}
