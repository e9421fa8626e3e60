//! Follows the types that the user names to the groups that they may reach.
//!
//! Only of a type that is written out can rustc tell whether it has a lifetime.

use proc_macro2::Span;
use quote::ToTokens;

use super::types::TypeName;
use super::{GraphBuilder, Site};
use crate::program::{Crossing, Driver, Fact, Ty};
use crate::syntax::record_types;

/// Each costs every later group a search, so only the latest are kept.
const MAX_NAMES: usize = 8;

impl GraphBuilder {
    /// The names that lead to the `known` types, and those that `fact` adds.
    pub(super) fn type_names(&mut self, fact: &Fact, known: &[Ty], span: Span) -> Vec<TypeName> {
        let written = match fact {
            Fact::Annotated(_, ty) => record_types::in_type(ty),
            Fact::Outputs(op) => {
                let code = self.program.code_of(&self.program.ops[*op].work);
                code.iter().flat_map(|code| record_types::in_closure(&code.expr)).collect()
            }
            _ => Vec::new(),
        };
        let mut names: Vec<TypeName> = Vec::new();
        for name in known.iter().flat_map(|&ty| self.types.names(ty)) {
            if names.iter().all(|other| other.text != name.text) {
                names.push(name.clone());
            }
        }
        for ty in written {
            let text = ty.to_token_stream().to_string();
            if names.iter().all(|other| other.text != text) {
                let if_borrowed = self.types.add();
                let fact = Driver::Infer(Fact::IfBorrowed(if_borrowed, ty));
                let op = self.action(fact, Site::hidden(span), Vec::new());
                self.types.set_inferred(&[if_borrowed], op);
                names.push(TypeName { text, if_borrowed });
            }
        }
        names.split_off(names.len().saturating_sub(MAX_NAMES))
    }

    /// Whether a group's values own or borrow, unless no type is named that might borrow.
    pub fn ownership(&mut self, value: Crossing, span: Span) -> Option<Ty> {
        let named: Vec<Ty> =
            self.types.names(value.owned).iter().map(|name| name.if_borrowed).collect();
        (!named.is_empty()).then(|| {
            let (ownership, known) = (self.types.add(), [&named[..], &[value.owned]].concat());
            self.infer(Fact::Ownership { value, named, ownership }, span, &known, &[ownership]);
            ownership
        })
    }
}
