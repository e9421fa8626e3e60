//! Records and their fields, and what is read of each.

use proc_macro2::Span;
use syn::Ident;

use crate::syntax::same_name;

flume_plan::ids! {
    PlaceId;
}

/// A source's record, a record as it comes out of one shuffle, or a field of either.
#[derive(Default)]
pub struct Place {
    pub fields: Vec<(Ident, PlaceId)>,
    /// The first use that may read any part of it.
    pub whole: Option<Use>,
    /// For a field, how many times closures name it.
    pub uses: usize,
    /// Whether it is shuffled or stored.
    pub is_sent: bool,
    /// The name of its struct, if the source says.
    pub type_name: Option<Ident>,
    /// What it was before a shuffle. Whatever is read of it is read of those.
    upstream: Vec<PlaceId>,
}

/// A type whose methods are known, because an operator or the syntax says what it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Option,
    /// The `Ok` of a `Result`.
    Ok,
    Iterator,
    /// Also a slice.
    Vec,
    /// A `String`, which holds no record.
    Text,
}

/// Something that is done with a value, for the plan to name.
#[derive(Clone)]
pub struct Use {
    pub what: String,
    pub span: Span,
}

impl Use {
    pub fn new(what: impl Into<String>, span: Span) -> Self {
        Self { what: what.into(), span }
    }
}

#[derive(Default)]
pub struct Places {
    all: Vec<Place>,
    /// The methods that were taken for standard ones, which rustc is to confirm.
    pub methods: Vec<(Container, Ident)>,
}

impl std::ops::Index<PlaceId> for Places {
    type Output = Place;

    fn index(&self, id: PlaceId) -> &Place {
        &self.all[id.0]
    }
}

impl Places {
    fn add(&mut self, place: Place) -> PlaceId {
        self.all.push(place);
        PlaceId(self.all.len() - 1)
    }

    pub fn record(&mut self, type_name: Option<Ident>) -> PlaceId {
        self.add(Place { type_name, ..Place::default() })
    }

    /// What any of `upstream` becomes after a shuffle.
    pub fn shuffled(&mut self, upstream: Vec<PlaceId>) -> PlaceId {
        let type_name = upstream.iter().find_map(|&id| self[id].type_name.clone());
        self.add(Place { type_name, upstream, ..Place::default() })
    }

    /// `None` if all of `parent` is read anyway.
    pub fn field(&mut self, parent: PlaceId, name: &Ident) -> Option<PlaceId> {
        if self[parent].whole.is_some() {
            return None;
        }
        let known = self[parent].fields.iter().find(|(other, _)| same_name(other, name));
        if let Some(&(_, field)) = known {
            self.all[field.0].uses += 1;
            return Some(field);
        }
        let upstream = self[parent].upstream.clone();
        let upstream = upstream.into_iter().filter_map(|id| self.field(id, name)).collect();
        let field = self.add(Place { upstream, uses: 1, ..Place::default() });
        self.all[parent.0].fields.push((name.clone(), field));
        Some(field)
    }

    pub fn keep_whole(&mut self, id: PlaceId, by: &Use) {
        if self[id].whole.is_none() {
            self.all[id.0].whole = Some(by.clone());
            self[id].upstream.clone().into_iter().for_each(|id| self.keep_whole(id, by));
        }
    }

    pub fn send(&mut self, id: PlaceId) {
        if !std::mem::replace(&mut self.all[id.0].is_sent, true) {
            self[id].upstream.clone().into_iter().for_each(|id| self.send(id));
        }
    }
}
