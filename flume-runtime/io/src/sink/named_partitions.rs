//! The partitions that `.replace_where(..)` names.

use std::collections::{BTreeMap, BTreeSet};

use flume_core::record::Known;
use serde::{Deserialize, Serialize};

use super::scalar::write_scalar;
use crate::store::partition::PartitionColumn;

/// The values of each named column, as folders spell them once decoded. Null is empty.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct NamedPartitions(BTreeMap<String, BTreeSet<String>>);

impl NamedPartitions {
    pub(super) fn add(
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
            let is_date_time = matches!(Known::take(&value), Some(Some(Known::DateTime(_))));
            Ok(if is_date_time { text.replace('T', " ") } else { text })
        });
        match self.0.insert(column.to_owned(), texts.collect::<Result<_, String>>()?) {
            None => Ok(()),
            Some(_) => Err(format!(
                "it has `.replace_where({column:?}, ..)` twice; give all the values in one list"
            )),
        }
    }

    pub(super) fn is_given(&self) -> bool {
        !self.0.is_empty()
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Whether `folder`, a path within the table, is one of them or lies in one.
    pub(super) fn contains(&self, folder: &str) -> bool {
        self.0.iter().all(|(column, values)| {
            value_in(folder, column).is_some_and(|value| values.contains(&value))
        })
    }

    /// Refuses rows for a `folder` that is not among them.
    pub(super) fn check(&self, folder: &str) -> Result<(), String> {
        if self.contains(folder) {
            return Ok(());
        }
        Err(format!(
            "a row belongs in {folder}, which `.replace_where(..)` does not name; name that \
             partition too, or filter its rows out"
        ))
    }
}

fn value_in(folder: &str, column: &str) -> Option<String> {
    let mut levels = folder.split('/').filter_map(PartitionColumn::of_folder);
    Some(levels.rfind(|level| level.name == column)?.value.unwrap_or_default())
}
