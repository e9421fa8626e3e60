//! A column that a file does not store: its partition's value, or null if it was added later.

use flume_core::record::{DataType, LeafType, TextOptions, Value};
use flume_io::filter::{Bounds, Statistics};

use super::values::{Plain, Values};

pub(super) struct Constant {
    pub(super) data_type: DataType,
    /// The one value, as a dictionary. It is empty for null.
    value: Values,
}

impl Constant {
    pub(super) fn null(data_type: DataType) -> Self {
        Self { data_type, value: Values::default() }
    }

    /// `None` if `text` spells no value of the type. A time with no zone is in UTC.
    pub(super) fn parse(text: &str, leaf_type: LeafType) -> Option<Self> {
        let mut value = Values::default();
        match leaf_type {
            LeafType::Text | LeafType::Json | LeafType::Binary => {
                let page = bytes::Bytes::copy_from_slice(text.as_bytes());
                value.add_plain(Plain::Bytes(Some(text.len())), &page, 1).ok()?;
            }
            LeafType::Float => value.floats.push(text.parse::<f32>().ok()?.into()),
            LeafType::Double => value.floats.push(text.parse().ok()?),
            LeafType::Decimal { .. } => value.wide.push(stored_number(text, leaf_type)?),
            _ => value.signed.push(stored_number(text, leaf_type)?.try_into().ok()?),
        }
        Some(Self { data_type: DataType::Leaf(leaf_type), value })
    }

    fn is_null(&self) -> bool {
        self.value.len() == 0
    }

    pub(super) fn statistics(&self) -> Statistics<'static> {
        let bounds = match self.value.number(0) {
            Some(number) => Bounds::Integers(number, number),
            None if self.is_null() => Bounds::Empty,
            None => Bounds::Unknown,
        };
        Statistics { bounds, may_have_nulls: self.is_null() }
    }

    /// Makes a batch of `slots`, unless the last one was as long.
    pub(super) fn fill(&self, slots: usize, values: &mut Values, nulls: &mut Vec<bool>) {
        if self.is_null() {
            nulls.resize(slots, true);
        } else if values.len() != slots {
            values.clear();
            values.add_coded(&self.value, &vec![0; slots], None);
        }
    }
}

/// The number that a column of `leaf_type` stores for `text`. A time with no zone is in UTC.
pub fn stored_number(text: &str, leaf_type: LeafType) -> Option<i128> {
    match (leaf_type.parse(text, TextOptions::USUAL)?, leaf_type) {
        (Value::Timestamp { nanos, .. }, LeafType::Timestamp(unit, _)) => {
            Some(nanos.div_euclid(unit.nanos().into()))
        }
        (value, _) => leaf_type.number_of(value),
    }
}
