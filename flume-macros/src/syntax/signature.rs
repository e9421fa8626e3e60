//! Finds the collections in a function's signature.

use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{FnArg, GenericArgument, PathArguments, ReturnType, Signature, Type};

/// The element type, if `ty` is `PCollection<T>` or `PTable<K, V>`. With the wrong number of
/// arguments it is an `Err`.
pub fn element_type(ty: &Type) -> Option<syn::Result<Type>> {
    let last = match ty {
        Type::Paren(inner) => return element_type(&inner.elem),
        Type::Group(inner) => return element_type(&inner.elem),
        Type::Path(path) => path.path.segments.last()?,
        _ => return None,
    };
    let arguments: Vec<&GenericArgument> = match &last.arguments {
        PathArguments::AngleBracketed(list) => list.args.iter().collect(),
        _ => Vec::new(),
    };
    Some(match (last.ident.to_string().as_str(), &arguments[..]) {
        ("PCollection", [element]) => syn::parse2(quote!(#element)),
        ("PTable", [key, value]) => syn::parse2(quote!((#key, #value))),
        ("PCollection", _) => Err(syn::Error::new_spanned(ty, "write `PCollection<Element>`")),
        ("PTable", _) => Err(syn::Error::new_spanned(ty, "write `PTable<Key, Value>`")),
        _ => return None,
    })
}

pub fn names_collection(ty: &Type) -> bool {
    struct Found(bool);
    impl syn::visit::Visit<'_> for Found {
        fn visit_ident(&mut self, name: &syn::Ident) {
            self.0 |= name == "PCollection" || name == "PTable";
        }
    }
    let mut found = Found(false);
    syn::visit::Visit::visit_type(&mut found, ty);
    found.0
}

/// The first `impl Trait` in a return type.
pub fn opaque_result(output: &ReturnType) -> Option<&syn::TypeImplTrait> {
    struct Found<'a>(Option<&'a syn::TypeImplTrait>);
    impl<'a> syn::visit::Visit<'a> for Found<'a> {
        fn visit_type_impl_trait(&mut self, ty: &'a syn::TypeImplTrait) {
            self.0.get_or_insert(ty);
        }
    }
    let mut found = Found(None);
    syn::visit::Visit::visit_return_type(&mut found, output);
    found.0
}

pub fn is_transform(signature: &Signature) -> bool {
    let takes = |input: &FnArg| matches!(input, FnArg::Typed(input) if names_collection(&input.ty));
    signature.inputs.iter().any(takes)
        || matches!(&signature.output, ReturnType::Type(_, ty) if names_collection(ty))
}

/// A transform's result types, and whether they are returned as a tuple. A tuple of plain types is
/// one result.
pub fn results(output: &ReturnType) -> (Vec<Type>, bool) {
    match output {
        ReturnType::Default => (Vec::new(), false),
        ReturnType::Type(_, ty) => match &**ty {
            Type::Tuple(tuple) if tuple.elems.is_empty() => (Vec::new(), false),
            Type::Tuple(tuple) if names_collection(ty) => {
                (tuple.elems.iter().cloned().collect(), true)
            }
            other => (vec![other.clone()], false),
        },
    }
}

/// Replaces each `impl Trait` in `ty` by a new parameter of `generics`.
pub fn name_anonymous_generics(ty: &mut Type, generics: &mut syn::Generics) {
    struct Namer<'a>(&'a mut syn::Generics);
    impl VisitMut for Namer<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            // Around a plain name, these parentheses would be a warning.
            if let Type::Paren(inner) = ty
                && matches!(*inner.elem, Type::ImplTrait(_))
            {
                *ty = (*inner.elem).clone();
            }
            syn::visit_mut::visit_type_mut(self, ty);
            if let Type::ImplTrait(anonymous) = ty {
                let (name, bounds) =
                    (quote::format_ident!("Impl{}", self.0.params.len()), &anonymous.bounds);
                self.0.params.extend(syn::parse2::<syn::GenericParam>(quote!(#name: #bounds)));
                *ty = syn::parse_quote!(#name);
            }
        }
    }
    Namer(generics).visit_type_mut(ty);
}

/// The last segment of each trait that bounds `ty`.
fn bounds<'a>(ty: &dyn ToTokens, generics: &'a syn::Generics) -> Vec<&'a syn::PathSegment> {
    let is_it = |other: &dyn ToTokens| quote!(#other).to_string() == quote!(#ty).to_string();
    let inline =
        generics.type_params().filter(|parameter| is_it(&parameter.ident)).flat_map(|p| &p.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(predicate) if is_it(&predicate.bounded_ty) => {
            Some(&predicate.bounds)
        }
        _ => None,
    });
    let traits = inline.chain(later.flatten()).filter_map(|bound| match bound {
        syn::TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    });
    traits.collect()
}

/// The name, if `ty` is one or a reference to one.
pub fn referent(ty: &Type) -> Option<syn::Ident> {
    match ty {
        Type::Reference(reference) if !matches!(*reference.elem, Type::Reference(_)) => {
            referent(&reference.elem)
        }
        Type::Paren(syn::TypeParen { elem, .. }) | Type::Group(syn::TypeGroup { elem, .. }) => {
            referent(elem)
        }
        Type::Path(path) => path.path.get_ident().cloned(),
        _ => None,
    }
}

/// Whether `ty` is a shared reference, or an `Option` of one.
pub fn is_shared(ty: &Type) -> bool {
    match ty {
        Type::Reference(reference) => reference.mutability.is_none(),
        Type::Path(path) => path.path.segments.last().is_some_and(|last| {
            let PathArguments::AngleBracketed(list) = &last.arguments else { return false };
            last.ident == "Option"
                && matches!(list.args.first(), Some(GenericArgument::Type(ty)) if is_shared(ty))
        }),
        _ => false,
    }
}

/// Whether `element` holds a generic that cannot borrow, and nothing that is declared to.
pub fn needs_owned(element: &Type, generics: &syn::Generics) -> bool {
    let text = quote!(#element).to_string();
    let words = || text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mut named = generics
        .type_params()
        .map(|parameter| &parameter.ident)
        .filter(|name| words().any(|word| *name == word));
    let owns = |bound: &&syn::PathSegment| {
        ["DeserializeOwned", "Record", "Key"].iter().any(|name| bound.ident == name)
    };
    let is_owned = |name| bounds(name, generics).iter().any(owns);
    !text.contains(['&', '\'']) && named.any(|name| is_owned(name))
}

/// Adds `'static` to each generic that has a key's other bounds. rustc would ask for it in several
/// errors, and only once the rest compiles.
pub fn make_keys_static(generics: &mut syn::Generics) {
    let has = |name: &syn::Ident, wanted: &str| {
        bounds(name, generics).iter().any(|bound| bound.ident == wanted)
    };
    let names = generics.type_params().map(|parameter| parameter.ident.clone());
    let keys: Vec<_> =
        names.filter(|name| has(name, "Hash") && has(name, "DeserializeOwned")).collect();
    for key in keys {
        generics.make_where_clause().predicates.push(syn::parse_quote!(#key: 'static));
    }
}

/// Frees `ty` of named lifetimes but `'static`, since a record lives only for one call.
pub fn elide_lifetimes(ty: &mut Type) {
    struct Elider;
    impl VisitMut for Elider {
        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            if lifetime.ident != "static" {
                *lifetime = syn::Lifetime::new("'_", lifetime.span());
            }
        }
    }
    Elider.visit_type_mut(ty);
}
