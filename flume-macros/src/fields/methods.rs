//! The standard methods of an `Option`, an iterator and a `Vec`, which only pass their items on.
//!
//! A record's own methods, and those of its fields, may read anything.

use flume_plan::outline::push_new;
use quote::quote;
use syn::{BinOp, Expr, ExprMethodCall, GenericArgument, Ident, Type, parse_quote};

use super::closures::{Interpreter, is_vec};
use super::holding::Holding;
use super::places::{Container, Use};
use crate::program::StandardMethod;
use crate::syntax::bare;

/// The methods below that take `&self`, and those that take `&mut self`.
const BY_REFERENCE: &str = "as_ref clone is_empty is_none is_some iter len";
const BY_MUTABLE_REFERENCE: &str = "all any as_mut by_ref dedup_by_key find find_map iter_mut next \
    nth peek pop position retain truncate";

/// What a method gives, in terms of its receiver's item and of what its last argument makes of that.
#[derive(Clone, Copy)]
enum Gives {
    Nothing,
    /// The items, in a container or else bare.
    Items(Option<Container>),
    /// What the closure gives, likewise.
    Results(Option<Container>),
    /// The items of what the closure gives.
    Flattened(Container),
}

/// What a method's last argument is. Any before it are read whole.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Values,
    /// A closure of so many items.
    Closure(usize),
}

fn standard(receiver: Container, method: &str) -> Option<(Takes, Gives)> {
    use Container::{Iterator, Option, Vec};
    use Gives::{Flattened, Items, Nothing, Results};
    use Takes::{Closure, Values};
    let same = Items(Some(receiver));
    Some(match (receiver, method) {
        (Option | Iterator, "map") => (Closure(1), Results(Some(receiver))),
        (Option | Iterator, "filter" | "inspect") => (Closure(1), same),
        (Option | Iterator | Vec, "into_iter") | (Option | Vec, "iter" | "iter_mut") => {
            (Values, Items(Some(Iterator)))
        }
        (Iterator | Vec, "len" | "is_empty") => (Values, Nothing),

        (Option, "is_some" | "is_none") => (Values, Nothing),
        (Option, "is_some_and" | "is_none_or") => (Closure(1), Nothing),
        (Option, "as_ref" | "as_mut") => (Values, same),
        (Option, "unwrap" | "expect") => (Values, Items(None)),
        (Option, "and_then") => (Closure(1), Flattened(Option)),
        (Option, "map_or" | "map_or_else") => (Closure(1), Results(None)),

        (Iterator, "count") => (Values, Nothing),
        (Iterator, "by_ref" | "clone" | "peekable" | "rev" | "skip" | "step_by" | "take") => {
            (Values, same)
        }
        (Iterator, "last" | "next" | "nth" | "peek") => (Values, Items(Some(Option))),
        (Iterator, "skip_while" | "take_while") => (Closure(1), same),
        (Iterator, "all" | "any" | "for_each" | "position") => (Closure(1), Nothing),
        (Iterator, "find" | "max_by_key" | "min_by_key") => (Closure(1), Items(Some(Option))),
        (Iterator, "max_by" | "min_by") => (Closure(2), Items(Some(Option))),
        (Iterator, "filter_map" | "flat_map" | "map_while") => (Closure(1), Flattened(Iterator)),
        (Iterator, "find_map") => (Closure(1), Flattened(Option)),

        (Vec, "reverse" | "truncate") => (Values, Nothing),
        (Vec, "pop") => (Values, Items(Some(Option))),
        (Vec, "dedup_by_key" | "retain" | "sort_by_key" | "sort_unstable_by_key") => {
            (Closure(1), Nothing)
        }
        (Vec, "sort_by" | "sort_unstable_by") => (Closure(2), Nothing),
        _ => return None,
    })
}

