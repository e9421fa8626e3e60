//! A predicate against the values in the names of `key=value` folders.

use flume_core::record::days_of;

use super::column::ColumnTest;
use super::predicate::{Constant, Predicate, Term};
use super::stored::ColumnType;

/// What a folder's name says of a field.
#[derive(Clone, Copy)]
pub(crate) enum PartitionValue<'a> {
    /// No folder names the field, or options change how its value is read.
    Unknown,
    Null,
    /// Percent-decoded.
    Text(&'a str),
}

impl Predicate {
    /// Whether a record may be wanted if its fields are as `value_of` says.
    pub(crate) fn may_match_partition<'a>(
        &self,
        mut value_of: impl FnMut(&str) -> PartitionValue<'a>,
    ) -> bool {
        self.0.holds(&mut |term| match value_of(&term.field) {
            PartitionValue::Unknown => true,
            PartitionValue::Null => term.keeps.null,
            PartitionValue::Text(text) => passes(term, text).unwrap_or(true),
        })
    }
}

/// `None` unless `text` is the plainest spelling of a value. The reader has the last word on others.
fn passes(term: &Term, text: &str) -> Option<bool> {
    if text.is_empty() || text.trim() != text {
        return None;
    }
    let test = |ty| ColumnTest::new(term, 0, ty);
    Some(match &term.constant {
        None => term.keeps.equal,
        Some(Constant::Text(_) | Constant::Prefix(_)) => {
            test(ColumnType::Text)?.keeps_text(text.as_bytes())
        }
        Some(Constant::Bool(_)) => test(ColumnType::Bool)?.keeps_number(text.parse::<bool>().ok()?),
        Some(Constant::Integer(_)) => {
            test(ColumnType::Integer)?.keeps_number(text.parse::<i128>().ok()?)
        }
        Some(Constant::Float32(_) | Constant::Float64(_)) => {
            test(ColumnType::Float)?.keeps_number(text.parse::<f64>().ok()?)
        }
        Some(Constant::Decimal { .. }) => {
            let (digits, scale) = decimal(text)?;
            test(ColumnType::Decimal { scale })?.keeps_number(digits)
        }
        Some(Constant::Date(_)) => test(ColumnType::Date)?
            .keeps_number(days_of(text.parse().ok().filter(|_| text.len() == "2024-02-29".len())?)),
        Some(Constant::Time(_) | Constant::Timestamp(_) | Constant::Among(_)) => return None,
    })
}

/// The digits and scale of text such as `-1.50`.
fn decimal(text: &str) -> Option<(i128, u32)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    fraction.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
    Some((format!("{whole}{fraction}").parse().ok()?, fraction.len().try_into().ok()?))
}
