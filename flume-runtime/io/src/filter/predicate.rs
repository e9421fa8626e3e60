//! Comparisons of a record's fields with constants.

use std::mem::discriminant;
use std::sync::Arc;

use flume_core::record::Value;

use super::key_set::KeySet;

/// Tests joined by `&&` and `||`.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree<T> {
    /// With no parts, it keeps everything.
    All(Vec<Self>),
    /// With no parts, it keeps nothing.
    Any(Vec<Self>),
    Test(T),
}

impl<T> Tree<T> {
    pub(super) const EVERYTHING: Self = Self::All(Vec::new());

    pub(super) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::All(inner) => inner,
            other => vec![other],
        });
        Self::joined(flat.collect(), Self::All)
    }

    pub(super) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::Any(inner) => inner,
            other => vec![other],
        });
        let flat: Vec<_> = flat.collect();
        if flat.iter().any(Self::keeps_everything) {
            return Self::EVERYTHING;
        }
        Self::joined(flat, Self::Any)
    }

    fn joined(parts: Vec<Self>, join: fn(Vec<Self>) -> Self) -> Self {
        <[Self; 1]>::try_from(parts).map_or_else(join, |[only]| only)
    }

    pub(super) fn keeps_everything(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    /// Whether the whole holds, given which of its tests do.
    pub fn holds(&self, test: &mut impl FnMut(&T) -> bool) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.holds(test)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(test)),
            Self::Test(only) => test(only),
        }
    }

    /// Every test, from left to right.
    pub fn tests(&self) -> Vec<&T> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::tests).collect(),
            Self::Test(only) => vec![only],
        }
    }
}

/// A condition that every record that is wanted meets. The default wants them all.
#[derive(Clone, Debug, PartialEq)]
pub struct Predicate(pub(super) Tree<Term>);

impl Default for Predicate {
    fn default() -> Self {
        Self(Tree::EVERYTHING)
    }
}

/// A test of one field.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// The name that serde knows the field by.
    pub field: String,
    /// With none, every value counts as equal to it.
    pub constant: Option<Constant>,
    pub keeps: Outcomes,
}

/// Which results of comparing the field with the constant pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcomes {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub nan: bool,
    pub null: bool,
}

/// A value of the field's own type.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "only this crate looks inside")]
pub enum Constant {
    /// Anything but text, and never NaN.
    Number(Value<'static>),
    Text(String),
    /// Text that starts with this counts as equal to it.
    Prefix(String),
    /// Each of these integers counts as equal to it.
    Among(Arc<KeySet>),
}

impl Constant {
    /// Whether both are values of one Rust type. A pattern does not say which type its integers have.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let is_whole = |value: &Value<'_>| matches!(value.digits(), Some((_, 0)));
        match (self, other) {
            (Self::Number(own), Self::Number(other)) => {
                discriminant(own) == discriminant(other) || is_whole(own) && is_whole(other)
            }
            _ => discriminant(self) == discriminant(other),
        }
    }
}
