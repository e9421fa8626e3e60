//! Matches a record's names to the columns that `.header(..)` gives.

use super::tree::{Growth, Node, Result};

/// What `.header(..)` does to a record's own names.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Names {
    /// A map's keys come in any order, so the header must have each.
    Kept,
    /// A name that the header lacks is replaced by the one in its position.
    MayBeReplaced,
}

/// The place among a record's columns of its value called `name`, which comes at `position`.
pub(super) fn place_of(
    root: &mut Node,
    name: &str,
    position: usize,
    names: Names,
    growth: &mut Growth<'_>,
) -> Result<usize> {
    let Some(header) = &growth.settings.header else {
        return root.find_or_add(name, position, growth);
    };
    // The root has a field for each name of the header, in order.
    let by_position =
        (names == Names::MayBeReplaced && position < header.len()).then_some(position);
    let found = root.find(name, position).or(by_position);
    found.ok_or_else(|| format!("a record has `{name}`, which `.header(..)` does not name"))
}
