//! The values of one column, and their Parquet type.

use bytes::Bytes;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::Type;

const DECIMAL_DIGITS: u32 = 38;
const NANOS: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Kind {
    /// Only nulls so far.
    #[default]
    Unknown,
    Bool,
    Int {
        bits: i8,
        signed: bool,
    },
    Float,
    Double,
    Text,
    Binary,
    Date,
    Time,
    Timestamp {
        utc: bool,
    },
    Decimal,
}

impl Kind {
    /// The kind of a Rust type, by its name. Serde shows dates and decimals as mere text, and a
    /// `None` as nothing at all. Any type that is not recognized still goes by its values.
    pub(super) fn of_type(name: &str) -> Self {
        let name = name.trim_start_matches('&');
        let last = name.rsplit(':').next().unwrap_or(name);
        match (name.split(':').next().unwrap_or(name), last) {
            ("chrono", "NaiveDate") => Self::Date,
            ("chrono", "NaiveTime") => Self::Time,
            ("chrono", "NaiveDateTime") => Self::Timestamp { utc: false },
            ("chrono", "Utc>") => Self::Timestamp { utc: true },
            ("rust_decimal", "Decimal") | ("i128" | "u128", _) => Self::Decimal,
            ("alloc", "String") | ("str" | "char", _) => Self::Text,
            ("bool", _) => Self::Bool,
            ("f32", _) => Self::Float,
            ("f64", _) => Self::Double,
            ("isize" | "usize", _) => Self::Int { bits: 64, signed: name == "isize" },
            _ => match name.strip_prefix(['i', 'u']).map(str::parse) {
                Some(Ok(bits)) => Self::Int { bits, signed: name.starts_with('i') },
                _ => Self::Unknown,
            },
        }
    }
}

#[derive(Default)]
pub(super) struct Leaf {
    pub(super) kind: Kind,
    /// Booleans, integers, dates and the bits of floats, or the end of each value in `bytes`.
    pub(super) words: Vec<i64>,
    pub(super) bytes: Vec<u8>,
    /// Times and decimals, as digits and the number of them after the point.
    scaled: Vec<(i128, u32)>,
}

impl Leaf {
    /// Adds a value that serde gave as text.
    pub(super) fn push_text(&mut self, text: &str) -> Result<(), String> {
        let nanos = |seconds: i64, nanos: u32| {
            (i128::from(nanos) < NANOS)
                .then(|| (i128::from(seconds) * NANOS + i128::from(nanos), 9))
        };
        let instant = |at: DateTime<Utc>| nanos(at.timestamp(), at.nanosecond());
        let scaled = match self.kind {
            Kind::Date => {
                let date: NaiveDate = text.parse().map_err(|_| format!("{text:?} is no date"))?;
                self.words.push((date - DateTime::UNIX_EPOCH.date_naive()).num_days());
                return Ok(());
            }
            Kind::Time => text.parse().ok().and_then(|time: NaiveTime| {
                nanos(time.num_seconds_from_midnight().into(), time.nanosecond())
            }),
            Kind::Timestamp { utc: true } => text.parse().ok().and_then(instant),
            Kind::Timestamp { .. } => {
                text.parse().ok().and_then(|local: NaiveDateTime| instant(local.and_utc()))
            }
            Kind::Decimal => {
                let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                [whole, fraction]
                    .concat()
                    .parse()
                    .ok()
                    .map(|digits| (digits, fraction.len() as u32))
            }
            _ => {
                self.push_bytes(text.as_bytes());
                return Ok(());
            }
        };
        self.scaled.push(scaled.ok_or_else(|| format!("Parquet cannot hold {text}"))?);
        Ok(())
    }

