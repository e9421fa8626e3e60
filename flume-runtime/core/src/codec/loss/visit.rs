//! A serializer that writes nothing, and notes how one value hands over its parts.

use std::fmt::{self, Display};
use std::hint::black_box;
use std::ptr::from_ref;

use serde::ser::{self, Serialize};

use super::coverage::{Entries, Span};
use super::fields::{Fields, Style, UserType};
use super::findings::Findings;
use super::possible_loss::Reason;
use crate::record::{Value, same_type};

type Done = Result<(), fmt::Error>;

/// Whoever is shown each part of the value.
pub(super) trait Inspect {
    fn look_at<T: Serialize + ?Sized>(&mut self, part: &T);

    fn findings(&mut self) -> &mut Findings;
}

pub(super) struct Visit<'a, I> {
    inspector: &'a mut I,
    /// `None` for a library's container, which is trusted to hand over all that it holds.
    fields: Option<Fields>,
    /// An address on the stack, between the value and whatever its `Serialize` makes.
    frame: usize,
}

/// Has `serialize` show a value of the type `user`, or a container.
#[inline(never)]
pub(super) fn enter<I: Inspect>(
    inspector: &mut I,
    user: Option<UserType>,
    serialize: &mut dyn FnMut(&mut Visit<I>),
) {
    let marker = 0_u8;
    let frame = from_ref(black_box(&marker)).addr();
    let mut visit = Visit { inspector, fields: user.map(Fields::new), frame };
    // Inlined, it would have its temporaries in this frame.
    black_box(serialize)(&mut visit);
    if let Some(fields) = visit.fields {
        fields.judge(inspector.findings());
    }
}

/// Whether `address` is in a frame that was entered after the one that holds `frame`.
#[inline(never)]
fn is_temporary(address: usize, frame: usize) -> bool {
    let marker = 0_u8;
    let here = from_ref(black_box(&marker)).addr();
    (here.min(frame)..here.max(frame)).contains(&address)
}

impl<I: Inspect> Visit<'_, I> {
    fn open(&mut self, style: Style, name: &'static str) -> Result<&mut Self, fmt::Error> {
        self.open_variant(style, name, None)
    }

    /// Fails, to end the visit, if the rest can tell nothing more.
    fn open_variant(
        &mut self,
        style: Style,
        name: &'static str,
        variant: Option<(u32, &'static str)>,
    ) -> Result<&mut Self, fmt::Error> {
        let goes_on = (self.fields.as_mut())
            .is_none_or(|fields| fields.open(self.inspector.findings(), style, name, variant));
        if goes_on { Ok(self) } else { Err(fmt::Error) }
    }

    /// Starts what no derive would write for a type of the user's.
    fn open_container(&mut self) -> Result<&mut Self, fmt::Error> {
        if self.fields.is_none() { Ok(self) } else { Err(fmt::Error) }
    }

    fn field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Done {
        if let Some(fields) = &mut self.fields {
            let span = Span::of(value);
            let is_sized = size_of::<&T>() == size_of::<usize>();
            if !is_sized || span.size > 0 && is_temporary(span.address, self.frame) {
                fields.may_lose(self.inspector.findings(), Reason::Converts, name);
                return Ok(());
            }
            fields.add(span);
        }
        self.inspector.look_at(value);
        Ok(())
    }

    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.field("", value)
    }

    /// A key or a value, of a container or of a flattened map.
    fn entry_part<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        let entries = if same_type::<T, Value<'_>>() { Entries::OfRow } else { Entries::OfMap };
        self.fields.iter_mut().for_each(|fields| fields.note_entry(entries));
        self.inspector.look_at(value);
        Ok(())
    }
}

/// A type of the user's that calls one of these has opened nothing, which [`Fields::judge`] notices.
macro_rules! values {
    ($($method:ident($($type:ty)?))*) => {$(
        fn $method(self $(, _: $type)?) -> Done {
            Ok(())
        }
    )*};
}

macro_rules! openers {
    ($($method:ident $variant_method:ident: $style:ident,)*) => {$(
        fn $method(self, name: &'static str, _: usize) -> Result<Self, fmt::Error> {
            self.open(Style::$style, name)
        }

        fn $variant_method(
            self,
            name: &'static str,
            index: u32,
            variant: &'static str,
            _: usize,
        ) -> Result<Self, fmt::Error> {
            self.open_variant(Style::$style, name, Some((index, variant)))
        }
    )*};
}

impl<I: Inspect> ser::Serializer for &mut Visit<'_, I> {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    values! {
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u128(u128) serialize_i128(i128) serialize_f32(f32) serialize_f64(f64)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_none() serialize_unit()
    }

    openers! {
        serialize_struct serialize_struct_variant: Named,
        serialize_tuple_struct serialize_tuple_variant: Tuple,
    }

    fn collect_str<T: Display + ?Sized>(self, _: &T) -> Done {
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.open_container()?.element(value)
    }

    fn serialize_unit_struct(self, name: &'static str) -> Done {
        self.open(Style::Tuple, name).map(drop)
    }

    fn serialize_unit_variant(self, name: &'static str, index: u32, variant: &'static str) -> Done {
        self.open_variant(Style::Tuple, name, Some((index, variant))).map(drop)
    }

    fn serialize_newtype_struct<T>(self, name: &'static str, value: &T) -> Done
    where
        T: Serialize + ?Sized,
    {
        self.open(Style::Newtype, name)?.element(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        value: &T,
    ) -> Done {
        self.open_variant(Style::Newtype, name, Some((index, variant)))?.element(value)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, fmt::Error> {
        self.open_container()
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, fmt::Error> {
        self.open_container()
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, fmt::Error> {
        self.open(Style::Flattened, "")
    }
}

macro_rules! sequences {
    ($($trait:ident $method:ident,)*) => {$(
        impl<I: Inspect> ser::$trait for &mut Visit<'_, I> {
            type Ok = ();
            type Error = fmt::Error;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
                self.element(value)
            }

            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}

sequences! {
    SerializeSeq serialize_element, SerializeTuple serialize_element,
    SerializeTupleStruct serialize_field, SerializeTupleVariant serialize_field,
}

macro_rules! structs {
    ($($trait:ident)*) => {$(
        impl<I: Inspect> ser::$trait for &mut Visit<'_, I> {
            type Ok = ();
            type Error = fmt::Error;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Done {
                self.field(name, value)
            }

            fn skip_field(&mut self, name: &'static str) -> Done {
                self.fields.iter_mut().for_each(|fields| fields.omit(self.inspector.findings(), name));
                Ok(())
            }

            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}

structs!(SerializeStruct SerializeStructVariant);

impl<I: Inspect> ser::SerializeMap for &mut Visit<'_, I> {
    type Ok = ();
    type Error = fmt::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        self.entry_part(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.entry_part(value)
    }

    fn serialize_entry<K, V>(&mut self, key: &K, value: &V) -> Done
    where
        K: Serialize + ?Sized,
        V: Serialize + ?Sized,
    {
        // Among flattened entries, only fields and a row's cells have a bare `str` as their key.
        if same_type::<K, str>() && !same_type::<V, Value<'_>>() {
            return self.element(value);
        }
        self.entry_part(key)?;
        self.entry_part(value)
    }

    fn end(self) -> Done {
        Ok(())
    }
}
