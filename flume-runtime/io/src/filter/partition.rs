//! A predicate against the values in the names of `key=value` folders.

use flume_core::record::{LeafType, TextOptions, Value};

use super::column::ColumnTest;
use super::predicate::{Constant, Predicate, Term};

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

/// `None` unless `text` can be read as the field's type. The reader has the last word on that.
fn passes(term: &Term, text: &str) -> Option<bool> {
    if text.is_empty() || text.trim() != text {
        return None;
    }
    let test = |column| ColumnTest::new(term, 0, column);
    let field_type = match &term.constant {
        None => return Some(term.keeps.equal),
        Some(Constant::Number(constant)) => constant.natural_type(0),
        Some(_) => return Some(test(LeafType::Text)?.keeps_text(text.as_bytes())),
    };
    // A constant does not say whether its field has a time zone.
    let value = field_type.parse(text, TextOptions::USUAL);
    match value.filter(|value| !matches!(value, Value::Timestamp { .. }))? {
        Value::F64(float) => Some(test(LeafType::Double)?.keeps_number(float)),
        other => {
            let column = other.natural_type(0);
            Some(test(column)?.keeps_number(column.number_of(other)?))
        }
    }
}
