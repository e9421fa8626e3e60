//! Reads `matches!(row.field, pattern)`.

use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::{Expr, Ident, Lit, Pat, RangeLimits, Token};

use super::condition::{Condition, Operand, Relation, Test};
use crate::syntax::bare;

/// The value and the pattern, if `call` is a `matches!` with no guard.
pub fn parse_matches(call: &syn::Macro) -> Option<(Expr, Pat)> {
    let arguments = |input: ParseStream| {
        let value = input.parse()?;
        input.parse::<Token![,]>()?;
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        input.parse::<Option<Token![,]>>()?;
        Ok((value, pattern))
    };
    call.path.is_ident("matches").then(|| call.parse_body_with(arguments).ok())?
}

/// When matching `field` against `pattern` gives `wanted`, if the pattern is made of literals.
pub fn condition(field: &Ident, pattern: &Pat, wanted: bool) -> Option<Condition> {
    let test = |relation, operand, wanted| Condition::Field {
        field: field.clone(),
        test: Test::Compare(relation, operand),
        wanted,
    };
    Some(match pattern {
        Pat::Lit(literal) => test(Relation::Eq, operand(&literal.lit)?, wanted),
        Pat::Ident(binding) if binding.ident == "None" => test(Relation::Eq, Operand::None, wanted),
        Pat::Paren(inner) => condition(field, &inner.pat, wanted)?,
        Pat::Or(choice) => {
            let cases = choice.cases.iter().map(|case| condition(field, case, wanted));
            Condition::joined(!wanted, cases.collect::<Option<Vec<_>>>()?)
        }
        Pat::TupleStruct(some) if some.path.is_ident("Some") => {
            let is_some = test(Relation::Eq, Operand::None, !wanted);
            match some.elems.first()? {
                Pat::Wild(_) => is_some,
                inner => Condition::joined(wanted, [is_some, condition(field, inner, wanted)?]),
            }
        }
        Pat::Range(range) => {
            let is_closed = matches!(range.limits, RangeLimits::Closed(_));
            let upper = if is_closed { Relation::Le } else { Relation::Lt };
            let mut limits = Vec::new();
            for (relation, end) in [(Relation::Ge, &range.start), (upper, &range.end)] {
                let Some(end) = end else { continue };
                let Expr::Lit(literal) = bare(end) else { return None };
                limits.push(test(relation, operand(&literal.lit)?, wanted));
            }
            Condition::joined(wanted, limits)
        }
        _ => return None,
    })
}

/// Nothing here says which type a number has, which matters only for a float.
fn operand(literal: &Lit) -> Option<Operand> {
    Some(Operand::Literal(match literal {
        Lit::Int(number) => {
            let number = number.base10_parse::<i128>().ok()?;
            quote!(#number)
        }
        Lit::Str(_) | Lit::Char(_) | Lit::Bool(_) => literal.to_token_stream(),
        _ => return None,
    }))
}
