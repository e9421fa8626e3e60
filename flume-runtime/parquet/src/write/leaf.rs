//! The values of one column, held as its type stores them.

use std::fmt::Display;

use flume_core::codec::out::append_short;
use flume_core::record::{Cell, Scalar, Spelling, exact_decimal, rescale};

use super::schema::{DECIMAL_DIGITS, SHORT_DIGITS};
use crate::spelling::{parse_interval, parse_uuid};
use crate::types::{LeafType, Unit, Zone};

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

/// A value as a [`Leaf`] holds it.
enum Held<'a> {
    Word(i64),
    Wide(i128),
    Bytes(&'a [u8]),
    Text(String),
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

    /// Adds a value as the column's type, unless that would change it.
    #[inline]
    pub(super) fn push(&mut self, cell: Cell<'_>) -> Result<(), Misfit> {
        match hold(cell, self.leaf_type, self.origin) {
            Some(Held::Word(word)) => self.words.push(word),
            Some(Held::Wide(wide)) => self.wide.push(wide),
            Some(Held::Bytes(bytes)) => self.push_bytes(bytes),
            Some(Held::Text(text)) => self.push_bytes(text.as_bytes()),
            None => return Err(self.misfit(cell)),
        }
        Ok(())
    }

    #[cold]
    fn misfit(&self, cell: Cell<'_>) -> Misfit {
        let is_finer = matches!(cell, Cell::Timestamp { nanos, .. } if nanos % 1000 != 0);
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

    fn cell(&self, index: usize) -> Cell<'_> {
        let number = || self.wide.get(index).copied().unwrap_or_else(|| self.words[index].into());
        match self.leaf_type {
            LeafType::Unknown => Cell::Null,
            LeafType::Bool => Cell::Bool(self.words[index] != 0),
            LeafType::Int { signed: true, .. } => Cell::Int(self.words[index]),
            LeafType::Int { .. } => Cell::UInt(self.words[index].cast_unsigned()),
            LeafType::Float | LeafType::Double => {
                Cell::F64(f64::from_bits(self.words[index].cast_unsigned()))
            }
            LeafType::Text | LeafType::Json | LeafType::Binary => {
                str::from_utf8(self.bytes_at(index))
                    .map_or(Cell::Bytes(self.bytes_at(index)), Cell::Text)
            }
            other => other.cell(number()),
        }
    }
}

