//! The expansion that rust-analyzer gets.
//!
//! Planning needs a block that parses, and an editor mostly sees ones that do not. So here nothing
//! is planned and no body is parsed: the user's tokens are passed on nearly as they are, as calls on
//! the types of the runtime's `editor` module. rustc never sees this expansion.

mod body;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, ReturnType, Signature, Visibility};

use crate::syntax::input::{Invocation, holds_items, split_items};
use crate::syntax::limits;
use crate::syntax::methods::{BlockNames, inherent_impl};
use crate::syntax::signature::is_transform;

/// Whether this process is rust-analyzer's macro server, which no `cfg` tells a dependency.
pub fn is_asking() -> bool {
    let program = std::env::current_exe().unwrap_or_default();
    program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rust-analyzer"))
}

pub fn expand(tokens: TokenStream) -> TokenStream {
    let invocation = syn::parse2::<Invocation>(tokens)
        .and_then(|invocation| limits::check(invocation.tokens.stream()).map(|()| invocation));
    let (runtime, block) = match invocation {
        Ok(Invocation { runtime, tokens, .. }) => (runtime, tokens.stream()),
        Err(error) => return error.into_compile_error(),
    };
    let editor = quote!(#runtime::__private::editor);
    if holds_items(&block) {
        let items = split_items(block);
        let names = BlockNames::of(&items);
        let method = |it| if names.is_planned(&it) { item(&runtime, &editor, it) } else { it };
        let expanded = |tokens| match inherent_impl(&tokens) {
            Some((head, methods)) => {
                let expanded = split_items(methods.stream()).into_iter().map(method).collect();
                let methods = body::refilled(&methods, expanded);
                quote!(#head #methods)
            }
            None => item(&runtime, &editor, tokens),
        };
        return items.into_iter().map(expanded).collect();
    }
    let body = body::rewrite(&editor, block);
    quote!({ use #editor::prelude::*; #editor::job(|| { #body }) })
}

fn item(runtime: &TokenTree, editor: &TokenStream, tokens: TokenStream) -> TokenStream {
    let function = |input: ParseStream<'_>| {
        let attributes = input.call(Attribute::parse_outer)?;
        Ok((attributes, input.parse::<Visibility>()?, input.parse::<Signature>()?, input.parse()?))
    };
    let Ok((mut attributes, visibility, mut signature, TokenTree::Group(body))) =
        function.parse2(tokens.clone())
    else {
        let is_own_import = tokens.to_string().starts_with("use self");
        return if is_own_import { TokenStream::new() } else { tokens };
    };
    attributes.retain(|attribute| !attribute.path().is_ident("plan"));
    if !is_transform(&signature) {
        let result = match &signature.output {
            ReturnType::Default => quote!(()),
            ReturnType::Type(_, result) => result.to_token_stream(),
        };
        signature.output =
            syn::parse_quote!(-> #runtime::Job<#result, impl #runtime::JobBody<#result>>);
    }
    let convert = if is_transform(&signature) {
        quote!(#editor::converted)
    } else {
        quote!(#editor::planned)
    };
    let signature = with_collection_paths(editor, signature.into_token_stream());
    let body = body::rewrite(editor, body.stream());
    // A body may return its result, an error or a borrowed form of its result.
    let unknown = quote!(<() as #editor::Unknowable>::Unknown);
    quote_spanned! {Span::mixed_site()=>
        #(#attributes)* #visibility #signature {
            use #editor::prelude::*;
            #convert(|| -> #unknown { #body })
        }
    }
}

/// Users import neither `PCollection` nor `PTable`.
fn with_collection_paths(editor: &TokenStream, tokens: TokenStream) -> TokenStream {
    let convert = |token| match token {
        TokenTree::Ident(name) if name == "PCollection" || name == "PTable" => {
            quote!(#editor::#name)
        }
        TokenTree::Group(group) if group.delimiter() != Delimiter::Brace => {
            body::refilled(&group, with_collection_paths(editor, group.stream())).into()
        }
        other => other.into(),
    };
    tokens.into_iter().map(convert).collect()
}
