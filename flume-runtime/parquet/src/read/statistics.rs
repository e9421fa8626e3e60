//! Finds the rows of a row group that a filter may want, from the statistics of chunks and pages.

use std::ops::Range;

use flume_core::record::LeafType;
use parquet::basic::{ColumnOrder, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData as ColumnIndex;
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::statistics::Statistics as Stored;

use super::column::{Column, Leaf, Shape};
use super::values::{Plain, big_endian};
use super::writers::Trust;
use flume_io::filter::{Bounds, ColumnFilter, Statistics};

/// The type that a filter sees a column as, if it can test it.
pub(super) fn filter_type(column: &Column) -> Option<LeafType> {
    let Shape::Leaf(leaf) = &column.shape else { return None };
    let is_as_stored = leaf.julian.is_none() && leaf.converted_from.is_none();
    (is_as_stored && !matches!(leaf.plain, Plain::Long(..))).then_some(column.leaf_type)
}

/// The least and greatest values as a file stores them.
#[derive(Clone, Copy)]
enum Limits<'a> {
    Int32(i32, i32),
    Int64(i64, i64),
    Floats(f64, f64),
    Bytes(&'a [u8], &'a [u8]),
}

/// One tested column in one row group.
pub(super) struct TestedChunk<'a> {
    pub(super) chunk: &'a ColumnChunkMetaData,
    plain: Plain,
    order: ColumnOrder,
    trust: Trust,
}

impl<'a> TestedChunk<'a> {
    pub(super) fn of(footer: &'a ParquetMetaData, group: usize, leaf: &Leaf) -> Self {
        Self {
            chunk: footer.row_group(group).column(leaf.index),
            plain: leaf.plain,
            order: footer.file_metadata().column_order(leaf.index),
            trust: Trust::of(footer.file_metadata().created_by()),
        }
    }

