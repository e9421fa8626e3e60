//! What a record's type is: its fields, their order and their types.
//!
//! Users write plain serde derives, so [`describe`] learns a type from its `Deserialize`, once.
//! Readers, writers, the codec and filters all ask here. Dates, times and decimals, which serde
//! shows only as text, are recognized by their type and cast: see [`Known`].

mod cast;
mod declarations;
mod description;
mod discover;
mod explorer;
mod known;
mod long_numbers;
mod names;
mod number_forms;
mod paths;
mod row;
mod scalar;
mod spelling;
#[cfg(test)]
mod tests;

pub use cast::{Exact, is, is_plain_seed, make, same_type, take, take_text};
pub(crate) use declarations::{Declaration, Declarations, Footprint};
pub use description::{Description, Field, Structure, Variant};
pub(crate) use discover::declarations;
pub use discover::describe;
pub use known::{Known, MAX_SCALE, days_of, nanos_of, nanos_of_time};
pub use long_numbers::LongNumbers;
pub(crate) use names::{ROW_NAME, holds_sketch, is_trusted};
pub use names::{is_decimal, is_option, is_unordered, name_of, tuple_width};
pub use number_forms::{RAW_JSON, serialize_exactly, serialize_plainly};
pub use paths::process_state_in;
pub(crate) use paths::{
    holds_source_or_sink, is_all_from_libraries, is_from_library, short_name, without_wrappers,
};
pub use row::{Cell, Cells, Column, ColumnType, Columns, Row, RowBuilder};
pub(crate) use row::{Entries, columns_used_by, learn_columns};
pub use scalar::Scalar;
pub use spelling::{Spelling, TextCell, exact_decimal, rescale};
pub use {chrono, rust_decimal};
