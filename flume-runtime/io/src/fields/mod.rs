//! The fields of a record that no closure reads, which a reader or a shuffle may leave out.
//!
//! The macro knows which fields the closures name, but not what serde calls them, nor whether a `Drop`
//! or a `Deref` reads others. Generated code therefore shows each named field to this module, which
//! finds it in the record's description. Whatever it cannot prove unread counts as read.

mod probes;
mod uses;

use flume_core::record::Field;

pub(crate) mod generated {
    pub use super::probes::{Declared, Sent};
    pub use super::uses::{NamedFields, late_fields, left_out_fields, part_of, unread_fields};
}

/// The fields of a struct that are not read whole, in the order of its description.
#[derive(Clone, Default)]
pub struct Unread {
    fields: Vec<UnreadField>,
    /// If the struct can be built by its named fields, the position of each in the order of their naming.
    pub by_named_fields: Option<Vec<usize>>,
}

/// A field that is not read whole.
#[derive(Clone)]
pub struct UnreadField {
    /// Its place among the fields of its struct.
    pub position: usize,
    /// Its description.
    pub field: &'static Field,
    /// What is unread inside it. If that is nothing, the field itself is, and it has a
    /// [`Field::blank_scalar`].
    pub inside: Unread,
}

impl Unread {
    /// Whether every field is read.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// The field that answers to `name`.
    #[must_use]
    pub fn named(&self, name: &str) -> Option<&UnreadField> {
        self.fields.iter().find(|unread| unread.field.names.contains(&name))
    }

    /// The fields of which nothing is read.
    pub fn scalars(&self) -> impl Iterator<Item = &UnreadField> {
        self.fields.iter().filter(|unread| unread.inside.is_empty())
    }

    /// A bit for each of the [`Self::scalars`] among the first 64 fields.
    #[must_use]
    pub fn bits(&self) -> u64 {
        self.scalars().filter_map(|it| 1_u64.checked_shl(it.position.try_into().ok()?)).sum()
    }

    /// Such as `tax` and `address.zip`.
    fn paths(&self) -> Vec<String> {
        let paths = |UnreadField { field, inside, .. }: &UnreadField| match inside.is_empty() {
            true => vec![field.name.to_owned()],
            false => inside.paths().iter().map(|path| format!("{}.{path}", field.name)).collect(),
        };
        self.fields.iter().flat_map(paths).collect()
    }
}
