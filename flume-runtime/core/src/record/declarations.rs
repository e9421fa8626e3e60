//! What discovery learns of each Rust type inside a record, which a description merges away.

use std::collections::BTreeMap;

use super::description::Structure;

/// The room that a type takes in memory.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    pub(crate) size: usize,
    pub(crate) align: usize,
    /// Whether some bit pattern is no value of it, as for a `bool` or a reference.
    pub(crate) has_niche: bool,
}

impl Footprint {
    pub(super) fn of<T>() -> Self {
        let has_niche = size_of::<Option<T>>() == size_of::<T>();
        Self { size: size_of::<T>(), align: align_of::<T>(), has_niche }
    }
}

/// One type, as its `Deserialize` shows it.
#[derive(Default)]
pub(crate) struct Declaration {
    pub(crate) footprint: Option<Footprint>,
    /// Its parts, if serde derived the visitor. A newtype struct is a tuple of one.
    pub(crate) derived: Option<Structure>,
    /// Whether it reads any value and then picks what to be, as an untagged enum does.
    pub(crate) is_guessed: bool,
}

/// By the names of the types.
pub(crate) type Declarations = BTreeMap<&'static str, Declaration>;
