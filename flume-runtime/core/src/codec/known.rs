//! Dates, times and decimals in binary.

use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};
use rust_decimal::Decimal;

use super::frame::take_array;
use super::tag;
use crate::out::append_parts;
use crate::record::{DateOrDecimal, MAX_SCALE};

/// The bits of a packed date that hold its day of the year.
const DAY_BITS: u32 = 9;
/// The bits of a packed time that hold its nanoseconds, which reach two billion in a leap second.
const NANO_BITS: u32 = 32;
const NEGATIVE: u8 = 0x80;

/// The year and the day in it, which chrono gives and takes more quickly than a count of days.
#[inline(always)]
fn date_bytes(date: NaiveDate) -> [u8; 4] {
    (date.year() << DAY_BITS | date.ordinal() as i32).to_le_bytes()
}

#[inline(always)]
fn time_bytes(time: NaiveTime) -> [u8; 8] {
    let seconds = u64::from(time.num_seconds_from_midnight());
    (seconds << NANO_BITS | u64::from(time.nanosecond())).to_le_bytes()
}

#[inline(always)]
pub(super) fn put(out: &mut Vec<u8>, value: Option<DateOrDecimal>, is_optional: bool) {
    let Some(value) = value else { return out.push(tag::NONE) };
    if is_optional {
        out.push(tag::SOME);
    }
    let (tag, moment) = match value {
        DateOrDecimal::Date(date) => {
            let [a, b, c, d] = date_bytes(date);
            return out.extend_from_slice(&[tag::DATE, a, b, c, d]);
        }
        DateOrDecimal::Time(time) => {
            out.push(tag::TIME);
            return out.extend_from_slice(&time_bytes(time));
        }
        DateOrDecimal::Decimal(decimal) => return put_decimal(out, decimal),
        DateOrDecimal::DateTime(moment) => (tag::DATE_TIME, moment),
        DateOrDecimal::DateTimeUtc(moment) => (tag::DATE_TIME_UTC, moment.naive_utc()),
    };
    let [a, b, c, d] = date_bytes(moment.date());
    out.extend_from_slice(&[tag, a, b, c, d]);
    out.extend_from_slice(&time_bytes(moment.time()));
}

#[inline(always)]
fn put_decimal(out: &mut Vec<u8>, decimal: Decimal) {
    let digits = decimal.mantissa().unsigned_abs();
    let (low, high) = (digits as u64, (digits >> u64::BITS) as u32);
    let flags = decimal.scale() as u8 | if decimal.is_sign_negative() { NEGATIVE } else { 0 };
    append_parts(
        out,
        [if high == 0 { tag::DECIMAL } else { tag::WIDE_DECIMAL }, flags],
        low.to_le_bytes(),
        [],
    );
    if high != 0 {
        out.extend_from_slice(&high.to_le_bytes());
    }
}

/// Takes the value that `input` starts with, if it is one of these.
#[inline(always)]
pub(super) fn take(input: &mut &[u8]) -> Option<DateOrDecimal> {
    let (&tag, mut rest) = input.split_first()?;
    let rest = &mut rest;
    let value = match tag {
        tag::DATE => DateOrDecimal::Date(take_date(rest)?),
        tag::TIME => DateOrDecimal::Time(take_time(rest)?),
        tag::DATE_TIME => DateOrDecimal::DateTime(take_date(rest)?.and_time(take_time(rest)?)),
        tag::DATE_TIME_UTC => {
            DateOrDecimal::DateTimeUtc(take_date(rest)?.and_time(take_time(rest)?).and_utc())
        }
        tag::DECIMAL | tag::WIDE_DECIMAL => DateOrDecimal::Decimal(take_decimal(rest, tag)?),
        _ => return None,
    };
    *input = *rest;
    Some(value)
}

#[inline(always)]
fn take_date(input: &mut &[u8]) -> Option<NaiveDate> {
    let packed = i32::from_le_bytes(take_array(input)?);
    NaiveDate::from_yo_opt(packed >> DAY_BITS, packed as u32 % (1 << DAY_BITS))
}

#[inline(always)]
fn take_time(input: &mut &[u8]) -> Option<NaiveTime> {
    let packed = u64::from_le_bytes(take_array(input)?);
    NaiveTime::from_num_seconds_from_midnight_opt((packed >> NANO_BITS) as u32, 0)?
        .with_nanosecond(packed as u32)
}

#[inline(always)]
fn take_decimal(input: &mut &[u8], tag: u8) -> Option<Decimal> {
    let [flags] = take_array(input)?;
    let low = u64::from_le_bytes(take_array(input)?);
    let high = if tag == tag::WIDE_DECIMAL { u32::from_le_bytes(take_array(input)?) } else { 0 };
    let scale = Some(u32::from(flags & !NEGATIVE)).filter(|&scale| scale <= MAX_SCALE)?;
    let mut decimal = Decimal::from_parts(low as u32, (low >> 32) as u32, high, false, scale);
    // Set apart, since `from_parts` drops the sign of a zero.
    decimal.set_sign_negative(flags & NEGATIVE != 0);
    Some(decimal)
}
