//! Finds the types that the user has written out and that may be structs with a lifetime.

use syn::visit::{self, Visit};
use syn::{Expr, GenericArgument, Pat, PathArguments, ReturnType, Type};

use super::bare;
use super::signature::elide_lifetimes;

/// Their first argument is a type, whatever it looks like. Another's may be a constant.
const CONTAINERS: [&str; 4] = ["Vec", "Option", "Result", "Reverse"];
const NEVER_STRUCTS: &str =
    "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char str String";

/// Those that `ty` is, or holds in tuples and the like.
pub fn in_type(ty: &Type) -> Vec<Type> {
    match ty {
        Type::Verbatim(tokens) => syn::parse2(tokens.clone())
            .ok()
            .filter(|parsed| !matches!(parsed, Type::Verbatim(_)))
            .map_or_else(Vec::new, |parsed| in_type(&parsed)),
        Type::Paren(syn::TypeParen { elem, .. })
        | Type::Group(syn::TypeGroup { elem, .. })
        | Type::Reference(syn::TypeReference { elem, .. })
        | Type::Slice(syn::TypeSlice { elem, .. }) => in_type(elem),
        Type::Tuple(tuple) => tuple.elems.iter().flat_map(in_type).collect(),
        Type::Path(path) => {
            let Some(last) = path.path.segments.last() else { return Vec::new() };
            if let PathArguments::AngleBracketed(list) = &last.arguments
                && let Some(GenericArgument::Type(inner)) = list.args.first()
                && CONTAINERS.iter().any(|name| last.ident == name)
            {
                return in_type(inner);
            }
            if NEVER_STRUCTS.split(' ').any(|name| last.ident == name) || !can_be_repeated(ty) {
                return Vec::new();
            }
            let mut ty = ty.clone();
            elide_lifetimes(&mut ty);
            vec![ty]
        }
        _ => Vec::new(),
    }
}

/// Those in the annotations of a closure's parameters and result.
pub fn in_closure(function: &Expr) -> Vec<Type> {
    let Expr::Closure(closure) = bare(function) else { return Vec::new() };
    let parameters = closure.inputs.iter().filter_map(|input| match input {
        Pat::Type(typed) => Some(&*typed.ty),
        _ => None,
    });
    let result = match &closure.output {
        ReturnType::Type(_, ty) => Some(&**ty),
        ReturnType::Default => None,
    };
    parameters.chain(result).flat_map(in_type).collect()
}

/// Whether it is whole, and binds no lifetime of its own.
pub fn can_be_repeated(ty: &Type) -> bool {
    struct IsWhole(bool);
    impl Visit<'_> for IsWhole {
        fn visit_type(&mut self, ty: &Type) {
            self.0 &= matches!(
                ty,
                Type::Path(_)
                    | Type::Reference(_)
                    | Type::Tuple(_)
                    | Type::Slice(_)
                    | Type::Array(_)
                    | Type::Paren(_)
                    | Type::Group(_)
            );
            visit::visit_type(self, ty);
        }

        fn visit_expr_infer(&mut self, _: &syn::ExprInfer) {
            self.0 = false;
        }
    }
    let mut is_whole = IsWhole(true);
    is_whole.visit_type(ty);
    is_whole.0
}
