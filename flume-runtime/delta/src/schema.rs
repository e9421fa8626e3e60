//! A table's schema as its log spells it, and as the Parquet crate takes it.

use std::collections::BTreeMap;

use flume_core::record::{DataType, LeafType, Unit, Zone, field_path};
use flume_parquet::table::{Declared, DeclaredShape};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::actions::{Metadata, Protocol};

/// Marks a field whose strings are JSON, which Delta has no type for.
const JSON_MARK: &str = "flume.json";
pub(crate) const LOCAL_TIME: &str = "timestamp_ntz";

const PRIMITIVES: [(&str, LeafType); 13] = [
    ("string", LeafType::Text),
    ("long", LeafType::int(64, true)),
    ("integer", LeafType::int(32, true)),
    ("short", LeafType::int(16, true)),
    ("byte", LeafType::int(8, true)),
    ("float", LeafType::Float),
    ("double", LeafType::Double),
    ("boolean", LeafType::Bool),
    ("binary", LeafType::Binary),
    ("date", LeafType::Date),
    ("timestamp", LeafType::Timestamp(Unit::Micro, Zone::Utc)),
    (LOCAL_TIME, LeafType::Timestamp(Unit::Micro, Zone::Local)),
    ("void", LeafType::Unknown),
];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Field {
    pub(crate) name: String,
    #[serde(rename = "type")]
    kind: Kind,
    nullable: bool,
    #[serde(default)]
    pub(crate) metadata: BTreeMap<String, Json>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Kind {
    Primitive(String),
    Nested(Box<Nested>),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Nested {
    Struct { fields: Vec<Field> },
    Array { element_type: Kind, contains_null: bool },
    Map { key_type: Kind, value_type: Kind, value_contains_null: bool },
}

/// How files name their columns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mapping {
    None,
    Name,
    Id,
}

impl Mapping {
    /// The property means nothing unless the protocol has the feature.
    pub(crate) fn of(metadata: &Metadata, protocol: &Protocol) -> Self {
        let is_supported = protocol.min_reader_version == 2 || protocol.lists("columnMapping");
        match metadata.property("delta.columnMapping.mode").filter(|_| is_supported) {
            Some(mode) if mode.eq_ignore_ascii_case("name") => Self::Name,
            Some(mode) if mode.eq_ignore_ascii_case("id") => Self::Id,
            _ => Self::None,
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Schema(Vec<Field>);

impl Schema {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        match serde_json::from_str(text) {
            Ok(Nested::Struct { fields }) => Ok(Self(fields)),
            Ok(_) => Err("its schema is no struct".to_owned()),
            Err(cause) => Err(format!("its schema cannot be read: {cause}")),
        }
    }

    pub(crate) fn to_text(&self) -> String {
        serde_json::to_string(&Nested::Struct { fields: self.0.clone() }).expect("it is plain data")
    }

    /// Those of a type that we lack have none. [`Self::unsupported`] names them.
    pub(crate) fn columns(&self, mapping: Mapping) -> Vec<Declared> {
        self.0.iter().map(|field| field.declared(mapping)).collect()
    }

    /// Each column that has a type which we cannot read, with that type.
    pub(crate) fn unsupported(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|field| {
            let name = field.kind.primitives().into_iter().find(|name| leaf_of(name).is_none())?;
            Some((field.name.as_str(), name))
        })
    }

    pub(crate) fn has_type(&self, name: &str) -> bool {
        self.0.iter().any(|field| field.kind.primitives().contains(&name))
    }

    /// Every field, at any depth.
    pub(crate) fn fields(&self) -> Vec<&Field> {
        let mut all = Vec::from_iter(&self.0);
        let mut at = 0;
        while let Some(&field) = all.get(at) {
            all.extend(field.kind.fields());
            at += 1;
        }
        all
    }

    /// Adds the columns of `row` that it lacks. The others must have its types.
    pub(crate) fn extended(mut self, row: &DataType) -> Result<Self, String> {
        extend(&mut self.0, row.fields(), "").map(|()| self)
    }

    /// That of `row` alone. A column that stays as it is keeps its comment and constraint.
    pub(crate) fn replaced(self, row: &DataType) -> Result<Self, String> {
        let mut new = Self::default().extended(row)?;
        for field in &mut new.0 {
            let is_same = |old: &&Field| {
                let [old_type, new_type] =
                    [old, &*field].map(|it| it.declared(Mapping::None).data_type());
                old.name == field.name && old_type == new_type
            };
            if let Some(old) = self.0.iter().find(is_same) {
                *field = old.clone();
            }
        }
        let is_reordered =
            new.0.len() == self.0.len() && new.0.iter().all(|it| self.0.contains(it));
        Ok(if is_reordered { self } else { new })
    }
}

fn leaf_of(name: &str) -> Option<LeafType> {
    let known = PRIMITIVES.iter().find(|(own, _)| *own == name).map(|&(_, leaf)| leaf);
    known.or_else(|| LeafType::named(name).filter(|_| name.starts_with("decimal(")))
}

fn name_of(leaf: LeafType, path: &str) -> Result<String, String> {
    let leaf = if leaf == LeafType::Json { LeafType::Text } else { leaf };
    match (leaf, PRIMITIVES.iter().find(|(_, own)| *own == leaf)) {
        (LeafType::Unknown, _) => Err(format!(
            "the column `{path}` has no value to show its type; give it one with `.column_type(..)`"
        )),
        (LeafType::Decimal { .. }, _) => Ok(leaf.to_string()),
        (_, Some((name, _))) => Ok((*name).to_owned()),
        _ => Err(format!("Delta Lake has no type {leaf} for the column `{path}`")),
    }
}

/// Fails if Delta Lake has no such type.
pub(crate) fn check_type(leaf: LeafType, path: &str) -> Result<(), String> {
    name_of(leaf, path).map(drop)
}

impl Field {
    fn declared(&self, mapping: Mapping) -> Declared {
        let shape = self.kind.shape(mapping, self.metadata.contains_key(JSON_MARK));
        let mut declared = Declared::new(&self.name, shape, self.nullable);
        let said = |key| self.metadata.get(key).filter(|_| mapping != Mapping::None);
        if let Some(name) = said("delta.columnMapping.physicalName").and_then(Json::as_str) {
            name.clone_into(&mut declared.stored_name);
        }
        let id = said("delta.columnMapping.id").filter(|_| mapping == Mapping::Id);
        declared.id = id.and_then(Json::as_i64).and_then(|id| id.try_into().ok());
        declared
    }
}

impl Kind {
    fn shape(&self, mapping: Mapping, is_json: bool) -> DeclaredShape {
        let part = |kind: &Self, is_json, is_nullable| {
            Declared::new("element", kind.shape(mapping, is_json), is_nullable)
        };
        match self {
            Self::Primitive(name) => DeclaredShape::Leaf(match leaf_of(name).unwrap_or_default() {
                LeafType::Text if is_json => LeafType::Json,
                other => other,
            }),
            Self::Nested(nested) => match &**nested {
                Nested::Struct { fields } => {
                    DeclaredShape::Struct(fields.iter().map(|it| it.declared(mapping)).collect())
                }
                Nested::Array { element_type, contains_null } => {
                    DeclaredShape::List(part(element_type, is_json, *contains_null).into())
                }
                // Parquet itself keeps a key from being null.
                Nested::Map { key_type, value_type, value_contains_null } => DeclaredShape::Map(
                    [part(key_type, false, true), part(value_type, is_json, *value_contains_null)]
                        .into(),
                ),
            },
        }
    }

    /// The types that are directly in it.
    fn parts(&self) -> Vec<&Self> {
        let Self::Nested(nested) = self else { return Vec::new() };
        match &**nested {
            Nested::Struct { fields } => fields.iter().map(|field| &field.kind).collect(),
            Nested::Array { element_type, .. } => vec![element_type],
            Nested::Map { key_type, value_type, .. } => vec![key_type, value_type],
        }
    }

    fn primitives(&self) -> Vec<&str> {
        match self {
            Self::Primitive(name) => vec![name],
            Self::Nested(_) => self.parts().into_iter().flat_map(Self::primitives).collect(),
        }
    }

    /// Those of the outermost structs in it.
    fn fields(&self) -> Vec<&Field> {
        match self {
            Self::Nested(nested) if let Nested::Struct { fields } = &**nested => {
                Vec::from_iter(fields)
            }
            _ => self.parts().into_iter().flat_map(Self::fields).collect(),
        }
    }

    /// The type of `own`, less the fields of its structs.
    fn outline(own: &DataType, path: &str) -> Result<Self, String> {
        let nested = match own {
            DataType::Leaf(leaf) => return name_of(*leaf, path).map(Self::Primitive),
            DataType::Struct(_) => Nested::Struct { fields: Vec::new() },
            DataType::List(entry) => {
                Nested::Array { element_type: Self::outline(entry, path)?, contains_null: true }
            }
            DataType::Map(key, value) => Nested::Map {
                key_type: Self::outline(key, path)?,
                value_type: Self::outline(value, path)?,
                value_contains_null: true,
            },
        };
        Ok(Self::Nested(nested.into()))
    }

    fn extend(&mut self, new: &DataType, path: &str) -> Result<(), String> {
        let misfit = || match new {
            DataType::Leaf(LeafType::Json) => format!(
                "the new rows' `{path}` is JSON, and the table's is not; read them as a struct"
            ),
            _ => format!("the new rows' `{path}` is not of the table's type for it"),
        };
        match (self, new) {
            (Self::Primitive(name), DataType::Leaf(leaf)) if leaf_of(name) == Some(*leaf) => Ok(()),
            (Self::Primitive(name), DataType::Leaf(LeafType::Json)) if name == "string" => Ok(()),
            (Self::Primitive(_), _) => Err(misfit()),
            (Self::Nested(nested), _) => match (&mut **nested, new) {
                (Nested::Struct { fields }, DataType::Struct(new)) => extend(fields, new, path),
                (Nested::Array { element_type, .. }, DataType::List(new)) => {
                    element_type.extend(new, path)
                }
                (Nested::Map { key_type, value_type, .. }, DataType::Map(key, value)) => {
                    key_type.extend(key, path).and_then(|()| value_type.extend(value, path))
                }
                _ => Err(misfit()),
            },
        }
    }
}

fn holds_json(own: &DataType) -> bool {
    match own {
        DataType::List(inner) | DataType::Map(_, inner) => holds_json(inner),
        _ => *own == DataType::Leaf(LeafType::Json),
    }
}

fn extend(fields: &mut Vec<Field>, new: &[(String, DataType)], parent: &str) -> Result<(), String> {
    let names = fields.iter().map(|field| field.name.to_lowercase());
    let mut places: BTreeMap<_, _> = names.zip(0..).collect();
    for (name, own) in new {
        let path = field_path(parent, name);
        let at = *places.entry(name.to_lowercase()).or_insert(fields.len());
        if at == fields.len() {
            let metadata =
                BTreeMap::from_iter(holds_json(own).then(|| (JSON_MARK.into(), true.into())));
            let kind = Kind::outline(own, &path)?;
            fields.push(Field { name: name.clone(), kind, nullable: true, metadata });
        } else if fields[at].name != *name {
            let other = field_path(parent, &fields[at].name);
            return Err(format!(
                "`{path}` and `{other}` are one column to Delta Lake; spell them alike"
            ));
        }
        fields[at].kind.extend(own, &path)?;
    }
    Ok(())
}
