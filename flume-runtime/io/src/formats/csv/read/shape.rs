//! Learns what a record's type wants by starting to deserialize one.

use serde::de::value::{Error, U64Deserializer};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, forward_to_deserialize_any};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Shape {
    pub(super) kind: Kind,
    /// Whether a struct takes its fields as a sequence in the order of their names, which is
    /// faster than by name. One with an alias has more names than fields, and does not.
    pub(super) takes_sequence: bool,
    starts_with_option: bool,
    /// How wide a missing tuple is can be misjudged, and only columns left over would show that.
    pub(super) has_optional_tuple: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Kind {
    Struct(Vec<String>),
    /// A map, or a struct with a flattened field, which hides its names.
    Map,
    /// At least this many cells. A plain value is one.
    Tuple(usize),
    #[default]
    List,
}

impl Shape {
    pub(super) fn of<'de, T: Deserialize<'de>>() -> Self {
        let ask = |question| {
            let mut probe = Probe { question, kind: Kind::Tuple(1), answer: None };
            let _ = T::deserialize(&mut probe);
            (probe.kind, probe.answer)
        };
        let (kind, first) = ask(Question::FirstCell);
        let last = ask(Question::LastField).1;
        Self {
            kind,
            takes_sequence: first.is_some() && last.is_some_and(|last| last != Wants::Nothing),
            starts_with_option: first == Some(Wants::Option),
            has_optional_tuple: std::any::type_name::<T>().contains("Option<("),
        }
    }

    /// Whether a blank line is a record, in a file whose header has `names` cells.
    pub(super) fn is_one_option(&self, names: usize) -> bool {
        let is_one_cell = match &self.kind {
            Kind::Struct(fields) => fields.len() == 1,
            Kind::Tuple(cells) => *cells == 1,
            Kind::Map | Kind::List => false,
        };
        self.starts_with_option && is_one_cell && names <= 1
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Question {
    FirstCell,
    /// Whether there is a field with the index of the last name.
    LastField,
}

#[derive(Clone, Copy, PartialEq)]
enum Wants {
    Value,
    Option,
    Nothing,
}

/// Stands for a record.
struct Probe {
    question: Question,
    kind: Kind,
    answer: Option<Wants>,
}

/// Stands for a cell.
struct Leaf<'a>(&'a mut Option<Wants>);

impl Leaf<'_> {
    fn wants<T>(self, wants: Wants) -> Result<T, Error> {
        *self.0 = Some(wants);
        Err(de::Error::custom(""))
    }
}

impl<'de> Deserializer<'de> for &mut Probe {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.kind = Kind::Map;
        Leaf(&mut self.answer).wants(Wants::Value)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.kind = Kind::List;
        visitor.visit_seq(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.kind = Kind::Tuple(len);
        visitor.visit_seq(self)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.kind = Kind::Struct(fields.iter().map(|&field| field.to_owned()).collect());
        match self.question {
            Question::FirstCell => visitor.visit_seq(self),
            Question::LastField => visitor.visit_map(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Leaf(&mut self.answer).wants(Wants::Option)
    }

    super::row::one_cell! { |probe| Leaf(&mut probe.answer), Error }
}

impl<'de> SeqAccess<'de> for Probe {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.next_value_seed(seed).map(Some)
    }
}

impl<'de> MapAccess<'de> for Probe {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Kind::Struct(fields) = &self.kind else { return Ok(None) };
        let last = (fields.len() as u64).checked_sub(1);
        last.map(|last| seed.deserialize(U64Deserializer::new(last))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        // A value that asks for nothing must not make the record ask for ever.
        let value = seed.deserialize(Leaf(&mut self.answer));
        value.and(Err(de::Error::custom("")))
    }
}

impl<'de> Deserializer<'de> for Leaf<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.wants(Wants::Value)
    }

    fn deserialize_option<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.wants(Wants::Option)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.wants(Wants::Nothing)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier
    }
}
