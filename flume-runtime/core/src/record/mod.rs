//! Records and their columns, as every format, the codec and filters see them.
//!
//! | a Rust type | a column |
//! |---|---|
//! | [`describe`] learns its fields from its `Deserialize`, once | a [`Schema`] lists those of some files |
//! | a [`Scalar`] is one with no parts | a [`DataType`] is its type, with a [`LeafType`] at each end |
//! | a [`DateOrDecimal`] is a value that serde shows only as text | a [`Value`] is one of its values |
//!
//! [`bind`] matches the fields of the one with the columns of the other.

mod blank;
mod by_fields;
mod cast;
mod date_or_decimal;
mod declarations;
mod description;
mod digits;
mod discover;
mod explorer;
mod leaf_type;
mod located;
mod long_numbers;
mod names;
mod number_forms;
mod paths;
mod row;
mod scalar;
mod schema;
#[cfg(test)]
mod tests;
mod text;
mod value;

pub use blank::{blank, blank_record};
pub use by_fields::{FieldSink, FieldSource, Filling, Picking, filled, is_field_type};
pub use cast::{Exact, is, is_plain_seed, make, same_type, take, take_text};
pub use date_or_decimal::{DateOrDecimal, MAX_SCALE, days_of, nanos_of, nanos_of_time};
pub(crate) use declarations::{Declaration, Declarations, Footprint};
pub use description::{Description, Field, Structure, Variant};
pub use digits::{POWERS_OF_TEN, exact_decimal, nearest_float, rescale};
pub(crate) use discover::declarations;
pub use discover::describe;
pub use leaf_type::{DECIMAL_DIGITS, LeafType, Unit, Zone};
pub use located::{Locate, field_of};
pub use long_numbers::LongNumbers;
pub(crate) use names::{ROW_NAME, holds_sketch, is_trusted};
pub use names::{is_decimal, is_option, is_unordered, name_of, tuple_width};
pub use number_forms::{RAW_JSON, serialize_exactly, serialize_plainly};
pub use paths::process_state_in;
pub(crate) use paths::{
    holds_source_or_sink, is_all_from_libraries, is_from_library, short_name, without_wrappers,
};
pub use row::{Columns, Row, RowBuilder};
pub(crate) use row::{Entries, columns_used_by, learn_columns};
pub use scalar::{Scalar, integer_range};
pub use schema::*;
pub use text::{TextCell, TextOptions};
pub use value::{Value, ValueReader, Values};
pub use {chrono, rust_decimal};
