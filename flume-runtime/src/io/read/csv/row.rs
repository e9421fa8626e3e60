//! Deserializes one row: a struct or map by its header, and anything else by position.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::cell::Cell;
use super::reader::CsvReader;
use crate::io::read::fault::Fault;

/// Forwards every request for a plain value to the deserializer `$cell`.
macro_rules! one_cell {
    (|$this:ident| $cell:expr, $error:ty) => {
        $crate::io::read::csv::row::one_cell! { @each |$this| $cell, $error;
            deserialize_bool() deserialize_i8() deserialize_i16() deserialize_i32()
            deserialize_i64() deserialize_i128() deserialize_u8() deserialize_u16()
            deserialize_u32() deserialize_u64() deserialize_u128() deserialize_f32()
            deserialize_f64() deserialize_char() deserialize_str() deserialize_string()
            deserialize_bytes() deserialize_byte_buf() deserialize_unit() deserialize_identifier()
            deserialize_ignored_any() deserialize_unit_struct(name: &'static str)
            deserialize_enum(name: &'static str, variants: &'static [&'static str])
        }
    };
    (@each |$this:ident| $cell:expr, $error:ty;
        $($method:ident($($name:ident: $kind:ty),*))*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, $($name: $kind,)* visitor: V) -> Result<V::Value, $error> {
            let $this = self;
            $cell.$method($($name,)* visitor)
        }
    )*};
}
pub(super) use one_cell;

pub(super) struct Row<'r> {
    reader: &'r CsvReader<'r>,
    /// The offset of each cell, and of the next row.
    starts: &'r [u32],
    /// How many cells have been read by position.
    pub(super) used: usize,
    /// Whether nothing has been read, so that a struct would be the whole record.
    is_whole: bool,
}

impl<'r> Row<'r> {
    #[inline(always)]
    pub(super) fn new(reader: &'r CsvReader<'r>, starts: &'r [u32]) -> Self {
        Self { reader, starts, used: 0, is_whole: true }
    }

    #[inline(always)]
    pub(super) fn width(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub(super) fn cell(&self, column: usize) -> Cell<'r> {
        let end = self.starts[column + 1] - 1;
        Cell { reader: self.reader, start: self.starts[column], end }
    }

    #[inline(always)]
    fn take(&mut self) -> Result<Cell<'r>, Fault> {
        if self.used == self.width() {
            return Err(too_short(self.used));
        }
        self.used += 1;
        Ok(self.cell(self.used - 1))
    }

    #[inline(always)]
    fn by_name(&mut self) -> ByName<'r> {
        let columns = self.reader.columns();
        self.used = self.width();
        ByName { row: Self { ..*self }, keys: &columns.keys, sources: &columns.sources }
    }

    #[inline(always)]
    fn has_names(&self) -> bool {
        self.is_whole && !self.reader.columns().names.is_empty()
    }
}

#[cold]
fn too_short(cells: usize) -> Fault {
    Fault::new(format_args!("the row has {cells} cells, too few for the record")).in_column(cells)
}

impl<'de> Deserializer<'de> for &mut Row<'de> {
    type Error = Fault;

    one_cell! { |row| row.take()?, Fault }

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.has_names() && !crate::io::read::number::is_decimal::<V::Value>() {
            return visitor.visit_map(self.by_name());
        }
        self.take()?.deserialize_any(visitor)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.is_whole = false;
        if self.take()?.is_null() {
            return visitor.visit_none();
        }
        self.used -= 1;
        visitor.visit_some(self)
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    #[inline(always)]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.is_whole = false;
        visitor.visit_seq(ByPosition { row: self, is_fixed: false })
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.is_whole = false;
        visitor.visit_seq(ByPosition { row: self, is_fixed: true })
    }

    #[inline(always)]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if !self.has_names() {
            return Err(Fault::new(
                "a map or a flattened struct must be the record, with a header",
            ));
        }
        visitor.visit_map(self.by_name())
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if self.is_whole && self.reader.columns().is_sequence {
            visitor.visit_seq(self.by_name())
        } else if self.has_names() {
            visitor.visit_map(self.by_name())
        } else {
            self.deserialize_seq(visitor)
        }
    }
}

struct ByPosition<'a, 'r> {
    row: &'a mut Row<'r>,
    /// Whether the row must have another cell.
    is_fixed: bool,
}

impl<'de> SeqAccess<'de> for ByPosition<'_, 'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if !self.is_fixed && self.row.used == self.row.width() {
            return Ok(None);
        }
        match seed.deserialize(&mut *self.row) {
            Ok(value) => Ok(Some(value)),
            Err(fault) => Err(fault.in_column(self.row.used.saturating_sub(1))),
        }
    }
}

/// The columns that the record has fields for.
struct ByName<'r> {
    row: Row<'r>,
    keys: &'r [String],
    sources: &'r [usize],
}

impl<'de> SeqAccess<'de> for ByName<'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some(&column) = self.sources.split_off_first() else { return Ok(None) };
        match seed.deserialize(self.row.cell(column)) {
            Ok(value) => Ok(Some(value)),
            Err(fault) => Err(fault.in_column(column)),
        }
    }

    // Serde's own version of this is not inlined into a struct of many fields.
    #[inline(always)]
    fn next_element<T: serde::Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

impl<'de> MapAccess<'de> for ByName<'de> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let key = self.keys.split_off_first();
        key.map(|key| seed.deserialize(BorrowedStrDeserializer::new(key))).transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.next_element_seed(seed)?.ok_or_else(|| Fault::new("a value was read before its key"))
    }
}
