//! The columns that a `None` leaves empty. Serializing one does not say what its `Some` would hold,
//! so they are learned from the type's `Deserialize`, without giving it any value.

use std::any::type_name;
use std::cell::RefCell;
use std::collections::BTreeSet;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::width_of_none;
use crate::sink::field_names::{field_of_key, stop};
use flume_core::types::shape::{
    Leaf, List, Maybe, Opaque, PathText, Ref, Slice, Text, for_each_tuple,
};

/// Structs that nest deeper than this are taken to hold themselves, and so to have no fixed columns.
const MAX_DEPTH: usize = 8;

/// For each column, the fields that lead to it.
type Paths = Vec<Vec<String>>;

/// The columns of each `Option` in a record that holds a struct, by the name of its type.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Absent(Vec<(String, Paths)>);

impl Absent {
    pub fn of<T: Columned<S>, S>() -> Self {
        let mut absent = Self::default();
        T::columns(&mut absent);
        absent
    }

    #[inline]
    pub(super) fn columns(&self, kind: &str) -> Option<&Paths> {
        self.0.iter().find(|(name, _)| kind.ends_with(name)).map(|(_, paths)| paths)
    }

    fn note(&mut self, kind: &str, paths: &Paths) {
        if paths.iter().any(|path| !path.is_empty()) && self.columns(kind).is_none() {
            self.0.push((kind.to_owned(), paths.clone()));
        }
    }

    /// The columns of the part of a type that `route` leads to.
    fn explore(&mut self, ask: fn(&mut Probe<'_>), route: &[&'static str]) -> Option<Paths> {
        let found = Probe::along(ask, route);
        let mut paths = vec![Vec::new(); found.cells];
        let mut seen = BTreeSet::new();
        for &name in found.fields {
            let route = Some([route, &[name]].concat()).filter(|route| route.len() <= MAX_DEPTH)?;
            // Aliases are listed as if they were fields.
            if Probe::along(ask, &route).field.is_none_or(|field| seen.insert(field)) {
                let inner = self.explore(ask, &route)?.into_iter();
                paths.extend(inner.map(|path| [vec![name.to_owned()], path].concat()));
            }
        }
        found.options.iter().for_each(|kind| self.note(kind, &paths));
        Some(paths)
    }
}

/// How many columns a `T` fills, or 1 if that is not fixed.
pub(crate) fn width_of<'de, T: Deserialize<'de>>() -> usize {
    thread_local!(static KNOWN: RefCell<Vec<(&'static str, usize)>> = RefCell::default());
    let kind = type_name::<T>();
    KNOWN.with_borrow_mut(|known| {
        if let Some(&(_, width)) = known.iter().find(|(other, _)| *other == kind) {
            return width;
        }
        let columns = <T as Columned<Opaque>>::columns(&mut Absent::default());
        let width = columns.map_or(1, |paths| paths.len());
        known.push((kind, width));
        width
    })
}

/// A record of shape `S`. Serde shows a tuple's later fields only once it has been given the earlier
/// ones, so tuples are taken apart by their shape.
pub trait Columned<S> {
    /// Its columns, if they are fixed. The `Option`s among them are noted in `absent`.
    fn columns(absent: &mut Absent) -> Option<Paths>;
}

impl<'de, T: Deserialize<'de>> Columned<Opaque> for T {
    fn columns(absent: &mut Absent) -> Option<Paths> {
        absent.explore(|probe| _ = T::deserialize(probe), &[])
    }
}

impl<S, T: Columned<S>> Columned<Maybe<S>> for Option<T> {
    fn columns(absent: &mut Absent) -> Option<Paths> {
        T::columns(absent).inspect(|paths| absent.note(type_name::<Self>(), paths))
    }
}

impl<S, T: Columned<S>> Columned<Ref<S>> for &T {
    fn columns(absent: &mut Absent) -> Option<Paths> {
        T::columns(absent)
    }
}

macro_rules! flat {
    ($($shape:ident $(<$inner:ident>)? => $columns:expr),*) => {$(
        impl<T $(, $inner)?> Columned<$shape $(<$inner>)?> for T {
            fn columns(_: &mut Absent) -> Option<Paths> {
                $columns
            }
        }
    )*};
}
flat! {
    Leaf => Some(vec![Vec::new()]),
    Text => Some(vec![Vec::new()]),
    PathText => Some(vec![Vec::new()]),
    List<S> => None,
    Slice<S> => None
}

macro_rules! tuple {
    ($(($type:ident $shape:ident $index:tt))*) => {
        impl<$($shape, $type: Columned<$shape>),*> Columned<($($shape,)*)> for ($($type,)*) {
            fn columns(absent: &mut Absent) -> Option<Paths> {
                let parts: Option<Vec<Paths>> = [$($type::columns(absent)),*].into_iter().collect();
                Some(parts?.concat())
            }
        }
    };
}
for_each_tuple!(tuple);

/// Offers each struct on the way the next key of `route`, and notes what is asked for at its end.
struct Probe<'a> {
    route: &'a [&'static str],
    /// Which of its fields the last struct took its key for.
    field: Option<u64>,
    options: Vec<&'static str>,
    fields: &'static [&'static str],
    cells: usize,
}

impl<'a> Probe<'a> {
    fn along(ask: fn(&mut Probe<'_>), route: &'a [&'static str]) -> Self {
        let mut probe = Self { route, field: None, options: Vec::new(), fields: &[], cells: 1 };
        ask(&mut probe);
        probe
    }
}

impl<'de> Deserializer<'de> for &mut Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        stop()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let kind = type_name::<V::Value>();
        if self.route.is_empty() {
            // A newtype may hold an `Option` of itself.
            if self.options.contains(&kind) {
                return stop();
            }
            self.options.push(kind);
        }
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, _: V) -> Result<V::Value, Error> {
        self.cells = len.max(width_of_none(type_name::<V::Value>()));
        stop()
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.route.is_empty() {
            (self.fields, self.cells) = (fields, 0);
            return stop();
        }
        visitor.visit_map(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq map enum identifier ignored_any
    }
}

impl<'de> MapAccess<'de> for Probe<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        let Some(name) = self.route.split_off_first() else { return stop() };
        let key = seed.deserialize(StrDeserializer::new(name))?;
        self.field = field_of_key(&key);
        Ok(Some(key))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(self).and_then(|_| stop())
    }
}
