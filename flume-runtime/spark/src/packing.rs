//! Finds out, where a type is known, how its values can travel to a worker.
//!
//! Generated code calls `(&&&&&PackingProbe(witness)).__flume_packing()`. Method lookup takes the
//! first of these traits whose bounds hold, so a type that cannot travel still compiles.

use std::any::type_name;

use serde::de::value::BorrowedBytesDeserializer;
use serde::{Deserialize, Serialize};

use super::packed_variable::{Contents, PackedVariable};
use flume_core::codec::{self, Purpose};
use flume_core::record::same_type;
use flume_core::stage::Failure;
use flume_core::types::Witness;
use flume_core::{Error, ErrorKind, Result};
use flume_io::generated::ItemsSource;

/// Unpacks a closure under its own type, and gives it as the `&dyn Fn` type `D`.
pub(crate) type Maker<D> = fn(&'static PackedVariable) -> Result<D, Failure>;

/// Selects how a `T` is packed.
pub struct PackingProbe<T>(pub Witness<T>);

/// Packs a type that serializes. What a decoded value borrows is leaked.
pub struct Serialized<T> {
    encode: fn(&T, &mut Vec<u8>) -> Result<()>,
    decode: fn(&'static [u8]) -> Result<T>,
}

/// Packs any other type.
pub struct Unserialized<T>(pub(crate) Witness<T>);

macro_rules! packings {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub trait $name<'de, Packing> {
            /// How to pack and unpack the type.
            fn __flume_packing(&self) -> Packing;
        }
    )*};
}

packings! {
    /// A value travels as it is. This is first, so a type that is yet to be inferred stays open.
    PackValue;
    /// A reference travels as what it points to.
    PackReference;
    /// An iterator stays on the driver, and its items travel as the stage's input.
    PackItems;
    /// The same, for items that are references.
    PackBorrowedItems;
    /// Anything else is left behind.
    PackNothing;
}

impl<'de, T: Serialize + Deserialize<'de>> PackValue<'de, Serialized<T>> for &&&&PackingProbe<T> {
    fn __flume_packing(&self) -> Serialized<T> {
        let encode =
            |value: &T, out: &mut _| codec::put_shipped::<T, T>(value, out, Purpose::Shipping);
        Serialized { encode, ..by_value() }
    }
}

fn decode<'de, T: Serialize + Deserialize<'de>>(bytes: &'de [u8]) -> Result<T> {
    if !same_type::<T, &[u8]>() {
        return codec::take_shipped(bytes);
    }
    // serde writes `&[u8]` as a sequence, and will only read it as bytes.
    let bytes = BorrowedBytesDeserializer::new(codec::deserialize::<Vec<u8>>(bytes)?.leak());
    T::deserialize(bytes)
        .map_err(|cause: serde::de::value::Error| Error::new(ErrorKind::Data, cause))
}

impl<'de, 'a, T> PackReference<'de, Serialized<&'a T>> for &&&PackingProbe<&'a T>
where
    T: Serialize + ?Sized,
    Box<T>: Deserialize<'de>,
{
    fn __flume_packing(&self) -> Serialized<&'a T> {
        by_reference()
    }
}

fn by_reference<'de, 'a, T: Serialize + ?Sized>() -> Serialized<&'a T>
where
    Box<T>: Deserialize<'de>,
{
    Serialized {
        encode: |value, out| codec::put_shipped::<Box<T>, T>(value, out, Purpose::Shipping),
        decode: |bytes| codec::take_shipped::<Box<T>>(bytes).map(|boxed| &*Box::leak(boxed)),
    }
}

/// The source of `from_iter`, which is an `Option` if it is in an arm.
pub trait Iterated: Sized {
    /// The iterator's item.
    type Item;

    /// Lets the runner draw the items, and encodes the rest.
    fn encode(&self, items: Serialized<Self::Item>, out: &mut Vec<u8>) -> Result<()>;

    /// A source that reads what the driver drew.
    fn decode(bytes: &[u8], items: Serialized<Self::Item>) -> Result<Self>;
}

