//! What the numbers and bytes of a column stand for.

use std::fmt::Write;

use chrono::{DateTime, NaiveTime, TimeDelta};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

const NANOS: i128 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zone {
    Utc,
    Local,
    /// Impala and Spark wrote INT96 columns of both kinds, and did not say which.
    Unstated,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    Half,
    Uuid,
    Decimal {
        scale: usize,
    },
    Date,
    /// `tick` is in nanoseconds.
    Time {
        tick: i64,
    },
    Timestamp {
        tick: i64,
        zone: Zone,
    },
}

impl Meaning {
    pub(super) fn of(column: &ColumnDescriptor) -> Self {
        let tick = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        // The library fills in the converted type from the logical one, where there is a match.
        match (column.logical_type_ref(), column.converted_type()) {
            _ if column.physical_type() == Physical::INT96 => {
                Self::Timestamp { tick: 1, zone: Zone::Unstated }
            }
            (Some(LogicalType::Float16), _) => Self::Half,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (Some(LogicalType::Time(time)), _) => Self::Time { tick: tick(&time.unit) },
            (Some(LogicalType::Timestamp(time)), _) => {
                let zone = if time.is_adjusted_to_u_t_c { Zone::Utc } else { Zone::Local };
                Self::Timestamp { tick: tick(&time.unit), zone }
            }
            (
                _,
                ConvertedType::UINT_8
                | ConvertedType::UINT_16
                | ConvertedType::UINT_32
                | ConvertedType::UINT_64,
            ) => Self::Unsigned,
            (_, ConvertedType::DECIMAL) => {
                Self::Decimal { scale: column.type_scale().clamp(0, 76) as usize }
            }
            (_, ConvertedType::DATE) => Self::Date,
            (_, ConvertedType::TIME_MILLIS) => Self::Time { tick: 1_000_000 },
            (_, ConvertedType::TIME_MICROS) => Self::Time { tick: 1000 },
            (_, ConvertedType::TIMESTAMP_MILLIS) => {
                Self::Timestamp { tick: 1_000_000, zone: Zone::Utc }
            }
            (_, ConvertedType::TIMESTAMP_MICROS) => Self::Timestamp { tick: 1000, zone: Zone::Utc },
            _ => Self::Plain,
        }
    }

    /// Appends the text that date, decimal and UUID types deserialize from. Every timestamp
    /// ends in `Z`. Gives `None` for a value that no such text can show.
    pub(super) fn spell(self, value: i128, text: &mut String) -> Option<()> {
        let split = |tick: i64| {
            let nanos = value * i128::from(tick);
            Some((i64::try_from(nanos.div_euclid(NANOS)).ok()?, nanos.rem_euclid(NANOS) as u32))
        };
        match self {
            Self::Decimal { scale } => {
                text.extend((value < 0).then_some('-'));
                write!(text, "{:0width$}", value.unsigned_abs(), width = scale + 1).ok()?;
                if scale > 0 {
                    text.insert(text.len() - scale, '.');
                }
                Some(())
            }
            Self::Date => {
                let days = TimeDelta::try_days(value.try_into().ok()?)?;
                write!(text, "{}", DateTime::UNIX_EPOCH.date_naive().checked_add_signed(days)?).ok()
            }
            Self::Time { tick } => {
                let (seconds, nanos) = split(tick)?;
                let time =
                    NaiveTime::from_num_seconds_from_midnight_opt(seconds.try_into().ok()?, nanos)?;
                write!(text, "{time}").ok()
            }
            Self::Timestamp { tick, .. } => {
                let (seconds, nanos) = split(tick)?;
                let at = DateTime::from_timestamp(seconds, nanos)?;
                write!(text, "{}T{}Z", at.date_naive(), at.time()).ok()
            }
            Self::Uuid => {
                let hex = format!("{value:032x}");
                let groups = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]];
                text.write_str(&groups.join("-")).ok()
            }
            Self::Plain | Self::Unsigned | Self::Half => None,
        }
    }
}

/// Big-endian two's complement, if it fits.
pub(super) fn wide_integer(bytes: &[u8]) -> Option<i128> {
    let sign = if bytes.first()? & 0x80 == 0 { 0 } else { -1_i128 };
    bytes.iter().try_fold(sign, |value, &byte| Some(value.checked_mul(256)? | i128::from(byte)))
}

/// An IEEE half-precision float.
pub(super) fn half(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1f), f32::from(bits & 0x3ff));
    let magnitude = match exponent {
        0 => fraction * 2_f32.powi(-24),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1024.0 + fraction) * 2_f32.powi(exponent - 25),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}
