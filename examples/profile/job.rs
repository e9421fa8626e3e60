//! Counts the nulls and distinct values of each column, and finds its range.

#[path = "value.rs"]
mod value;

use std::cmp::{Ordering, max_by, min_by};
use std::path::Path;

use flume_runtime::{Row, pipeline};
use serde::{Deserialize, Serialize};
use value::AsText;

/// What is known of one column.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Profile {
    position: usize,
    pub rows: u64,
    pub nulls: u64,
    pub distinct: u64,
    is_numeric: bool,
    as_text: Option<(String, String)>,
    as_numbers: Option<(String, String)>,
}

impl Profile {
    fn of_value(position: usize, value: Option<String>, rows: u64) -> Self {
        let number = value.as_deref().map(str::parse::<f64>);
        let is_numeric = number.as_ref().is_none_or(Result::is_ok);
        let is_ordered = matches!(number, Some(Ok(number)) if !number.is_nan());
        let (nulls, distinct) = if value.is_some() { (0, 1) } else { (rows, 0) };
        let as_text = value.map(|value| (value.clone(), value));
        let as_numbers = as_text.clone().filter(|_| is_ordered);
        Self { position, rows, nulls, distinct, is_numeric, as_text, as_numbers }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            position: self.position.min(other.position),
            rows: self.rows + other.rows,
            nulls: self.nulls + other.nulls,
            distinct: self.distinct + other.distinct,
            is_numeric: self.is_numeric && other.is_numeric,
            as_text: widen(self.as_text, other.as_text, |a, b| a.cmp(b)),
            as_numbers: widen(self.as_numbers, other.as_numbers, |a, b| by_number(a, b)),
        }
    }

    /// The least and the greatest value: as numbers if all of them are, and otherwise as text.
    pub fn range(&self) -> Option<&(String, String)> {
        if self.is_numeric { self.as_numbers.as_ref() } else { self.as_text.as_ref() }
    }
}

type Range = Option<(String, String)>;

fn widen(a: Range, b: Range, order: fn(&String, &String) -> Ordering) -> Range {
    a.into_iter().chain(b).reduce(|a, b| (min_by(a.0, b.0, order), max_by(a.1, b.1, order)))
}

/// Long integers can be equal as floats.
fn by_number(a: &str, b: &str) -> Ordering {
    let key = |text: &str| (text.parse::<f64>().ok(), text.parse::<i128>().ok());
    key(a).partial_cmp(&key(b)).unwrap_or(Ordering::Equal).then_with(|| a.cmp(b))
}

/// Each column's name and value, with its position and a count of one.
type Cells = Vec<((String, Option<String>), (usize, u64))>;

fn cells(row: &Row) -> flume_runtime::Result<Cells> {
    let cell = |(position, name): (usize, &str)| {
        let value = row.get::<Option<AsText>>(name)?.map(|text| text.0);
        Ok(((name.to_owned(), value), (position, 1)))
    };
    row.names().enumerate().map(cell).collect()
}

pipeline!(
    fn profiles(rows: PCollection<Row>) -> PCollection<(String, Profile)> {
        rows.try_map(|row| cells(&row))
            .flat_map(|cells| cells)
            .reduce_by_key(|a, b| (a.0.min(b.0), a.1 + b.1))
            .map(|((name, value), (position, rows))| {
                (name, Profile::of_value(position, value, rows))
            })
            .reduce_by_key(Profile::merge)
            .sort_by_key(|(name, profile)| (profile.position, name.clone()))
    }

    /// Profiles a CSV file, or a folder or glob of them.
    pub fn profile_csv(input: &Path) -> Vec<(String, Profile)> {
        profiles(read_csv::<Row>(input)).collect()
    }
);

#[cfg(feature = "parquet")]
pipeline!(
    use self::profiles;

    /// Profiles Parquet likewise.
    pub fn profile_parquet(input: &Path) -> Vec<(String, Profile)> {
        profiles(read_parquet::<Row>(input)).collect()
    }
);
