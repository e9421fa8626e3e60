//! Takes any serializable record apart into columns.

use std::any::type_name;

use serde::ser::{self, Impossible, Serialize, Serializer};

use super::leaf::{Kind, Leaf};
use super::tree::{Body, Columns, Node};
use crate::sink::fault::{Fault, column_name};

type Result<T = ()> = std::result::Result<T, Fault>;

/// What a value takes beside its own bytes, while it is held and while it is encoded.
const VALUE_COST: usize = 12;
const TEXT_COST: usize = 32;

pub(super) fn record<T: Serialize + ?Sized>(columns: &mut Columns, record: &T) -> Result {
    let Columns { root, size } = columns;
    root.begin_struct()?;
    Slot { node: root, place: Place::Record, rep: 0, size, kind: "" }.fill(record)?;
    root.end_struct(0, size);
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The value is the whole record, and the node is the root.
    Record,
    /// The value is part of a record that is a tuple, and takes the root's next columns.
    NextColumn,
    /// The node is the value's own.
    Own,
}

/// Where one value goes.
struct Slot<'a> {
    node: &'a mut Node,
    place: Place,
    rep: i16,
    size: &'a mut usize,
    /// The name of the value's Rust type.
    kind: &'static str,
}

impl<'a> Slot<'a> {
    #[inline]
    fn fill<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(Self { kind: type_name::<T>(), ..self })
    }

    #[inline]
    fn own(self) -> Result<Self> {
        let name = match self.place {
            Place::Own => return Ok(self),
            Place::Record => Some("value"),
            Place::NextColumn => None,
        };
        Ok(Self { node: self.node.field(name, self.size)?, place: Place::Own, ..self })
    }

    /// Counts a value of `bytes` bytes, and gives the leaf that is to hold it.
    #[inline]
    fn leaf(self, bytes: usize, kind: impl FnOnce(Kind) -> Kind) -> Result<&'a mut Leaf> {
        let Self { node, rep, size, .. } = self.own()?;
        *size += VALUE_COST + bytes;
        node.push_level(node.def, rep);
        if let Body::Leaf(leaf) = &mut node.body {
            let kind = kind(leaf.kind);
            if leaf.kind == kind || leaf.kind == Kind::Unknown {
                leaf.kind = kind;
                return Ok(leaf);
            }
        }
        Err(super::tree::mixed_types(&node.name).into())
    }

    #[inline]
    fn word(self, kind: Kind, word: i64) -> Result {
        self.leaf(0, |_| kind).map(|leaf| leaf.words.push(word))
    }

    fn fields(self) -> Result<Fields<'a>> {
        if self.place == Place::Record {
            return Ok(Fields { slot: self, key: String::new() });
        }
        let slot = self.own()?;
        slot.node.begin_struct()?;
        Ok(Fields { slot, key: String::new() })
    }

    fn entries(self, is_map: bool) -> Result<Entries<'a>> {
        let slot = self.own()?;
        slot.node.begin_repeated(is_map, slot.size)?;
        Ok(Entries { slot, count: 0 })
    }
}

macro_rules! integers {
    ($($method:ident: $type:ty),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result {
            self.word(Kind::Int { bits: <$type>::BITS as i8, signed: <$type>::MIN != 0 }, value as i64)
        }
    )*};
}

