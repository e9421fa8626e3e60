//! Row groups on their way into a file.
//!
//! A worker encodes each as a small Parquet file followed by its length, so that a hidden file is
//! a run of them, in which each can be found from the end.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use flume_core::record::DataType;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::reader::ChunkReader;
use parquet::file::writer::{SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::SchemaDescriptor;

use super::chunk::take_chunks;
use super::footer::{FileType, Footer, MAGIC, TAIL};
use super::settings::Settings;
use super::tree::Columns;

/// A Parquet file that is being written.
pub(super) struct FileWriter<W: Write> {
    to: TrackedWrite<W>,
    footer: Footer,
}

impl<W: Write + Send> FileWriter<W> {
    /// `path` is where `to` writes, unless that is in memory.
    pub(super) fn new(to: W, path: Option<&Path>, file: &FileType) -> Result<Self> {
        let footer = Footer::new(file, path)?;
        let mut to = TrackedWrite::new(to);
        to.write_all(MAGIC)?;
        Ok(Self { to, footer })
    }

    fn add_group(
        &mut self,
        fill: impl FnOnce(&mut SerializedRowGroupWriter<'_, W>, &SchemaDescriptor) -> Result<()>,
    ) -> Result<()> {
        let (schema, properties) = (self.footer.schema(), WriterPropertiesPtr::default());
        let mut group =
            SerializedRowGroupWriter::new(Arc::clone(schema), properties, &mut self.to, 0, None);
        fill(&mut group, schema)?;
        let metadata = Arc::unwrap_or_clone(group.close()?);
        self.footer.add(metadata)
    }

    pub(super) fn finish(mut self) -> Result<W> {
        self.footer.write(&mut self.to)?;
        self.to.into_inner()
    }
}

pub(super) fn encode(mut columns: Columns, settings: &Settings) -> Result<Vec<u8>> {
    if let Some(fault) = columns.fault {
        return Err(ParquetError::General(fault));
    }
    let mut row = columns.root.data_type();
    settings.complete(&mut row);
    let file_type = FileType::new(row, &columns.annotations, Default::default());
    let mut file = FileWriter::new(Vec::with_capacity(columns.size / 2), None, &file_type)?;
    write(&mut file, &mut columns, &file_type.row, settings)?;
    let mut bytes = file.finish()?;
    bytes.extend((bytes.len() as u64).to_le_bytes());
    Ok(bytes)
}

/// Adds `columns` as a row group to a file whose rows have the type `row`.
pub(super) fn write<W: Write + Send>(
    file: &mut FileWriter<W>,
    columns: &mut Columns,
    row: &DataType,
    settings: &Settings,
) -> Result<()> {
    let (rows, mut chunks) = (columns.rows(), Vec::new());
    take_chunks(&mut columns.root, row, &mut chunks);
    file.add_group(|group, schema| {
        for (chunk, leaf) in chunks.into_iter().zip(schema.columns()) {
            let encoded = chunk.encode(Arc::clone(leaf), settings.compression)?;
            append(group, &encoded.bytes, encoded.metadata, rows as u64)?;
        }
        Ok(())
    })
}

/// Adds a row group as it is, from a file that has the same schema.
pub(super) fn copy<W: Write + Send>(
    file: &mut FileWriter<W>,
    from: &File,
    stored: &RowGroupMetaData,
) -> Result<()> {
    file.add_group(|group, schema| {
        for (chunk, leaf) in stored.columns().iter().zip(schema.columns()) {
            // A type that was read from a footer need not compare equal to the one that was written.
            let metadata = ColumnChunkMetaData::builder(Arc::clone(leaf))
                .set_compression_codec(chunk.compression_codec())
                .set_encodings_mask(*chunk.encodings_mask())
                .set_num_values(chunk.num_values())
                .set_total_compressed_size(chunk.compressed_size())
                .set_total_uncompressed_size(chunk.uncompressed_size())
                .set_dictionary_page_offset(chunk.dictionary_page_offset())
                .set_data_page_offset(chunk.data_page_offset());
            let metadata = chunk
                .statistics()
                .into_iter()
                .fold(metadata, |metadata, own| metadata.set_statistics(own.clone()));
            append(group, from, metadata.build()?, stored.num_rows() as u64)?;
        }
        Ok(())
    })
}

fn append<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<'_, W>,
    from: &impl ChunkReader,
    metadata: ColumnChunkMetaData,
    rows: u64,
) -> Result<()> {
    let bytes_written = metadata.compressed_size() as u64;
    let (bloom_filter, column_index, offset_index) = (None, None, None);
    group.append_column(
        from,
        ColumnCloseResult {
            bytes_written,
            rows_written: rows,
            metadata,
            bloom_filter,
            column_index,
            offset_index,
        },
    )
}

/// Calls a function with each row group of a file that has so many bytes, and with the rest of the
/// footer that it is in.
pub(super) type EachGroup =
    fn(&File, u64, &mut dyn FnMut(RowGroupMetaData, &FileMetaData) -> Result<()>) -> Result<()>;

/// Goes through a hidden file, and holds one footer at a time: those of wide rows are large.
pub(super) fn each_unfinished(
    file: &File,
    len: u64,
    visit: &mut dyn FnMut(RowGroupMetaData, &FileMetaData) -> Result<()>,
) -> Result<()> {
    let (mut ranges, mut start) = (Vec::new(), len);
    while start > 0 {
        let end = before(start, size_of::<u64>() as u64)?;
        start = before(end, u64::from_le_bytes(read_array(file, end)?))?;
        ranges.push(start..end);
    }
    ranges.into_iter().rev().try_for_each(|range| {
        each_finished(file, range.end, &mut |group, about| {
            visit(moved(group, range.start as i64)?, about)
        })
    })
}

/// Goes through the Parquet file that ends at `end`.
pub(super) fn each_finished(
    file: &File,
    end: u64,
    visit: &mut dyn FnMut(RowGroupMetaData, &FileMetaData) -> Result<()>,
) -> Result<()> {
    let tail = before(end, TAIL as u64)?;
    let len = u32::from_le_bytes(read_array(file, tail)?);
    let footer = file.get_bytes(before(tail, len.into())?, len as usize)?;
    let footer = ParquetMetaDataReader::decode_metadata(&footer)?;
    let about = footer.file_metadata().clone();
    footer.into_builder().take_row_groups().into_iter().try_for_each(|group| visit(group, &about))
}

/// The bytes of a row group, and where its columns lie in them.
pub(super) fn load(file: &File, group: RowGroupMetaData) -> Result<(Bytes, RowGroupMetaData)> {
    let (start, _) = group.column(0).byte_range();
    Ok((file.get_bytes(start, group.compressed_size() as usize)?, moved(group, -(start as i64))?))
}

fn before(offset: u64, len: u64) -> Result<u64> {
    offset
        .checked_sub(len)
        .ok_or_else(|| ParquetError::General("a task's file is damaged".to_owned()))
}

fn read_array<const N: usize>(mut file: &File, offset: u64) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

fn moved(group: RowGroupMetaData, by: i64) -> Result<RowGroupMetaData> {
    let offset = group.file_offset().unwrap_or_default() + by;
    let mut group = group.into_builder().set_file_offset(offset);
    let chunks = group.take_columns().into_iter().map(|chunk| {
        let (dictionary, data) =
            (chunk.dictionary_page_offset().map(|at| at + by), chunk.data_page_offset() + by);
        chunk
            .into_builder()
            .set_dictionary_page_offset(dictionary)
            .set_data_page_offset(data)
            .build()
    });
    group.set_column_metadata(chunks.collect::<Result<_>>()?).build()
}
