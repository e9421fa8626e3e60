//! A type's `==`, `Debug` and `Deserialize`, for code that has no such bounds on it.
//!
//! Generated code offers each of them where rustc can see that the type has it.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ptr::from_ref;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Deserialize;

use crate::codec::de::Deserializer;
use crate::record::{Declarations, declarations, name_of};
use crate::{Result, lock};

/// Points to a `&T`, which may be wide.
type Erased = *const ();
type WithCopy = unsafe fn(&[u8], &mut dyn FnMut(Erased)) -> Result<()>;

/// What was offered for one type `T`.
#[derive(Clone, Copy, Default)]
struct Offers {
    equals: Option<unsafe fn(Erased, Erased) -> bool>,
    print: Option<unsafe fn(Erased, &mut dyn fmt::Write) -> fmt::Result>,
    with_copy: Option<WithCopy>,
    declarations: Option<fn() -> &'static Declarations>,
}

/// Compares values of one type, which is a `T` or a `&T`.
#[derive(Clone, Copy)]
pub(in crate::codec) struct Comparer {
    id: TypeId,
    is_reference: bool,
    offers: Offers,
}

static COMPARERS: Mutex<BTreeMap<TypeId, Comparer>> = Mutex::new(BTreeMap::new());
static OFFER_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Grows whenever a type gains something, so that what was decided without it can be dropped.
pub(in crate::codec) fn offer_count() -> usize {
    OFFER_COUNT.load(Ordering::Acquire)
}

/// `add` says whether it added anything.
fn offer(ids: [TypeId; 2], add: &dyn Fn(&mut Offers) -> bool) {
    let mut comparers = lock(&COMPARERS);
    for (id, is_reference) in ids.into_iter().zip([false, true]) {
        let new = Comparer { id, is_reference, offers: Offers::default() };
        let comparer = comparers.entry(id).or_insert(new);
        // A `&T` may also be offered as a type of its own, and the two kinds must not mix.
        if is_reference && !comparer.is_reference {
            *comparer = new;
        }
        if comparer.is_reference == is_reference && add(&mut comparer.offers) {
            OFFER_COUNT.fetch_add(1, Ordering::Release);
        }
    }
}

/// A collection hands serde references to its elements.
fn ids_of<T: ?Sized>() -> [TypeId; 2] {
    [typeid::of::<T>(), typeid::of::<&T>()]
}

/// Lets a `T` be compared with its copy by `==`.
pub fn offer_equality<T: PartialEq + ?Sized>() {
    unsafe fn equals<T: PartialEq + ?Sized>(one: Erased, other: Erased) -> bool {
        // SAFETY: an `ErasedValue` calls this only with pointers to a `&T`.
        unsafe { **one.cast::<&T>() == **other.cast::<&T>() }
    }
    offer(ids_of::<T>(), &|offers| offers.equals.replace(equals::<T>).is_none());
}

/// Lets a `T` be compared with its copy by what they print.
pub fn offer_debug<T: Debug + ?Sized>() {
    unsafe fn print<T: Debug + ?Sized>(value: Erased, out: &mut dyn fmt::Write) -> fmt::Result {
        // SAFETY: an `ErasedValue` calls this only with a pointer to a `&T`.
        write!(out, "{:?}", unsafe { *value.cast::<&T>() })
    }
    offer(ids_of::<T>(), &|offers| offers.print.replace(print::<T>).is_none());
}

/// Lets a `T` be read back, to be compared.
pub fn offer_copy<'de, T: ?Sized>()
where
    Box<T>: Deserialize<'de>,
{
    /// # Safety
    ///
    /// `T` must keep nothing of `bytes` once it is dropped, or else they must never be freed.
    unsafe fn with_copy<'de, T: ?Sized>(bytes: &[u8], look: &mut dyn FnMut(Erased)) -> Result<()>
    where
        Box<T>: Deserialize<'de>,
    {
        // SAFETY: the copy is dropped before this returns, and the caller promises the rest.
        let bytes: &'de [u8] = unsafe { &*from_ref(bytes) };
        let copy = Deserializer::new(bytes).value(PhantomData);
        let copy: Box<T> = copy.map_err(|fault| fault.reading(name_of::<T>()))?;
        look(from_ref(&&*copy).cast());
        Ok(())
    }
    offer(ids_of::<T>(), &|offers| {
        offers.declarations = Some(declarations::<Box<T>>);
        offers.with_copy.replace(with_copy::<T>).is_none()
    });
}

