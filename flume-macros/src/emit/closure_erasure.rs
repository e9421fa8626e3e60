//! Keeps the types of a transform's closure arguments out of its body.
//!
//! An argument is pasted at each call of a part, so it has a new type each time. So would every
//! closure written in a body that is generic over it, and one part could not read what another had
//! kept. The body therefore sees a `&dyn Fn`, which is a constant once the part is inlined.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{GenericParam, Type};

use super::number;
use crate::lower::Transform;
use crate::program::Origin;
use crate::program::interface::Parameter;
use crate::syntax::closure_types::bound_of;
use crate::syntax::signature::referent;

/// The generic arguments of the function that has the body.
pub(super) fn generic_arguments(transform: &Transform) -> TokenStream {
    let arguments = transform.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Lifetime(_) => None,
        GenericParam::Type(ty) if transform.closure_types.contains(&ty.ident) => Some(quote!(_)),
        GenericParam::Type(syn::TypeParam { ident, .. })
        | GenericParam::Const(syn::ConstParam { ident, .. }) => Some(quote!(#ident)),
    });
    quote!(#(#arguments),*)
}

/// What to pass on for the parameter at `position`, if it is a closure.
pub(super) fn argument(
    transform: &Transform,
    position: usize,
    private: &TokenStream,
    span: Span,
) -> Option<TokenStream> {
    let (name, ty) = &transform.parameters[position];
    let erased = erased_type(transform, ty, private, span)?;
    // What a reference points to may be unsized.
    let borrow = matches!(ty, Type::Reference(_)).then(|| quote_spanned!(span=> &));
    Some(quote_spanned!(span=> &(#borrow #name as #erased)))
}

/// Statements that let a Spark worker make each `&dyn Fn`, from here where its type is known.
pub(super) fn for_workers(transform: &Transform, private: &TokenStream, span: Span) -> TokenStream {
    let variables = transform.program.variables.iter().enumerate();
    let statements = variables.filter_map(|(variable, declared)| {
        let Origin::Parameter(position) = declared.origin else { return None };
        let mode = transform.exported.interface.parameters[position];
        let (name, ty) = &transform.parameters[position];
        let erased = erased_type(transform, ty, private, span)?;
        let (variable, position, shown) = (number(variable), number(position), format!("`{name}`"));
        (cfg!(feature = "spark") && mode == Parameter::Function).then(|| {
            quote_spanned! {span=>
                #private::keep_closure(&__site, (#variable, #position, #shown), #name, |__packed| {
                    #private::Ok(#private::unpack_closure::<#ty>(__packed)? as #erased)
                })?;
            }
        })
    });
    statements.collect()
}

fn erased_type(
    transform: &Transform,
    ty: &Type,
    private: &TokenStream,
    span: Span,
) -> Option<TokenStream> {
    let generic = transform.closure_types.iter().find(|g| referent(ty).as_ref() == Some(g))?;
    let bound = bound_of(generic, &transform.generics)?;
    Some(quote_spanned!(span=> &(dyn #private::Sync + #bound)))
}
