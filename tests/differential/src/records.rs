//! The structs that generated programs hold.

use serde::{Deserialize, Serialize};

pub use crate::disguised::{Audited, Staffed, Swapped};
pub use crate::sale::{Cells, Label, Sale};

#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Item {
    pub id: u64,
    pub name: String,
    pub note: Option<i16>,
    pub shape: Shape,
    pub tags: Vec<u8>,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shape {
    Point,
    Line(u32),
    Box { wide: bool, label: char },
}

impl Item {
    pub fn new(id: u64) -> Self {
        let shape = match id % 5 {
            0 | 1 => Shape::Point,
            2 => Shape::Line(id as u32),
            _ => Shape::Box { wide: id % 2 == 1, label: 'é' },
        };
        Self {
            id,
            name: "né".repeat(id as usize % 7),
            note: (id % 3 == 1).then_some(100 - (id % 1000) as i16),
            shape,
            tags: (0..id as u8 % 4).collect(),
        }
    }
}

/// An item that writes only some of its fields, so that their positions do not identify them.
#[derive(Clone, Serialize, Deserialize)]
pub struct SparseItem {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<i16>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<u8>,
    #[serde(rename = "others")]
    rest: (u64, String, Shape),
}

impl From<Item> for SparseItem {
    fn from(Item { id, name, note, shape, tags }: Item) -> Self {
        Self { note, tags, rest: (id, name, shape) }
    }
}

impl From<SparseItem> for Item {
    fn from(SparseItem { note, tags, rest: (id, name, shape) }: SparseItem) -> Self {
        Self { id, name, note, shape, tags }
    }
}