/// What rustc is to confirm of a method that was taken for the standard one.
pub(super) fn to_confirm((container, name): &(Container, Ident)) -> StandardMethod {
    let is_among = |names: &str| names.split_whitespace().any(|other| name == other);
    let (by_reference, by_mutable) = (is_among(BY_REFERENCE), is_among(BY_MUTABLE_REFERENCE));
    // Whether the standard method takes the container itself, a `&` to it, and a `&mut`.
    let is_found_at_once = match container {
        _ if name == "into_iter" => [true; 3],
        // A `Vec` has its other methods only through its slice.
        Container::Vec if is_among("iter iter_mut") || !by_reference && !by_mutable => [false; 3],
        _ if by_reference || by_mutable => [false, by_reference, by_mutable],
        Container::Iterator => [true, false, true],
        _ => [true, false, false],
    };
    let with_items = |item: Type| -> Type {
        match container {
            Container::Vec => parse_quote!(::std::vec::Vec<#item>),
            Container::Iterator => parse_quote!(__flume::Values<#item>),
            Container::Option | Container::Ok => parse_quote!(__flume::Option<#item>),
            Container::Text => parse_quote!(::std::string::String),
        }
    };
    let types = [parse_quote!(_), parse_quote!(())].map(with_items);
    let receivers = [quote!(), quote!(&), quote!(&mut)]
        .map(|by| types.each_ref().map(|ty| parse_quote!(#by #ty)));
    let later = receivers.into_iter().zip(is_found_at_once).filter(|(_, is_found)| !is_found);
    StandardMethod { name: name.clone(), receivers: later.map(|(receiver, _)| receiver).collect() }
}

impl Interpreter<'_> {
    /// `wants_vec` says that the result is declared to be a `Vec`.
    pub(super) fn method_call(&mut self, call: &ExprMethodCall, wants_vec: bool) -> Holding {
        let (receiver, method) = (self.value(&call.receiver), call.method.to_string());
        let by = Use::new(format!("`.{method}(..)`"), call.method.span());
        let arguments = Vec::from_iter(&call.args);
        let known = match (&receiver, &*method, &arguments[..]) {
            (Holding::In(container, item), ..) => {
                let known = self.of_container(*container, item, call, wants_vec, &by);
                known.inspect(|_| {
                    push_new(&mut self.places.methods, (*container, call.method.clone()))
                })
            }
            (_, "then_some", [value]) if is_comparison(&call.receiver) => {
                Some(self.value(value).within(Container::Option))
            }
            (_, "then", [make]) if is_comparison(&call.receiver) => {
                Some(self.apply(make, Vec::new()).within(Container::Option))
            }
            _ => None,
        };
        known.unwrap_or_else(|| {
            self.places.read_all(&receiver, &by);
            self.consume_all(arguments, &by.what)
        })
    }

    /// `None`, with no argument evaluated, if the method is not known.
    fn of_container(
        &mut self,
        container: Container,
        item: &Holding,
        call: &ExprMethodCall,
        wants_vec: bool,
        by: &Use,
    ) -> Option<Holding> {
        let (method, arguments) = (call.method.to_string(), Vec::from_iter(&call.args));
        let named = call.turbofish.as_ref().and_then(|list| list.args.first());
        let wants_vec = wants_vec || matches!(named, Some(GenericArgument::Type(ty)) if is_vec(ty));
        let each = |item: Holding| Some(item.within(Container::Iterator));
        match (container, &*method, &arguments[..]) {
            (Container::Iterator, "collect", []) if wants_vec => {
                return Some(item.clone().within(Container::Vec));
            }
            (Container::Iterator, "enumerate", []) => return each(item.clone().keyed()),
            (Container::Iterator, "zip", [other]) => {
                let others = self.value(other);
                return each(Holding::tuple([item.clone(), self.places.items(others, by)]));
            }
            (Container::Iterator, "fold", [start, add]) => {
                self.consume(start, &by.what);
                let total = self.apply(add, vec![Holding::Nothing, item.clone()]);
                return Some(self.places.read_all(&total, by));
            }
            (Container::Vec, "windows" | "chunks", [size]) => {
                self.consume(size, &by.what);
                return each(item.clone().within(Container::Vec));
            }
            _ => {}
        }
        let (takes, gives) = standard(container, &method)?;
        let mut result = match (takes, arguments.split_last()) {
            (Takes::Values, _) => self.consume_all(arguments, &by.what),
            (Takes::Closure(items), Some((function, others))) => {
                self.consume_all(others.iter().copied(), &by.what);
                self.apply(function, vec![item.clone(); items])
            }
            (Takes::Closure(_), None) => return None,
        };
        let (value, container) = match gives {
            Gives::Nothing => (Holding::Nothing, None),
            Gives::Items(container) => (item.clone(), container),
            Gives::Results(container) => (std::mem::take(&mut result), container),
            Gives::Flattened(container) => {
                (self.places.items(std::mem::take(&mut result), by), Some(container))
            }
        };
        self.places.read_all(&result, by);
        Some(container.into_iter().fold(value, Holding::within))
    }
}

/// Whether it is sure to be a `bool`.
fn is_comparison(expr: &Expr) -> bool {
    use BinOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    matches!(bare(expr), Expr::Binary(binary)
        if matches!(binary.op, And(_) | Or(_) | Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_)))
}