/// `cell` as a column of the type `to` stores it, if it can do so exactly. Text is parsed.
#[inline]
fn hold(cell: Cell<'_>, to: LeafType, origin: Origin) -> Option<Held<'_>> {
    let ticks = |nanos: i128, unit: Unit| {
        let tick = unit.nanos();
        let ticks = match i64::try_from(nanos) {
            Ok(nanos) => (nanos % tick == 0).then_some(nanos / tick),
            Err(_) => rescale(nanos, tick.ilog10(), 0)?.try_into().ok(),
        };
        ticks.map(Held::Word)
    };
    let known = |scalar, text| Spelling::USUAL.known(scalar, text).ok().map(Cell::from);
    match (to, cell) {
        (_, Cell::Untyped { text, .. } | Cell::Json(text)) => hold(Cell::Text(text), to, origin),
        (LeafType::Text | LeafType::Binary, Cell::Text(text)) => Some(Held::Bytes(text.as_bytes())),
        (LeafType::Json, Cell::Text(text)) => {
            let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
            (origin == Origin::Records || is_json()).then_some(Held::Bytes(text.as_bytes()))
        }
        (LeafType::Binary, Cell::Bytes(bytes)) => Some(Held::Bytes(bytes)),
        // Only another file's text, which a row passes on as it is, can be invalid.
        (LeafType::Text | LeafType::Json, Cell::Bytes(bytes)) => (origin == Origin::Records
            || str::from_utf8(bytes).is_ok())
        .then_some(Held::Bytes(bytes)),
        (LeafType::Text, _) if origin == Origin::Declared => Some(Held::Text(cell.to_string())),
        (LeafType::Bool, Cell::Bool(value)) => Some(Held::Word(value.into())),
        (LeafType::Bool, Cell::Text(text)) => {
            Some(Held::Word(Spelling::USUAL.boolean(text)?.into()))
        }
        (LeafType::Int { bits, signed }, _) => {
            let (value, magnitude) = (digits(cell, 0)?, 1_i128 << (bits - u8::from(signed)));
            let least = if signed { -magnitude } else { 0 };
            (least..magnitude).contains(&value).then_some(Held::Word(value as i64))
        }
        (LeafType::Decimal { precision, scale }, _) => {
            let digits = digits(cell, scale.into())?;
            let fits = rescale(1, 0, precision.into())
                .is_none_or(|limit| digits.unsigned_abs() < limit as u128);
            fits.then_some(if precision <= SHORT_DIGITS {
                Held::Word(digits as i64)
            } else {
                Held::Wide(digits)
            })
        }
        (LeafType::Double, _) => Some(Held::Word(float(cell)?.to_bits().cast_signed())),
        (LeafType::Float, _) => {
            let (double, single) = float(cell).map(|double| (double, double as f32))?;
            let is_same = f64::from(single) == double
                || double.is_nan()
                || single.to_string().parse() == Ok(double);
            is_same.then_some(Held::Word(f64::from(single).to_bits().cast_signed()))
        }
        (LeafType::Uuid, Cell::Uuid(value)) => Some(Held::Wide(value.cast_signed())),
        (LeafType::Uuid, Cell::Text(text)) => parse_uuid(text).map(Held::Wide),
        (LeafType::Uuid, Cell::Bytes(bytes)) => {
            Some(Held::Wide(i128::from_be_bytes(bytes.try_into().ok()?)))
        }
        (LeafType::Interval, Cell::Text(text)) => parse_interval(text).map(Held::Wide),
        (LeafType::Date, Cell::Date(days)) => Some(Held::Word(days.into())),
        (LeafType::Time(unit), Cell::Time(nanos)) => ticks(nanos.into(), unit),
        (LeafType::Timestamp(_, Zone::Unstated), Cell::Timestamp { nanos, .. }) => {
            Some(Held::Wide(nanos))
        }
        (LeafType::Timestamp(unit, zone), Cell::Timestamp { nanos, utc }) => {
            // Declaring the other kind says that the time is, or is to be shown, in UTC.
            ticks(nanos, unit).filter(|_| origin == Origin::Declared || utc == (zone == Zone::Utc))
        }
        (LeafType::Date | LeafType::Time(_), Cell::Text(text)) => {
            hold(known(to.scalar()?, text)?, to, origin)
        }
        (LeafType::Timestamp(..), Cell::Text(text)) => hold(
            known(Scalar::DateTimeUtc, text).or_else(|| known(Scalar::DateTime, text))?,
            to,
            origin,
        ),
        _ => None,
    }
}

/// A number times ten to the power `scale`, if that is whole. A float stands for the shortest
/// decimal that reads back as it.
#[inline]
fn digits(cell: Cell<'_>, scale: u32) -> Option<i128> {
    let (digits, own_scale) = match cell {
        Cell::Int(value) => (value.into(), 0),
        Cell::UInt(value) => (value.into(), 0),
        Cell::Decimal { digits, scale } => (digits, scale.into()),
        Cell::Text(text) => exact_decimal(text)?,
        Cell::F32(_) | Cell::F64(_) => exact_decimal(&cell.to_string())?,
        _ => return None,
    };
    rescale(digits, own_scale, scale)
}

/// The float that reads as the same number as `cell`.
#[inline]
fn float(cell: Cell<'_>) -> Option<f64> {
    match cell {
        Cell::F64(value) => Some(value),
        Cell::F32(value) => Some(value.into()),
        Cell::Text(text) => Spelling::USUAL.float(text).filter(|&float| keeps_integer(text, float)),
        Cell::Int(value) => Some(value as f64).filter(|&float| float as i128 == value.into()),
        Cell::UInt(value) => Some(value as f64).filter(|&float| float as i128 == value.into()),
        Cell::Decimal { digits: exact, scale } => cell
            .to_string()
            .parse()
            .ok()
            .filter(|&float| digits(Cell::F64(float), scale.into()) == Some(exact)),
        _ => None,
    }
}

/// False if `text` is an integer, such as a long id, that `float` is only near to.
#[inline]
fn keeps_integer(text: &str, float: f64) -> bool {
    float.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64
        || text.trim().parse().ok().is_none_or(|whole: i128| {
            float as i128 == whole || digits(Cell::F64(float), 0) == Some(whole)
        })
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
