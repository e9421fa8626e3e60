//! Single values as the log spells them: a partition's, and the limits of a file's columns.

use std::cmp::Ordering;

use flume_core::record::chrono::{DateTime, Datelike};
use flume_core::record::{LeafType, Value, Zone};
use flume_io::filter::{Bounds, Statistics};
use flume_parquet::table::stored_number;

/// A value that is not null, as its column stores it.
#[derive(Clone, PartialEq, PartialOrd)]
pub(crate) enum Limit {
    Number(i128),
    Float(f64),
    Bytes(Vec<u8>),
}

impl Limit {
    pub(crate) fn parse(text: &str, leaf: LeafType) -> Option<Self> {
        match leaf {
            LeafType::Text | LeafType::Json | LeafType::Binary => Some(Self::Bytes(text.into())),
            LeafType::Float => text.parse::<f32>().ok().map(|float| Self::Float(float.into())),
            LeafType::Double => text.parse().ok().map(Self::Float),
            _ => stored_number(text, leaf).map(Self::Number),
        }
    }

    /// `None` if not all engines would read it back.
    pub(crate) fn spell(&self, leaf: LeafType) -> Option<String> {
        let moment = |nanos: i128| {
            let moment = DateTime::from_timestamp_micros((nanos / 1000).try_into().ok()?)?;
            (1..=9999).contains(&moment.year()).then_some(moment.naive_utc())
        };
        Some(match (self, leaf) {
            (Self::Bytes(bytes), _) => String::from_utf8(bytes.clone()).ok()?,
            (&Self::Float(float), _) if float.is_infinite() => {
                if float < 0.0 { "-Infinity" } else { "Infinity" }.to_owned()
            }
            (&Self::Float(float), LeafType::Float) => format!("{:?}", float as f32),
            (Self::Float(float), _) => format!("{float:?}"),
            (&Self::Number(number), _) => match leaf.value_of(number) {
                Value::Date(_) => moment(number * 86_400_000_000_000)?.date().to_string(),
                Value::Timestamp { nanos, .. }
                    if matches!(leaf, LeafType::Timestamp(_, Zone::Utc)) =>
                {
                    moment(nanos)?.format("%Y-%m-%dT%H:%M:%S%.6fZ").to_string()
                }
                Value::Timestamp { nanos, .. } => {
                    moment(nanos)?.format("%Y-%m-%d %H:%M:%S%.6f").to_string()
                }
                other => other.to_string(),
            },
        })
    }
}

/// The one spelling of a partition's value. Empty text is null, and the error is for text that spells
/// no value of the type.
pub(crate) fn partition_value(
    text: Option<&str>,
    leaf: LeafType,
) -> Result<Option<String>, String> {
    let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(None) };
    let spelled = Limit::parse(text, leaf).and_then(|value| value.spell(leaf));
    spelled
        .map(Some)
        .ok_or_else(|| format!("{text:?} cannot be a partition's value of type {leaf}"))
}

/// What is known of some values of one column.
#[derive(Clone)]
pub(crate) struct Limits {
    /// The least and the greatest, but for NaN. Text that starts with the greatest is within them.
    pub(crate) range: Option<(Limit, Limit)>,
    pub(crate) may_have_values: bool,
    pub(crate) may_have_nulls: bool,
}

impl Limits {
    pub(crate) const UNKNOWN: Self =
        Self { range: None, may_have_values: true, may_have_nulls: true };
    pub(crate) const NOTHING: Self =
        Self { range: None, may_have_values: false, may_have_nulls: false };

    pub(crate) fn of_one(value: Option<Limit>) -> Self {
        let (may_have_values, may_have_nulls) = (value.is_some(), value.is_none());
        Self { range: value.map(|it| (it.clone(), it)), may_have_values, may_have_nulls }
    }

    pub(crate) fn of_statistics(Statistics { bounds, may_have_nulls }: Statistics<'_>) -> Self {
        let range = match bounds {
            Bounds::Integers(min, max) => Some((Limit::Number(min), Limit::Number(max))),
            Bounds::Floats(min, max) => Some((Limit::Float(min), Limit::Float(max))),
            Bounds::Text(min, max) => Some((Limit::Bytes(min.into()), Limit::Bytes(max.into()))),
            Bounds::Unknown | Bounds::Empty => None,
        };
        Self { range, may_have_values: !matches!(bounds, Bounds::Empty), may_have_nulls }
    }

    pub(crate) fn statistics(&self) -> Statistics<'_> {
        let bounds = match &self.range {
            _ if !self.may_have_values => Bounds::Empty,
            Some((Limit::Number(min), Limit::Number(max))) => Bounds::Integers(*min, *max),
            Some((Limit::Float(min), Limit::Float(max))) => Bounds::Floats(*min, *max),
            Some((Limit::Bytes(min), Limit::Bytes(max))) => Bounds::Text(min, max),
            _ => Bounds::Unknown,
        };
        Statistics { bounds, may_have_nulls: self.may_have_nulls }
    }

    pub(crate) fn include(&mut self, value: Option<Limit>) {
        match (&mut self.range, value) {
            (Some((min, _)), Some(value)) if value < *min => *min = value,
            (Some((_, max)), Some(value)) if value > *max => *max = value,
            (Some(_), Some(_)) => {}
            (_, value) => *self = self.clone().union(Self::of_one(value)),
        }
    }

    /// Those of both sets of values, whose limits are whole.
    pub(crate) fn union(self, other: Self) -> Self {
        let range = match (self.range, other.range) {
            (range, _) if !other.may_have_values => range,
            (_, range) if !self.may_have_values => range,
            (Some((min, max)), Some((low, high))) => {
                Some((if low < min { low } else { min }, if high > max { high } else { max }))
            }
            _ => None,
        };
        Self {
            range,
            may_have_values: self.may_have_values || other.may_have_values,
            may_have_nulls: self.may_have_nulls || other.may_have_nulls,
        }
    }

    /// Whether one value may be in both sets.
    pub(crate) fn may_meet(&self, other: &Self) -> bool {
        let is_above = |low: &Limit, high: &Limit| match (low, high) {
            (Limit::Bytes(low), Limit::Bytes(high)) => low > high && !low.starts_with(high),
            // Both may have a NaN.
            (Limit::Float(_), _) => false,
            _ => low.partial_cmp(high) == Some(Ordering::Greater),
        };
        let is_apart = (self.range.as_ref().zip(other.range.as_ref()))
            .is_some_and(|(own, other)| is_above(&own.0, &other.1) || is_above(&other.0, &own.1));
        self.may_have_nulls && other.may_have_nulls
            || self.may_have_values && other.may_have_values && !is_apart
    }
}
