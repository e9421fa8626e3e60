//! Builds a struct as placeholders, and then sets the few fields that closures name.
//!
//! A derived `Deserialize` is a call that leaves the whole struct in memory. Here rustc sees each field
//! by itself, so one that nothing reads costs nothing, and the others go straight to their closures.
//! Generated code lists the fields, and is used only for a type whose fields are proved to be plain.

#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, transmute_copy};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::cast::same_type;
use super::located::{Locate, field_of, field_of_mut};

/// Gives the values of the named fields, one after the other.
pub trait FieldSource<'r> {
    /// `None` leaves the record to serde, which knows what to say about it.
    fn next<E: Deserialize<'r>>(&mut self) -> Option<E>;

    fn skip(&mut self);
}

/// Takes the values of the named fields, one after the other.
pub trait FieldSink {
    fn put<E: Serialize>(&mut self, value: &E) -> bool;
}

/// A record whose named fields are being set.
pub struct Filling<'a, T, S>(&'a mut T, S);

/// A record whose named fields are being written.
pub struct Picking<'a, T, S>(pub(crate) &'a T, pub(crate) S);

/// `blank` with the fields that `fields` visits set from `source`.
#[inline(always)]
pub fn filled<'r, T, S: FieldSource<'r>>(
    blank: Option<T>,
    source: S,
    fields: impl FnOnce(&mut Filling<'_, T, S>) -> bool,
) -> Option<T> {
    // Dropping it would take its address, which keeps it in memory. A failure here ends the job.
    let mut record = ManuallyDrop::new(blank?);
    if fields(&mut Filling(&mut record, source)) {
        Some(ManuallyDrop::into_inner(record))
    } else {
        None
    }
}

impl<'r, T, S: FieldSource<'r>> Filling<'_, T, S> {
    /// Leaves the next field its placeholder.
    #[inline(always)]
    pub fn skip(&mut self) {
        self.1.skip();
    }

    /// Sets the next field, and says whether it could.
    #[inline(always)]
    pub fn visit<F>(&mut self, locate: Locate<T, F>) -> bool {
        let Some(field) = field_of_mut(self.0, locate) else { return false };
        let Some(value) = next_as(&mut self.1) else { return false };
        // A placeholder owns nothing.
        std::mem::forget(std::mem::replace(field, value));
        true
    }
}

impl<T, S: FieldSink> Picking<'_, T, S> {
    /// Writes the next field, and says whether it could.
    #[inline(always)]
    pub fn visit<F>(&mut self, locate: Locate<T, F>) -> bool {
        let Some(field) = field_of(self.0, locate) else { return false };
        put_as(&mut self.1, field)
    }
}

/// The sizes are compared first, so that code is made only for the types that `F` may be.
macro_rules! is_one {
    ($field:ty, $type:ty) => {
        const { size_of::<$field>() == size_of::<$type>() }
        &&same_type::<$field, $type>()
    };
}

/// A field's type has no bounds, since generated code must compile for any. So it is looked up.
macro_rules! field_types {
    ($($type:ty),*) => {
        field_types!(@each $($type, Option<$type>),*);
    };
    (@each $($type:ty),*) => {
        /// Whether a field of the type `F` can be set and written by itself.
        #[must_use]
        #[allow(clippy::extra_unused_lifetimes, reason = "the list of types names it")]
        pub fn is_field_type<'r, F>() -> bool {
            $(is_one!(F, $type))||*
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn next_as<'r, F>(source: &mut impl FieldSource<'r>) -> Option<F> {
            $(if is_one!(F, $type) {
                let value = ManuallyDrop::new(source.next::<$type>()?);
                // SAFETY: `F` is this type, and the original is not dropped. If it is text that
                // borrows, the struct's derived `Deserialize<'r>` gives the field just such text.
                return Some(unsafe { transmute_copy(&value) });
            })*
            None
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn put_as<'r, F>(sink: &mut impl FieldSink, field: &'r F) -> bool {
            $(if is_one!(F, $type) {
                // SAFETY: `F` is this type, and any lifetime in it outlasts the borrow.
                return sink.put(unsafe { &*std::ptr::from_ref(field).cast::<$type>() });
            })*
            false
        }
    };
}

field_types! {
    i64, u64, i32, u32, i16, u16, i8, u8, isize, usize, f64, f32, bool, String, &'r str,
    Decimal, NaiveDate, NaiveTime, NaiveDateTime, DateTime<Utc>
}
