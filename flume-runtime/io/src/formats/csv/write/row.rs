//! Flattens any serializable record into the cells of one line.

use std::any::type_name;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::ser::{self, Impossible, Serialize, Serializer};

use super::cells::Quoting;
use super::{Absent, Columns};
use crate::sink::fault::{Fault, column_name};

/// A digest of a record's columns, far cheaper to keep than their names.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Signature {
    cells: usize,
    fields: u64,
}

pub(super) struct Row<'a> {
    quoting: &'a Quoting,
    absent: &'a Absent,
    out: &'a mut Vec<u8>,
    signature: Signature,
    /// The type of the value being written. Serde does not say how wide a `None` is, or that
    /// some text is a number.
    kind: &'static str,
    naming: Option<Naming<'a>>,
}

struct Naming<'a> {
    columns: &'a mut Columns,
    /// The fields that lead to the value being written.
    path: Vec<String>,
}

impl<'a> Row<'a> {
    /// Appends a line to `out`, and describes it in `columns` if that is given.
    #[inline]
    pub(super) fn write<T: Serialize + ?Sized>(
        quoting: &'a Quoting,
        absent: &'a Absent,
        out: &'a mut Vec<u8>,
        record: &T,
        columns: Option<&'a mut Columns>,
    ) -> Result<Signature, Fault> {
        let naming = columns.map(|columns| Naming { columns, path: Vec::new() });
        let mut row =
            Self { quoting, absent, out, signature: Signature::default(), kind: "", naming };
        row.value(record)?;
        if row.signature.cells > 0 {
            row.out.pop();
        }
        row.out.push(b'\n');
        Ok(row.signature)
    }

    #[inline]
    fn value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Fault> {
        self.kind = type_name::<T>();
        value.serialize(self)
    }

    #[inline]
    fn cell(&mut self, write: impl FnOnce(&Quoting, &mut Vec<u8>)) -> Result<(), Fault> {
        write(self.quoting, self.out);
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
    fn enter(&mut self, field: &str, digest: u64) {
        self.signature.fields = self.signature.fields.wrapping_mul(0x0100_0000_01b3) ^ digest;
        if let Some(naming) = &mut self.naming {
            naming.enter(field);
        }
    }

    #[inline]
    fn leave(&mut self) {
        if let Some(naming) = &mut self.naming {
            naming.path.pop();
        }
    }
}

impl Naming<'_> {
    #[cold]
    fn enter(&mut self, field: &str) {
        self.path.push(field.to_owned());
    }

    /// A field that spans several columns gives `pair`, `pair.1`, `pair.2`.
    #[cold]
    fn add_column(&mut self) {
        let base = self.path.join(".");
        let names = &mut self.columns.names;
        let is_repeat = |name: &&String| {
            let rest = name.strip_prefix(&base);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let repeats =
            if base.is_empty() { 0 } else { names.iter().rev().take_while(is_repeat).count() };
        names.push(if repeats == 0 { base } else { format!("{base}.{repeats}") });
    }
}

/// How many columns the `Some` of this `Option` fills, if it holds a tuple. A wrong answer makes
/// the record's columns differ from the others', which is reported.
pub(crate) fn width_of_none(kind: &str) -> usize {
    let (mut width, mut hidden, mut rest) = (1, 0_usize, kind);
    while let Some(at) = rest.find(['<', '>', ',']) {
        match rest.as_bytes()[at] {
            b'<' if hidden > 0 || !rest[..at].ends_with("::Option") => hidden += 1,
            b'>' => hidden = hidden.saturating_sub(1),
            b',' if hidden == 0 && !rest[at..].starts_with(",)") => width += 1,
            _ => {}
        }
        rest = &rest[at + 1..];
    }
    width
}

fn is_decimal(kind: &str, text: &str) -> bool {
    kind.ends_with("Decimal") && text.bytes().all(|b| b.is_ascii_digit() || b"+-.eE".contains(&b))
}

macro_rules! numbers {
    ($($method:ident: $type:ty),* => |$quoting:ident, $out:ident, $value:ident| $write:expr) => {$(
        #[inline]
        fn $method(self, $value: $type) -> Result<(), Fault> {
            self.cell(|$quoting, $out| $write)
        }
    )*};
}

impl Serializer for &mut Row<'_> {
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
        if self.quoting.treats_numbers_apart() && is_decimal(self.kind, value) {
            return self.cell(|quoting, out| quoting.decimal(out, value));
        }
        self.cell(|quoting, out| quoting.text(out, value.as_bytes()))
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<(), Fault> {
        self.serialize_str(str::from_utf8(value).map_err(|_| Fault::new("a cell is not UTF-8"))?)
    }

    #[inline]
    fn serialize_none(self) -> Result<(), Fault> {
        if let Some(columns) = self.absent.columns(self.kind) {
            return columns.iter().try_for_each(|path| self.empty_column(path));
        }
        let width = if self.kind.ends_with(")>") { width_of_none(self.kind) } else { 1 };
        (0..width).try_for_each(|_| self.cell(Quoting::null))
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
        self.cell(|quoting, out| quoting.text(out, variant.as_bytes()))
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
        if let Some(naming) = &mut self.naming {
            naming.columns.has_list = true;
        }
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
        impl ser::$trait for &mut Row<'_> {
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

impl ser::SerializeStruct for &mut Row<'_> {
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
impl ser::SerializeMap for &mut Row<'_> {
    type Ok = ();
    type Error = Fault;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Fault> {
        let field = column_name(key)?;
        let mut digest = DefaultHasher::new();
        field.hash(&mut digest);
        self.enter(&field, digest.finish());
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
