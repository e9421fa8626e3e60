//! The types that rustc will infer.

use proc_macro2::Span;

use super::{GraphBuilder, Site};
use crate::program::{
    Aggregation, Aggregator, Code, Crossing, Driver, Fact, OpId, Order, OrderBy, Ty,
};
use crate::syntax::projections::is_projection;

/// What to sort or rank by, as the user wrote it.
pub enum Sorting {
    Elements,
    Key(Code),
    /// A key that is kept with its element. A whole collection's sort keeps key bytes instead.
    KeptKey(Code),
    Comparison(Code),
}

#[derive(Default)]
pub struct Types(Vec<Inferred>);

#[derive(Default)]
struct Inferred {
    by: Option<OpId>,
    /// The types that the user has named on the way to it.
    names: Vec<TypeName>,
}

/// A type as it was written, and the witness that is of that type if it borrows.
#[derive(Clone)]
pub struct TypeName {
    pub text: String,
    pub if_borrowed: Ty,
}

impl Types {
    pub fn add(&mut self) -> Ty {
        self.0.push(Inferred::default());
        Ty(self.0.len() - 1)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn set_inferred(&mut self, types: &[Ty], op: OpId) {
        types.iter().for_each(|&ty| self.0[ty].by = Some(op));
    }

    pub fn inferred_by(&self, types: &[Ty]) -> Vec<OpId> {
        types.iter().filter_map(|&ty| self.0[ty].by).collect()
    }

    pub fn are_inferred(&self, types: &[Ty]) -> bool {
        types.iter().all(|&ty| self.0[ty].by.is_some())
    }

    pub fn names(&self, ty: Ty) -> &[TypeName] {
        &self.0[ty].names
    }
}

impl GraphBuilder {
    /// Has rustc infer `gives` from `known`.
    pub fn infer(&mut self, fact: Fact, span: Span, known: &[Ty], gives: &[Ty]) -> OpId {
        let names = self.type_names(&fact, known, span);
        gives.iter().for_each(|&ty| self.types.0[ty].names.clone_from(&names));
        let op =
            self.action(Driver::Infer(fact), Site::hidden(span), self.types.inferred_by(known));
        self.types.set_inferred(gives, op);
        op
    }

    pub fn crossing(&mut self) -> Crossing {
        Crossing { shape: self.types.add(), owned: self.types.add(), owned_shape: self.types.add() }
    }

    pub fn cross(&mut self, ty: Ty, span: Span) -> Crossing {
        self.cross_by(Fact::Crossing, ty, span)
    }

    pub fn cross_by(&mut self, rule: fn(Ty, Crossing) -> Fact, ty: Ty, span: Span) -> Crossing {
        let crossing = self.crossing();
        let gives = [crossing.shape, crossing.owned, crossing.owned_shape];
        self.infer(rule(ty, crossing), span, &[ty], &gives);
        crossing
    }

    pub fn shape(&mut self, ty: Ty, span: Span) -> Ty {
        let shape = self.types.add();
        self.infer(Fact::Shape(ty, shape), span, &[ty], &[shape]);
        shape
    }

    /// The type and the shape of what `key` gives for an `element`.
    pub fn key_type(&mut self, element: Ty, key: &Code, span: Span) -> (Ty, Ty) {
        let ty = self.types.add();
        self.infer(Fact::Key { element, key: key.clone(), ty }, span, &[element], &[ty]);
        (ty, self.shape(ty, span))
    }

    pub fn order(&mut self, element: Ty, by: Sorting, span: Span) -> Order {
        let by = match by {
            Sorting::Elements => OrderBy::Element { shape: self.shape(element, span) },
            Sorting::Comparison(comparison) => OrderBy::Comparison(comparison),
            Sorting::KeptKey(key) if !is_projection(&key.expr) => {
                let ((ty, shape), handling) =
                    (self.key_type(element, &key, span), self.types.add());
                let fact = Fact::KeyHandling { key: ty, shape, handling };
                self.infer(fact, span, &[ty, shape], &[handling]);
                OrderBy::Key { key, shape, handling: Some(handling) }
            }
            Sorting::Key(key) | Sorting::KeptKey(key) => {
                OrderBy::Key { shape: self.key_type(element, &key, span).1, key, handling: None }
            }
        };
        Order { element, by }
    }

    /// With `is_keyed`, the accumulator may cross a shuffle.
    pub fn aggregation(
        &mut self,
        aggregator: Aggregator,
        value: Ty,
        is_keyed: bool,
        span: Span,
    ) -> Aggregation {
        let known = [aggregator.types(), vec![value]].concat();
        let (accumulator, output) = (self.types.add(), self.types.add());
        let accumulator_shape = is_keyed.then(|| self.types.add());
        let aggregation = Aggregation {
            aggregator,
            value,
            accumulator,
            accumulator_shape,
            output,
            ownership: None,
        };
        self.infer(Fact::Aggregation(aggregation.clone()), span, &known, &[accumulator, output]);
        aggregation
    }
}
