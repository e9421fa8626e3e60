//! The values of one column, held as its type stores them.

use std::fmt::Display;

use flume_core::out::append_short;
use flume_core::record::{DECIMAL_DIGITS, LeafType, POWERS_OF_TEN, Unit, Zone};
use flume_core::record::{TextOptions, Value, Values};

use crate::interval::parse_interval;
use crate::types::SHORT_DIGITS;
use serde::de::IgnoredAny;

/// Where a column's type comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) enum Origin {
    /// The records, so it widens to hold them.
    #[default]
    Records,
    /// `.column_type(..)`.
    Declared,
    /// The files that the table has already.
    Table,
    /// The records, as far as the kind of table has their type.
    Common,
}

#[derive(Default)]
pub(super) struct Leaf {
    pub(super) leaf_type: LeafType,
    pub(super) origin: Origin,
    /// Numbers of up to 64 bits, the bits of an `f64`, or the end of each value in `bytes`.
    pub(super) words: Vec<i64>,
    pub(super) wide: Vec<i128>,
    pub(super) bytes: Vec<u8>,
}

impl Leaf {
    pub(super) fn len(&self) -> usize {
        self.words.len() + self.wide.len()
    }

    #[inline(always)]
    pub(super) fn push_bytes(&mut self, bytes: &[u8]) {
        append_short(&mut self.bytes, bytes);
        self.words.push(self.bytes.len() as i64);
    }

    #[inline]
    pub(super) fn bytes_at(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.words[before]);
        &self.bytes[start as usize..self.words[index] as usize]
    }

    /// Takes the next of `cells` if the column stores it as it is, and gives the size of its text. Each
    /// arm reads the cell for itself, so that it tests for just the one kind.
    #[inline(always)]
    pub(super) fn take_as_is(&mut self, cells: &mut Values<'_>) -> Option<usize> {
        let (mut rest, mut text_size) = (*cells, 0);
        match self.leaf_type {
            LeafType::Text => {
                let (Value::Text(text) | Value::Untyped { text, is_null: false }) = rest.next()?
                else {
                    return None;
                };
                self.push_bytes(text.as_bytes());
                text_size = text.len();
            }
            LeafType::Int { bits: bits @ (32 | 64), signed: true } => {
                let Value::Int(number) = rest.next()? else { return None };
                (bits == 64 || i32::try_from(number).is_ok()).then(|| self.words.push(number))?;
            }
            LeafType::Double => {
                let Value::F64(number) = rest.next()? else { return None };
                self.words.push(number.to_bits().cast_signed());
            }
            LeafType::Date => {
                let Value::Date(days) = rest.next()? else { return None };
                self.words.push(days.into());
            }
            LeafType::Decimal { precision, scale: own } => {
                let Value::Decimal { digits, scale } = rest.next()? else { return None };
                let limit = POWERS_OF_TEN.get(usize::from(precision))?.unsigned_abs();
                match precision {
                    _ if scale != own || digits.unsigned_abs() >= limit => return None,
                    ..=SHORT_DIGITS => self.words.push(digits as i64),
                    _ => self.wide.push(digits),
                }
            }
            _ => return None,
        }
        *cells = rest;
        Some(text_size)
    }

    /// Adds a value as the column's type, unless that would change it.
    #[inline]
    pub(super) fn push(&mut self, cell: Value<'_>) -> Result<(), Misfit> {
        self.try_push(cell).ok_or_else(|| self.misfit(cell))
    }

    #[inline]
    fn try_push(&mut self, mut cell: Value<'_>) -> Option<()> {
        let (own, origin) = (self.leaf_type, self.origin);
        let text = match cell {
            Value::Text(text) | Value::Json(text) | Value::Untyped { text, .. } => Some(text),
            _ => None,
        };
        match (own, text, cell) {
            (LeafType::Json, Some(text), _) if origin != Origin::Records => {
                serde_json::from_str::<IgnoredAny>(text).ok()?;
                self.push_bytes(text.as_bytes());
            }
            (LeafType::Text | LeafType::Json | LeafType::Binary, Some(text), _) => {
                self.push_bytes(text.as_bytes());
            }
            (LeafType::Text | LeafType::Json | LeafType::Binary, _, Value::Bytes(bytes)) => {
                // Only another file's text, which a row passes on as it is, can be invalid.
                let is_checked = own != LeafType::Binary && origin != Origin::Records;
                (!is_checked || str::from_utf8(bytes).is_ok()).then(|| self.push_bytes(bytes))?;
            }
            (LeafType::Text, _, Value::Time(_) | Value::Uuid(_)) if origin != Origin::Records => {
                self.push_bytes(cell.to_string().as_bytes());
            }
            (LeafType::Text, ..) if origin == Origin::Declared => {
                self.push_bytes(cell.to_string().as_bytes());
            }
            (LeafType::Interval, ..) => self.wide.push(parse_interval(text?)?),
            (LeafType::Float | LeafType::Double, ..) => {
                self.words.push(own.float_of(cell)?.to_bits().cast_signed());
            }
            _ => {
                // Declaring the other kind says that the time is, or is to be shown, in UTC.
                if let (LeafType::Timestamp(_, zone), Origin::Declared | Origin::Common) =
                    (own, origin)
                {
                    cell = text.map_or(Some(cell), |text| own.parse(text, TextOptions::USUAL))?;
                    if let Value::Timestamp { utc, .. } = &mut cell {
                        *utc = zone == Zone::Utc;
                    }
                }
                let number = own.number_of(cell)?;
                match own {
                    LeafType::Decimal { precision, .. } if precision > SHORT_DIGITS => {
                        self.wide.push(number)
                    }
                    LeafType::Uuid | LeafType::Timestamp(_, Zone::Unstated) => {
                        self.wide.push(number)
                    }
                    _ => self.words.push(number as i64),
                }
            }
        }
        Some(())
    }

    /// Whether its type was given, and is one that text has to be read as.
    #[inline]
    pub(super) fn is_parsed(&self) -> bool {
        use LeafType::{Binary, Interval, Json, Text};
        self.origin != Origin::Records && !matches!(self.leaf_type, Text | Json | Binary | Interval)
    }

    #[cold]
    pub(super) fn misfit(&self, cell: Value<'_>) -> Misfit {
        let is_finer = matches!(cell, Value::Timestamp { nanos, .. } if nanos % 1000 != 0);
        let value = cell.to_string().chars().take(80).collect();
        Misfit::Value { value, leaf_type: self.leaf_type, origin: self.origin, is_finer }
    }

    /// Makes the column's type one that also holds values of the type `other`, if it may change.
    #[inline]
    pub(super) fn widen(&mut self, other: LeafType) -> Result<(), Misfit> {
        if self.origin != Origin::Records || self.leaf_type == other {
            return Ok(());
        }
        self.convert(self.leaf_type.merge(other).ok_or(Misfit::Types)?)
    }

    fn convert(&mut self, leaf_type: LeafType) -> Result<(), Misfit> {
        if self.leaf_type != leaf_type {
            let old =
                std::mem::replace(self, Self { leaf_type, origin: self.origin, ..Self::default() });
            (0..old.len()).try_for_each(|index| self.push(old.cell(index)))?;
        }
        Ok(())
    }

    /// Moves the values of `other` after this column's.
    pub(super) fn append(&mut self, other: &mut Self) -> Result<(), Misfit> {
        self.widen(other.leaf_type)?;
        other.convert(self.leaf_type)?;
        let offset = self.bytes.len() as i64;
        self.words.extend(other.words.drain(..).map(|word| word.wrapping_add(offset)));
        self.wide.append(&mut other.wide);
        self.bytes.append(&mut other.bytes);
        Ok(())
    }

    fn cell(&self, index: usize) -> Value<'_> {
        let number = || self.wide.get(index).copied().unwrap_or_else(|| self.words[index].into());
        match self.leaf_type {
            LeafType::Unknown => Value::Null,
            LeafType::Float | LeafType::Double => {
                Value::F64(f64::from_bits(self.words[index].cast_unsigned()))
            }
            LeafType::Text | LeafType::Json | LeafType::Binary => {
                str::from_utf8(self.bytes_at(index))
                    .map_or(Value::Bytes(self.bytes_at(index)), Value::Text)
            }
            LeafType::Int { signed: false, .. } => Value::UInt(self.words[index].cast_unsigned()),
            other => other.value_of(number()),
        }
    }
}