impl<I: Iterator> Iterated for ItemsSource<I> {
    type Item = I::Item;

    fn encode(&self, items: Serialized<I::Item>, out: &mut Vec<u8>) -> Result<()> {
        codec::serialize(&self.prepare_export(items.encode), out)
    }

    fn decode(bytes: &[u8], items: Serialized<I::Item>) -> Result<Self> {
        Ok(Self::imported(codec::deserialize(bytes)?, items.decode))
    }
}

impl<S: Iterated> Iterated for Option<S> {
    type Item = S::Item;

    fn encode(&self, items: Serialized<S::Item>, out: &mut Vec<u8>) -> Result<()> {
        self.as_ref().map_or(Ok(()), |source| source.encode(items, out))
    }

    fn decode(bytes: &[u8], items: Serialized<S::Item>) -> Result<Self> {
        (!bytes.is_empty()).then(|| S::decode(bytes, items)).transpose()
    }
}

impl<'de, S> PackItems<'de, Serialized<S>> for &&PackingProbe<S>
where
    S: Iterated<Item: Serialize + Deserialize<'de>>,
{
    fn __flume_packing(&self) -> Serialized<S> {
        Serialized {
            encode: |source, out| source.encode(by_value(), out),
            decode: |bytes| S::decode(bytes, by_value()),
        }
    }
}

impl<'de, 'a, S, T> PackBorrowedItems<'de, Serialized<S>> for &PackingProbe<S>
where
    S: Iterated<Item = &'a T>,
    T: Serialize + ?Sized + 'a,
    Box<T>: Deserialize<'de>,
{
    fn __flume_packing(&self) -> Serialized<S> {
        Serialized {
            encode: |source, out| source.encode(by_reference(), out),
            decode: |bytes| S::decode(bytes, by_reference()),
        }
    }
}

/// An item is its stage's alone, so it may hold a lock or the like.
fn by_value<'de, T: Serialize + Deserialize<'de>>() -> Serialized<T> {
    Serialized {
        encode: |item, out| codec::put_shipped::<T, T>(item, out, Purpose::Item),
        decode: |bytes| decode(bytes),
    }
}

impl<T> PackNothing<'_, Unserialized<T>> for PackingProbe<T> {
    fn __flume_packing(&self) -> Unserialized<T> {
        Unserialized(self.0)
    }
}

impl<T> Serialized<T> {
    /// Packs `value`, which the user knows as `name`.
    pub fn pack(
        self,
        name: &str,
        value: &T,
        _inputs: Option<Vec<PackedVariable>>,
    ) -> PackedVariable {
        let mut bytes = Vec::new();
        PackedVariable(match (self.encode)(value, &mut bytes) {
            Ok(()) => Contents::Serialized(bytes.into()),
            Err(cause) => Contents::Refused(format!("{name}: {cause}")),
        })
    }

    /// Unpacks the driver's value.
    pub fn unpack(self, packed: &'static PackedVariable) -> Result<T, Failure> {
        let Contents::Serialized(bytes) = &packed.0 else { return Err(mispacked::<T>()) };
        (self.decode)(bytes).map_err(Failure::of)
    }

    /// Unpacks the driver's value. `_computed` is `None`, and only lends it its type.
    pub fn choose(
        self,
        packed: &'static PackedVariable,
        _computed: Option<T>,
    ) -> Result<T, Failure> {
        self.unpack(packed)
    }
}

impl<T> Unserialized<T> {
    /// Packs the `inputs` of the variable's `let`, if it has one that a worker can run.
    pub fn pack(
        self,
        name: &str,
        value: &T,
        inputs: Option<Vec<PackedVariable>>,
    ) -> PackedVariable {
        if let Some(state) = codec::process_state_of(value) {
            return PackedVariable::tied(name, state);
        }
        PackedVariable(match inputs {
            Some(inputs) => Contents::Computed(inputs),
            None if size_of::<T>() == 0 => Contents::ZeroSized,
            None => Contents::Refused(format!(
                "{name} (`{}`) does not serialize. Derive `Serialize` and `Deserialize` for it, or \
                 make it in the job by an immutable `let` from variables that do, which each worker \
                 then runs",
                type_name::<T>()
            )),
        })
    }