    pub(super) fn statistics(&self) -> Statistics<'a> {
        let stored = self.chunk.statistics();
        let nulls = stored.and_then(Stored::null_count_opt);
        let limits = stored.and_then(|stored| match stored {
            Stored::Boolean(of) => {
                Some(Limits::Int32((*of.min_opt()?).into(), (*of.max_opt()?).into()))
            }
            Stored::Int32(of) => Some(Limits::Int32(*of.min_opt()?, *of.max_opt()?)),
            Stored::Int64(of) => Some(Limits::Int64(*of.min_opt()?, *of.max_opt()?)),
            Stored::Float(of) => {
                Some(Limits::Floats((*of.min_opt()?).into(), (*of.max_opt()?).into()))
            }
            Stored::Double(of) => Some(Limits::Floats(*of.min_opt()?, *of.max_opt()?)),
            Stored::Int96(_) => None,
            _ => Some(Limits::Bytes(stored.min_bytes_opt()?, stored.max_bytes_opt()?)),
        });
        let is_all_null =
            limits.is_none() && nulls.is_some_and(|nulls| nulls == self.chunk.num_values() as u64);
        let is_old = stored.is_some_and(Stored::is_min_max_deprecated);
        self.describe(limits, is_old, is_all_null, nulls != Some(0))
    }

    fn page_statistics<'i>(&self, index: &'i ColumnIndex, page: usize) -> Statistics<'i> {
        let limits = || match index {
            ColumnIndex::BOOLEAN(of) => {
                Some(Limits::Int32((*of.min_value(page)?).into(), (*of.max_value(page)?).into()))
            }
            ColumnIndex::INT32(of) => {
                Some(Limits::Int32(*of.min_value(page)?, *of.max_value(page)?))
            }
            ColumnIndex::INT64(of) => {
                Some(Limits::Int64(*of.min_value(page)?, *of.max_value(page)?))
            }
            ColumnIndex::FLOAT(of) => {
                Some(Limits::Floats((*of.min_value(page)?).into(), (*of.max_value(page)?).into()))
            }
            ColumnIndex::DOUBLE(of) => {
                Some(Limits::Floats(*of.min_value(page)?, *of.max_value(page)?))
            }
            ColumnIndex::BYTE_ARRAY(of) | ColumnIndex::FIXED_LEN_BYTE_ARRAY(of) => {
                Some(Limits::Bytes(of.min_value(page)?, of.max_value(page)?))
            }
            _ => None,
        };
        // Some writers mark a page as null when they only lack its statistics, and then count none.
        let nulls = index.null_count(page);
        let is_all_null = index.is_null_page(page) && nulls > Some(0);
        self.describe(limits(), false, is_all_null, nulls != Some(0))
    }

    fn describe<'l>(
        &self,
        limits: Option<Limits<'l>>,
        is_old: bool,
        is_all_null: bool,
        may_have_nulls: bool,
    ) -> Statistics<'l> {
        // Before the format defined an order for each type, writers compared everything as signed.
        let is_in_type_order = !is_old && matches!(self.order, ColumnOrder::TYPE_DEFINED_ORDER(_));
        let is_whole = |bytes: &[u8]| {
            self.chunk.column_type() == Physical::FIXED_LEN_BYTE_ARRAY
                && Some(bytes.len()) == self.plain.width()
        };
        let counts_nulls = self.trust == Trust::Everything;
        let limits = limits.filter(|limits| match self.trust {
            Trust::Everything => true,
            Trust::IntegerBounds => matches!(limits, Limits::Int32(..) | Limits::Int64(..)),
            Trust::Nothing => false,
        });
        let bounds = match (limits, self.plain) {
            _ if is_all_null && counts_nulls => Bounds::Empty,
            _ if self.order == ColumnOrder::UNKNOWN => Bounds::Unknown,
            (Some(Limits::Int32(min, max)), Plain::Bit | Plain::Int32) => {
                Bounds::Integers(min.into(), max.into())
            }
            (Some(Limits::Int64(min, max)), Plain::Int64) => {
                Bounds::Integers(min.into(), max.into())
            }
            (Some(Limits::Floats(min, max)), _) => Bounds::Floats(min, max),
            _ if !is_in_type_order => Bounds::Unknown,
            (Some(Limits::Int32(min, max)), Plain::Uint32) => {
                Bounds::Integers(min.cast_unsigned().into(), max.cast_unsigned().into())
            }
            (Some(Limits::Int64(min, max)), Plain::Uint64) => {
                Bounds::Integers(min.cast_unsigned().into(), max.cast_unsigned().into())
            }
            (Some(Limits::Bytes(min, max)), Plain::Bytes(_)) => Bounds::Text(min, max),
            (Some(Limits::Bytes(min, max)), Plain::Short(_) | Plain::Wide(_))
                if is_whole(min) && is_whole(max) =>
            {
                big_endian(min)
                    .zip(big_endian(max))
                    .map_or(Bounds::Unknown, |(min, max)| Bounds::Integers(min, max))
            }
            _ => Bounds::Unknown,
        };
        Statistics {
            bounds,
            may_have_nulls: (may_have_nulls || !counts_nulls)
                && self.chunk.column_descr().max_def_level() > 0,
        }
    }
}

/// The page index of one tested column.
pub(super) struct IndexedChunk<'a> {
    /// The filter's number for the column.
    pub(super) column: usize,
    pub(super) chunk: TestedChunk<'a>,
    pub(super) index: ColumnIndex,
    pub(super) pages: Vec<PageLocation>,
}

/// The stretches of a row group of `rows` rows that `filter` may want.
pub(super) fn wanted_rows(
    filter: &ColumnFilter,
    indexed: &[IndexedChunk<'_>],
    rows: u64,
) -> Vec<Range<u64>> {
    let starts =
        indexed.iter().flat_map(|chunk| &chunk.pages).map(|page| page.first_row_index as u64);
    let mut edges: Vec<_> = starts.filter(|&start| start < rows).chain([0, rows]).collect();
    edges.sort_unstable();
    edges.dedup();
    let mut wanted: Vec<Range<u64>> = Vec::new();
    for &[start, end] in edges.array_windows() {
        let may_match = filter.holds(&mut |test| {
            indexed.iter().find(|chunk| chunk.column == test.column).is_none_or(
                |IndexedChunk { chunk, index, pages, .. }| {
                    let page = pages
                        .partition_point(|page| page.first_row_index as u64 <= start)
                        .checked_sub(1);
                    page.is_none_or(|page| test.may_match(chunk.page_statistics(index, page)))
                },
            )
        });
        match wanted.last_mut() {
            _ if !may_match => {}
            Some(last) if last.end == start => last.end = end,
            _ => wanted.push(start..end),
        }
    }
    wanted
}
