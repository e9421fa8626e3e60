//! The type of a column, which may have others nested in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::name_index::NameIndex;
use crate::record::description::{Description, Structure};
use crate::record::leaf_type::LeafType;
use crate::record::scalar::Scalar;

/// The type of a column, with all that is nested in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DataType {
    Leaf(LeafType),
    List(Box<DataType>),
    Map(Box<DataType>, Box<DataType>),
    Struct(Vec<(String, DataType)>),
}

impl DataType {
    /// That of a column which has had only nulls.
    pub const UNKNOWN: Self = Self::Leaf(LeafType::Unknown);

    /// The columns of records of this type, whose tuples are laid flat.
    pub fn of_record(record: &Description, scale: u8) -> Self {
        fn flat(value: &Description) -> Vec<&Description> {
            let Structure::Tuple(parts) = &value.structure else { return vec![value] };
            parts.iter().flat_map(flat).collect()
        }
        let of = |value| Self::of_description(value, scale);
        match record.structure {
            Structure::Struct(_) => of(record),
            Structure::Tuple(_) => Self::Struct(numbered(flat(record).into_iter().map(of))),
            Structure::Map(..) | Structure::Flattened | Structure::Row => Self::UNKNOWN,
            Structure::Any | Structure::Unknown => Self::UNKNOWN,
            _ => Self::Struct(vec![("value".to_owned(), of(record))]),
        }
    }

    /// What a record's type says of a value in it. Decimals get `scale`.
    pub fn of_description(value: &Description, scale: u8) -> Self {
        let inner = |value| Self::of_description(value, scale);
        match &value.structure {
            _ if value.is::<serde_json::Value>() => Self::Leaf(LeafType::Json),
            // The user's own code may write these as text or as any number.
            Structure::Scalar(
                Scalar::Date
                | Scalar::Time
                | Scalar::DateTime
                | Scalar::DateTimeUtc
                | Scalar::DateTimeOffset
                | Scalar::Decimal,
            ) if !value.is_standard => Self::UNKNOWN,
            Structure::Scalar(Scalar::Decimal) => Self::Leaf(LeafType::decimal(scale)),
            Structure::Scalar(scalar) => Self::Leaf(LeafType::of_scalar(*scalar)),
            Structure::Option(value) => inner(value),
            Structure::List(entry) => Self::List(inner(entry).into()),
            Structure::Map(key, value) => Self::Map(inner(key).into(), inner(value).into()),
            Structure::Tuple(parts) if !parts.is_empty() => {
                Self::Struct(numbered(parts.iter().map(inner)))
            }
            Structure::Struct(fields) if !fields.is_empty() => Self::Struct(
                fields.iter().map(|field| (field.name.to_owned(), inner(&field.value))).collect(),
            ),
            Structure::Enum(variants) if variants.iter().all(|variant| variant.value.is_none()) => {
                Self::Leaf(LeafType::Text)
            }
            _ => Self::UNKNOWN,
        }
    }

    /// Widens this type to hold values of `other` too. Fails with the name of the column at fault.
    pub fn merge(&mut self, other: &Self, name: &str) -> Result<(), String> {
        match (&mut *self, other) {
            (_, Self::Leaf(LeafType::Unknown)) => {}
            (Self::Leaf(LeafType::Unknown), _) => *self = other.clone(),
            (Self::Leaf(own), Self::Leaf(other)) => *own = own.merge(*other).ok_or(name)?,
            (Self::List(own), Self::List(other)) => own.merge(other, name)?,
            (Self::Map(key, value), Self::Map(other_key, other_value)) => {
                key.merge(other_key, name)?;
                value.merge(other_value, name)?;
            }
            (Self::Struct(fields), Self::Struct(others)) => {
                let mut places = NameIndex::default();
                for (at, (name, other)) in others.iter().enumerate() {
                    match places.find(fields, |field| &field.0, name, at) {
                        Some(at) => fields[at].1.merge(other, name)?,
                        None => fields.push((name.clone(), other.clone())),
                    }
                }
            }
            _ => return Err(name.to_owned()),
        }
        Ok(())
    }

    /// Calls `change` with each part of this type, outermost first, that `other` has a part beside.
    pub fn beside(&mut self, other: &Self, change: &impl Fn(&mut Self, &Self)) {
        change(self, other);
        match (self, other) {
            (Self::List(own), Self::List(other)) => own.beside(other, change),
            (Self::Map(key, value), Self::Map(other_key, other_value)) => {
                key.beside(other_key, change);
                value.beside(other_value, change);
            }
            (Self::Struct(fields), Self::Struct(others)) => {
                let mut places = NameIndex::default();
                for (at, (name, own)) in fields.iter_mut().enumerate() {
                    places
                        .find(others, |field| &field.0, name, at)
                        .inspect(|&at| own.beside(&others[at].1, change));
                }
            }
            _ => {}
        }
    }

    /// Calls `visit` with each leaf and its path, such as `lines[].price`.
    pub fn each_leaf(&mut self, path: &str, visit: &mut dyn FnMut(&str, &mut LeafType)) {
        match self {
            Self::Leaf(leaf) => visit(path, leaf),
            Self::List(entry) => entry.each_leaf(&entry_path(path), visit),
            Self::Map(key, value) => {
                key.each_leaf(&field_path(path, "key"), visit);
                value.each_leaf(&field_path(path, "value"), visit);
            }
            Self::Struct(fields) => fields
                .iter_mut()
                .for_each(|(name, field)| field.each_leaf(&field_path(path, name), visit)),
        }
    }

    /// The type of each leaf of a row, by its path.
    pub fn leaves(&self) -> BTreeMap<String, LeafType> {
        let mut leaves = BTreeMap::new();
        if *self != Self::UNKNOWN {
            self.clone().each_leaf("", &mut |path, leaf| _ = leaves.insert(path.to_owned(), *leaf));
        }
        leaves
    }

    /// Leaves out those that have never had a value.
    pub fn typed_leaves(&self) -> BTreeMap<String, LeafType> {
        let mut leaves = self.leaves();
        leaves.retain(|_, leaf| *leaf != LeafType::Unknown);
        leaves
    }

    /// The fields of a struct, such as a whole row.
    pub fn fields(&self) -> &[(String, Self)] {
        if let Self::Struct(fields) = self { fields } else { &[] }
    }
}

/// The path of a struct's field.
pub fn field_path(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}

/// The path of a list's entries.
pub fn entry_path(list: &str) -> String {
    format!("{list}[]")
}

/// The name of a tuple's column.
pub fn column_name_at(index: usize) -> String {
    format!("column{index}")
}

fn numbered(types: impl Iterator<Item = DataType>) -> Vec<(String, DataType)> {
    types.enumerate().map(|(index, own)| (column_name_at(index), own)).collect()
}
