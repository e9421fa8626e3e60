//! Finds the generic parameters of a transform that stand for closures.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Generics, Ident, Token, TraitBound, Type, TypeParamBound, WherePredicate};

use super::signature::referent;

/// The `Fn(..)` that bounds the parameter `name`.
pub fn bound_of(name: &Ident, generics: &Generics) -> Option<TraitBound> {
    let find = |bounds: &Punctuated<TypeParamBound, Token![+]>| {
        bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(bound) if bound.path.segments.last()?.ident == "Fn" => {
                Some(bound.clone())
            }
            _ => None,
        })
    };
    let inline = generics.type_params().find(|parameter| parameter.ident == *name);
    inline.and_then(|parameter| find(&parameter.bounds)).or_else(|| {
        generics.where_clause.iter().flat_map(|clause| &clause.predicates).find_map(|predicate| {
            let WherePredicate::Type(predicate) = predicate else { return None };
            let mut bound = find(&predicate.bounds).filter(|_| is(&predicate.bounded_ty, name))?;
            bound.lifetimes = bound.lifetimes.or_else(|| predicate.lifetimes.clone());
            Some(bound)
        })
    })
}

fn is(ty: &Type, name: &Ident) -> bool {
    matches!(ty, Type::Path(path) if path.path.is_ident(name))
}

fn count(name: &Ident, within: &dyn ToTokens) -> usize {
    let text = within.to_token_stream().to_string();
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| name == word).count()
}

/// Those with an `Fn` bound that nothing names but the `shared` types, each as `F` or `&F`. They
/// lose their lifetime bounds, since a part only borrows its closures for one call.
pub fn take(generics: &mut Generics, shared: &[&Type], others: &[&Type]) -> Vec<Ident> {
    let is_closure = |name: &Ident| {
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let mut foreign = predicates.filter(
            |predicate| !matches!(predicate, WherePredicate::Type(own) if is(&own.bounded_ty, name)),
        );
        let (own, rest): (Vec<&Type>, Vec<&Type>) =
            shared.iter().partition(|ty| referent(ty).as_ref() == Some(name));
        bound_of(name, generics).is_some()
            && !own.is_empty()
            && rest.iter().chain(others).all(|ty| count(name, ty) == 0)
            && count(name, &generics.params) == 1
            && foreign.all(|predicate| count(name, predicate) == 0)
    };
    let names: Vec<Ident> = generics
        .type_params()
        .map(|parameter| parameter.ident.clone())
        .filter(is_closure)
        .collect();
    let drop_lifetimes = |bounds: &mut Punctuated<TypeParamBound, Token![+]>| {
        let all = std::mem::take(bounds).into_iter();
        *bounds = all.filter(|bound| !matches!(bound, TypeParamBound::Lifetime(_))).collect();
    };
    for parameter in generics.type_params_mut().filter(|p| names.contains(&p.ident)) {
        drop_lifetimes(&mut parameter.bounds);
    }
    for predicate in generics.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates) {
        if let WherePredicate::Type(predicate) = predicate
            && names.iter().any(|name| is(&predicate.bounded_ty, name))
        {
            drop_lifetimes(&mut predicate.bounds);
        }
    }
    names
}
