//! Finds the jobs among the methods of an `impl`.
//!
//! An `impl` also holds helpers, which stay as they are. This goes by tokens, so that the editor gets
//! the same answer for a method that does not parse.

use proc_macro2::{Delimiter, Group, Ident, Spacing, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Signature, Visibility};

use super::operators::{self, Kind, Source};
use super::signature::is_transform;
use super::{limits, words};

/// What comes before the braces, and the braces, if `item` is an `impl` of no trait. A trait fixes the
/// signatures of its methods, so none of them can be a job.
pub fn inherent_impl(item: &TokenStream) -> Option<(TokenStream, Group)> {
    let mut tokens: Vec<TokenTree> = item.clone().into_iter().collect();
    let TokenTree::Group(body) = tokens.pop()? else { return None };
    let head: TokenStream = tokens.into_iter().collect();
    limits::check(head.clone()).ok()?;
    let empty: syn::ItemImpl = syn::parse2(quote!(#head {})).ok()?;
    (empty.trait_.is_none() && body.delimiter() == Delimiter::Brace).then_some((head, body))
}

/// The names that decide whether a method is a job.
#[derive(Default)]
pub struct BlockNames {
    transforms: Vec<Ident>,
    /// A call of one of these is no source, whatever its name.
    imported: Vec<Ident>,
}

impl BlockNames {
    pub fn of(items: &[TokenStream]) -> Self {
        let mut names = Self::default();
        for item in items.iter().filter(|&item| limits::check(item.clone()).is_ok()) {
            if syn::parse2::<syn::ItemUse>(item.clone()).is_ok() {
                names.imported.extend(words(item.clone()));
            } else if let Some((_, signature)) = heading(item).filter(|(_, it)| is_transform(it)) {
                names.transforms.push(signature.ident);
            }
        }
        names
    }

    /// Whether `method` has `#[plan]`, names a collection, or calls a source or a transform.
    pub fn is_planned(&self, method: &TokenStream) -> bool {
        let checked = limits::check(method.clone()).ok();
        let Some((attributes, signature)) = checked.and_then(|()| heading(method)) else {
            return false;
        };
        let (mut called, mut declared) = (Vec::new(), Vec::new());
        let after_name = method.clone().into_iter().skip_while(|token| !is_word(token, "fn"));
        scan(after_name.skip(2).collect(), &mut called, &mut declared);
        let starts_chain = |name: &Ident| {
            let is_source = operators::source(&name.to_string()).is_some_and(|source| {
                source.kind != Kind::Source(Source::Flatten) && !self.imported.contains(name)
            });
            (is_source || self.transforms.contains(name)) && !declared.contains(name)
        };
        attributes.iter().any(|attribute| attribute.path().is_ident("plan"))
            || is_transform(&signature)
            || called.iter().any(starts_chain)
    }
}

fn heading(item: &TokenStream) -> Option<(Vec<Attribute>, Signature)> {
    let parser = |input: ParseStream<'_>| {
        let attributes = input.call(Attribute::parse_outer)?;
        let (_, signature, _): (Visibility, _, TokenStream) =
            (input.parse()?, input.parse()?, input.parse()?);
        Ok((attributes, signature))
    };
    parser.parse2(item.clone()).ok()
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

/// Sorts bare names into those that are called as a source would be, and those that the method may
/// declare itself. A macro's arguments are left out, since they may be a `pipeline!` of their own.
fn scan(tokens: TokenStream, called: &mut Vec<Ident>, declared: &mut Vec<Ident>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        match (&tokens[..index], token, &tokens[index + 1..]) {
            ([.., name @ TokenTree::Ident(_), bang], TokenTree::Group(_), _)
                if is_punct(bang, '!') && !is_word(name, "if") => {}
            (_, TokenTree::Group(group), _) => scan(group.stream(), called, declared),
            ([.., dot], ..) if is_punct(dot, '.') => {}
            ([.., keyword], TokenTree::Ident(name), _) if is_word(keyword, "fn") => {
                declared.push(name.clone());
            }
            (before, TokenTree::Ident(name), after) => {
                let is_in_path = matches!(before, [.., TokenTree::Punct(first), last]
                    if first.as_char() == ':' && first.spacing() == Spacing::Joint && is_punct(last, ':'));
                match after {
                    [TokenTree::Group(list), next @ ..]
                        if list.delimiter() == Delimiter::Parenthesis =>
                    {
                        called.extend((!is_in_path && !gives_result(next)).then(|| name.clone()));
                    }
                    [a, b, c, ..] if is_punct(a, ':') && is_punct(b, ':') => {
                        called.extend((!is_in_path && is_punct(c, '<')).then(|| name.clone()));
                    }
                    _ => declared.push(name.clone()),
                }
            }
            _ => {}
        }
    }
}

/// Whether what follows a call shows that it is no collection, as in `read(path)?`.
fn gives_result(next: &[TokenTree]) -> bool {
    const UNWRAPPING: &str = "unwrap expect unwrap_or unwrap_or_else unwrap_or_default ok is_ok \
        is_err map_err and_then context with_context";
    match next {
        [dot, TokenTree::Ident(method), ..] if is_punct(dot, '.') => {
            super::usage::listed(UNWRAPPING, &method.to_string())
        }
        [TokenTree::Group(arms), ..] => arms.delimiter() == Delimiter::Brace,
        [first, ..] => is_punct(first, '?'),
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_is_a_job_if_it_starts_a_chain() {
        let names = BlockNames::of(&[
            quote!(
                use helpers::read_files;
            ),
            quote!(
                fn events() -> PCollection<u8> {}
            ),
        ]);
        let is_job =
            |body: &str| names.is_planned(&format!("fn f() {{ {body} }}").parse().unwrap());
        for job in ["read_csv::<T>(p).", "let a = read(S);", "R { n: events().len() }"] {
            assert!(is_job(job), "{job}");
        }
        for helper in [
            "read(p)?",
            "match read_lines(p) {}",
            "read_files(p).len()",
            "Vec::from_iter(a).len() + self.read(b) + flatten(c)",
            "let read = |p| p; read(1)",
            "pipeline! { read_lines(p).len() }.run()",
        ] {
            assert!(!is_job(helper), "{helper}");
        }
    }
}
