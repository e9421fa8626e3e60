//! A new file's entry in the log, with the statistics by which readers pass over it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use flume_core::Result;
use flume_core::record::LeafType;
use flume_parquet::table::TableFile;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::actions::{DataFile, Metadata, PartitionValues, encode};
use crate::values::{Limit, Limits};

/// How many columns have statistics, unless the table says otherwise.
const INDEXED_COLUMNS: usize = 32;
const MICROS_IN_A_MILLI: i128 = 1000;

pub(super) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

/// One value for each column, nested as their structs are.
#[derive(Serialize)]
#[serde(untagged)]
enum Tree {
    Value(Box<RawValue>),
    Fields(BTreeMap<String, Tree>),
}

impl Default for Tree {
    fn default() -> Self {
        Self::Fields(BTreeMap::new())
    }
}

impl Tree {
    fn set(&mut self, path: &[&str], json: String) {
        match (path.split_first(), self) {
            (Some((&name, rest)), Self::Fields(fields)) => {
                fields.entry(name.to_owned()).or_default().set(rest, json)
            }
            (_, own) => *own = Self::Value(RawValue::from_string(json).expect("it is JSON")),
        }
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Stats {
    num_records: u64,
    min_values: Tree,
    max_values: Tree,
    null_count: Tree,
}

/// How many columns of a table with this `metadata` have statistics.
pub(super) fn indexed_columns(metadata: Option<&Metadata>) -> usize {
    let said = metadata
        .and_then(|it| it.property("delta.dataSkippingNumIndexedCols")?.parse::<i64>().ok());
    said.map_or(INDEXED_COLUMNS, |count| count.try_into().unwrap_or(usize::MAX))
}

/// The entry of `file`, whose path within the table is `name`.
pub(super) fn describe(
    file: &TableFile,
    name: &str,
    partition_values: PartitionValues,
    indexed_columns: usize,
) -> Result<DataFile> {
    let (mut stats, mut count) = (Stats { num_records: file.rows(), ..Stats::default() }, 0);
    file.each_statistic(|path, leaf, nulls, groups| {
        if partition_values.contains_key(path[0]) || count == indexed_columns {
            return;
        }
        count += 1;
        nulls.inspect(|nulls| stats.null_count.set(path, nulls.to_string()));
        let limits =
            groups.iter().map(|&it| Limits::of_statistics(it)).fold(Limits::NOTHING, Limits::union);
        let spelled = limits
            .range
            .and_then(|(min, max)| to_json(min, leaf, false).zip(to_json(max, leaf, true)));
        if let Some((min, max)) = spelled {
            stats.min_values.set(path, min);
            stats.max_values.set(path, max);
        }
    })?;
    Ok(DataFile {
        path: encode(name),
        partition_values,
        size: file.input().len,
        modification_time: now(),
        stats: Some(serde_json::to_string(&stats).expect("it is plain data")),
        deletion_vector: None,
    })
}

/// `None` for a limit that JSON has no spelling of, or that no reader uses.
fn to_json(limit: Limit, leaf: LeafType, is_max: bool) -> Option<String> {
    let quoted = |text: String| serde_json::to_string(&text).ok();
    match (&limit, leaf) {
        // Readers expect milliseconds, and not all allow for a greatest value that was cut.
        (Limit::Number(micros), LeafType::Timestamp(..)) => {
            let millis = (micros + if is_max { MICROS_IN_A_MILLI - 1 } else { 0 })
                .div_euclid(MICROS_IN_A_MILLI);
            let text = Limit::Number(millis * MICROS_IN_A_MILLI).spell(leaf)?.replace(' ', "T");
            let (time, zone) = text.split_at(text.find('Z').unwrap_or(text.len()));
            quoted(format!("{}{zone}", time.strip_suffix("000")?))
        }
        (_, LeafType::Text | LeafType::Json | LeafType::Date) => quoted(limit.spell(leaf)?),
        (Limit::Float(float), _) if !float.is_finite() => None,
        (Limit::Bytes(_), _) => None,
        _ => limit.spell(leaf),
    }
}