    #[inline]
    pub(super) fn push_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.words.push(self.bytes.len() as i64);
    }

    /// The digits after the point. Times get nine only if they need them, since nanoseconds
    /// span under 600 years.
    fn scale(&self) -> u32 {
        match self.kind {
            Kind::Decimal => self.scaled.iter().map(|&(_, scale)| scale).max().unwrap_or(0),
            _ if self.scaled.iter().all(|&(nanos, _)| nanos % 1000 == 0) => 6,
            _ => 9,
        }
    }

    pub(super) fn schema(&self, name: &str, repetition: Repetition) -> Result<Type> {
        let unit = || if self.scale() == 6 { TimeUnit::MICROS } else { TimeUnit::NANOS };
        let (physical, logical) = match self.kind {
            Kind::Unknown => (Physical::INT32, Some(LogicalType::Unknown)),
            Kind::Bool => (Physical::BOOLEAN, None),
            Kind::Int { bits, signed } => (
                if bits == 64 { Physical::INT64 } else { Physical::INT32 },
                Some(LogicalType::integer(bits, signed)),
            ),
            Kind::Float => (Physical::FLOAT, None),
            Kind::Double => (Physical::DOUBLE, None),
            Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Kind::Binary => (Physical::BYTE_ARRAY, None),
            Kind::Date => (Physical::INT32, Some(LogicalType::Date)),
            Kind::Time => (Physical::INT64, Some(LogicalType::time(false, unit()))),
            Kind::Timestamp { utc } => (Physical::INT64, Some(LogicalType::timestamp(utc, unit()))),
            Kind::Decimal => {
                let (scale, precision) = (self.scale() as i32, DECIMAL_DIGITS as i32);
                return Type::primitive_type_builder(name, Physical::FIXED_LEN_BYTE_ARRAY)
                    .with_logical_type(Some(LogicalType::decimal(scale, precision)))
                    .with_length(16)
                    .with_scale(scale)
                    .with_precision(precision)
                    .with_repetition(repetition)
                    .build();
            }
        };
        let builder = Type::primitive_type_builder(name, physical);
        builder.with_logical_type(logical).with_repetition(repetition).build()
    }

    pub(super) fn write(self, to: &mut ColumnWriter<'_>, defs: &[i16], reps: &[i16]) -> Result<()> {
        fn each<T>(words: &[i64], convert: impl FnMut(i64) -> T) -> Vec<T> {
            words.iter().copied().map(convert).collect()
        }
        let (words, scale, defs, reps) = (&self.words, self.scale(), Some(defs), Some(reps));
        match to {
            ColumnWriter::BoolColumnWriter(to) => {
                to.write_batch(&each(words, |w| w != 0), defs, reps)
            }
            ColumnWriter::Int32ColumnWriter(to) => {
                to.write_batch(&each(words, |w| w as i32), defs, reps)
            }
            ColumnWriter::Int64ColumnWriter(to) if self.scaled.is_empty() => {
                to.write_batch(words, defs, reps)
            }
            ColumnWriter::Int64ColumnWriter(to) => {
                let ticks = self.scaled.iter().map(|&(n, _)| ticks(n / 10_i128.pow(9 - scale)));
                to.write_batch(&ticks.collect::<Result<Vec<_>>>()?, defs, reps)
            }
            ColumnWriter::FloatColumnWriter(to) => {
                to.write_batch(&each(words, |w| f32::from_bits(w as u32)), defs, reps)
            }
            ColumnWriter::DoubleColumnWriter(to) => {
                to.write_batch(&each(words, |w| f64::from_bits(w as u64)), defs, reps)
            }
            ColumnWriter::ByteArrayColumnWriter(to) => {
                let (bytes, mut start) = (Bytes::from(self.bytes), 0);
                let slice =
                    |end| bytes.slice(std::mem::replace(&mut start, end as usize)..end as usize);
                let values = words.iter().copied().map(slice).map(ByteArray::from);
                to.write_batch(&values.collect::<Vec<_>>(), defs, reps)
            }
            ColumnWriter::FixedLenByteArrayColumnWriter(to) => {
                let values = self.scaled.iter().map(|&(digits, own)| decimal(digits, scale - own));
                to.write_batch(&values.collect::<Result<Vec<_>>>()?, defs, reps)
            }
            ColumnWriter::Int96ColumnWriter(_) => unreachable!("no kind has this type"),
        }
        .map(drop)
    }
}

pub(super) fn ticks(count: i128) -> Result<i64> {
    let reason = "a column with nanoseconds in it can hold only the years 1678 to 2261";
    count.try_into().map_err(|_| ParquetError::General(reason.to_owned()))
}

/// `digits` with `zeros` more after them.
pub(super) fn decimal(digits: i128, zeros: u32) -> Result<FixedLenByteArray> {
    match 10_i128.checked_pow(zeros).and_then(|factor| digits.checked_mul(factor)) {
        Some(digits) if digits.unsigned_abs() < 10_u128.pow(DECIMAL_DIGITS) => {
            Ok(digits.to_be_bytes().to_vec().into())
        }
        _ => Err(ParquetError::General(format!(
            "a column of numbers needs over {DECIMAL_DIGITS} digits; round them, or write them as text"
        ))),
    }
}
