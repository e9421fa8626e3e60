//! What the writer reads: the types of a table's files, and its own row groups to write them again.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use flume_core::record::DataType;
use flume_core::record::Row;
use parquet::errors::Result;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::Type;

use super::calendar::Calendar;
use super::chunk::ChunkDecoder;
use super::footer::{decode, read_footer};
use super::pages::Pages;
use super::{rows, schema};
use crate::annotations::Annotations;
use flume_io::store::access::{InputFile, unreadable};
use flume_io::store::folder::find;

const BATCH_ROWS: usize = 256;

pub(crate) fn row_type(root: &Type) -> Result<DataType> {
    let columns = schema::columns(root, Calendar::default(), |_| true)?;
    Ok(DataType::Struct(
        columns.iter().map(|column| (column.name.clone(), column.data_type())).collect(),
    ))
}

pub(crate) fn file_type(path: &Path) -> flume_core::Result<(DataType, Annotations)> {
    type_of(&find(path)?.ok_or_else(|| unreadable(path, "no such file"))?.into_file()?)
}

pub(super) fn type_of(file: &InputFile) -> flume_core::Result<(DataType, Annotations)> {
    let footer = read_footer(file)?;
    let row = decode(file, || row_type(footer.file_metadata().schema()))?;
    let annotations = Annotations::of(footer.file_metadata(), row.fields());
    Ok((row, annotations))
}

/// Gives `visit` each row of `group`, with the columns whose names are wanted.
pub(crate) fn each_row(
    bytes: Bytes,
    group: &RowGroupMetaData,
    is_wanted: &dyn Fn(&str) -> bool,
    visit: &mut dyn FnMut(Row) -> Result<()>,
) -> Result<()> {
    let mut columns =
        schema::columns(group.schema_descr().root_schema(), Calendar::default(), is_wanted)?;
    let (total, mut builder) = (group.num_rows() as usize, rows::builder(&columns));
    for column in &mut columns {
        column.open(&mut |leaf, levels| {
            let pages = SerializedPageReader::new(
                Arc::new(bytes.clone()),
                group.column(leaf.index),
                total,
                None,
            )?;
            Ok(ChunkDecoder::new(
                Pages::new(Box::new(pages), leaf.index, None),
                leaf.plain,
                levels.depth,
                levels.present,
            ))
        })?;
    }
    for start in (0..total).step_by(BATCH_ROWS) {
        let len = BATCH_ROWS.min(total - start);
        columns.iter_mut().try_for_each(|column| {
            column.read(start as u64, len).and_then(|()| column.look_up(None))
        })?;
        (0..len).try_for_each(|slot| visit(rows::build(&mut builder, &columns, slot)))?;
    }
    Ok(())
}
