//! Takes a value apart as a pattern does.

use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Member, Pat, PatStruct};

use super::closures::Interpreter;
use super::holding::Holding;
use super::places::{Container, Use};
use crate::syntax::patterns::irrefutable;

impl Interpreter<'_> {
    /// Brings the names of `pattern` into scope.
    pub(super) fn bind(&mut self, pattern: &Pat, value: Holding) {
        match (pattern, value) {
            (Pat::Wild(_) | Pat::Rest(_), _) => {}
            (Pat::Type(inner), value) => self.bind(&inner.pat, value),
            (Pat::Paren(inner), value) => self.bind(&inner.pat, value),
            (Pat::Reference(inner), value) => self.bind(&inner.pat, value),
            (Pat::Guard(guarded), value) => {
                self.bind(&guarded.pat, value);
                self.consume(&guarded.guard, "a condition");
            }
            (Pat::Ident(name), Holding::In(Container::Option, _)) if name.ident == "None" => {}
            // Any other capital is a constant, which is compared with the whole value.
            (Pat::Ident(name), value)
                if !name.ident.to_string().starts_with(char::is_uppercase) =>
            {
                name.subpat.iter().for_each(|(_, inner)| self.bind(inner, value.clone()));
                self.scope.push((name.ident.clone(), value));
            }
            (Pat::Tuple(tuple), Holding::Tuple(mut elements))
                if tuple.elems.len() <= elements.len() + 1 =>
            {
                if let Some(rest) = tuple.elems.iter().position(|it| matches!(it, Pat::Rest(_))) {
                    let skipped = elements.len() + 1 - tuple.elems.len();
                    elements.splice(rest..rest + skipped, [Holding::Nothing]);
                }
                tuple.elems.iter().zip(elements).for_each(|(inner, value)| self.bind(inner, value));
            }
            (Pat::TupleStruct(variant), Holding::In(Container::Option, inner))
                if variant.path.is_ident("Some") && variant.elems.len() == 1 =>
            {
                self.bind(&variant.elems[0], *inner);
            }
            (Pat::Struct(fields), value) if self.names_its_struct(fields, &value) => {
                let by = Use::new("a pattern", fields.path.span());
                for field in &fields.fields {
                    let inner = match &field.member {
                        Member::Named(name) => self.places.field_of(&value, name, &by),
                        Member::Unnamed(_) => self.places.read_all(&value, &by),
                    };
                    self.bind(&field.pat, inner);
                }
            }
            (other, value) => self.bind_whole(other, &value),
        }
    }

    /// Any other name may be a variant's, whose fields are not the value's own.
    fn names_its_struct(&self, pattern: &PatStruct, value: &Holding) -> bool {
        let (Holding::OneOf(places), Some(name)) = (value, pattern.path.get_ident()) else {
            return false;
        };
        places.iter().all(|&place| self.places[place].type_name.as_ref() == Some(name))
    }

    fn bind_whole(&mut self, pattern: &Pat, value: &Holding) {
        let tokens = pattern.to_token_stream();
        let by = Use::new("a pattern", tokens.span());
        self.places.read_all(value, &by);
        // A macro's pattern may hide any variable.
        if tokens.to_string().contains('!') {
            self.read_scope(&by);
        }
        self.scope
            .extend(irrefutable(pattern).into_iter().map(|(name, _)| (name, Holding::Nothing)));
    }
}
