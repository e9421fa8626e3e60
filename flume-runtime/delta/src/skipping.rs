//! What the log says of a file's values, by which a filter or a merge passes over it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use flume_core::record::LeafType;
use flume_io::filter::ColumnFilter;
use flume_parquet::table::Declared;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::actions::PartitionValues;
use crate::values::{Limit, Limits};

/// Spark cuts text to this many characters, and may then add one to the greatest.
const KEPT_CHARACTERS: usize = 32;
/// Some writers pass decimals through a double, which keeps this many digits.
const KEPT_DIGITS: u8 = 15;
/// Timestamps are cut to milliseconds.
const MICROS_IN_A_MILLI: i128 = 1000;

type ByColumn<'a> = HashMap<Cow<'a, str>, &'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Stats<'a> {
    num_records: Option<u64>,
    #[serde(borrow)]
    min_values: ByColumn<'a>,
    #[serde(borrow)]
    max_values: ByColumn<'a>,
    #[serde(borrow)]
    null_count: ByColumn<'a>,
}

/// One file's entry in the log.
pub(crate) struct FileFacts<'a> {
    partition: &'a PartitionValues,
    text: Option<&'a str>,
    stats: OnceCell<Stats<'a>>,
}

impl<'a> FileFacts<'a> {
    pub(crate) fn new(partition: &'a PartitionValues, stats: Option<&'a str>) -> Self {
        Self { partition, text: stats, stats: OnceCell::new() }
    }

    /// Statistics only save work, so those that cannot be read say nothing.
    pub(crate) fn limits(&self, column: &Declared) -> Limits {
        let (Some(leaf), name) = (column.leaf(), column.stored_name.as_str()) else {
            return Limits::UNKNOWN;
        };
        if let Some(value) = self.partition.get(name) {
            let parsed = value.as_deref().map(|text| Limit::parse(text, leaf).ok_or(()));
            return parsed.transpose().map_or(Limits::UNKNOWN, Limits::of_one);
        }
        let parse = || self.text.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let stats = self.stats.get_or_init(parse);
        let nulls = stats.null_count.get(name).and_then(|count| count.get().parse::<u64>().ok());
        let limit = |limits: &ByColumn<'_>, side| widened(limits.get(name)?.get(), leaf, side);
        Limits {
            range: limit(&stats.min_values, -1).zip(limit(&stats.max_values, 1)),
            may_have_values: nulls.is_none() || nulls != stats.num_records,
            may_have_nulls: nulls != Some(0),
        }
    }

    /// Whether a row may pass `filter`, which numbers `columns`.
    pub(crate) fn may_match(&self, filter: &ColumnFilter, columns: &[Declared]) -> bool {
        filter.holds(&mut |test| {
            let column = &columns[test.column];
            match self.partition.get(&column.stored_name) {
                // A null partition is empty text to a plain string.
                Some(text) if column.leaf() == Some(LeafType::Text) => {
                    test.keeps_text(text.as_deref().unwrap_or_default().as_bytes())
                        || text.is_none() && test.keeps_nulls
                }
                _ => test.may_match(self.limits(column).statistics()),
            }
        })
    }
}

/// A limit in JSON, moved to `side` by as much as a writer may have rounded it.
fn widened(json: &str, leaf: LeafType, side: i8) -> Option<Limit> {
    let is_text = json.starts_with('"');
    let text = if is_text { serde_json::from_str::<String>(json).ok()? } else { json.to_owned() };
    let number = || text.parse::<f64>().ok().filter(|number| number.is_finite());
    match leaf {
        LeafType::Text if is_text => {
            Some(Limit::Bytes(text.chars().take(KEPT_CHARACTERS).collect::<String>().into()))
        }
        LeafType::Text | LeafType::Json | LeafType::Binary => None,
        // The column may have been of floats when the file was written.
        LeafType::Float | LeafType::Double => {
            let slack = number()?.abs() * f64::from(f32::EPSILON) + f64::from(f32::MIN_POSITIVE);
            Some(Limit::Float(number()? + f64::from(side) * slack))
        }
        LeafType::Decimal { precision, scale } if precision > KEPT_DIGITS => {
            let digits = number()? * 10_f64.powi(scale.into());
            let slack = digits.abs() * 10_f64.powi(1 - i32::from(KEPT_DIGITS)) + 1.0;
            Some(Limit::Number((digits + f64::from(side) * slack) as i128))
        }
        _ => match (Limit::parse(&text, leaf)?, leaf) {
            (Limit::Number(micros), LeafType::Timestamp(..)) => {
                Some(Limit::Number(micros + i128::from(side) * MICROS_IN_A_MILLI))
            }
            (exact, _) => Some(exact),
        },
    }
}

#[cfg(test)]
mod tests {
    use flume_core::record::{Unit, Zone};
    use flume_parquet::table::DeclaredShape;

    use super::*;

    fn may_hold(leaf: LeafType, limit: &str, value: &str) -> bool {
        let stats = format!(
            r#"{{"numRecords":1,"minValues":{{"c":{limit}}},"maxValues":{{"c":{limit}}}}}"#
        );
        let column = Declared::new("c", DeclaredShape::Leaf(leaf), true);
        let limits = FileFacts::new(&PartitionValues::new(), Some(&stats)).limits(&column);
        let (value, (min, max)) =
            (Limit::parse(value, leaf).unwrap(), limits.range.clone().unwrap());
        match value {
            Limit::Float(_) => min <= value && value <= max,
            _ => limits.may_meet(&Limits::of_one(Some(value))),
        }
    }

    #[test]
    fn limits_that_a_writer_rounded_still_hold_its_values_and_few_others() {
        let (time, cut) = (LeafType::Timestamp(Unit::Micro, Zone::Utc), "a".repeat(32));
        let (marked, long) = (format!("\"{cut}\u{fffd}\""), format!("{cut}😀"));
        for (leaf, limit, inside, outside) in [
            (
                time,
                r#""2024-05-01T03:00:00.123-07:00""#,
                "2024-05-01T10:00:00.123999Z",
                "2024-05-01T10:00:00.125Z",
            ),
            (LeafType::Double, "1.1", "1.100000023841858", "1.1001"),
            (
                LeafType::decimal(2),
                "1.2345678901234568e20",
                "123456789012345678901.23",
                "123456789012400000000",
            ),
            (LeafType::Text, &marked, &long, "b"),
            (LeafType::int(64, true), "9007199254740993", "9007199254740993", "9007199254740992"),
        ] {
            assert!(may_hold(leaf, limit, inside), "{inside}");
            assert!(!may_hold(leaf, limit, outside), "{outside}");
        }
    }
}
