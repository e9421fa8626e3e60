//! A batch of a decimal column, as the type that records hold.
//!
//! A `Decimal` is built in four parts and moved as a whole, and the processor stalls if the move
//! comes straight after. So a batch is built ahead of its records.

use std::cell::Cell;

use flume_core::record::LeafType;
use flume_core::record::MAX_SCALE;
use flume_core::record::rust_decimal::Decimal;

use super::values::Values;

#[derive(Default)]
pub(super) struct Decimals {
    /// Empty until a field has asked, and for a batch that has a number of over 64 bits.
    built: Vec<Decimal>,
    is_wanted: Cell<bool>,
}

impl Decimals {
    #[inline(always)]
    pub(super) fn get(&self, slot: usize) -> Option<Decimal> {
        self.built.get(slot).copied()
    }

    /// Has the batches after this one built.
    pub(super) fn want(&self) {
        self.is_wanted.set(true);
    }

    /// With `wanted`, only those slots are right.
    pub(super) fn refill(&mut self, leaf_type: LeafType, values: &Values, wanted: Option<&[u32]>) {
        let LeafType::Decimal { scale, .. } = leaf_type else { return };
        let scale = u32::from(scale);
        let fits = |&digits: &i128| i64::try_from(digits).is_ok();
        if !self.is_wanted.get() || scale > MAX_SCALE || !values.wide.iter().all(fits) {
            return self.built.clear();
        }
        self.built.resize(values.signed.len() + values.wide.len(), Decimal::ZERO);
        let build = |digits: i64| {
            let size = digits.unsigned_abs();
            Decimal::from_parts(size as u32, (size >> 32) as u32, 0, digits < 0, scale)
        };
        convert(&values.signed, &mut self.built, wanted, build);
        convert(&values.wide, &mut self.built, wanted, |digits| build(digits as i64));
    }
}

fn convert<T: Copy>(
    from: &[T],
    to: &mut [Decimal],
    wanted: Option<&[u32]>,
    build: impl Fn(T) -> Decimal,
) {
    match wanted {
        _ if from.is_empty() => {}
        None => to.iter_mut().zip(from).for_each(|(to, &digits)| *to = build(digits)),
        Some(wanted) => wanted.iter().for_each(|&at| to[at as usize] = build(from[at as usize])),
    }
}
