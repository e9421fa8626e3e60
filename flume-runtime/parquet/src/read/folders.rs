//! Holds a file's own columns to the folders that give them to its table's other files.

use flume_core::record::TextOptions;
use parquet::errors::{ParquetError, Result};

use super::column::{Column, Shape};
use flume_core::record::same_name;
use flume_io::store::partition::PartitionColumn;

/// Whether `column` is the file's own, and is checked against `folder`.
pub(super) fn must_agree(column: &Column, folder: &PartitionColumn) -> bool {
    folder.agreement.is_some()
        && matches!(column.shape, Shape::Leaf(_))
        && same_name(&column.name, &folder.name)
}

/// Fails if the batch has a value in one of `slots` that contradicts one of `folders`.
pub(super) fn check(columns: &[Column], folders: &[PartitionColumn], slots: &[u32]) -> Result<()> {
    for folder in folders {
        let Some(own) = columns.iter().find(|column| must_agree(column, folder)) else { continue };
        for &slot in slots {
            let value = own.value(slot as usize);
            folder.check(value, TextOptions::USUAL).map_err(ParquetError::General)?;
        }
    }
    Ok(())
}
