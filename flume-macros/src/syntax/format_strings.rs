//! The variables that a format string uses.

use syn::{Ident, LitStr};

/// The names in `{name}`, `{:width$}` and `{:.precision$}`.
pub fn names_in(literal: &LitStr) -> Vec<Ident> {
    let (text, mut names) = (literal.value(), Vec::new());
    let mut rest = text.as_str();
    while let Some((_, after)) = rest.split_once('{') {
        if let Some(after) = after.strip_prefix('{') {
            rest = after;
            continue;
        }
        let (inside, after) = after.split_once('}').unwrap_or_default();
        let (name, format) = inside.split_once(':').unwrap_or((inside, ""));
        names.push(name.trim());
        for before in format.rsplit('$').skip(1) {
            let word = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
            names.extend(word.map(|word| word.trim_start_matches(|c: char| c.is_ascii_digit())));
        }
        rest = after;
    }
    let is_word = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let ident = |name: &str| {
        // A format string spells the variable `r#type` as `{type}`.
        let mut ident = match name {
            "self" => Ident::new(name, literal.span()),
            "" | "_" | "Self" | "crate" | "super" => return None,
            _ if name.starts_with(char::is_numeric) => return None,
            _ => syn::parse_str(name).or_else(|_| syn::parse_str(&format!("r#{name}"))).ok()?,
        };
        ident.set_span(literal.span());
        Some(ident)
    };
    names.into_iter().filter(is_word).filter_map(ident).collect()
}
