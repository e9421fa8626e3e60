//! What every process that writes a sink needs to know of its columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use flume_core::record::Scalar;
use serde::{Deserialize, Serialize};

use super::leaf::Origin;
use super::schema::UNKNOWN;
use super::table_columns::TableColumns;
use crate::types::{DataType, LeafType};
use flume_io::Compression;
use flume_io::schema::Schema;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(super) compression: Compression,
    pub(super) header: Option<Vec<String>>,
    /// The types that values must fit, by the paths of their columns.
    pub(super) fixed: BTreeMap<String, (LeafType, Origin)>,
    /// What the record's type says of the columns. It comes from `Deserialize`, which may differ
    /// from `Serialize`, so it is used only where there are no values.
    pub(super) expected: DataType,
    /// The record's types that stand for a date, a time or a decimal, by their names.
    pub(super) wrappers: BTreeMap<String, Scalar>,
    /// The columns and metadata of the `Row`s' source, if the sink gets those unchanged.
    pub(super) source: Arc<Schema>,
    pub(super) table_columns: TableColumns,
    /// The least number of places that a column of `Decimal`s has.
    pub(super) decimal_scale: u8,
    /// The most memory that rows may take while small row groups are joined.
    pub(super) memory: usize,
}

impl Settings {
    /// Gives a type to each column that has had no value.
    pub(super) fn complete(&self, row: &mut DataType) {
        row.beside(&self.expected, &|own, expected| {
            if *own == UNKNOWN {
                *own = expected.clone();
            }
        });
        row.each_leaf("", &mut |path, leaf| {
            *leaf = self.fixed.get(path).map_or(*leaf, |&(fixed, _)| fixed)
        });
    }
}
