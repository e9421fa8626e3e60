//! The columns that a table's log declares. Its files may name, order and type theirs otherwise.

use flume_core::record::{DataType, LeafType};
use serde::{Deserialize, Serialize};

/// A column of a table, or a field of a struct in one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub name: String,
    /// What the files call it.
    pub stored_name: String,
    /// Its number in the files, if that counts rather than its name.
    pub id: Option<i32>,
    pub shape: DeclaredShape,
    pub is_nullable: bool,
}

/// The names of entries, keys and values mean nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DeclaredShape {
    Leaf(LeafType),
    List(Box<Declared>),
    Map(Box<[Declared; 2]>),
    Struct(Vec<Declared>),
}

impl Declared {
    /// One that files have by its own name.
    pub fn new(name: &str, shape: DeclaredShape, is_nullable: bool) -> Self {
        Self { name: name.to_owned(), stored_name: name.to_owned(), id: None, shape, is_nullable }
    }

    /// The type of rows that have these columns.
    pub fn row_type(columns: &[Self]) -> DataType {
        DataType::Struct(columns.iter().map(|it| (it.name.clone(), it.data_type())).collect())
    }

    pub fn data_type(&self) -> DataType {
        match &self.shape {
            DeclaredShape::Leaf(leaf) => DataType::Leaf(*leaf),
            DeclaredShape::List(entry) => DataType::List(entry.data_type().into()),
            DeclaredShape::Map(pair) => {
                DataType::Map(pair[0].data_type().into(), pair[1].data_type().into())
            }
            DeclaredShape::Struct(fields) => Self::row_type(fields),
        }
    }

    /// Its type, if it has no parts.
    pub fn leaf(&self) -> Option<LeafType> {
        if let DeclaredShape::Leaf(leaf) = self.shape { Some(leaf) } else { None }
    }

    /// The columns that are directly in it.
    pub fn parts(&self) -> &[Self] {
        match &self.shape {
            DeclaredShape::Leaf(_) => &[],
            DeclaredShape::List(entry) => std::slice::from_ref(entry),
            DeclaredShape::Map(pair) => &pair[..],
            DeclaredShape::Struct(fields) => fields,
        }
    }
}
