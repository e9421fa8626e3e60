//! The partitions that `.replace_where(..)` names.

use std::collections::{BTreeMap, BTreeSet};

use flume_core::record::DateOrDecimal;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::partition::loose_spelling;
use super::scalar::write_scalar;
use crate::store::partition::PartitionColumn;

/// The values of each named column, as folders spell them once decoded. Null is empty.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NamedPartitions(BTreeMap<String, BTreeSet<String>>);

impl NamedPartitions {
    pub(crate) fn add(
        &mut self,
        column: &str,
        values: impl IntoIterator<Item: Serialize>,
    ) -> Result<(), String> {
        let texts = values.into_iter().map(|value| {
            let mut text = String::new();
            write_scalar(&value, &mut text).map_err(|reason| {
                format!(
                    "a value of `.replace_where({column:?}, ..)` cannot name a folder: {reason}"
                )
            })?;
            // Folders have a space where serde has a `T`.
            let is_date_time =
                matches!(DateOrDecimal::take(&value), Some(Some(DateOrDecimal::DateTime(_))));
            Ok(if is_date_time { text.replace('T', " ") } else { text })
        });
        match self.0.insert(column.to_owned(), texts.collect::<Result<_, String>>()?) {
            None => Ok(()),
            Some(_) => Err(format!(
                "it has `.replace_where({column:?}, ..)` twice; give all the values in one list"
            )),
        }
    }

    pub(crate) fn is_given(&self) -> bool {
        !self.0.is_empty()
    }

    /// Each named column with its values. Null is empty.
    pub fn values(&self) -> &BTreeMap<String, BTreeSet<String>> {
        &self.0
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Whether `folder`, a path within the table, is one of them or lies in one.
    pub fn contains(&self, folder: &str) -> bool {
        self.0.iter().all(|(column, values)| {
            value_in(folder, column).is_some_and(|value| values.contains(&value))
        })
    }

    /// Whether one of them may be `folder`, lie in it or hold it.
    pub(crate) fn may_be_in(&self, folder: &str) -> bool {
        self.0.iter().all(|(column, values)| {
            value_in(folder, column).is_none_or(|value| values.contains(&value))
        })
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().all(|(column, values)| {
            other.0.get(column).is_none_or(|theirs| !theirs.is_disjoint(values))
        })
    }

    /// Whether each column has a value that passes `test`.
    pub(crate) fn may_pass(&self, test: impl Fn(&[PartitionColumn]) -> bool) -> bool {
        self.0.iter().all(|(name, values)| {
            let column = |value: &String| PartitionColumn::of_folder(&level(name, value));
            values.iter().any(|value| test(column(value).as_slice()))
        })
    }

    /// Refuses a table whose `folders` lack a column, or spell one of its values another way, since
    /// their rows would stay.
    pub(crate) fn check_table(&self, folders: &BTreeSet<&str>) -> Result<(), String> {
        let loose = |value: &str| loose_spelling(&level("_", value));
        for (column, values) in &self.0 {
            let theirs: BTreeSet<_> =
                folders.iter().filter_map(|at| value_in(at, column)).collect();
            if theirs.is_empty() && !folders.is_empty() {
                return Err(format!(
                    "`.replace_where({column:?}, ..)` needs folders named `{column}=..`, and the \
                     table has none"
                ));
            }
            let absent: BTreeMap<_, _> =
                values.difference(&theirs).map(|v| (loose(v), v)).collect();
            if let Some((old, new)) =
                theirs.difference(values).find_map(|old| Some((old, absent.get(&loose(old))?)))
            {
                return Err(format!(
                    "`.replace_where(..)` names {column}={new}, and the table has {column}={old}, \
                     which would keep its old rows; spell the value as the table does"
                ));
            }
        }
        Ok(())
    }

    /// Refuses rows for a `folder` that is not among them.
    pub(crate) fn check(&self, folder: &str) -> Result<(), String> {
        if self.contains(folder) {
            return Ok(());
        }
        Err(format!(
            "a row belongs in {folder}, which `.replace_where(..)` does not name; name that \
             partition too, or filter its rows out"
        ))
    }
}

/// A name for a folder that decodes to this column and value.
fn level(column: &str, value: &str) -> String {
    let [column, value] = [column, value].map(|text| utf8_percent_encode(text, NON_ALPHANUMERIC));
    format!("{column}={value}")
}

fn value_in(folder: &str, column: &str) -> Option<String> {
    let mut levels = folder.split('/').filter_map(PartitionColumn::of_folder);
    Some(levels.rfind(|level| level.name == column)?.value.unwrap_or_default())
}
