//! Flattens any serializable record into the cells of one line.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use flume_core::record::{Row, Value, is_decimal, name_of, serialize_plainly, take, tuple_width};
use serde::ser::{self, Impossible, Serialize, Serializer};

use super::absent::Absent;
use super::cells::Quoting;
use super::columns::{Columns, Naming};
use flume_io::json_text::to_json_text;
use flume_io::sink::fault::Fault;
use flume_io::sink::scalar::write_scalar;

/// A digest of a record's columns, far cheaper to keep than their names.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Signature {
    cells: usize,
    fields: u64,
}

pub(super) struct Line<'a> {
    quoting: &'a Quoting,
    absent: &'a Absent,
    out: &'a mut Vec<u8>,
    signature: Signature,
    kind: &'static Kind,
    naming: Option<Naming<'a>>,
    /// The current key of a map.
    key: String,
}

/// The type of the value being written. Serde does not say how wide a `None` is, or that some text
/// is a number.
struct Kind {
    name: fn() -> &'static str,
    width: fn() -> usize,
    is_decimal: fn() -> bool,
}

impl Kind {
    #[inline]
    fn of<T: ?Sized>() -> &'static Self {
        &const { Self { name: name_of::<T>, width: width_of_none::<T>, is_decimal: is_decimal::<T> } }
    }
}

fn width_of_none<T: ?Sized>() -> usize {
    if flume_core::record::Scalar::of_option::<T>().is_some() { 1 } else { tuple_width::<T>() }
}

impl<'a> Line<'a> {
    /// Appends a line to `out`, and describes it in `columns` if that is given.
    #[inline]
    pub(super) fn write<T: Serialize + ?Sized>(
        quoting: &'a Quoting,
        absent: &'a Absent,
        out: &'a mut Vec<u8>,
        record: &T,
        columns: Option<&'a mut Columns>,
    ) -> Result<Signature, Fault> {
        let (naming, kind, key) = (columns.map(Naming::new), Kind::of::<T>(), String::new());
        let mut line =
            Self { quoting, absent, out, signature: Signature::default(), kind, naming, key };
        line.value(record)?;
        if line.signature.cells > 0 {
            line.out.pop();
        }
        line.out.push(b'\n');
        Ok(line.signature)
    }

    #[inline]
    fn value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Fault> {
        if let Some(row) = take::<T, Row>(value) {
            return self.row(row);
        }
        self.kind = Kind::of::<T>();
        serialize_plainly(value, self)
    }

    /// Each column of a `Row` is one cell, so a list or a map in it is written as JSON.
    fn row(&mut self, row: &Row) -> Result<(), Fault> {
        self.digest(row.columns().fingerprint());
        self.naming.iter_mut().for_each(Naming::note_map);
        for (name, cell) in row.names().zip(row.cells()) {
            self.naming.iter_mut().for_each(|naming| naming.enter(name));
            match cell {
                Value::Untyped { text, is_null } => {
                    self.text(|q, out| q.copied(out, text, is_null))
                }
                Value::Decimal { .. } => self.cell(|q, out| q.decimal(out, &cell.to_string())),
                _ if let Some(number) = cell.json_number() => {
                    self.cell(|q, out| q.decimal(out, number))
                }
                Value::List(_) | Value::Map(_) => self.serialize_str(&to_json_text(&cell)?),
                _ => self.value(&cell),
            }?;
            self.leave();
        }
        Ok(())
    }

    #[inline]
    fn cell(&mut self, write: impl FnOnce(&Quoting, &mut Vec<u8>)) -> Result<(), Fault> {
        self.text(|quoting, out| {
            write(quoting, out);
            Ok(())
        })
    }

    /// A cell that the dialect may have no spelling for.
    #[inline]
    fn text(
        &mut self,
        write: impl FnOnce(&Quoting, &mut Vec<u8>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        write(self.quoting, self.out)?;
        self.signature.cells += 1;
        if let Some(naming) = &mut self.naming {
            naming.add_column();
        }
        Ok(())
    }

    fn empty_column(&mut self, path: &[String]) -> Result<(), Fault> {
        path.iter().for_each(|field| self.enter(field, field.as_ptr().addr() as u64));
        self.cell(Quoting::null)?;
        path.iter().for_each(|_| self.leave());
        Ok(())
    }

    #[inline]
    fn digest(&mut self, digest: u64) {
        self.signature.fields = self.signature.fields.wrapping_mul(0x0100_0000_01b3) ^ digest;
    }

    #[inline]
    fn enter(&mut self, field: &str, digest: u64) {
        self.digest(digest);
        if let Some(naming) = &mut self.naming {
            naming.enter(field);
        }
    }

    #[inline]
    fn leave(&mut self) {
        if let Some(naming) = &mut self.naming {
            naming.leave();
        }
    }
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_digit() || b"+-.eE".contains(&b))
}

