//! The byte that each value starts with.

pub const UNIT: u8 = 0;
pub const FALSE: u8 = 1;
pub const TRUE: u8 = 2;
pub const U8: u8 = 3;
pub const U16: u8 = 4;
pub const U32: u8 = 5;
pub const U64: u8 = 6;
pub const U128: u8 = 7;
pub const I8: u8 = 8;
pub const I16: u8 = 9;
pub const I32: u8 = 10;
pub const I64: u8 = 11;
pub const I128: u8 = 12;
pub const F32: u8 = 13;
pub const F64: u8 = 14;
pub const CHAR: u8 = 15;
pub const BYTES: u8 = 16;
pub const NONE: u8 = 17;
pub const SOME: u8 = 18;
/// The length, the elements, then `END`.
pub const TUPLE: u8 = 19;
/// Keys and values in turn, then `END`. Also a struct, and an enum variant that holds data.
pub const MAP: u8 = 20;
pub const END: u8 = 21;
pub const LONG_TEXT: u8 = 22;
/// As `TUPLE`, but the length is only a guess.
pub const LIST: u8 = 23;
/// A struct's fields by position, then `END`.
pub const FIELDS: u8 = 24;
pub const DATE: u8 = 25;
pub const TIME: u8 = 26;
pub const DATE_TIME: u8 = 27;
pub const DATE_TIME_UTC: u8 = 28;
/// A decimal whose digits fit 64 bits.
pub const DECIMAL: u8 = 29;
pub const WIDE_DECIMAL: u8 = 30;
/// The fingerprint of its columns, a frame for their list, and a frame of cells.
pub const ROW: u8 = 31;
/// Eight bytes with a bit for each field that is left out, then as `FIELDS`.
pub const SOME_FIELDS: u8 = 32;
/// The fields that closures name, in the order in which generated code lists them.
pub const NAMED_FIELDS: u8 = 33;
/// Added to the length of a short string.
pub const TEXT: u8 = 128;
