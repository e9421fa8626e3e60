//! Turns days into dates. Spark before version 3, and later on request, wrote early dates in the
//! Julian calendar.

use std::sync::LazyLock;

use flume_core::record::chrono::NaiveDate;
use flume_core::record::days_of;
use flume_core::record::{LeafType, Zone};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::FileMetaData;

use super::values::Values;
use crate::types::{DAY_NANOS, EPOCH_DAY};

/// 1582-10-15, from which both calendars agree.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
/// 1900-01-01. Before it, Spark's two calendars also differ on the offsets of time zones.
const FIRST_DAY_OF_AGREED_ZONES: i64 = -25_567;
const NAMES_OF_UTC: [&str; 5] = ["UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z"];

/// The dates from 1970 to 2059 by their days. Working one out costs more than the rest of a record.
pub(super) static USUAL_DATES: LazyLock<Vec<NaiveDate>> =
    LazyLock::new(|| NaiveDate::default().iter_days().take(1 << 15).collect());

/// Which of a file's columns use the Julian calendar before its end.
#[derive(Clone, Copy, Default)]
pub(super) struct Calendar {
    dates_and_timestamps: bool,
    int96: bool,
    is_in_utc: bool,
}

/// A column's use of the Julian calendar.
#[derive(Clone, Copy)]
pub(super) struct Julian {
    /// Whether the writer's time zone is known to have been UTC.
    is_in_utc: bool,
}

impl Calendar {
    pub(super) fn of(file: &FileMetaData) -> Self {
        let pairs = file.key_value_metadata().map_or(&[][..], Vec::as_slice);
        let find =
            |key| pairs.iter().find(|pair| pair.key.strip_prefix("org.apache.spark.") == Some(key));
        let version = find("version").and_then(|pair| {
            let mut numbers =
                pair.value.as_ref()?.split('.').map(|number| number.parse::<u32>().ok());
            Some((numbers.next()??, numbers.next()??))
        });
        let is_before = |fixed_in| version.is_some_and(|version| version < fixed_in);
        Self {
            dates_and_timestamps: is_before((3, 0)) || find("legacyDateTime").is_some(),
            int96: is_before((3, 1)) || find("legacyINT96").is_some(),
            is_in_utc: (find("timeZone").and_then(|pair| pair.value.as_deref()))
                .is_some_and(|zone| NAMES_OF_UTC.contains(&zone)),
        }
    }

    pub(super) fn julian(self, leaf_type: LeafType) -> Option<Julian> {
        let is_julian = match leaf_type {
            LeafType::Timestamp(_, Zone::Unstated) => self.int96,
            LeafType::Date | LeafType::Timestamp(_, Zone::Utc) => self.dates_and_timestamps,
            _ => false,
        };
        is_julian.then_some(Julian { is_in_utc: self.is_in_utc })
    }
}

/// Makes each early date the one that its writer was given. Doing so for a timestamp would need
/// the rules of the writer's time zone, so an early one is refused.
pub(super) fn rebase(values: &mut Values, leaf_type: LeafType, julian: Julian) -> Result<()> {
    let LeafType::Timestamp(unit, _) = leaf_type else {
        let early = values.signed.iter_mut().filter(|days| **days < FIRST_GREGORIAN_DAY);
        early.for_each(|days| *days = same_date_in_gregorian(*days));
        return Ok(());
    };
    let (day, date) = match julian.is_in_utc {
        true => (FIRST_GREGORIAN_DAY, "1582-10-15"),
        false => (FIRST_DAY_OF_AGREED_ZONES, "1900-01-01"),
    };
    let first = i128::from(day) * DAY_NANOS / i128::from(unit.nanos());
    if (0..values.len()).any(|index| values.number(index) < Some(first)) {
        return Err(ParquetError::General(format!(
            "it has a timestamp before {date} in Spark's legacy calendar; write it again with \
             Spark's `datetimeRebaseModeInWrite` and `int96RebaseModeInWrite` set to `CORRECTED`"
        )));
    }
    Ok(())
}

/// A leap day that only the Julian calendar has becomes the first of March.
fn same_date_in_gregorian(days: i64) -> i64 {
    // Years that start in March end with their leap day, and four of them have 1,461 days.
    const MARCH_OF_YEAR_ZERO: i64 = 1_721_118;
    let quarter_days = 4 * (days + EPOCH_DAY as i64 - MARCH_OF_YEAR_ZERO) + 3;
    let (year, day_of_year) = (quarter_days.div_euclid(1461), quarter_days.rem_euclid(1461) / 4);
    NaiveDate::from_ymd_opt(year as i32, 3, 1)
        .map_or(days, |march| i64::from(days_of(march)) + day_of_year)
}
