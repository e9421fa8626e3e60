//! A digest of any value that serializes.
//!
//! Values that differ in structure or content get different digests. The order of a `HashMap` or
//! `HashSet` changes with every process, so it is left out; every other order counts.

use std::fmt;

use serde::ser::{self, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_128;

use crate::record::serialize_exactly;

/// `None` if the value refuses to serialize.
pub fn digest_of<T: Serialize + ?Sized>(value: &T) -> Option<u128> {
    let mut digest = Digest(Vec::new());
    serialize_exactly(value, &mut digest).ok()?;
    Some(xxh3_128(&digest.0))
}

/// With `#[serde(with = "incidental")]`, a field is left out of digests.
pub mod incidental {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) const NAME: &str = "flume::Incidental";

    #[derive(Serialize, Deserialize)]
    #[serde(rename = "flume::Incidental")]
    struct Incidental<T>(T);

    pub fn serialize<S: Serializer>(value: &impl Serialize, to: S) -> Result<S::Ok, S::Error> {
        Incidental(value).serialize(to)
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<T, D::Error> {
        Incidental::deserialize(from).map(|wrapped| wrapped.0)
    }
}

/// What was written, with a long beginning replaced by its hash.
struct Digest(Vec<u8>);

type Written = Result<(), fmt::Error>;

impl Digest {
    fn write(&mut self, tag: &str, bytes: &[u8]) -> Written {
        for part in [tag.as_bytes(), bytes] {
            self.0.extend(part.len().to_le_bytes());
            self.0.extend(part);
        }
        if self.0.len() > 4096 {
            let hash = xxh3_128(&self.0);
            self.0.clear();
            self.0.extend(hash.to_le_bytes());
        }
        Ok(())
    }

    fn open(&mut self, tag: &str, name: &str) -> Result<&mut Self, fmt::Error> {
        self.write(tag, name.as_bytes()).map(|()| self)
    }

    fn collection<I: IntoIterator<Item: Serialize>>(&mut self, items: I) -> Written {
        // Serde has no word for "unordered", and a name that is not recognized only costs a reuse.
        let is_unordered = crate::record::is_unordered::<I>();
        let mut sum = 0_u128;
        self.write("[", &[])?;
        for item in items {
            if is_unordered {
                sum = sum.wrapping_add(digest_of(&item).ok_or(fmt::Error)?);
            } else {
                serialize_exactly(&item, &mut *self)?;
            }
        }
        self.write("]", &sum.to_le_bytes())
    }
}

macro_rules! numbers {
    ($($method:ident $type:ty),*) => {$(
        fn $method(self, value: $type) -> Written {
            self.write(stringify!($type), &value.to_le_bytes())
        }
    )*};
}

macro_rules! openers {
    ($($method:ident($($argument:tt: $type:ty),*) => $name:expr;)*) => {$(
        fn $method(self, $($argument: $type),*) -> Result<Self, fmt::Error> {
            self.open(stringify!($method), $name)
        }
    )*};
}

impl Serializer for &mut Digest {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    numbers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    numbers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    numbers!(serialize_u128 u128, serialize_i128 i128, serialize_f32 f32, serialize_f64 f64);

    openers! {
        serialize_seq(_: Option<usize>) => "";
        serialize_tuple(_: usize) => "";
        serialize_tuple_struct(name: &'static str, _: usize) => name;
        serialize_tuple_variant(_: &'static str, _: u32, variant: &'static str, _: usize) => variant;
        serialize_map(_: Option<usize>) => "";
        serialize_struct(name: &'static str, _: usize) => name;
        serialize_struct_variant(_: &'static str, _: u32, variant: &'static str, _: usize) => variant;
    }

    fn serialize_bool(self, value: bool) -> Written {
        self.write("bool", &[value.into()])
    }

    fn serialize_char(self, value: char) -> Written {
        self.write("char", &u32::from(value).to_le_bytes())
    }

    fn serialize_str(self, value: &str) -> Written {
        self.write("str", value.as_bytes())
    }

    fn serialize_bytes(self, value: &[u8]) -> Written {
        self.write("bytes", value)
    }

    fn serialize_none(self) -> Written {
        self.write("none", &[])
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        serialize_exactly(value, self.open("some", "")?)
    }

    fn serialize_unit(self) -> Written {
        self.write("unit", &[])
    }

    fn serialize_unit_struct(self, name: &'static str) -> Written {
        self.write("unit", name.as_bytes())
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Written {
        self.write("variant", variant.as_bytes())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Written {
        match name {
            incidental::NAME => Ok(()),
            _ => serialize_exactly(value, self.open("newtype", name)?),
        }
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Written {
        serialize_exactly(value, self.open("newtype variant", variant)?)
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Written {
        self.collection(items)
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Written {
        self.open("map", "")?.collection(entries)
    }
}

macro_rules! compounds {
    ($($trait:ident: $($method:ident($($key:ident)?)),*;)*) => {$(
        impl ser::$trait for &mut Digest {
            type Ok = ();
            type Error = fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Written {
                $(self.write("field", $key.as_bytes())?;)?
                serialize_exactly(value, &mut **self)
            })*

            fn end(self) -> Written {
                self.write("end", &[])
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(key);
    SerializeStructVariant: serialize_field(key);
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use super::digest_of;

    #[test]
    fn the_order_of_hash_maps_and_sets_does_not_count() {
        let build = |last| -> HashMap<u32, HashSet<u32>> {
            (0..200).map(|key| (key, (0..20).chain([last]).collect())).collect()
        };
        assert_eq!(digest_of(&build(20)), digest_of(&build(20)));
        assert_ne!(digest_of(&build(20)), digest_of(&build(21)));
    }

    #[test]
    fn order_and_structure_count() {
        assert_ne!(digest_of(&vec![1, 2]), digest_of(&vec![2, 1]));
        assert_ne!(digest_of(&("ab", "c")), digest_of(&("a", "bc")));
        assert_ne!(digest_of(&Some(None::<u8>)), digest_of(&None::<Option<u8>>));
        assert_ne!(digest_of(&f64::NAN), digest_of(&f64::INFINITY));
        let long = |first| std::iter::once(first).chain(0..5000).collect::<Vec<u32>>();
        assert_ne!(digest_of(&long(1)), digest_of(&long(2)));
    }
}
