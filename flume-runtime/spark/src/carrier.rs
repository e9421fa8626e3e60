//! Finds out, where a type is known, how its values can travel to a worker.
//!
//! Generated code calls `(&&&&&Cargo(witness)).__flume_carrier()`. Method lookup takes the first of
//! these traits whose bounds hold, so a type that cannot travel still compiles.

use std::any::type_name;

use serde::de::value::BorrowedBytesDeserializer;
use serde::{Deserialize, Serialize};

use super::entry::zero_sized;
use super::parcel::{Contents, Parcel};
use flume_core::codec::{self, Purpose};
use flume_core::record::same_type;
use flume_core::stage::Failure;
use flume_core::types::Witness;
use flume_core::{Error, ErrorKind, Result};
use flume_io::generated::ItemsSource;

/// Unpacks a closure under its own type, and gives it as the `&dyn Fn` type `D`.
pub(crate) type Maker<D> = fn(&'static Parcel) -> Result<D, Failure>;

/// Selects a carrier for `T`.
pub struct Cargo<T>(pub Witness<T>);

/// The carrier of a type that serializes. What a decoded value borrows is leaked.
pub struct Serialized<T> {
    encode: fn(&T, &mut Vec<u8>) -> Result<()>,
    decode: fn(&'static [u8]) -> Result<T>,
}

/// The carrier of any other type.
pub struct Unserialized<T>(pub(crate) Witness<T>);

macro_rules! carriers {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub trait $name<'de, Carrier> {
            /// The carrier.
            fn __flume_carrier(&self) -> Carrier;
        }
    )*};
}

carriers! {
    /// A value travels as it is. This is first, so a type that is yet to be inferred stays open.
    CarryValue;
    /// A reference travels as what it points to.
    CarryReference;
    /// An iterator stays on the driver, and its items travel as the stage's input.
    CarryItems;
    /// The same, for items that are references.
    CarryBorrowedItems;
    /// Anything else is left behind.
    CarryNothing;
}

