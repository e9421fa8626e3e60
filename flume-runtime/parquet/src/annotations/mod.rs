//! What a file says of its columns beyond the types that their values are read by: that integers are
//! durations, that text is a category, that bytes are shapes. A `Row` carries it from file to file.

mod arrow;
mod geo;

use std::collections::{BTreeMap, HashMap};

use flume_core::record::{ColumnType, DataType};
use parquet::file::metadata::{FileMetaData, KeyValue};
use polars_arrow_format::ipc::Field;
use serde::{Deserialize, Serialize};

use self::geo::GeoColumn;
pub(super) use self::geo::Geometry;

/// Keys that describe how one file or its writer's own records are laid out.
const OWN_TO_A_FILE: [&str; 8] = [
    arrow::KEY,
    "org.apache.spark.",
    "parquet.",
    "writer.",
    "iceberg.",
    "avro.schema",
    "content_defined_chunking",
    "drill",
];

/// The annotation of one top-level column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Annotation {
    /// It holds only while the column has this type.
    data_type: DataType,
    arrow: Option<Field>,
    geo: Option<GeoColumn>,
    geometry: Option<Geometry>,
}

/// The type that a `Row` gives a file's column.
pub(super) fn stored(data_type: DataType, annotation: Option<&Annotation>) -> ColumnType {
    ColumnType::Stored {
        data_type,
        annotation: annotation.map(|it| serde_json::to_string(it).expect("it is plain data")),
        limits_values: annotation.is_some_and(Annotation::limits_values),
    }
}

impl Annotation {
    /// What a `Row`'s column has kept.
    pub(super) fn of(column: &ColumnType) -> Option<Self> {
        let ColumnType::Stored { annotation, .. } = column else { return None };
        serde_json::from_str(annotation.as_ref()?).ok()
    }

    /// Whether it may limit the column's values, as the variants of one of Polars' enums do.
    fn limits_values(&self) -> bool {
        self.arrow.as_ref().is_some_and(|field| field.custom_metadata.is_some())
    }

    /// Fails if one value would mean two things under the two annotations.
    fn check_meaning(&self, other: &Self, name: &str) -> Result<(), String> {
        fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
            one.zip(other).is_some_and(|(one, other)| one != other)
        }
        let both = [self, other];
        let [meaning, other_meaning] = both.map(|it| it.arrow.as_ref().map(arrow::meaning));
        let [system, other_system] = both.map(|it| it.geo.as_ref().map(GeoColumn::meaning));
        let what = if differ(self.geometry.as_ref(), other.geometry.as_ref())
            || differ(system, other_system)
        {
            "shapes in two coordinate systems or encodings"
        } else if differ(meaning, other_meaning) {
            "durations in two units, or values of two Arrow types"
        } else {
            return Ok(());
        };
        Err(format!(
            "`{name}` would hold {what}; convert the values of one kind, and give them to `Row::set`"
        ))
    }
}

/// The annotations of a file's columns, by their names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Annotations(BTreeMap<String, Annotation>);

