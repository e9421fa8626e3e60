//! Where in a value a record, or a field of one, may be. References make no difference.

use std::collections::BTreeSet;

use syn::Ident;

use super::places::{Container, PlaceId, Places, Use};

#[derive(Clone, Default, PartialEq)]
pub enum Holding {
    /// Nothing that is followed. Whatever went into it has been kept whole.
    #[default]
    Nothing,
    /// It is one of these.
    OneOf(BTreeSet<PlaceId>),
    Tuple(Vec<Holding>),
    In(Container, Box<Holding>),
}

impl Holding {
    pub fn one_of(places: impl IntoIterator<Item = PlaceId>) -> Self {
        let places = BTreeSet::from_iter(places);
        if places.is_empty() { Self::Nothing } else { Self::OneOf(places) }
    }

    pub fn tuple(elements: impl Into<Vec<Self>>) -> Self {
        let elements = elements.into();
        if elements.iter().all(Self::is_nothing) { Self::Nothing } else { Self::Tuple(elements) }
    }

    /// A pair whose key has been kept whole.
    pub fn keyed(self) -> Self {
        Self::tuple([Self::Nothing, self])
    }

    pub fn within(self, container: Container) -> Self {
        if self.is_nothing() { self } else { Self::In(container, self.into()) }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Nothing)
    }

    pub fn places(&self) -> Vec<PlaceId> {
        match self {
            Self::Nothing => Vec::new(),
            Self::OneOf(places) => places.iter().copied().collect(),
            Self::Tuple(elements) => elements.iter().flat_map(Self::places).collect(),
            Self::In(_, inner) => inner.places(),
        }
    }
}

impl Places {
    /// All of `value` may be read `by` something. Whatever that makes of it holds nothing new.
    pub fn read_all(&mut self, value: &Holding, by: &Use) -> Holding {
        value.places().into_iter().for_each(|place| self.keep_whole(place, by));
        Holding::Nothing
    }

    /// A value that is `one` or `other`.
    pub fn either(&mut self, one: Holding, other: Holding, by: &Use) -> Holding {
        match (one, other) {
            (Holding::Nothing, only) | (only, Holding::Nothing) => only,
            (Holding::OneOf(one), Holding::OneOf(other)) => Holding::OneOf(&one | &other),
            (Holding::Tuple(one), Holding::Tuple(other)) if one.len() == other.len() => {
                let pairs = one.into_iter().zip(other);
                Holding::Tuple(pairs.map(|(one, other)| self.either(one, other, by)).collect())
            }
            (Holding::In(container, one), Holding::In(same, other)) if container == same => {
                self.either(*one, *other, by).within(container)
            }
            (one, other) => self.read_all(&Holding::Tuple(vec![one, other]), by),
        }
    }

    pub fn field_of(&mut self, value: &Holding, name: &Ident, by: &Use) -> Holding {
        let Holding::OneOf(places) = value else { return self.read_all(value, by) };
        Holding::one_of(places.iter().filter_map(|&place| self.field(place, name)))
    }

    /// The `len` elements of a tuple.
    pub fn elements(&mut self, value: Holding, len: usize, by: &Use) -> Vec<Holding> {
        match value {
            Holding::Tuple(elements) if elements.len() == len => elements,
            other => vec![self.read_all(&other, by); len],
        }
    }

    pub fn halves(&mut self, pair: Holding, by: &Use) -> [Holding; 2] {
        self.elements(pair, 2, by).try_into().unwrap_or_default()
    }

    /// What iterating over `value`, or unwrapping it, gives.
    pub fn items(&mut self, value: Holding, by: &Use) -> Holding {
        if let Holding::In(_, inner) = value { *inner } else { self.read_all(&value, by) }
    }
}
