//! The names of a struct's fields, which head a file that gets no record.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use flume_core::lock;

type Names = &'static [&'static str];

/// One name for each field of `T`, if it is a struct. Serde does not tell a name from its
/// aliases, so a field that has some goes by the first that it lists.
#[must_use]
pub fn field_names<'de, T: Deserialize<'de>>() -> Option<Names> {
    let field_of = |name| {
        let mut probe = Probe { name, ..Probe::default() };
        let _ = T::deserialize(&mut probe);
        probe.field
    };
    Some(without_aliases(names_and_aliases::<T>()?, &field_of))
}

/// Every name that a field of `T` answers to, if it is a struct.
pub(crate) fn names_and_aliases<'de, T: Deserialize<'de>>() -> Option<Names> {
    let mut probe = Probe::default();
    let _ = T::deserialize(&mut probe);
    probe.names
}

fn without_aliases(all: Names, field_of: &dyn Fn(&'static str) -> Option<u64>) -> Names {
    static KNOWN: Mutex<BTreeSet<Names>> = Mutex::new(BTreeSet::new());
    let mut seen = BTreeSet::new();
    let is_new = |&name: &&'static str| field_of(name).is_none_or(|field| seen.insert(field));
    let names: Vec<_> = all.iter().copied().filter(is_new).collect();
    let mut known = lock(&KNOWN);
    known.get(names.as_slice()).copied().unwrap_or_else(|| {
        let names = &*names.leak();
        known.insert(names);
        names
    })
}

/// Offers a struct the key `name`, and no value, so that none of the user's parsers runs.
#[derive(Default)]
struct Probe {
    name: &'static str,
    names: Option<Names>,
    /// Which variant of its own enum of fields the struct took `name` for.
    field: Option<u64>,
}

/// Which variant of a struct's own enum of fields `key` is. A hand-written visitor may take its keys
/// as strings, which have no variants.
pub(crate) fn field_of_key<K>(key: &K) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    std::mem::discriminant(key).hash(&mut hasher);
    std::any::type_name::<K>().contains("Field").then(|| hasher.finish())
}

pub(crate) fn stop<T>() -> Result<T, Error> {
    Err(de::Error::custom("only the names are wanted"))
}

impl<'de> Deserializer<'de> for &mut Probe {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        stop()
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.names = Some(names);
        visitor.visit_map(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de> de::MapAccess<'de> for Probe {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        let key = seed.deserialize(StrDeserializer::new(self.name))?;
        self.field = field_of_key(&key);
        stop()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, _: V) -> Result<V::Value, Error> {
        stop()
    }
}