    /// Takes the value that the worker computed. It is no `T` if a closure is part of it.
    pub fn choose<R>(
        self,
        _parcel: &'static PackedVariable,
        computed: Option<R>,
    ) -> Result<R, Failure> {
        computed.ok_or_else(mispacked::<T>)
    }
}

/// A `let` is computed again only a few steps back from the closure that uses it.
pub(crate) fn mispacked<T>() -> Failure {
    let name = type_name::<T>();
    let advice = "make it in one `let`, from variables that serialize";
    Failure::of(Error::new(ErrorKind::Config, format!("a worker cannot make a `{name}`; {advice}")))
}

#[cfg(test)]
#[allow(dead_code, reason = "what serde skips is not read")]
#[allow(clippy::needless_borrow, reason = "the references select the packing")]
mod tests {
    use std::collections::HashMap;
    use std::hash::RandomState;
    use std::sync::atomic::AtomicU64;
    use std::sync::{Arc, Mutex, RwLock};

    use super::*;

    /// Packs a variable as generated code does, as if a worker could run its `let`.
    macro_rules! pack {
        ($value:expr) => {{
            let value = &$value;
            (&&&&&PackingProbe(Witness::of(value))).__flume_packing().pack(
                "`x`",
                value,
                Some(Vec::new()),
            )
        }};
    }

    #[track_caller]
    fn assert_refused(packed: PackedVariable, phrase: &str) {
        let obstacle = packed.obstacle().expect("it is refused");
        assert!(obstacle.starts_with("`x`") && obstacle.contains(phrase), "{obstacle}");
    }

    #[test]
    fn what_each_worker_would_get_its_own_of_is_refused() {
        #[derive(Serialize, Deserialize)]
        struct Counters(Vec<Arc<AtomicU64>>);
        #[derive(Debug)]
        struct Hasher(RandomState);
        codec::offer_debug::<Hasher>();
        assert_refused(pack!(&AtomicU64::new(0)), "its own `Atomic");
        assert_refused(pack!(Arc::new(Mutex::new(0))), "its own `Mutex`");
        assert_refused(pack!(RwLock::new(0)), "its own `RwLock`");
        assert_refused(pack!(&[Counters(Vec::new())][..]), "its own `Atomic");
        assert_refused(pack!(RandomState::new()), "its own `RandomState`");
        assert_refused(pack!(Hasher(RandomState::new())), "its own `RandomState`");
        assert_eq!(pack!(HashMap::from([(1, 2)])).obstacle(), None);
    }

    #[test]
    fn a_variable_that_serde_would_change_is_refused() {
        #[derive(Serialize, Deserialize, PartialEq)]
        struct Equal(u64, #[serde(skip)] u64);
        #[derive(Serialize, Deserialize, Debug)]
        struct Printed(u64, #[serde(skip)] AtomicU64);
        codec::offer_copy::<Equal>();
        codec::offer_equality::<Equal>();
        codec::offer_copy::<Printed>();
        codec::offer_debug::<Printed>();
        assert_eq!(pack!(&Equal(1, 0)).obstacle(), None);
        assert_refused(pack!(&Equal(1, 50)), "differs from its copy");
        assert_refused(pack!(vec![Equal(1, 0), Equal(1, 50)]), "differs from its copy");
        assert_refused(pack!(Printed(1, AtomicU64::new(0))), "Derive `PartialEq`");
    }

    #[test]
    fn a_worker_refuses_what_its_deserialize_changed() {
        #[derive(Serialize, Deserialize)]
        struct Limit {
            #[serde(skip_deserializing)]
            most: u64,
        }
        let arrives = |most| {
            let packed = Box::leak(Box::new(pack!(Limit { most })));
            by_value::<Limit>().unpack(packed).is_ok()
        };
        assert!(arrives(0) && !arrives(50));
    }
}
