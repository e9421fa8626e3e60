//! Finds the columns that a name stands for.

use super::columns::Column;

/// How a column answers to a name. The better way is the lesser.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    Exact,
    /// It differs only in case and surrounding space, as a field may from a header.
    Loose,
}

impl Match {
    /// The first of `columns` that answers to `name` best, and how.
    #[inline]
    pub(super) fn best<'c>(
        columns: impl Iterator<Item = (usize, &'c Column)>,
        name: &str,
    ) -> Option<(Self, usize)> {
        let mut loose = None;
        for (at, column) in columns {
            match Self::of(column, name) {
                Some(Self::Exact) => return Some((Self::Exact, at)),
                way => loose = loose.or(way.map(|way| (way, at))),
            }
        }
        loose
    }

    #[inline]
    fn of(column: &Column, name: &str) -> Option<Self> {
        if column.name == name {
            return Some(Self::Exact);
        }
        let is_like =
            column.name.len() >= name.len() && column.name.trim().eq_ignore_ascii_case(name);
        is_like.then_some(Self::Loose)
    }
}
