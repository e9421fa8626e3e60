//! Builds a type's description, by exploring one route for each of its parts.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;

use super::declarations::Declarations;
use super::description::{Description, Field, Structure, Variant};
use super::explorer::{Finding, Met, Request, Step, explore};
use super::names::{self, ROW_NAME};
use super::paths::without_wrappers;
use super::scalar::Scalar;
use crate::counter::Tally;

/// Types that refer to each other, as a syntax tree's do, have too many routes to follow them all.
const MAX_PARTS: usize = 20_000;

/// The description of `T`. It is worked out once, and gives no value to any of the user's parsers.
#[must_use]
pub fn describe<'de, T: Deserialize<'de>>() -> &'static Description {
    &cached(typeid::of::<T>(), explore::<T>).0
}

/// The types inside `T`, and `T` itself.
pub(crate) fn declarations<'de, T: Deserialize<'de>>() -> &'static Declarations {
    &cached(typeid::of::<T>(), explore::<T>).1
}

type Discovered = (Description, Declarations);

fn cached(id: TypeId, explore: fn(&[Step]) -> Finding) -> &'static Discovered {
    static DESCRIBED: Mutex<BTreeMap<TypeId, &'static Discovered>> = Mutex::new(BTreeMap::new());
    let described = || DESCRIBED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(description) = described().get(&id) {
        return description;
    }
    let _uncounted = Tally::begin();
    let (route, around, declarations) = (Vec::new(), Vec::new(), Declarations::new());
    let mut discovery = Discovery { explore, route, around, parts: 0, declarations };
    let description = discovery.describe(explore(&[]), None);
    described()
        .entry(id)
        .or_insert_with(|| Box::leak(Box::new((description, discovery.declarations))))
}

struct Discovery {
    explore: fn(&[Step]) -> Finding,
    route: Vec<Step>,
    /// The visitors of the types that the route passes through.
    around: Vec<&'static str>,
    parts: usize,
    declarations: Declarations,
}

fn unknown(type_name: &'static str) -> Description {
    Description { structure: Structure::Unknown, type_name, is_standard: false }
}

impl Discovery {
    fn look(&self, step: Step) -> Finding {
        (self.explore)(&[&self.route[..], &[step]].concat())
    }

    fn part(&mut self, step: Step, declared: Option<Met>) -> Description {
        let finding = self.look(step);
        self.route.push(step);
        let description = self.describe(finding, declared);
        self.route.pop();
        description
    }

    /// `declared` is the type at the end of the route, for when serde does not show it.
    fn describe(&mut self, finding: Finding, declared: Option<Met>) -> Description {
        let Finding { request, built, visitor, .. } = finding;
        let declared = finding.declared.or(declared).unwrap_or(built);
        let type_name = declared.name;
        for Met { name, footprint, .. } in [declared, built] {
            let declaration = self.declarations.entry(name).or_default();
            declaration.footprint = declaration.footprint.or(footprint);
        }
        if let Some(scalar) = declared.scalar {
            let structure = Structure::Scalar(scalar);
            return Description { structure, type_name, is_standard: true };
        }
        self.parts += 1;
        if self.around.contains(&visitor) || self.parts > MAX_PARTS {
            return unknown(type_name);
        }
        let is_derived = names::is_derived_visitor(visitor);
        let mut is_standard = names::without_pointer(type_name) == built.name
            && (is_derived
                || names::is_standard_collection(built.name)
                || names::inside_option(built.name).is_some());
        self.around.push(visitor);
        let mut newtype = None;
        let structure = match request {
            Request::Scalar(Scalar::Text) | Request::Any if built.scalar.is_some() => {
                built.scalar.map_or(Structure::Any, Structure::Scalar)
            }
            Request::Scalar(scalar) => {
                // Under some of its crate's features, a `Decimal` asks for a float.
                Structure::Scalar(
                    built.scalar.filter(|&it| it == Scalar::Decimal).unwrap_or(scalar),
                )
            }
            Request::Option => {
                let name = names::inside_option(built.name).unwrap_or(built.name);
                let inner = Met { name, scalar: built.optional_scalar, ..Met::default() };
                Structure::Option(Box::new(self.part(Step::Inside, Some(inner))))
            }
            Request::Newtype(ROW_NAME) => {
                is_standard = type_name == built.name;
                Structure::Row
            }
            Request::Newtype(_) => {
                let inner =
                    self.part(if is_derived { Step::Element(0) } else { Step::Inside }, None);
                is_standard &= inner.is_standard;
                newtype = Some(Structure::Tuple(vec![inner.clone()]));
                inner.structure
            }
            Request::List => Structure::List(Box::new(self.part(Step::Element(0), None))),
            Request::Map if is_derived => Structure::Flattened,
            Request::Map => self.map(),
            Request::Tuple(length) => Structure::Tuple(self.elements(length)),
            Request::Struct(names) => Structure::Struct(self.fields(names, is_derived)),
            Request::Enum(names) => {
                Structure::Enum(names.iter().map(|name| self.variant(name)).collect())
            }
            Request::Any => Structure::Any,
            Request::UnitVariant | Request::Nothing => Structure::Unknown,
        };
        self.around.pop();
        let own_name = without_wrappers(type_name);
        // Under `from` or `transparent`, the visitor is another type's.
        if is_derived && own_name == built.name {
            let derived = newtype.unwrap_or_else(|| structure.clone());
            self.declarations.entry(own_name).or_default().derived = Some(derived);
        } else if matches!(request, Request::Any) && own_name != built.name {
            self.declarations.entry(own_name).or_default().is_guessed = true;
        }
        Description { structure, type_name, is_standard }
    }

    fn map(&mut self) -> Structure {
        let key = self.part(Step::Inside, None);
        let value = if key.has_blank() { self.part(Step::MapValue, None) } else { unknown("") };
        Structure::Map(Box::new(key), Box::new(value))
    }

    fn elements(&mut self, length: usize) -> Vec<Description> {
        let mut is_reachable = true;
        let element = |index| {
            let element =
                if is_reachable { self.part(Step::Element(index), None) } else { unknown("") };
            is_reachable = element.has_blank();
            element
        };
        (0..length).map(element).collect()
    }

    /// Serde lists each field's name and aliases together, without saying which is which.
    fn fields(&mut self, names: &'static [&'static str], is_derived: bool) -> Vec<Field> {
        let keys: Vec<_> = names.iter().map(|name| self.look(Step::Named(name)).field).collect();
        let mut rest = names;
        let field = |keys: &[Option<u64>]| {
            let names;
            (names, rest) = rest.split_at(keys.len());
            let value = self.part(Step::Named(names[0]), None);
            let can_ask = names.len() > 1 && is_derived && value.has_blank();
            let name = can_ask.then(|| self.look(Step::Repeated(names[0])).repeated).flatten();
            let is_plain = !names::is_with_wrapper(value.type_name);
            Field { name: name.unwrap_or(names[0]), names, is_plain, value }
        };
        keys.chunk_by(|one, next| one.is_some() && one == next).map(field).collect()
    }

    fn variant(&mut self, name: &'static str) -> Variant {
        let is_unit = matches!(self.look(Step::Named(name)).request, Request::UnitVariant);
        Variant { name, value: (!is_unit).then(|| self.part(Step::Named(name), None)) }
    }
}
