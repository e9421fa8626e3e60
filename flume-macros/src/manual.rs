//! Turns a page of the manual into the text of a rustdoc page.

use std::path::Path;

use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

/// Gives `docs/NAME.md` of the calling crate as a string literal.
pub fn page(name: TokenStream) -> syn::Result<TokenStream> {
    let name: Ident = syn::parse2(name)?;
    let folder = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let text = std::fs::read_to_string(Path::new(&folder).join(format!("docs/{name}.md")));
    let text = relinked(&text.map_err(|cause| syn::Error::new(name.span(), cause))?);
    Ok(quote!(#text))
}

/// Points links between pages at their modules. A link to another file of the repository becomes text.
fn relinked(markdown: &str) -> String {
    let mut pieces = markdown.split("](");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (target, rest) = piece.split_once(')').unwrap_or_default();
        match (target.split_once(".md"), text.rfind('[')) {
            (_, Some(start)) if target.starts_with("../") => {
                text.remove(start);
                text += rest;
            }
            (Some((page, anchor)), _) if !page.contains('/') => {
                text += &format!("](crate::manual::{page}{anchor}){rest}");
            }
            _ => text += &format!("]({piece}"),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn links_lead_to_modules_or_nowhere() {
        let text =
            super::relinked("[a](guide.md#joins), [b](../benches/README.md), [c](#d), x[0](1)");
        assert_eq!(text, "[a](crate::manual::guide#joins), b, [c](#d), x[0](1)");
    }
}
