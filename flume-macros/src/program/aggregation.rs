//! Aggregators and orderings.

use syn::Expr;

use super::ids::Ty;
use super::variables::Code;

#[derive(Clone)]
pub struct Order {
    pub element: Ty,
    pub by: OrderBy,
}

#[derive(Clone)]
pub enum OrderBy {
    Element {
        shape: Ty,
    },
    Key {
        key: Code,
        shape: Ty,
        /// Whether each key is kept with its element, if the key is not simply computed again.
        handling: Option<Ty>,
    },
    Comparison(Code),
}

#[derive(Clone)]
pub struct Aggregation {
    pub aggregator: Aggregator,
    pub value: Ty,
    pub accumulator: Ty,
    pub accumulator_shape: Option<Ty>,
    pub output: Ty,
    /// If it combines a group whose values may borrow, their ownership and their shape.
    pub ownership: Option<(Ty, Ty)>,
}

impl Aggregation {
    /// The types that it is pasted with.
    pub fn types(&self) -> Vec<Ty> {
        [self.aggregator.types(), vec![self.value, self.accumulator]].concat()
    }
}

#[derive(Clone)]
pub enum Aggregator {
    /// One of the runtime's own, with its arguments.
    Builtin(&'static str, Vec<Argument>),
    /// One that the user names, whose closures need their parameters' types.
    Constructed(Expr, Vec<Argument>),
    /// The runtime's `fold`, as the user names it.
    Fold(Expr, Vec<Argument>),
    /// A reference to a finished one.
    Given(Code),
    Tuple(Vec<Inner>),
    /// One that ranks, with the type of the values and the shape of what it compares.
    ByShape(Box<Aggregator>, Ty, Ty),
}

/// An aggregator inside another, which is checked by itself so that an error says which.
#[derive(Clone)]
pub struct Inner {
    pub aggregator: Aggregator,
    pub value: Ty,
    pub span: proc_macro2::Span,
}

impl Inner {
    fn types(&self) -> Vec<Ty> {
        [self.aggregator.types(), vec![self.value]].concat()
    }
}

#[derive(Clone)]
pub enum Argument {
    /// A reference to something to clone.
    Cloned(Code),
    Order(Order),
    Aggregator(Inner),
    /// A function, and the runtime's helper that tells it the type of the values.
    Function(&'static str, Ty, Code),
    /// The type of the values.
    Witness(Ty),
    Plain(Code),
    /// A function that clones what this refers to.
    Cloner(Code),
}

impl Order {
    /// What has to be inferred before it can be pasted.
    pub fn types(&self) -> Vec<Ty> {
        match self.by {
            OrderBy::Element { shape } => vec![self.element, shape],
            OrderBy::Key { shape, handling, .. } => {
                [self.element, shape].into_iter().chain(handling).collect()
            }
            OrderBy::Comparison(_) => vec![self.element],
        }
    }
}

impl Aggregator {
    pub fn types(&self) -> Vec<Ty> {
        match self {
            Self::Builtin(_, arguments)
            | Self::Constructed(_, arguments)
            | Self::Fold(_, arguments) => {
                let types = |argument: &Argument| match argument {
                    Argument::Order(order) => order.types(),
                    Argument::Aggregator(inner) => inner.types(),
                    Argument::Function(_, ty, _) | Argument::Witness(ty) => vec![*ty],
                    Argument::Cloned(_) | Argument::Plain(_) | Argument::Cloner(_) => Vec::new(),
                };
                arguments.iter().flat_map(types).collect()
            }
            Self::Given(_) => Vec::new(),
            Self::ByShape(inner, value, shape) => [inner.types(), vec![*value, *shape]].concat(),
            Self::Tuple(fields) => fields.iter().flat_map(Inner::types).collect(),
        }
    }
}
