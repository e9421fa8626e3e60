//! What a source of `Row`s knows of its files besides their rows, for the sinks that get those rows
//! unchanged. It is what lets an output with no rows have its input's columns.

use std::cell::RefCell;
use std::collections::BTreeMap;

use flume_core::record::Column;
use flume_core::stage::Run;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Schema {
    /// Those of all its files, in the order in which they were met.
    pub columns: Vec<Column>,
    /// What all its files say of themselves. `None` before the first file.
    pub metadata: Option<BTreeMap<String, String>>,
    /// Each column's place by its name in lower case, unless one file has two such names.
    places: BTreeMap<String, Option<usize>>,
}

/// By the numbers of their operators.
#[derive(Default)]
struct SourceSchemas(RefCell<BTreeMap<u32, Schema>>);

/// pandas describes a file's index here too, so it differs among files that have the same columns.
pub const PANDAS_KEY: &str = "pandas";

impl Schema {
    pub fn of_file(columns: Vec<Column>, metadata: BTreeMap<String, String>) -> Self {
        let mut places = BTreeMap::new();
        for (at, column) in columns.iter().enumerate() {
            places
                .entry(column.name.to_lowercase())
                .and_modify(|it| *it = None)
                .or_insert(Some(at));
        }
        Self { columns, metadata: Some(metadata), places }
    }

    /// Adds the files that `other` describes.
    pub fn merge(&mut self, other: Self) {
        let Some(other_metadata) = other.metadata else { return };
        let metadata = self.metadata.get_or_insert_with(|| other_metadata.clone());
        metadata.retain(|key, own| {
            other_metadata.get(key).is_some_and(|other| other == own || key == PANDAS_KEY)
        });
        for column in other.columns {
            let key = column.name.to_lowercase();
            let (is_alone, next) = (other.places[&key].is_some(), self.columns.len());
            let place = self.places.entry(key).or_insert(Some(next));
            *place = place.filter(|_| is_alone);
            if place.map_or_else(
                || self.columns.iter().all(|it| it.name != column.name),
                |at| at == next,
            ) {
                self.columns.push(column);
            }
        }
    }

    /// The name of the column that a file calls `name`, perhaps in another case.
    pub fn name_for<'a>(&'a self, name: &'a str) -> &'a str {
        match self.places.get(&name.to_lowercase()) {
            Some(&Some(at)) => &self.columns[at].name,
            _ => name,
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.places.contains_key(&name.to_lowercase())
    }

    /// Makes it known as the schema of the source `operator`.
    pub fn publish(&self, run: &Run, operator: u32) {
        run.attached::<SourceSchemas>().0.borrow_mut().insert(operator, self.clone());
    }

    /// That of the rows of all `sources` together. It is empty unless each has published one.
    pub fn of_sources(run: &Run, sources: &[u32]) -> Self {
        let (known, mut all) = (run.attached::<SourceSchemas>().0.borrow(), Self::default());
        let schemas: Option<Vec<_>> = sources.iter().map(|source| known.get(source)).collect();
        schemas.into_iter().flatten().for_each(|schema| all.merge(schema.clone()));
        all
    }
}
