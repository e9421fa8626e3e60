//! Keeps the digits of a number in text that a float would round, for a `Decimal` or a `Row`.
//!
//! Under `#[serde(flatten)]`, `tag` or `untagged`, serde takes any value, and only later gives it to
//! a field. Text would not do for an `f64`. So such a number is first given as a stand-in that is too
//! large for a `Decimal`. If one refuses it, or a `Row` gets it, the record is read again with text in
//! that place. The last reading has floats in the other places.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use serde::de::{Error, IntoDeserializer, Visitor};

use super::cast::same_type;
use super::names::is_buffered_value;
use super::text::{TextOptions, is_rounded_by_float};

/// A record's stand-ins are this float and the next ones above it.
const FIRST_STAND_IN: f64 = 1e300;
const MOST_STAND_INS: u64 = 1 << 32;

/// What a visitor gives that has put its value in a `Row`.
pub(super) struct Kept;

#[derive(Clone, Copy)]
enum Taker {
    Decimal,
    Row,
}

thread_local! {
    /// Who has met which stand-ins in this reading. `None` unless any have been given.
    static MET: RefCell<Option<Vec<(u64, Taker)>>> = const { RefCell::new(None) };
}

/// What has been learned of the long numbers in the current record.
#[derive(Default)]
pub struct LongNumbers {
    /// How many this reading has met.
    count: Cell<u64>,
    /// Those that are wanted as text, by their places.
    takers: RefCell<BTreeMap<u64, Taker>>,
    is_last_reading: Cell<bool>,
}

impl LongNumbers {
    /// Whether `text` is a number that has to go to `V` through [`Self::visit`].
    #[inline(always)]
    pub fn is_one<'de, V: Visitor<'de>>(text: &str, text_options: &TextOptions) -> bool {
        text.len() > f64::DIGITS as usize
            && (same_type::<V::Value, Kept>() || is_buffered_value::<V::Value>())
            && is_rounded_by_float(text, text_options)
    }

    /// `otherwise` gives the visitor what it would get for a short number.
    #[cold]
    pub fn visit<'de, V: Visitor<'de>, E: Error>(
        &self,
        text: &str,
        visitor: V,
        otherwise: impl FnOnce(V) -> Result<V::Value, E>,
    ) -> Result<V::Value, E> {
        let text = text.trim().replace(',', ".");
        if same_type::<V::Value, Kept>() {
            return visitor.visit_newtype_struct(text.into_deserializer());
        }
        let place = self.count.replace(self.count.get() + 1);
        if place == 0 {
            MET.set(Some(Vec::new()));
        }
        match self.takers.borrow().get(&place) {
            Some(Taker::Decimal) => visitor.visit_string(text),
            Some(Taker::Row) => visitor.visit_newtype_struct(text.into_deserializer()),
            None if self.is_last_reading.get() => otherwise(visitor),
            None => visitor.visit_f64(f64::from_bits(FIRST_STAND_IN.to_bits() + place)),
        }
    }

    /// Takes a float that a `Decimal` has refused. An untagged enum drops the error itself.
    pub fn note_refusal(float: f64) {
        note(float, Taker::Decimal);
    }

    /// Takes a float that is going into a `Row`.
    #[inline]
    pub(super) fn note_kept(float: f64) {
        note(float, Taker::Row);
    }

    /// Called after each reading of a record, whose outcome counts only if this is false.
    #[inline(always)]
    pub fn must_read_again(&self) -> bool {
        self.count.get() > 0 && self.learn()
    }

    #[cold]
    fn learn(&self) -> bool {
        let (count, mut takers) = (self.count.take(), self.takers.borrow_mut());
        let met = MET.take().unwrap_or_default();
        if self.is_last_reading.take() {
            takers.clear();
            return false;
        }
        let known = takers.len();
        takers.extend(met.into_iter().filter(|&(place, _)| place < count));
        self.is_last_reading.set(takers.len() == known || takers.len() as u64 == count);
        true
    }
}

#[inline]
fn note(float: f64, taker: Taker) {
    let place = float.to_bits().wrapping_sub(FIRST_STAND_IN.to_bits());
    if place < MOST_STAND_INS {
        MET.with_borrow_mut(|met| met.iter_mut().for_each(|met| met.push((place, taker))));
    }
}
