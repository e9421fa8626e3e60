//! Collects every mistake in one expansion.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

#[derive(Default)]
pub struct Errors {
    list: Vec<syn::Error>,
    /// Functions that were used as transforms. Importing one mends the errors that it caused.
    pub wanted: Vec<syn::Path>,
}

impl Errors {
    pub fn at(&mut self, span: Span, message: impl Display) {
        self.push(syn::Error::new(span, message));
    }

    pub fn on(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn push(&mut self, error: syn::Error) {
        self.list.push(error);
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// In the order of the source.
    pub fn into_tokens(mut self) -> TokenStream {
        self.list.sort_by_key(|error| (error.span().start().line, error.span().start().column));
        self.list.into_iter().map(syn::Error::into_compile_error).collect()
    }
}
