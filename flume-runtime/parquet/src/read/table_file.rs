//! One file of a table, read outside any stage, as a commit that merges rows into it must.

use std::sync::Arc;

use flume_core::Result;
use flume_core::record::{DataType, LeafType, RowBuilder, Value};
use flume_io::filter::Statistics;
use flume_io::store::access::InputFile;
use flume_io::store::location::Location;
use parquet::file::metadata::ParquetMetaData;

use super::calendar::Calendar;
use super::column::{Column, Shape};
use super::file::{DeletedRows, OpenFile};
use super::footer::{decode, read_footer};
use super::for_writer::row_type;
use super::statistics::TestedChunk;
use super::unread::Omitted;
use super::{conform, rows, schema};
use crate::declared::Declared;
use crate::types::JSON_COLUMNS;

/// What a thread may fetch ahead of the pages that it decodes.
const READ_AHEAD: u64 = 8 << 20;

/// A file, with its footer.
pub struct TableFile {
    input: InputFile,
    footer: Arc<ParquetMetaData>,
}

/// Some consecutive rows of a file.
pub struct RowBatch<'b> {
    columns: &'b [Column],
    /// The position of the first in the file.
    pub first_row: u64,
    pub len: usize,
    builder: &'b mut RowBuilder,
}

impl RowBatch<'_> {
    /// A value of a column that has no parts.
    #[inline]
    pub fn value(&self, column: usize, slot: usize) -> Value<'_> {
        self.columns[column].value(slot)
    }

    /// Lends `visit` a value of any column.
    pub fn with_value<R>(
        &mut self,
        column: usize,
        slot: usize,
        visit: impl FnOnce(Value<'_>) -> R,
    ) -> R {
        visit(rows::build(self.builder, &self.columns[column..=column], slot).cell(0))
    }

    /// The values of a column that has no parts, as they are stored.
    pub(crate) fn stored(&self, column: usize) -> StoredValues<'_> {
        StoredValues(&self.columns[column])
    }
}

/// Each method is for a slot that is not null, in a column of such values.
#[derive(Clone, Copy)]
pub(crate) struct StoredValues<'b>(&'b Column);

impl<'b> StoredValues<'b> {
    #[inline(always)]
    pub(crate) fn is_null(self, slot: usize) -> bool {
        self.0.is_null(slot)
    }

    #[inline(always)]
    pub(crate) fn number(self, slot: usize) -> i128 {
        self.0.values.number(slot).expect("it is a column of numbers")
    }

    #[inline(always)]
    pub(crate) fn float(self, slot: usize) -> f64 {
        self.0.values.floats[slot]
    }

    #[inline(always)]
    pub(crate) fn bytes(self, slot: usize) -> &'b [u8] {
        self.0.values.strings.bytes(slot).expect("it is a column of bytes")
    }
}

impl TableFile {
    pub fn open(input: InputFile) -> Result<Self> {
        Ok(Self { footer: read_footer(&input)?.into(), input })
    }

    pub fn input(&self) -> &InputFile {
        &self.input
    }

    pub fn rows(&self) -> u64 {
        self.rows_before(self.row_groups())
    }

    pub fn row_groups(&self) -> usize {
        self.footer.num_row_groups()
    }

    fn rows_before(&self, group: usize) -> u64 {
        self.footer.row_groups()[..group].iter().map(|group| group.num_rows() as u64).sum()
    }

    /// The type that its rows were written with.
    pub fn row_type(&self) -> Result<DataType> {
        let about = self.footer.file_metadata();
        let mut row = decode(&self.input, || row_type(about.schema()))?;
        let listed =
            about.key_value_metadata().into_iter().flatten().find(|it| it.key == JSON_COLUMNS);
        let paths =
            listed.and_then(|it| serde_json::from_str::<Vec<String>>(it.value.as_ref()?).ok());
        row.each_leaf("", &mut |path, leaf| {
            if paths.iter().flatten().any(|own| own == path) {
                *leaf = LeafType::Json;
            }
        });
        Ok(row)
    }

    /// Gives `visit` each leaf that is in no list or map: its path, its type, its number of nulls, and what
    /// each row group says of it.
    pub fn each_statistic(
        &self,
        mut visit: impl FnMut(&[&str], LeafType, Option<u64>, &[Statistics<'_>]),
    ) -> Result<()> {
        let root = self.footer.file_metadata().schema();
        let columns = decode(&self.input, || schema::columns(root, Calendar::default(), |_| true))?;
        let mut left = Vec::from_iter(columns.iter().rev().map(|column| (Vec::new(), column)));
        while let Some((mut path, column)) = left.pop() {
            path.push(column.name.as_str());
            match &column.shape {
                Shape::Struct { fields, .. } => {
                    left.extend(fields.iter().rev().map(|field| (path.clone(), field)));
                }
                Shape::Leaf(leaf) => {
                    let chunks =
                        || (0..self.row_groups()).map(|at| TestedChunk::of(&self.footer, at, leaf));
                    let nulls = chunks().map(|it| it.chunk.statistics()?.null_count_opt()).sum();
                    visit(
                        &path,
                        column.leaf_type,
                        nulls,
                        &Vec::from_iter(chunks().map(|it| it.statistics())),
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Gives `visit` the `declared` columns of a row group, deleted rows and all.
    pub fn read(
        &self,
        group: usize,
        declared: &[&Declared],
        mut visit: impl FnMut(&mut RowBatch<'_>) -> Result<()>,
    ) -> Result<()> {
        let (input, rows) = (&self.input, self.footer.row_group(group).num_rows() as u64);
        if rows == 0 {
            return Ok(());
        }
        let about = self.footer.file_metadata();
        let mut file = OpenFile {
            handle: input.open()?.into(),
            len: input.len,
            is_remote: Location::is_remote(&input.path),
            footer: Arc::clone(&self.footer),
            columns: decode(input, || conform::columns(about, declared, &input.partition, false))?,
            is_in_order: false,
            filter: None,
            deleted: DeletedRows::default(),
        };
        let scan = decode(input, || file.scan(group, None, READ_AHEAD, &Omitted::default(), &[]))?;
        let (columns, before) = (&mut file.columns, self.rows_before(group));
        // A row of one cell holds a value that has parts, whichever column it is of.
        let builder = &mut rows::builder(&columns[..1]);
        for start in (0..rows).step_by(scan.batch_rows as usize) {
            let len = scan.batch_rows.min(rows - start) as usize;
            let read = |it: &mut Column| it.read(start, len).and_then(|()| it.look_up(None));
            decode(input, || columns.iter_mut().try_for_each(read))?;
            visit(&mut RowBatch { columns, first_row: before + start, len, builder })?;
        }
        Ok(())
    }
}