/// Why a column cannot take a value.
pub(super) enum Misfit {
    Types,
    Value {
        value: String,
        leaf_type: LeafType,
        origin: Origin,
        /// Whether it is a timestamp that has nanoseconds.
        is_finer: bool,
    },
}

impl Misfit {
    pub(super) fn in_column(self, name: impl Display) -> String {
        let Self::Value { value, leaf_type, origin, is_finer } = self else {
            return format!(
                "`{name}` has values of different types; give it one type, declare it with `.column_type(\"{name}\", \"json\")` or as a decimal, or use `write_jsonl`"
            );
        };
        let advice = match (origin, leaf_type) {
            (_, LeafType::Timestamp(Unit::Nano, _)) if !is_finer && origin == Origin::Records => {
                "a column with nanoseconds in it can hold only the years 1678 to 2261".to_owned()
            }
            (Origin::Records, LeafType::Decimal { .. }) => {
                format!("the column's numbers need over {DECIMAL_DIGITS} digits; round them, or write them as text")
            }
            (Origin::Records, _) => "the column's other values need that type; give it one with `.column_type(..)`".to_owned(),
            (Origin::Common | Origin::Table, LeafType::Timestamp(..)) if is_finer => "nothing is rounded, so cut it with \
                chrono's `trunc_subsecs`".to_owned(),
            (Origin::Common, _) => "this kind of table has no unsigned numbers; give it `.column_type(..)` \"decimal(20,0)\"".to_owned(),
            (_, LeafType::Timestamp(..)) if is_finer => "nothing is rounded, so cut it with chrono's `trunc_subsecs`, or give \
                `.column_type(..)` a type that holds nanoseconds: Spark reads \"timestamp_int96\"".to_owned(),
            (_, LeafType::Bool | LeafType::Uuid | LeafType::Json) => "it does not spell a value of that type; correct it, or map it to `None`".to_owned(),
            (Origin::Declared, _) => "nothing is rounded, so round it yourself or widen its `.column_type(..)`".to_owned(),
            (Origin::Table, _) => "that is its type in the table's files, and nothing is rounded; round it yourself, or \
                write the whole table again with a wider `.column_type(..)`".to_owned(),
        };
        format!("{value} does not fit the column `{name}` of type {leaf_type}: {advice}")
    }
}