impl<'de, T: Serialize + Deserialize<'de>> CarryValue<'de, Serialized<T>> for &&&&Cargo<T> {
    fn __flume_carrier(&self) -> Serialized<T> {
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

impl<'de, 'a, T> CarryReference<'de, Serialized<&'a T>> for &&&Cargo<&'a T>
where
    T: Serialize + ?Sized,
    Box<T>: Deserialize<'de>,
{
    fn __flume_carrier(&self) -> Serialized<&'a T> {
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

impl<'de, S> CarryItems<'de, Serialized<S>> for &&Cargo<S>
where
    S: Iterated<Item: Serialize + Deserialize<'de>>,
{
    fn __flume_carrier(&self) -> Serialized<S> {
        Serialized {
            encode: |source, out| source.encode(by_value(), out),
            decode: |bytes| S::decode(bytes, by_value()),
        }
    }
}

impl<'de, 'a, S, T> CarryBorrowedItems<'de, Serialized<S>> for &Cargo<S>
where
    S: Iterated<Item = &'a T>,
    T: Serialize + ?Sized + 'a,
    Box<T>: Deserialize<'de>,
{
    fn __flume_carrier(&self) -> Serialized<S> {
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

impl<T> CarryNothing<'_, Unserialized<T>> for Cargo<T> {
    fn __flume_carrier(&self) -> Unserialized<T> {
        Unserialized(self.0)
    }
}

impl<T> Serialized<T> {
    /// Packs `value`, which the user knows as `name`.
    pub fn pack(self, name: &str, value: &T, _inputs: Option<Vec<Parcel>>) -> Parcel {
        let mut bytes = Vec::new();
        Parcel(match (self.encode)(value, &mut bytes) {
            Ok(()) => Contents::Serialized(bytes.into()),
            Err(cause) => Contents::Stranded(format!("{name}: {cause}")),
        })
    }

    /// Unpacks the driver's value.
    pub fn unpack(self, parcel: &'static Parcel) -> Result<T, Failure> {
        let Contents::Serialized(bytes) = &parcel.0 else { return Err(mispacked::<T>()) };
        (self.decode)(bytes).map_err(Failure::of)
    }

    /// Unpacks the driver's value. `_computed` is `None`, and only lends it its type.
    pub fn choose(self, parcel: &'static Parcel, _computed: Option<T>) -> Result<T, Failure> {
        self.unpack(parcel)
    }
}

impl<T> Unserialized<T> {
    /// Packs the `inputs` of the variable's `let`, if it has one that a worker can run.
    pub fn pack(self, name: &str, value: &T, inputs: Option<Vec<Parcel>>) -> Parcel {
        if let Some(state) = codec::process_state_of(value) {
            return Parcel::tied(name, state);
        }
        Parcel(match inputs {
            Some(inputs) => Contents::Computed(inputs),
            None if size_of::<T>() == 0 => Contents::ZeroSized,
            None => Contents::Stranded(format!(
                "{name} (`{}`) does not serialize. Derive `Serialize` and `Deserialize` for it, or \
                 make it in the job by an immutable `let` from variables that do, which each worker \
                 then runs",
                type_name::<T>()
            )),
        })
    }

    /// Unpacks a value that has no bytes, or a `&dyn Fn` of one.
    pub fn unpack(self, parcel: &'static Parcel) -> Result<T, Failure> {
        if let Contents::Erased(make, closure) = &parcel.0 {
            let address = make.address().map_err(Failure::of)?;
            // SAFETY: the driver is this same build, and gave the maker of this variable's type.
            return unsafe { std::mem::transmute::<*const (), Maker<T>>(address) }(closure);
        }
        if matches!(parcel.0, Contents::ZeroSized) && size_of::<T>() == 0 {
            // SAFETY: the driver packed a value of this type, of which this is the worker's copy.
            return Ok(unsafe { zero_sized() });
        }
        Err(mispacked::<T>())
    }

    /// Takes the value that the worker computed. It is no `T` if a closure is part of it.
    pub fn choose<R>(self, _parcel: &'static Parcel, computed: Option<R>) -> Result<R, Failure> {
        computed.ok_or_else(mispacked::<T>)
    }
}

/// A `let` is computed again only a few steps back from the closure that uses it.
fn mispacked<T>() -> Failure {
    let name = type_name::<T>();
    let advice = "make it in one `let`, from variables that serialize";
    Failure::of(Error::new(ErrorKind::Config, format!("a worker cannot make a `{name}`; {advice}")))
}

#[cfg(test)]
#[allow(dead_code, reason = "what serde skips is not read")]
#[allow(clippy::needless_borrow, reason = "the references select the carrier")]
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
            (&&&&&Cargo(Witness::of(value))).__flume_carrier().pack("`x`", value, Some(Vec::new()))
        }};
    }

    #[track_caller]
    fn assert_stranded(parcel: Parcel, phrase: &str) {
        let obstacle = parcel.obstacle().expect("it is refused");
        assert!(obstacle.starts_with("`x`") && obstacle.contains(phrase), "{obstacle}");
    }

    #[test]
    fn what_each_worker_would_get_its_own_of_is_refused() {
        #[derive(Serialize, Deserialize)]
        struct Counters(Vec<Arc<AtomicU64>>);
        #[derive(Debug)]
        struct Hasher(RandomState);
        codec::offer_debug::<Hasher>();
        assert_stranded(pack!(&AtomicU64::new(0)), "its own `Atomic");
        assert_stranded(pack!(Arc::new(Mutex::new(0))), "its own `Mutex`");
        assert_stranded(pack!(RwLock::new(0)), "its own `RwLock`");
        assert_stranded(pack!(&[Counters(Vec::new())][..]), "its own `Atomic");
        assert_stranded(pack!(RandomState::new()), "its own `RandomState`");
        assert_stranded(pack!(Hasher(RandomState::new())), "its own `RandomState`");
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
        assert_stranded(pack!(&Equal(1, 50)), "differs from its copy");
        assert_stranded(pack!(vec![Equal(1, 0), Equal(1, 50)]), "differs from its copy");
        assert_stranded(pack!(Printed(1, AtomicU64::new(0))), "Derive `PartialEq`");
    }

    #[test]
    fn a_worker_refuses_what_its_deserialize_changed() {
        #[derive(Serialize, Deserialize)]
        struct Limit {
            #[serde(skip_deserializing)]
            most: u64,
        }
        let arrives = |most| {
            let parcel = Box::leak(Box::new(pack!(Limit { most })));
            by_value::<Limit>().unpack(parcel).is_ok()
        };
        assert!(arrives(0) && !arrives(50));
    }
}
