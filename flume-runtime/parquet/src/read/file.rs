//! One thread's view of one file: the record's columns, opened on one row group after another.

use std::ops::Range;
use std::sync::Arc;

use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

use super::chunk::ChunkDecoder;
use super::column::{Column, Shape};
use super::folders::must_agree;
use super::pages::{Pages, SharedPages};
use super::picker::Picker;
use super::ranges::Ranges;
use super::statistics::{IndexedChunk, TestedChunk, wanted_rows};
use super::unread::{Omitted, named_columns};
use crate::encoding::damaged;
use flume_io::filter::ColumnFilter;
use flume_io::store::access::Handle;
use flume_io::store::partition::PartitionColumn;

/// Rows are decoded in batches of about this size, and at most this many.
const BATCH_BYTES: u64 = 1 << 20;
const BATCH_ROWS: u64 = 2048;
/// What a decoded value takes beside its own bytes.
const VALUE_COST: u64 = 16;
/// The least that is fetched for a page, memory allowing. A request to a store takes as long as
/// megabytes do.
const LOCAL_READ_AHEAD: u64 = 64 << 10;
const REMOTE_READ_AHEAD: u64 = 4 << 20;

pub(super) struct OpenFile {
    pub(super) handle: Arc<Handle>,
    pub(super) len: u64,
    pub(super) is_remote: bool,
    pub(super) footer: Arc<ParquetMetaData>,
    pub(super) columns: Vec<Column>,
    /// Whether the columns are exactly the fields of a derived struct.
    pub(super) is_in_order: bool,
    pub(super) filter: Option<ColumnFilter>,
    pub(super) deleted: DeletedRows,
}

/// The positions in a file of rows that no longer count, in order.
#[derive(Default)]
pub struct DeletedRows(pub Vec<u64>);

impl DeletedRows {
    /// The places of those among the `len` rows from `first` on.
    pub fn within(&self, first: u64, len: usize) -> impl ExactSizeIterator<Item = usize> {
        let rest = &self.0[self.0.partition_point(|&row| row < first)..];
        let own = &rest[..rest.partition_point(|&row| row - first < len as u64)];
        own.iter().map(move |&row| (row - first) as usize)
    }
}

/// How one row group is read.
#[derive(Default)]
pub(super) struct Scan {
    /// The rows that statistics do not rule out.
    pub(super) wanted: Vec<Range<u64>>,
    /// `None` if every wanted row passes.
    pub(super) picker: Option<Picker>,
    pub(super) batch_rows: u64,
    /// The columns of the named fields, if a record can be built of those alone, and one for the filter.
    pub(super) named: Option<Vec<usize>>,
    pub(super) named_for_filter: Option<Vec<usize>>,
}

impl OpenFile {
    /// Prepares the columns for a row group. `shared` is given if other threads read it too.
    /// `allowance` is the memory that this thread may spend on reading ahead.
    pub(super) fn scan(
        &mut self,
        group: usize,
        shared: Option<Arc<SharedPages>>,
        allowance: u64,
        omitted: &Omitted,
        folders: &[PartitionColumn],
    ) -> Result<Scan> {
        let footer = Arc::clone(&self.footer);
        let (chunks, rows) =
            (footer.row_group(group).columns(), footer.row_group(group).num_rows() as u64);
        self.columns.iter_mut().for_each(Column::close);
        if chunks.len() < footer.file_metadata().schema_descr().num_columns() {
            return Err(damaged("a row group lacks a column"));
        }
        let indexes = Ranges::new(
            &self.handle,
            0..self.len,
            if self.is_remote { LOCAL_READ_AHEAD } else { 0 },
        );
        let (wanted, undecided) = self.apply_statistics(group, &indexes)?;
        if wanted.is_empty() {
            return Ok(Scan::default());
        }
        let tests = undecided.as_ref().map(ColumnFilter::tests).unwrap_or_default();
        // With no column read, only the footer would vouch for the number of rows.
        let is_consistent = chunks.iter().all(|chunk| {
            chunk.column_descr().max_rep_level() > 0 || chunk.num_values() as u64 == rows
        });
        let mut used = Vec::new();
        for (place, column) in self.columns.iter_mut().enumerate() {
            let is_checked = tests.iter().any(|test| test.column == place)
                || folders.iter().any(|folder| must_agree(column, folder));
            if is_consistent && !is_checked {
                omitted.mark(column, &|leaf| TestedChunk::of(&footer, group, leaf).statistics());
            }
            column.each_leaf(&mut |leaf, _, _| {
                used.push(&chunks[leaf.index]);
                Ok(())
            })?;
        }
        let most = if self.is_remote { REMOTE_READ_AHEAD } else { LOCAL_READ_AHEAD };
        let read_ahead = (allowance / used.len().max(1) as u64).min(most);
        let will_skip = shared.is_some() || wanted.first() != Some(&(0..rows));
        let has_short_lengths = has_short_chunk_lengths(footer.file_metadata().created_by());
        for column in &mut self.columns {
            column.open(&mut |leaf, levels| {
                let chunk = mended(&chunks[leaf.index], has_short_lengths && levels.depth == 0)?;
                // Without the index, skipping a page takes a read of its header, or of all of a list's.
                let is_worth_index = will_skip && (self.is_remote || levels.depth > 0);
                let locations =
                    if is_worth_index { page_locations(&chunk, &indexes)? } else { None };
                let (start, len) = chunk.byte_range();
                let bytes = Ranges::new(
                    &self.handle,
                    start..self.len.min(start.saturating_add(len)),
                    read_ahead,
                );
                let pages =
                    SerializedPageReader::new(Arc::new(bytes), &chunk, rows as usize, locations)?;
                Ok(ChunkDecoder::new(
                    Pages::new(Box::new(pages), leaf.index, shared.clone()),
                    leaf.plain,
                    levels.depth,
                    levels.present,
                ))
            })?;
        }
        let size = |chunk: &&ColumnChunkMetaData| {
            (chunk.num_values() as u64)
                .saturating_mul(VALUE_COST)
                .saturating_add(chunk.uncompressed_size() as u64)
        };
        let row_size = used.iter().map(size).fold(0, u64::saturating_add) / rows;
        let named = |fields, is_omitted| {
            named_columns(fields, &self.columns, is_omitted).filter(|_| self.is_in_order)
        };
        Ok(Scan {
            named: named(&omitted.unread, |column| column.is_unread),
            named_for_filter: named(&omitted.late, |column| column.is_unread || column.is_late),
            wanted,
            picker: undecided.as_ref().map(Picker::new),
            batch_rows: (BATCH_BYTES / row_size.max(1)).clamp(1, BATCH_ROWS),
        })
    }

