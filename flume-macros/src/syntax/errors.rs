//! Collects every mistake in one expansion.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::Ident;

#[derive(Default)]
pub struct Errors {
    list: Vec<syn::Error>,
    /// Functions that were used as transforms. Importing one mends the errors that it caused.
    pub wanted: Vec<syn::Path>,
    /// Plain variables that were assigned a collection, as their `let` names them.
    late_collections: Vec<Ident>,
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

    pub fn is_late_collection(&self, declared: &Ident) -> bool {
        let is_it = |it: &Ident| it == declared && it.span().start() == declared.span().start();
        self.late_collections.iter().any(is_it)
    }

    pub fn add_late_collection(&mut self, declared: &Ident) {
        if !self.is_late_collection(declared) {
            self.late_collections.push(declared.clone());
        }
    }

    /// Runs `lower` until it finds no more late collections, and keeps only the last run's mistakes.
    pub fn until_settled<T>(&mut self, lower: impl Fn(&mut Self) -> T) -> T {
        let (mistakes, wanted) = (self.list.len(), self.wanted.len());
        loop {
            let known = self.late_collections.len();
            let lowered = lower(self);
            if self.late_collections.len() == known {
                return lowered;
            }
            self.list.truncate(mistakes);
            self.wanted.truncate(wanted);
        }
    }

    /// In the order of the source.
    pub fn into_tokens(mut self) -> TokenStream {
        self.list.sort_by_key(|error| (error.span().start().line, error.span().start().column));
        self.list.into_iter().map(syn::Error::into_compile_error).collect()
    }
}
