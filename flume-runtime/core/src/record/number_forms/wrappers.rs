//! Finds the `Decimal` in a value that hands itself straight to that `Decimal`'s `Serialize`, as a
//! `transparent` struct or an `untagged` enum does.
//!
//! Serde shows only the wrapper and the rounded float, so the digits are looked for in the wrapper's
//! own bytes. They count only if they are a valid `Decimal` that rounds to that very float.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::rc::Rc;
use std::sync::{Arc, PoisonError, RwLock};

use rust_decimal::Decimal;

use super::form::Form;
use crate::record::cast::same_type;
use crate::record::date_or_decimal::MAX_SCALE;

/// A larger value is not searched.
const MAX_SIZE: usize = 256;

/// What a type of reference leads to. A list shows its elements only as `&T`, with no way to `T`.
#[derive(Clone, Copy)]
struct Target {
    references: usize,
    size: usize,
    align: usize,
}

static TARGETS: RwLock<BTreeMap<TypeId, Target>> = RwLock::new(BTreeMap::new());

pub(super) fn note_size<T>() {
    note_target([typeid::of::<&T>(), typeid::of::<&&T>()], size_of::<T>(), align_of::<T>());
}

fn note_target(ids: [TypeId; 2], size: usize, align: usize) {
    let targets = (1..).map(|references| Target { references, size, align });
    TARGETS.write().unwrap_or_else(PoisonError::into_inner).extend(ids.into_iter().zip(targets));
}

/// The bytes of a value, or of what it refers to. There are none if they cannot be had.
pub(super) struct Holder {
    bytes: Vec<u8>,
    align: usize,
}

impl Holder {
    pub(super) fn of<T: ?Sized>(value: &T) -> Self {
        let mut address = std::ptr::from_ref(value).cast::<u8>();
        let own = Target { references: 0, size: size_of_val(value), align: align_of_val(value) };
        let targets = TARGETS.read().unwrap_or_else(PoisonError::into_inner);
        let mut target = targets.get(&typeid::of::<T>()).copied().unwrap_or(own);
        if let Some(decimal) = pointee(value) {
            address = std::ptr::from_ref(decimal).cast();
            target =
                Target { references: 0, size: size_of::<Decimal>(), align: align_of::<Decimal>() };
        }
        for _ in 0..target.references {
            // SAFETY: `note_size` showed that `T` is this many references to a sized type.
            address = unsafe { *address.cast::<*const u8>() };
        }
        // SAFETY: `address` is that of a value of this size, which the borrow of `value` keeps.
        Self { bytes: unsafe { copy_with_padding(address, target.size) }, align: target.align }
    }

    /// The `Decimal` in these bytes that has this form.
    pub(super) fn decimal(&self, form: &Form) -> Option<Decimal> {
        // A zero looks the same as either type, and has no digits to lose.
        if *form == Form::Float(0) && self.align != align_of::<Decimal>() {
            return None;
        }
        let windows = self.bytes.windows(size_of::<Decimal>()).step_by(align_of::<Decimal>());
        // SAFETY: a window is as long as a `Decimal`, which is four `u32`s and so takes any bytes.
        let candidates =
            windows.map(|at| unsafe { at.as_ptr().cast::<Decimal>().read_unaligned() });
        candidates.filter(is_valid).find(|decimal| Form::of(decimal).as_ref() == Some(form))
    }

    pub(super) fn has_float(&self, bits: u64) -> bool {
        self.bytes.windows(size_of::<f64>()).any(|window| window == bits.to_ne_bytes())
    }
}

/// The `Decimal` that `value` is, or that it points to.
fn pointee<T: ?Sized>(value: &T) -> Option<&Decimal> {
    macro_rules! pointers {
        ($($type:ty),*) => {$(
            if same_type::<T, $type>() {
                // SAFETY: `T` is this type, which is covariant in any lifetime that it has.
                return Some(unsafe { &*std::ptr::from_ref(value).cast::<$type>() });
            }
        )*};
    }
    pointers!(
        Decimal,
        &Decimal,
        &&Decimal,
        std::borrow::Cow<'_, Decimal>,
        Box<Decimal>,
        &Box<Decimal>,
        Rc<Decimal>,
        &Rc<Decimal>,
        Arc<Decimal>,
        &Arc<Decimal>
    );
    None
}

/// Whether its flags hold only a sign and a scale that is allowed.
fn is_valid(decimal: &Decimal) -> bool {
    matches!(Decimal::serialize(decimal), [0, 0, scale, 0 | 0x80, ..] if u32::from(scale) <= MAX_SCALE)
}

/// A copy in which padding has some fixed value.
///
/// # Safety
///
/// `address` must be readable for `size` bytes.
unsafe fn copy_with_padding(address: *const u8, size: usize) -> Vec<u8> {
    if size > MAX_SIZE || cfg!(not(any(target_arch = "x86_64", target_arch = "aarch64"))) {
        return Vec::new();
    }
    let mut buffer = MaybeUninit::<[u8; MAX_SIZE]>::uninit();
    let start = buffer.as_mut_ptr().cast::<u8>();
    // SAFETY: the caller vouches for the source, and the buffer has room. The copy leaves padding
    // undefined, but the compiler must assume that the empty assembly wrote every byte.
    unsafe {
        start.copy_from_nonoverlapping(address, size);
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        std::arch::asm!("/* {} */", in(reg) start, options(nostack, preserves_flags));
        std::slice::from_raw_parts(start, size).to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy)]
    #[allow(dead_code, reason = "the fields are read as bytes")]
    enum Amount {
        Exact(Decimal),
        Rough(f64),
    }

    fn decimals_in<T>(value: &T) -> Vec<String> {
        let bytes = Holder::of(value).bytes;
        let windows = bytes.windows(size_of::<Decimal>()).step_by(align_of::<Decimal>());
        // SAFETY: as in `Holder::decimal`.
        let all = windows.map(|at| unsafe { at.as_ptr().cast::<Decimal>().read_unaligned() });
        all.filter(is_valid).map(|decimal| decimal.to_string()).collect()
    }

    #[test]
    fn a_decimal_is_found_in_a_value_and_through_references_of_a_known_size() {
        let text = "-12345678901234567.890".to_owned();
        let decimal: Decimal = text.parse().unwrap();
        let amount = Amount::Exact(decimal);
        assert!(decimals_in(&amount).contains(&text));
        assert_eq!(decimals_in(&&Arc::new(decimal)), std::slice::from_ref(&text));
        assert!(decimals_in(&&amount).is_empty());
        note_size::<Amount>();
        assert!(decimals_in(&&amount).contains(&text) && decimals_in(&&&amount).contains(&text));
        assert!(Holder::of(&&Amount::Rough(0.1)).has_float(0.1_f64.to_bits()));
    }
}
