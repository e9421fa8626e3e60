//! Columns of shapes: GeoParquet's metadata, and Parquet's own types for them.

use std::collections::BTreeMap;

use parquet::basic::LogicalType;
use parquet::schema::types::Type;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(super) const KEY: &str = "geo";

/// What GeoParquet says of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct GeoColumn {
    version: String,
    is_primary: bool,
    /// JSON text.
    description: String,
}

#[derive(Deserialize)]
struct GeoFile {
    version: String,
    primary_column: String,
    columns: BTreeMap<String, Map<String, Value>>,
}

impl GeoColumn {
    fn description(&self) -> Map<String, Value> {
        serde_json::from_str(&self.description).unwrap_or_default()
    }

    /// What decides which place a value stands for.
    pub(super) fn meaning(&self) -> [Option<Value>; 4] {
        let mut description = self.description();
        ["encoding", "crs", "edges", "epoch"].map(|key| description.remove(key))
    }

    /// The same, but with no promise of which kinds of shapes there are.
    pub(super) fn of_any_shapes(&self) -> Self {
        let mut description = self.description();
        description.insert("geometry_types".to_owned(), json!([]));
        description.remove("orientation");
        Self { description: Value::Object(description).to_string(), ..self.clone() }
    }
}

pub(super) fn decode(text: &str) -> BTreeMap<String, GeoColumn> {
    let Ok(GeoFile { version, primary_column, columns }) = serde_json::from_str(text) else {
        return BTreeMap::new();
    };
    let column = |(name, mut description): (String, Map<String, Value>)| {
        // These are about one file's rows, and about its other columns.
        description.retain(|key, _| key != "bbox" && key != "covering");
        let (is_primary, description) = (name == primary_column, Value::Object(description));
        (
            name,
            GeoColumn {
                version: version.clone(),
                is_primary,
                description: description.to_string(),
            },
        )
    };
    columns.into_iter().map(column).collect()
}

/// `None` if there are no `columns`.
pub(super) fn encode<'c>(
    columns: impl Iterator<Item = (&'c String, &'c GeoColumn)> + Clone,
) -> Option<String> {
    let (name, primary) = columns.clone().min_by_key(|(_, column)| !column.is_primary)?;
    let columns: BTreeMap<_, _> = columns.map(|(name, it)| (name, it.description())).collect();
    Some(
        json!({"version": primary.version, "primary_column": name, "columns": columns}).to_string(),
    )
}

/// Parquet's `GEOMETRY` or `GEOGRAPHY`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Geometry {
    crs: Option<String>,
    /// For a geography, how its edges curve.
    edges: Option<String>,
}

impl Geometry {
    pub(super) fn of(field: &Type) -> Option<Self> {
        match field.get_basic_info().logical_type_ref()? {
            LogicalType::Geometry(flat) => Some(Self { crs: flat.crs.clone(), edges: None }),
            LogicalType::Geography(round) => {
                let edges = round.algorithm().map(|algorithm| algorithm.to_string());
                Some(Self { crs: round.crs.clone(), edges })
            }
            _ => None,
        }
    }

    pub(crate) fn logical_type(&self) -> LogicalType {
        match &self.edges {
            None => LogicalType::geometry(self.crs.clone()),
            Some(edges) => LogicalType::geography(self.crs.clone(), edges.parse().ok()),
        }
    }
}
