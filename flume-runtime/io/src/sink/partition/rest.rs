//! A record without the columns that name its folder.

use std::cell::Cell;

use serde::ser::{self, Error, Impossible, Serialize, Serializer};

use crate::sink::scalar::refuse;

/// What to do with one field, entry or element, in the order in which they are serialized.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Keep,
    LeaveOut,
    /// It is a tuple within a tuple, and the next steps are for its elements.
    Enter,
}

pub struct Rest<'a, T: ?Sized> {
    pub(super) record: &'a T,
    pub(super) steps: &'a [Step],
}

impl<T: Serialize + ?Sized> Serialize for Rest<'_, T> {
    #[inline]
    fn serialize<S: Serializer>(&self, inner: S) -> Result<S::Ok, S::Error> {
        self.record.serialize(Filter { inner, steps: &Cell::new(self.steps) })
    }
}

/// A value, a serializer or one of its compounds, with the steps that are still to be taken.
struct Filter<'a, 's, S> {
    inner: S,
    steps: &'a Cell<&'s [Step]>,
}

impl<S> Filter<'_, '_, S> {
    #[inline]
    fn peek(&self) -> Step {
        self.steps.get().first().copied().unwrap_or(Step::Keep)
    }

    #[inline]
    fn step(&self) -> Step {
        let step = self.peek();
        self.steps.update(|steps| steps.get(1..).unwrap_or_default());
        step
    }

    /// How many of a struct's or a map's fields are left.
    #[inline]
    fn kept(&self, len: usize) -> usize {
        len.saturating_sub(self.steps.get().iter().filter(|&&step| step == Step::LeaveOut).count())
    }
}

impl<T: Serialize + ?Sized> Serialize for Filter<'_, '_, &T> {
    fn serialize<S: Serializer>(&self, inner: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(Filter { inner, steps: self.steps })
    }
}

impl<'a, 's, S: Serializer> Serializer for Filter<'a, 's, S> {
    type Ok = S::Ok;
    type Error = S::Error;
    type SerializeSeq = Impossible<S::Ok, S::Error>;
    type SerializeTuple = Filter<'a, 's, S::SerializeTuple>;
    type SerializeTupleStruct = Filter<'a, 's, S::SerializeTuple>;
    type SerializeTupleVariant = Impossible<S::Ok, S::Error>;
    type SerializeMap = Filter<'a, 's, S::SerializeMap>;
    type SerializeStruct = Filter<'a, 's, S::SerializeStruct>;
    type SerializeStructVariant = Impossible<S::Ok, S::Error>;

    refuse!(scalars, lists_and_variants => S::Error::custom("a record serialized in two ways"));

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_struct(name, &Filter { inner: value, steps: self.steps })
    }

    /// Only formats that lay tuples out flat take a header, and they do not read the length.
    fn serialize_tuple(self, len: usize) -> Result<Self::SerializeTuple, S::Error> {
        Ok(Filter { inner: self.inner.serialize_tuple(len)?, steps: self.steps })
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Self::SerializeTuple, S::Error> {
        self.serialize_tuple(len)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Self::SerializeMap, S::Error> {
        let len = len.map(|len| self.kept(len));
        Ok(Filter { inner: self.inner.serialize_map(len)?, steps: self.steps })
    }

    #[inline]
    fn serialize_struct(
        self,
        name: &'static str,
        len: usize,
    ) -> Result<Self::SerializeStruct, S::Error> {
        // A field that the record skips is not in `len`, and JSON closes a struct of none at once.
        let len = self.kept(len).max(1);
        Ok(Filter { inner: self.inner.serialize_struct(name, len)?, steps: self.steps })
    }
}

macro_rules! elements {
    ($($trait:ident::$method:ident),*) => {$(
        impl<S: ser::SerializeTuple> ser::$trait for Filter<'_, '_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), S::Error> {
                match self.step() {
                    Step::Keep => self.inner.serialize_element(value),
                    Step::LeaveOut => Ok(()),
                    Step::Enter => {
                        self.inner.serialize_element(&Filter { inner: value, steps: self.steps })
                    }
                }
            }

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )*};
}

elements!(SerializeTuple::serialize_element, SerializeTupleStruct::serialize_field);

impl<S: ser::SerializeStruct> ser::SerializeStruct for Filter<'_, '_, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<(), S::Error> {
        if self.step() == Step::Keep { self.inner.serialize_field(name, value) } else { Ok(()) }
    }

    fn skip_field(&mut self, name: &'static str) -> Result<(), S::Error> {
        if self.step() == Step::Keep { self.inner.skip_field(name) } else { Ok(()) }
    }

    #[inline]
    fn end(self) -> Result<S::Ok, S::Error> {
        self.inner.end()
    }
}

impl<S: ser::SerializeMap> ser::SerializeMap for Filter<'_, '_, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), S::Error> {
        if self.peek() == Step::Keep { self.inner.serialize_key(key) } else { Ok(()) }
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), S::Error> {
        if self.step() == Step::Keep { self.inner.serialize_value(value) } else { Ok(()) }
    }

    fn end(self) -> Result<S::Ok, S::Error> {
        self.inner.end()
    }
}
