//! Undoes what the Cargo features of other crates do to numbers.
//!
//! Any crate in a program can turn a feature on for all of it. Under `rust_decimal/serde-float` a
//! `Decimal` shows serde a rounded float, and under `serde_json/arbitrary_precision` a `Value`'s
//! number shows a struct. So our serializers pass each part of a value through here, and get what
//! they would without those features.

mod form;
mod wrappers;

use std::mem::needs_drop;
use std::sync::LazyLock;

use rust_decimal::Decimal;
use serde::ser::{Error, Serialize, Serializer};

use super::cast::same_type;
use super::is_all_from_libraries;
use super::names::{self, name_of};
use super::text::{TextOptions, is_rounded_by_float};
use form::Form;
pub use form::RAW_JSON;

/// The name of the struct, and of its one field, that holds a JSON number's text.
pub(crate) const JSON_NUMBER: &str = "$serde_json::private::Number";
/// Whether `serde_json` keeps a number as a `String`, and shows it as a [`JSON_NUMBER`].
pub(crate) const JSON_NUMBERS_ARE_TEXT: bool = needs_drop::<serde_json::Number>();

static DECIMALS_ARE_NUMBERS: LazyLock<bool> = LazyLock::new(|| Form::of(&Decimal::ONE).is_some());

/// `value.serialize(serializer)`, with a `Decimal` as text. It serves a format that can store
/// `serde_json`'s private structs.
#[inline(always)]
pub fn serialize_exactly<T, S>(value: &T, serializer: S) -> Result<S::Ok, S::Error>
where
    T: Serialize + ?Sized,
    S: Serializer,
{
    if may_be_changed(value)
        && *DECIMALS_ARE_NUMBERS
        && let Some(usual) = usual_form(value, false)
    {
        return usual.map_err(may_be_rounded)?.serialize(serializer);
    }
    value.serialize(serializer)
}

/// [`serialize_exactly`], with a JSON number as a number and a `RawValue` as text.
#[inline(always)]
pub fn serialize_plainly<T, S>(value: &T, serializer: S) -> Result<S::Ok, S::Error>
where
    T: Serialize + ?Sized,
    S: Serializer,
{
    if may_be_changed(value)
        && (JSON_NUMBERS_ARE_TEXT || names::is_raw_json::<T>() || *DECIMALS_ARE_NUMBERS)
        && let Some(usual) = usual_form(value, true)
    {
        return usual.map_err(may_be_rounded)?.serialize(serializer);
    }
    value.serialize(serializer)
}

/// Notes how large a `T` is, so that a `Decimal` in it can be found through a reference.
pub(super) fn note_type<T>() {
    if *DECIMALS_ARE_NUMBERS {
        wrappers::note_size::<T>();
    }
}

/// A constant, which spares the commonest fields even a look at the features.
#[inline]
fn may_be_changed<T: ?Sized>(value: &T) -> bool {
    let is_common = same_type::<T, i64>()
        || same_type::<T, u64>()
        || same_type::<T, f64>()
        || same_type::<T, String>()
        || same_type::<T, &str>()
        || same_type::<T, str>();
    !is_common && !names::is_option::<T>() && size_of_val(value) >= size_of::<usize>()
}

/// What a value shows serde when the features are off.
pub(crate) enum Usual {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(String),
}

impl Usual {
    /// A number with more digits than a float keeps stays text.
    pub(crate) fn of_json_number(text: String) -> Self {
        match (text.parse(), text.parse(), text.parse::<f64>()) {
            (Ok(number), ..) => Self::Unsigned(number),
            (_, Ok(number @ ..0), _) => Self::Signed(number),
            (.., Ok(float))
                if float.is_finite() && !is_rounded_by_float(&text, TextOptions::USUAL) =>
            {
                Self::Float(float)
            }
            _ => Self::Text(text),
        }
    }
}

impl Serialize for Usual {
    #[cold]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unsigned(number) => serializer.serialize_u64(*number),
            Self::Signed(number) => serializer.serialize_i64(*number),
            Self::Float(number) => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
        }
    }
}

#[cold]
fn may_be_rounded<E: Error>(name: &str) -> E {
    E::custom(format_args!(
        "`{name}` gives serde a float that may be a rounded `Decimal`, since some dependency turns \
         on `rust_decimal/serde-float`; make it a newtype struct without `#[serde(transparent)]`, \
         or write it with `#[serde(serialize_with = ..)]`"
    ))
}

/// `None` if the value may serialize itself. The error names a type whose `Decimal` may be lost.
#[inline(never)]
fn usual_form<T: Serialize + ?Sized>(
    value: &T,
    changes_json: bool,
) -> Option<Result<Usual, &'static str>> {
    let (form, name) = (Form::of(value)?, name_of::<T>());
    let has_no_decimal = || is_all_from_libraries(name) && !names::mentions_decimal(name);
    if *DECIMALS_ARE_NUMBERS && !has_no_decimal() && !names::chooses_its_number(name) {
        let holder = wrappers::Holder::of(value);
        if let Some(decimal) = holder.decimal(&form) {
            return Some(Ok(Usual::Text(decimal.to_string())));
        }
        if let (Form::Float(bits), Some(Form::Float(_))) = (&form, Form::of(&Decimal::ONE))
            && !holder.has_float(*bits)
        {
            return Some(Err(name));
        }
    }
    match form {
        Form::JsonNumber(text) if changes_json => Some(Ok(Usual::of_json_number(text))),
        Form::RawJson(text) if changes_json => Some(Ok(Usual::Text(text))),
        _ => None,
    }
}
