//! The text of values that a column stores as numbers.

use std::fmt::Write;

use flume_core::record::{Cell, Known, exact_decimal, rescale};

use super::types::{LeafType, Zone};

impl LeafType {
    /// What `number` stands for in a column of this type.
    #[inline(always)]
    pub(super) fn cell(self, number: i128) -> Cell<'static> {
        match self {
            Self::Decimal { scale, .. } => Cell::Decimal { digits: number, scale },
            Self::Date => Cell::Date(number as i32),
            Self::Time(unit) => Cell::Time((number as i64).saturating_mul(unit.nanos())),
            Self::Timestamp(unit, zone) => {
                Cell::Timestamp { nanos: number * i128::from(unit.nanos()), utc: zone == Zone::Utc }
            }
            Self::Uuid => Cell::Uuid(number.cast_unsigned()),
            _ => Cell::Int(number as i64),
        }
    }

    /// The date, time or decimal that `number` stands for, if its Rust type can hold it.
    #[inline(always)]
    pub(super) fn known(self, number: i128, as_utc: bool) -> Option<Known> {
        match self {
            Self::Decimal { scale, .. } => Known::decimal(number, scale.into()),
            Self::Date => Known::date(number as i32),
            Self::Time(unit) => Known::time((number as i64).checked_mul(unit.nanos())?),
            Self::Timestamp(unit, _) => Known::timestamp(number * i128::from(unit.nanos()), as_utc),
            _ => None,
        }
    }

    /// Appends the text that date, decimal and UUID types deserialize from. A timestamp ends in
    /// `Z` unless it is local. Appends nothing for a date or time that is out of range.
    pub(super) fn spell(self, number: i128, text: &mut String) {
        let written = match self {
            Self::Decimal { .. } | Self::Uuid => write!(text, "{}", self.cell(number)),
            Self::Interval => text.write_str(&spell_interval(number)),
            _ => match self.known(number, !matches!(self, Self::Timestamp(_, Zone::Local))) {
                Some(known) => write!(text, "{known}"),
                None => Ok(()),
            },
        };
        written.expect("a string takes any text");
    }
}

/// An interval is three little-endian counts: months, days and milliseconds. Like a UUID, it is
/// held as the big-endian number that its bytes make.
fn spell_interval(number: i128) -> String {
    let bytes = number.to_be_bytes();
    let [months, days, millis] = [1, 2, 3].map(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
    let count = |count: u32, unit| match count.cast_signed() {
        0 => None,
        1 => Some(format!("1 {unit}")),
        count => Some(format!("{count} {unit}s")),
    };
    let time = (millis > 0 || months == 0 && days == 0).then(|| {
        let (minutes, seconds) = (millis / 60_000, millis % 60_000);
        let fraction =
            if millis % 1000 == 0 { String::new() } else { format!(".{:03}", millis % 1000) };
        format!("{:02}:{:02}:{:02}{fraction}", minutes / 60, minutes % 60, seconds / 1000)
    });
    [count(months, "month"), count(days, "day"), time]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Reads what [`spell_interval`] writes.
pub(super) fn parse_interval(text: &str) -> Option<i128> {
    let (mut counts, mut words) = ([0_u32; 4], text.split_whitespace());
    while let Some(word) = words.next() {
        if let [hours, minutes, seconds] = word.split(':').collect::<Vec<_>>()[..] {
            let (digits, scale) = exact_decimal(seconds)?;
            let minutes = i128::from(hours.parse::<u32>().ok()?) * 60
                + i128::from(minutes.parse::<u32>().ok()?);
            counts[3] =
                rescale(digits, scale, 3)?.checked_add(minutes * 60_000)?.try_into().ok()?;
        } else {
            let unit = words.next()?.trim_end_matches('s');
            let at = ["month", "day"].iter().position(|&known| known == unit)?;
            counts[1 + at] = word.parse::<i32>().ok()?.cast_unsigned();
        }
    }
    let bytes = counts.map(u32::to_le_bytes).as_flattened().try_into().ok()?;
    (!text.trim().is_empty()).then(|| i128::from_be_bytes(bytes))
}

pub(super) fn parse_uuid(text: &str) -> Option<i128> {
    let hex = text.replace('-', "");
    let is_uuid = hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    u128::from_str_radix(&hex, 16).ok().filter(|_| is_uuid).map(u128::cast_signed)
}