    /// The rows that statistics do not rule out, and the tests that they leave open.
    fn apply_statistics(
        &self,
        group: usize,
        indexes: &Ranges,
    ) -> Result<(Vec<Range<u64>>, Option<ColumnFilter>)> {
        let rows = self.footer.row_group(group).num_rows() as u64;
        let tested = |column: usize| {
            let Shape::Leaf(leaf) = &self.columns[column].shape else {
                unreachable!("only leaves are tested")
            };
            TestedChunk::of(&self.footer, group, leaf)
        };
        let statistics = |column| tested(column).statistics();
        let undecided = self.filter.as_ref().map(|filter| filter.given(&statistics));
        let Some(filter) = undecided.as_ref().filter(|filter| !filter.holds(&mut |_| false)) else {
            return Ok((std::iter::once(0..rows).collect(), None));
        };
        if !filter.holds(&mut |_| true) {
            return Ok((Vec::new(), None));
        }
        let mut indexed: Vec<IndexedChunk<'_>> = Vec::new();
        for column in filter.tests().into_iter().map(|test| test.column) {
            let chunk = tested(column);
            if indexed.iter().all(|known| known.column != column)
                && let Some(range) = chunk.chunk.column_index_range()
                && let Ok(index) =
                    decode_column_index(&fetch(indexes, range)?, chunk.chunk.column_type())
                && let Some(pages) = page_locations(chunk.chunk, indexes)?
                && pages.len() as u64 == index.num_pages()
            {
                indexed.push(IndexedChunk { column, chunk, index, pages });
            }
        }
        Ok((wanted_rows(filter, &indexed, rows), undecided))
    }

    /// The pages that were passed over since the last call.
    pub(super) fn take_skipped_pages(&mut self) -> u64 {
        let mut pages = 0;
        for column in &mut self.columns {
            let counted = column.each_leaf(&mut |leaf, _, _| {
                pages += leaf
                    .decoder
                    .as_mut()
                    .map_or(0, |chunk| std::mem::take(&mut chunk.skipped_pages));
                Ok(())
            });
            counted.expect("counting cannot fail");
        }
        pages
    }
}

fn fetch(indexes: &Ranges, range: Range<u64>) -> Result<bytes::Bytes> {
    indexes.get_bytes(range.start, (range.end - range.start) as usize)
}

/// An index only saves work, so one that makes no sense is ignored.
fn page_locations(
    chunk: &ColumnChunkMetaData,
    indexes: &Ranges,
) -> Result<Option<Vec<PageLocation>>> {
    let Some(range) = chunk.offset_index_range() else { return Ok(None) };
    let pages =
        decode_offset_index(&fetch(indexes, range)?).map(|index| index.page_locations().clone());
    let starts_at_zero =
        |pages: &Vec<PageLocation>| pages.first().is_some_and(|first| first.first_row_index == 0);
    Ok(pages.ok().filter(|pages| {
        starts_at_zero(pages) && pages.is_sorted_by_key(|page| page.first_row_index)
    }))
}

/// parquet-mr before 1.2.9 left the dictionary's header out of a chunk's length.
fn has_short_chunk_lengths(writer: Option<&str>) -> bool {
    let Some(rest) = writer.and_then(|writer| writer.strip_prefix("parquet-mr")) else {
        return false;
    };
    let version =
        rest.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok());
    version.take(3).lt([1, 2, 9])
}

/// Corrects what old writers got wrong about where a chunk lies.
fn mended(chunk: &ColumnChunkMetaData, is_short: bool) -> Result<ColumnChunkMetaData> {
    const LONGEST_DICTIONARY_HEADER: i64 = 100;
    let len = chunk.compressed_size().saturating_add(if is_short {
        LONGEST_DICTIONARY_HEADER
    } else {
        0
    });
    // Offset zero, where no page can be, was their way to say that there is no dictionary.
    let dictionary = chunk.dictionary_page_offset().filter(|&offset| offset != 0);
    chunk
        .clone()
        .into_builder()
        .set_total_compressed_size(len)
        .set_dictionary_page_offset(dictionary)
        .build()
}