macro_rules! numbers {
    ($($method:ident: $type:ty),* => |$quoting:ident, $out:ident, $value:ident| $write:expr) => {$(
        #[inline]
        fn $method(self, $value: $type) -> Result<(), Fault> {
            self.cell(|$quoting, $out| $write)
        }
    )*};
}

impl Serializer for &mut Line<'_> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Impossible<(), Fault>;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Impossible<(), Fault>;

    numbers! {
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_i128: i128, serialize_u128: u128
        => |quoting, out, value| quoting.bare(out, itoa::Buffer::new().format(value).as_bytes())
    }

    numbers! {
        serialize_f32: f32, serialize_f64: f64
        => |quoting, out, value| quoting.decimal(out, zmij::Buffer::new().format(value))
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result<(), Fault> {
        self.cell(|quoting, out| quoting.bare(out, if value { b"true" } else { b"false" }))
    }

    fn serialize_char(self, value: char) -> Result<(), Fault> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result<(), Fault> {
        if self.quoting.treats_numbers_apart() && (self.kind.is_decimal)() && is_number(value) {
            return self.cell(|quoting, out| quoting.decimal(out, value));
        }
        self.text(|quoting, out| quoting.text(out, value.as_bytes()))
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<(), Fault> {
        self.serialize_str(str::from_utf8(value).map_err(|_| Fault::new("a cell is not UTF-8"))?)
    }

    #[inline]
    fn serialize_none(self) -> Result<(), Fault> {
        if let Some(columns) = self.absent.columns((self.kind.name)()) {
            return columns.iter().try_for_each(|path| self.empty_column(path));
        }
        (0..(self.kind.width)()).try_for_each(|_| self.cell(Quoting::null))
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Fault> {
        self.value(value)
    }

    fn serialize_unit(self) -> Result<(), Fault> {
        self.cell(Quoting::null)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Fault> {
        self.cell(Quoting::null)
    }

    #[inline]
    fn serialize_unit_variant(self, _: &str, _: u32, variant: &'static str) -> Result<(), Fault> {
        self.text(|quoting, out| quoting.text(out, variant.as_bytes()))
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<(), Fault> {
        self.value(value)
    }

    fn serialize_newtype_variant<T: ?Sized>(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: &T,
    ) -> Result<(), Fault> {
        Err(Fault::variant_with_data(name, variant))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Fault> {
        self.naming.iter_mut().for_each(Naming::note_list);
        Ok(self)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Self, Fault> {
        Ok(self)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Self, Fault> {
        Ok(self)
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Fault>, Fault> {
        Err(Fault::variant_with_data(name, variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, Fault> {
        self.naming.iter_mut().for_each(Naming::note_map);
        Ok(self)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Self, Fault> {
        Ok(self)
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Fault>, Fault> {
        Err(Fault::variant_with_data(name, variant))
    }
}

macro_rules! elements {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for &mut Line<'_> {
            type Ok = ();
            type Error = Fault;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Fault> {
                self.value(value)
            }

            #[inline]
            fn end(self) -> Result<(), Fault> {
                Ok(())
            }
        }
    )*};
}

elements! {
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field
}

impl ser::SerializeStruct for &mut Line<'_> {
    type Ok = ();
    type Error = Fault;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        field: &'static str,
        value: &T,
    ) -> Result<(), Fault> {
        self.enter(field, (field.as_ptr().addr() ^ field.len()) as u64);
        self.value(value)?;
        self.leave();
        Ok(())
    }

    fn skip_field(&mut self, field: &'static str) -> Result<(), Fault> {
        self.serialize_field(field, &())
    }

    #[inline]
    fn end(self) -> Result<(), Fault> {
        Ok(())
    }
}

/// Serde presents a struct with a `flatten` field as a map.
impl ser::SerializeMap for &mut Line<'_> {
    type Ok = ();
    type Error = Fault;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Fault> {
        let mut field = std::mem::take(&mut self.key);
        write_scalar(key, &mut field)
            .map_err(|reason| format!("a key cannot name a column: {reason}"))?;
        self.enter(&field, BuildHasherDefault::<DefaultHasher>::new().hash_one(&field));
        self.key = field;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Fault> {
        self.value(value)?;
        self.leave();
        Ok(())
    }

    fn end(self) -> Result<(), Fault> {
        Ok(())
    }
}
