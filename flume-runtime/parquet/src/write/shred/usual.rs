//! Adds a field of a common type to a column that has that type already, with no call to serde.

use flume_core::record::chrono::NaiveDate;
use flume_core::record::rust_decimal::Decimal;
use flume_core::record::{DECIMAL_DIGITS, LeafType, POWERS_OF_TEN};
use flume_core::record::{Exact, days_of, take, take_text};

use super::super::leaf::Leaf;
use super::{VALUE_COST, WIDE_COST};

/// Gives what the value costs to hold, or `None` if it has not been added.
#[inline(always)]
pub(super) fn push<T: ?Sized>(leaf: &mut Leaf, value: &T) -> Option<usize> {
    if let Some(text) = take_text(value).or_else(|| Some(present::<T, String>(value)?)) {
        let LeafType::Text = leaf.leaf_type else { return None };
        leaf.push_bytes(text.as_bytes());
        return Some(VALUE_COST + text.len());
    }
    if let Some(decimal) = present::<T, Decimal>(value) {
        let LeafType::Decimal { precision: DECIMAL_DIGITS, scale } = leaf.leaf_type else {
            return None;
        };
        // A table's columns have spare places, and a billion times a `Decimal` is within 38 digits.
        let unit =
            POWERS_OF_TEN[..=9].get(u32::from(scale).checked_sub(decimal.scale())? as usize)?;
        leaf.wide.push(decimal.mantissa() * unit);
        return Some(WIDE_COST);
    }
    leaf.words.push(as_word(value, leaf.leaf_type)?);
    Some(VALUE_COST)
}

/// `value` as a column of the type `column` holds it, if that is the value's own type.
#[inline(always)]
fn as_word<T: ?Sized>(value: &T, column: LeafType) -> Option<i64> {
    Some(match column {
        LeafType::Int { bits: 64, signed: true } => *present::<T, i64>(value)?,
        LeafType::Int { bits: 64, signed: false } => present::<T, u64>(value)?.cast_signed(),
        LeafType::Int { bits: 32, signed: true } => (*present::<T, i32>(value)?).into(),
        LeafType::Int { bits: 32, signed: false } => (*present::<T, u32>(value)?).into(),
        LeafType::Double => present::<T, f64>(value)?.to_bits().cast_signed(),
        LeafType::Date => days_of(*present::<T, NaiveDate>(value)?).into(),
        _ => return None,
    })
}

/// `value` if it is an `E`, or `Some` of one.
#[inline(always)]
fn present<T: ?Sized, E: Exact>(value: &T) -> Option<&E> {
    match take::<T, Option<E>>(value) {
        Some(optional) => optional.as_ref(),
        None => take(value),
    }
}
