//! How text spells numbers, booleans, dates and decimals: in a CSV cell, a JSON string or the name
//! of a partition's folder.

mod cell;
mod dates;

use std::borrow::Cow;
use std::str::FromStr;

use chrono::NaiveDate;
use rust_decimal::Decimal;
use serde::de::{self, Visitor};
use serde::{Deserialize, Serialize};

use super::cast::{is, make};
use super::date_or_decimal::DateOrDecimal;
use super::digits::{exact_decimal, rescale, significant_digits};
use super::names::is_decimal;
use super::names::is_library_visitor;
use super::scalar::Scalar;
pub use cell::TextCell;

/// The options that change how text is read as a value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TextOptions {
    /// Whether `1,5` is one and a half.
    pub decimal_comma: bool,
    /// `strftime` patterns, which are tried before the usual spellings.
    pub date_formats: Vec<String>,
}

impl TextOptions {
    /// No options.
    pub const USUAL: &'static Self = &Self { decimal_comma: false, date_formats: Vec::new() };

    /// Takes what databases and spreadsheets write, in any case.
    pub fn boolean(&self, text: &str) -> Option<bool> {
        let is_any = |words: [&str; 5]| words.iter().any(|w| text.trim().eq_ignore_ascii_case(w));
        let is_true = is_any(["true", "1", "t", "yes", "y"]);
        (is_true || is_any(["false", "0", "f", "no", "n"])).then_some(is_true)
    }

    /// Also takes `7.0`, as pandas writes a column that has gaps, and `1e+05`, as R does.
    #[inline]
    pub fn integer<T: FromStr>(&self, text: &str) -> Option<T> {
        text.parse().ok().or_else(|| self.padded_integer(text))
    }

    /// An integer with space around it, a fraction of zeros or an exponent.
    fn padded_integer<T: FromStr>(&self, text: &str) -> Option<T> {
        if text.contains(['e', 'E']) {
            return scientific_integer(&self.with_point(text)?)?.to_string().parse().ok();
        }
        let point = if self.decimal_comma { ',' } else { '.' };
        let Some((whole, fraction)) = text.trim().split_once(point) else {
            return text.trim().parse().ok();
        };
        // `7.000` is seven thousand in much of the world.
        let may_group = fraction.len() == 3
            && matches!(whole.trim_start_matches(['-', '+']).as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 3);
        let is_whole = !fraction.is_empty() && fraction.bytes().all(|digit| digit == b'0');
        whole.parse().ok().filter(|_| is_whole && (self.decimal_comma || !may_group))
    }

    /// Any spelling that Rust takes, unless it is a finite number too large for `F`.
    pub fn float<F: FromStr + Into<f64> + Copy>(&self, text: &str) -> Option<F> {
        let has_digit = || text.bytes().any(|byte| byte.is_ascii_digit());
        let value: F = self.with_point(text)?.parse().ok()?;
        (!(value.into().is_infinite() && has_digit())).then_some(value)
    }

    /// A date, a time or a decimal.
    pub fn date_or_decimal(&self, scalar: Scalar, text: &str) -> Result<DateOrDecimal, String> {
        Ok(match scalar {
            Scalar::Date => DateOrDecimal::Date(self.date(text)?),
            Scalar::Time => DateOrDecimal::Time(self.time(text)?),
            Scalar::DateTime => DateOrDecimal::DateTime(self.date_time(text)?),
            Scalar::Decimal => DateOrDecimal::Decimal(self.decimal(text)?),
            _ => DateOrDecimal::DateTimeUtc(self.instant(text)?.to_utc()),
        })
    }

    /// `text` as a `T`, if that is a date or a decimal and it is spelled as nearly all are.
    #[inline(always)]
    #[must_use]
    pub fn usual<T>(&self, text: &[u8]) -> Option<T> {
        if is::<T, NaiveDate>() && self.date_formats.is_empty() {
            dates::plain_date(text).map(make)
        } else if is::<T, Decimal>() {
            plain_decimal(text, if self.decimal_comma { b',' } else { b'.' }).map(make)
        } else {
            None
        }
    }

    /// Gives `text` to a visitor that asked for a string. Dates and decimals are parsed here.
    #[inline(always)]
    pub fn visit<'a, V: Visitor<'a>, E: de::Error>(
        &self,
        text: &'a str,
        visitor: V,
    ) -> Result<V::Value, E> {
        let is_known = is_library_visitor::<V>();
        match Scalar::of::<V::Value>() {
            Some(Scalar::Date) if is_known => self.date(text).map(make),
            Some(Scalar::Time) if is_known => self.time(text).map(make),
            Some(Scalar::DateTime) if is_known => self.date_time(text).map(make),
            Some(Scalar::DateTimeOffset) if is_known => self.instant(text).map(make),
            _ if is::<V::Value, Decimal>() && is_known => self.decimal(text).map(make),
            _ if is_decimal::<V::Value>() => match self.with_point(text) {
                Some(text) => return visitor.visit_str(&text),
                None => Err(NOT_DECIMAL.to_owned()),
            },
            _ => return visitor.visit_borrowed_str(text),
        }
        .map_err(E::custom)
    }