impl Annotations {
    /// Those that `file` has for `columns`. Any that cannot be understood is left out.
    pub(super) fn of(file: &FileMetaData, columns: &[(String, DataType)]) -> Self {
        let mut arrow = value_of(file, arrow::KEY).map(arrow::decode).unwrap_or_default();
        let mut geo = value_of(file, geo::KEY).map(geo::decode).unwrap_or_default();
        let fields = file.schema().get_fields().iter();
        let mut geometry: HashMap<_, _> =
            fields.filter_map(|field| Some((field.name(), Geometry::of(field)?))).collect();
        let annotated = columns.iter().filter_map(|(name, data_type)| {
            let arrow = arrow.remove(name).and_then(|field| arrow::beyond(data_type, &field));
            let (geo, geometry) = (geo.remove(name), geometry.remove(name.as_str()));
            (arrow.is_some() || geo.is_some() || geometry.is_some()).then(|| {
                (name.clone(), Annotation { data_type: data_type.clone(), arrow, geo, geometry })
            })
        });
        Self(annotated.collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, name: &str) -> Option<&Annotation> {
        self.0.get(name)
    }

    /// Notes that the column `name` has values with this annotation, and keeps what holds for all.
    pub(super) fn add(&mut self, name: &str, other: &Annotation) -> Result<(), String> {
        let Some(own) = self.0.get_mut(name) else {
            self.0.insert(name.to_owned(), other.clone());
            return Ok(());
        };
        own.check_meaning(other, name)?;
        own.arrow = match (own.arrow.take(), &other.arrow) {
            (Some(field), Some(other)) if field != *other => Some(arrow::meaning(&field)),
            (field, other) => field.or_else(|| other.clone()),
        };
        if own.geo != other.geo {
            own.geo = own.geo.as_ref().or(other.geo.as_ref()).map(GeoColumn::of_any_shapes);
        }
        own.geometry = own.geometry.take().or_else(|| other.geometry.clone());
        Ok(())
    }

    pub(super) fn merge(&mut self, other: &Self) -> Result<(), String> {
        other.0.iter().try_for_each(|(name, annotation)| self.add(name, annotation))
    }

    /// Makes these the same as those of the `table` that their rows join, in the columns that it has.
    pub(super) fn conform(
        &mut self,
        table: &Self,
        has: impl Fn(&str) -> bool,
    ) -> Result<(), String> {
        for (name, own) in &self.0 {
            table.get(name).map_or(Ok(()), |theirs| own.check_meaning(theirs, name))?;
        }
        // GeoParquet describes each file by itself, and the table's other readers pass over it.
        self.0.retain(|name, own| !has(name) || own.geo.is_some() && own.geometry.is_none());
        self.0.iter_mut().filter(|(name, _)| has(name)).for_each(|(_, own)| own.arrow = None);
        for (name, theirs) in &table.0 {
            let geo = theirs.geo.as_ref().map(GeoColumn::of_any_shapes);
            self.0.insert(name.clone(), Annotation { geo, ..theirs.clone() });
        }
        Ok(())
    }

    /// Those that hold for `columns`.
    pub(super) fn holding_for(&self, columns: &[(String, DataType)]) -> Self {
        let holding = columns.iter().filter_map(|(name, data_type)| {
            Some((name.clone(), self.get(name).filter(|it| it.data_type == *data_type)?.clone()))
        });
        Self(holding.collect())
    }

    /// The names of the columns that have durations in them.
    pub(super) fn durations(&self) -> impl Iterator<Item = &str> {
        let has = |own: &Annotation| own.arrow.as_ref().is_some_and(arrow::has_duration);
        self.0.iter().filter(move |(_, own)| has(own)).map(|(name, _)| name.as_str())
    }

    pub(super) fn geometry(&self, name: &str) -> Option<&Geometry> {
        self.get(name)?.geometry.as_ref()
    }

    /// What goes in the footer of a file that has `columns`, these annotations and other `metadata`.
    pub(super) fn key_values(
        &self,
        columns: &[(String, DataType)],
        metadata: &BTreeMap<String, String>,
    ) -> Vec<KeyValue> {
        let mut all = metadata.clone();
        let shapes = self.0.iter().filter_map(|(name, it)| Some((name, it.geo.as_ref()?)));
        all.extend(geo::encode(shapes).map(|text| (geo::KEY.to_owned(), text)));
        if self.0.values().any(|annotation| annotation.arrow.is_some()) {
            let field = |name: &str| self.get(name)?.arrow.as_ref();
            all.insert(arrow::KEY.to_owned(), arrow::encode(columns, field, &all));
        }
        all.into_iter().map(|(key, value)| KeyValue::new(key, value)).collect()
    }
}

fn value_of<'f>(file: &'f FileMetaData, key: &str) -> Option<&'f str> {
    file.key_value_metadata()?.iter().find(|pair| pair.key == key)?.value.as_deref()
}

/// What `file` says of itself that would also hold for a copy of its rows.
pub(super) fn other_metadata(file: &FileMetaData) -> BTreeMap<String, String> {
    let pairs = file.key_value_metadata().into_iter().flatten();
    let holds =
        |key: &str| key != geo::KEY && !OWN_TO_A_FILE.iter().any(|own| key.starts_with(own));
    let pairs = pairs.filter(|pair| holds(&pair.key));
    pairs.filter_map(|pair| Some((pair.key.clone(), pair.value.clone()?))).collect()
}
