//! Keeps the digits of a `Decimal` under `#[serde(flatten)]`, `tag` or `untagged`.
//!
//! There serde takes any value, and only later gives it to a field. A float would round a `Decimal`,
//! and text would not do for an `f64`. So a number that a float cannot hold is first given as a
//! stand-in that is too large for a `Decimal`. If one refuses it, the record is read again with text
//! in that place. The last reading has floats in the other places.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use flume_core::record::{Spelling, is_buffered_value, is_rounded_by_float};
use serde::de::{Error, Visitor};

/// A record's stand-ins are this float and the next ones above it.
const FIRST_STAND_IN: f64 = 1e300;

thread_local! {
    /// The places of the stand-ins that have been refused in this reading.
    static REFUSED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// Takes a float that a `Decimal` has refused. An untagged enum drops the error itself.
pub(super) fn note_refusal(float: f64) {
    REFUSED.with_borrow_mut(|all| all.push(float.to_bits().wrapping_sub(FIRST_STAND_IN.to_bits())));
}

/// What has been learned of the long numbers in the current record.
#[derive(Default)]
pub(crate) struct LongNumbers {
    /// How many this reading has met.
    count: Cell<u64>,
    /// The places, among those, of the ones that a `Decimal` takes.
    decimals: RefCell<BTreeSet<u64>>,
    is_last_reading: Cell<bool>,
}

impl LongNumbers {
    /// Whether `text` is a number that has to go to `V` through [`Self::visit`].
    #[inline(always)]
    pub(crate) fn is_one<'de, V: Visitor<'de>>(text: &str, spelling: &Spelling) -> bool {
        text.len() > f64::DIGITS as usize
            && is_buffered_value::<V::Value>()
            && is_rounded_by_float(text, spelling)
    }

    /// `otherwise` gives the visitor what it would get for a short number.
    #[cold]
    pub(crate) fn visit<'de, V: Visitor<'de>, E: Error>(
        &self,
        text: &str,
        visitor: V,
        otherwise: impl FnOnce(V) -> Result<V::Value, E>,
    ) -> Result<V::Value, E> {
        let place = self.count.replace(self.count.get() + 1);
        if place == 0 {
            REFUSED.take();
        }
        if self.decimals.borrow().contains(&place) {
            visitor.visit_string(text.trim().replace(',', "."))
        } else if self.is_last_reading.get() {
            otherwise(visitor)
        } else {
            visitor.visit_f64(f64::from_bits(FIRST_STAND_IN.to_bits() + place))
        }
    }

    /// Called after each reading of a record, whose outcome counts only if this is false.
    #[inline(always)]
    pub(crate) fn must_read_again(&self) -> bool {
        self.count.get() > 0 && self.learn()
    }

    #[cold]
    fn learn(&self) -> bool {
        let (count, mut decimals) = (self.count.take(), self.decimals.borrow_mut());
        if self.is_last_reading.take() {
            decimals.clear();
            return false;
        }
        let known = decimals.len();
        decimals.extend(REFUSED.take().into_iter().filter(|&place| place < count));
        self.is_last_reading.set(decimals.len() == known || decimals.len() as u64 == count);
        true
    }
}