    /// [`Self::visit`] for text that the value may not borrow.
    pub fn visit_transient<'a, V: Visitor<'a>, E: de::Error>(
        &self,
        text: &str,
        visitor: V,
    ) -> Result<V::Value, E> {
        match Scalar::of::<V::Value>().filter(|_| is_library_visitor::<V>()) {
            Some(scalar) => self.date_or_decimal(scalar, text).map_err(E::custom)?.visit(visitor),
            None => visitor.visit_str(text),
        }
    }

    /// Whether these options make `text` mean something that it does not without them.
    pub fn may_change(&self, text: &str) -> bool {
        self.decimal_comma && text.contains([',', '.']) || self.has_format_for(text)
    }

    /// The text of a number, with a point for a decimal comma. A point there is ambiguous.
    #[inline]
    pub(super) fn with_point<'a>(&self, text: &'a str) -> Option<Cow<'a, str>> {
        if !self.decimal_comma {
            return Some(text.trim().into());
        }
        (!text.contains('.')).then(|| text.trim().replace(',', ".").into())
    }

    #[inline]
    fn decimal(&self, text: &str) -> Result<Decimal, String> {
        match plain_decimal(text.as_bytes(), if self.decimal_comma { b',' } else { b'.' }) {
            Some(value) => Ok(value),
            None => self.any_decimal(text),
        }
    }

    fn any_decimal(&self, text: &str) -> Result<Decimal, String> {
        let text = self.with_point(text).ok_or(NOT_DECIMAL)?;
        let value = text.parse().or_else(|_| Decimal::from_scientific(&text));
        // The library rounds away the digits that it has no room for, so count them.
        let is_exact = |value: &Decimal| {
            text.len() <= SURE_DIGITS && !text.contains(['e', 'E'])
                || significant_digits(&text) == significant_digits(&value.to_string())
        };
        match value {
            Ok(value) if is_exact(&value) => Ok(value),
            Err(_) if text.parse::<f64>().is_err() || text.len() <= SURE_DIGITS => {
                Err(NOT_DECIMAL.to_owned())
            }
            _ => Err(format!(
                "it has more digits than the {SURE_DIGITS} that a `Decimal` holds without \
                 rounding; read it as text or as a wider type"
            )),
        }
    }
}

const NOT_DECIMAL: &str = "it is not a valid decimal";
/// Any number of this many digits fits a `Decimal`.
const SURE_DIGITS: usize = 28;

/// Whether `text` is a number with digits that the shortest spelling of its `f64` lacks.
pub(super) fn is_rounded_by_float(text: &str, text_options: &TextOptions) -> bool {
    let Some(float) = text_options.float::<f64>(text).filter(|float| float.is_finite()) else {
        return false;
    };
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(float);
    shortest != text && significant_digits(shortest) != significant_digits(text)
}

/// A whole number such as `1.2e+07`, unless its zeros probably stand for digits that were lost:
/// Excel saves a long id as `1.23E+11`, and C's `%g` as `1.23457e+11`.
fn scientific_integer(text: &str) -> Option<i64> {
    const DIGITS_OF_PERCENT_G: usize = 6;
    let (digits, scale) = exact_decimal(text)?;
    let whole = i64::try_from(rescale(digits, scale, 0)?).ok()?;
    let has_one_digit_first =
        matches!(text.trim_start_matches('-').as_bytes(), [b'0'..=b'9', b'.' | b'e' | b'E', ..]);
    let shown = text.split(['e', 'E']).next()?.bytes().filter(u8::is_ascii_digit).count();
    let is_padded = whole.unsigned_abs().to_string().len() > shown;
    let may_be_cut = shown >= DIGITS_OF_PERCENT_G || shown > 1 && text.contains("E+");
    let is_exact_float = whole.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS;
    (has_one_digit_first && is_exact_float && !(is_padded && may_be_cut)).then_some(whole)
}

/// A number such as `-12.50` that fits in a word, other than a negative zero.
#[inline(always)]
fn plain_decimal(text: &[u8], point: u8) -> Option<Decimal> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (mut digits, mut scale, is_negative) = (0_u64, 0, unsigned.len() < text.len());
    if !(1..=u64::MAX.ilog10() as usize).contains(&unsigned.len()) {
        return None;
    }
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + u64::from(byte - b'0'),
            _ if byte == point && scale == 0 && (1..unsigned.len() - 1).contains(&at) => {
                scale = (unsigned.len() - 1 - at) as u32;
            }
            _ => return None,
        }
    }
    (digits > 0 || !is_negative)
        .then(|| Decimal::from_parts(digits as u32, (digits >> 32) as u32, 0, is_negative, scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_to_a_decimal_agrees_with_the_library() {
        let mut random = fastrand::Rng::with_seed(2);
        let shown = |value: Result<Decimal, String>| value.map(|value| Decimal::serialize(&value));
        for case in 0..50_000 {
            let text_options =
                TextOptions { decimal_comma: case % 2 == 0, ..TextOptions::default() };
            let characters = (0..random.usize(..22)).map(|_| random.choice(b"0001234567899999.,-"));
            let text: String = characters.flatten().map(|&byte| char::from(byte)).collect();
            assert_eq!(
                shown(text_options.decimal(&text)),
                shown(text_options.any_decimal(&text)),
                "{text}"
            );
        }
    }
}
