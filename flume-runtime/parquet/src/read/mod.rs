//! `read_parquet`. Only the record's columns are fetched, and a record is built straight from them.
//!
//! | step | modules |
//! |---|---|
//! | find the files, and cut them into tasks | [`source`], [`footer`], [`private_fields`], [`survey`], [`tasks`] |
//! | match fields to columns, once for each file | [`projection`], [`schema`], [`binding`], [`folders`] |
//! | give them the columns that a table declares | [`conform`], [`constant`], [`widen`], [`table_file`] |
//! | rule out row groups and pages, then rows | [`statistics`], [`writers`], [`picker`] |
//! | fetch and decompress pages | [`file`], [`ranges`], [`pages`], [`sharing`] |
//! | decode a batch of each column | [`chunk`], [`values`], [`strings`], [`slots`], [`calendar`], [`decimals`], [`long_decimals`], [`column`] |
//! | give its rows to serde | [`reader`], [`record`], [`value`], [`rows`], [`mismatch`] |

mod binding;
mod calendar;
mod chunk;
mod column;
mod conform;
mod constant;
mod decimals;
mod file;
mod folders;
mod footer;
mod for_writer;
mod key_codes;
mod late;
mod long_decimals;
mod mismatch;
mod pages;
mod picker;
mod private_fields;
mod projection;
mod ranges;
mod reader;
mod record;
mod rows;
mod schema;
mod sharing;
mod slots;
mod source;
mod statistics;
mod strings;
mod survey;
mod table_file;
mod tasks;
mod unread;
mod value;
mod values;
mod widen;
mod writers;

pub use constant::stored_number;
pub use file::DeletedRows;
pub(super) use for_writer::{each_row, file_type, row_type};
pub use reader::ParquetReader;
pub use source::{Parquet, ParquetSource};
pub use table_file::{RowBatch, TableFile};