impl<'a> Serializer for Slot<'a> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Entries<'a>;
    type SerializeTuple = Fields<'a>;
    type SerializeTupleStruct = Fields<'a>;
    type SerializeTupleVariant = Impossible<(), Fault>;
    type SerializeMap = Map<'a>;
    type SerializeStruct = Fields<'a>;
    type SerializeStructVariant = Impossible<(), Fault>;

    integers! {
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64
    }

    fn serialize_i128(self, value: i128) -> Result {
        Ok(self.leaf(TEXT_COST, |_| Kind::Decimal)?.push_text(&value.to_string())?)
    }

    fn serialize_u128(self, value: u128) -> Result {
        Ok(self.leaf(TEXT_COST, |_| Kind::Decimal)?.push_text(&value.to_string())?)
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result {
        self.word(Kind::Bool, value.into())
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result {
        self.word(Kind::Float, value.to_bits().into())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result {
        self.word(Kind::Double, value.to_bits() as i64)
    }

    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Result {
        let name = self.kind;
        let kind = |known| match known {
            Kind::Unknown if Kind::of_type(name) != Kind::Unknown => Kind::of_type(name),
            Kind::Date | Kind::Time | Kind::Timestamp { .. } | Kind::Decimal => known,
            _ => Kind::Text,
        };
        Ok(self.leaf(TEXT_COST + text.len(), kind)?.push_text(text)?)
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        self.leaf(TEXT_COST + bytes.len(), |_| Kind::Binary).map(|leaf| leaf.push_bytes(bytes))
    }

    fn serialize_none(self) -> Result {
        let Self { node, rep, size, kind, .. } = self.own()?;
        if node.is_key {
            return Err(Fault::new("a map's key is null"));
        }
        if node.is_unknown()
            && let Body::Leaf(leaf) = &mut node.body
            && let Some(inner) = kind.strip_prefix("core::option::Option<")
        {
            // A feature of the decimal crate makes its values floats.
            let kind = inner.strip_suffix('>').map(Kind::of_type);
            leaf.kind = kind.filter(|&kind| kind != Kind::Decimal).unwrap_or_default();
        }
        node.push_absent(node.def - 1, rep, size);
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        self.own()?.fill(value)
    }

    fn serialize_unit(self) -> Result {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        self.fill(value)
    }

    fn serialize_newtype_variant<T: ?Sized>(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: &T,
    ) -> Result {
        Err(Fault::variant_with_data(name, variant))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Entries<'a>> {
        self.entries(false)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Fields<'a>> {
        match self.place {
            Place::Own => self.fields(),
            _ => Ok(Fields { slot: Self { place: Place::NextColumn, ..self }, key: String::new() }),
        }
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Fields<'a>> {
        self.serialize_tuple(len)
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Fault>> {
        Err(Fault::variant_with_data(name, variant))
    }

    /// A map of no stated length is how serde shows a struct with a `flatten` field.
    fn serialize_map(self, len: Option<usize>) -> Result<Map<'a>> {
        if len.is_none() || self.place == Place::Record {
            self.fields().map(Map::Fields)
        } else {
            self.entries(true).map(Map::Entries)
        }
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Fields<'a>> {
        self.fields()
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Fault>> {
        Err(Fault::variant_with_data(name, variant))
    }
}

/// A struct or a tuple that is being written.
struct Fields<'a> {
    slot: Slot<'a>,
    key: String,
}

impl Fields<'_> {
    #[inline]
    fn add<T: Serialize + ?Sized>(&mut self, name: Option<&str>, value: &T) -> Result {
        let Slot { node, place, rep, size, .. } = &mut self.slot;
        let (node, place) = match place {
            Place::NextColumn => (&mut **node, Place::NextColumn),
            _ => (node.field(name, size)?, Place::Own),
        };
        Slot { node, place, rep: *rep, size, kind: "" }.fill(value)
    }

    #[inline]
    fn close(self) -> Result {
        if self.slot.place == Place::Own {
            self.slot.node.end_struct(self.slot.rep, self.slot.size);
        }
        Ok(())
    }
}

macro_rules! positional {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for Fields<'_> {
            type Ok = ();
            type Error = Fault;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
                self.add(None, value)
            }

            fn end(self) -> Result {
                self.close()
            }
        }
    )*};
}

positional!(SerializeTuple::serialize_element, SerializeTupleStruct::serialize_field);

impl ser::SerializeStruct for Fields<'_> {
    type Ok = ();
    type Error = Fault;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result {
        self.add(Some(name), value)
    }

    fn skip_field(&mut self, name: &'static str) -> Result {
        self.add(Some(name), &())
    }

    fn end(self) -> Result {
        self.close()
    }
}

/// A list or a map that is being written.
struct Entries<'a> {
    slot: Slot<'a>,
    count: usize,
}

impl Entries<'_> {
    fn add<T: Serialize + ?Sized>(&mut self, child: usize, value: &T) -> Result {
        let Slot { node, rep, size, .. } = &mut self.slot;
        let Body::Repeated(children) = &mut node.body else { return Err(node.conflict().into()) };
        let rep = if self.count == 0 { *rep } else { node.depth + 1 };
        self.count += usize::from(child + 1 == children.len());
        Slot { node: &mut children[child], place: Place::Own, rep, size, kind: "" }.fill(value)
    }
}

impl ser::SerializeSeq for Entries<'_> {
    type Ok = ();
    type Error = Fault;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.add(0, value)
    }

    fn end(self) -> Result {
        let Slot { node, rep, size, .. } = self.slot;
        if self.count == 0 {
            node.push_absent(node.def, rep, size);
        }
        Ok(())
    }
}

enum Map<'a> {
    Fields(Fields<'a>),
    Entries(Entries<'a>),
}

impl ser::SerializeMap for Map<'_> {
    type Ok = ();
    type Error = Fault;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        match self {
            Self::Fields(fields) => column_name(key).map(|k| fields.key = k),
            Self::Entries(entries) => entries.add(0, key),
        }
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        match self {
            Self::Fields(fields) => {
                let key = std::mem::take(&mut fields.key);
                fields.add(Some(&key), value)
            }
            Self::Entries(entries) => entries.add(1, value),
        }
    }

    fn end(self) -> Result {
        match self {
            Self::Fields(fields) => fields.close(),
            Self::Entries(entries) => ser::SerializeSeq::end(entries),
        }
    }
}
