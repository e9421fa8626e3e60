//! Makes a footer say that each column's statistics are in `TYPE_ORDER`.
//!
//! The library gives floats and INT96 newer orders, and has no setting for it. Readers from before
//! those orders, such as Polars 1.41 and DataFusion 47, refuse the whole file.

use std::io::{Read, Seek, SeekFrom, Write};

use parquet::errors::{ParquetError, Result};

/// An order in Thrift's compact protocol: a union whose field is an empty struct. The field's
/// number is in the high half of the first byte.
const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
/// The orders end the footer. After them come its last byte, its length and four magic bytes.
const AFTER_ORDERS: usize = 9;

/// Changes the footer that the library has just written at the end of `file`.
pub(super) fn use_type_order(mut file: impl Read + Write + Seek, leaves: usize) -> Result<()> {
    let mut orders = vec![[0; TYPE_ORDER.len()]; leaves];
    let start = SeekFrom::End(-((size_of_val(&orders[..]) + AFTER_ORDERS) as i64));
    file.seek(start)?;
    file.read_exact(orders.as_flattened_mut())?;
    if !orders.iter().all(|order| matches!(order, [0x1c | 0x2c | 0x3c, 0, 0])) {
        return Err(ParquetError::General(
            "the `parquet` crate wrote a footer that does not end with its column orders".into(),
        ));
    }
    orders.fill(TYPE_ORDER);
    file.seek(start)?;
    Ok(file.write_all(orders.as_flattened())?)
}