impl Comparer {
    pub(in crate::codec) fn of(id: TypeId) -> Option<Self> {
        lock(&COMPARERS).get(&id).copied()
    }

    pub(in crate::codec) fn has_equality(&self) -> bool {
        self.offers.equals.is_some()
    }

    pub(in crate::codec) fn declarations(&self) -> Option<&'static Declarations> {
        self.offers.declarations.map(|declarations| declarations())
    }

    /// # Panics
    ///
    /// If this is not the comparer of `T`.
    pub(in crate::codec) fn of_value<'a, T: ?Sized>(&self, value: &'a &'a T) -> ErasedValue<'a> {
        assert!(self.id == typeid::of::<T>(), "a type is compared only by its own `==`");
        let value =
            if self.is_reference { from_ref(*value).cast() } else { from_ref(value).cast() };
        ErasedValue { value, offers: self.offers, borrow: PhantomData }
    }
}

/// A value, and what was offered for its type. Lifetimes aside, which change no code, `value`
/// points to the `&T` that each offer expects.
pub(in crate::codec) struct ErasedValue<'a> {
    value: Erased,
    offers: Offers,
    borrow: PhantomData<&'a ()>,
}

impl ErasedValue<'_> {
    /// `None` without `==`, and `Some(false)` for a value that holds a NaN.
    pub(super) fn equals_itself(&self) -> Option<bool> {
        self.equals(self)
    }

    /// Takes only this value or its copy, which have one type.
    pub(super) fn equals(&self, other: &ErasedValue<'_>) -> Option<bool> {
        // SAFETY: both point to a `&T`.
        self.offers.equals.map(|equals| unsafe { equals(self.value, other.value) })
    }

    pub(in crate::codec) fn debug_text(&self) -> Option<String> {
        let (print, mut text) = (self.offers.print?, String::new());
        // SAFETY: it points to a `&T`.
        unsafe { print(self.value, &mut text) }.ok().map(|()| text)
    }

    pub(super) fn can_be_compared(&self) -> bool {
        let Offers { equals, print, with_copy, .. } = self.offers;
        with_copy.is_some() && (equals.is_some() || print.is_some())
    }

    /// What `look` says of the copy that `bytes` hold, if the type can be read.
    pub(super) fn look_at_copy<R>(
        &self,
        bytes: &[u8],
        is_record: bool,
        look: impl Fn(&ErasedValue<'_>) -> Option<R>,
    ) -> Result<Option<R>> {
        let (Some(with_copy), mut seen) = (self.offers.with_copy, None) else { return Ok(None) };
        let bytes = if is_record { bytes } else { bytes.to_vec().leak() };
        // SAFETY: a record's type is read from blocks that are freed, so it keeps nothing of them.
        // Other bytes were leaked.
        unsafe { with_copy(bytes, &mut |value| seen = look(&ErasedValue { value, ..*self })) }?;
        Ok(seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn erased_calls_give_what_typed_ones_do() {
        #[derive(Debug, PartialEq, serde::Serialize, Deserialize)]
        struct Name(String);
        offer_equality::<Name>();
        offer_debug::<Name>();
        offer_copy::<Name>();
        let [owned, borrowed] = ids_of::<Name>().map(|id| Comparer::of(id).unwrap());
        let names = ["Ada", "Bo"].map(|name| Name(name.to_owned()));
        for (one, other) in [(&names[0], &names[0]), (&names[0], &names[1])] {
            let (reference, mut bytes) = (&one, Vec::new());
            crate::codec::serialize(other, &mut bytes).unwrap();
            for value in [owned.of_value(&one), borrowed.of_value(&reference)] {
                assert_eq!(value.debug_text(), Some(format!("{one:?}")));
                let is_same = value.look_at_copy(&bytes, true, |copy| value.equals(copy));
                assert_eq!(is_same.unwrap(), Some(one == other));
            }
        }
    }
}
