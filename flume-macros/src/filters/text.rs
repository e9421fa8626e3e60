//! Conditions as the plan shows them.

use quote::ToTokens;
use syn::Expr;

/// `expr` on one line.
pub fn of(expr: &Expr) -> String {
    let tokens = expr.to_token_stream().to_string();
    // Stable Rust gives the text of one token or bracket at a time, so spaces are put back by place.
    let mut text = String::new();
    let mut end = None;
    for token in expr.to_token_stream() {
        let span = token.span();
        let Some(written) = span.source_text() else { return tokens };
        text.extend(end.is_some_and(|end| end != span.start()).then_some(' '));
        text.push_str(&written.lines().map(str::trim).collect::<Vec<_>>().join(" "));
        end = Some(span.end());
    }
    // The tokens of another macro may point at text that is not theirs.
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    if squeezed(&text) == squeezed(&tokens) { text } else { tokens }
}

/// `parts` joined by `&&` if it `needs_all`, and otherwise by `||`.
pub fn joined(needs_all: bool, parts: &[String]) -> String {
    let bracketed =
        parts.iter().map(|part| match needs_all && parts.len() > 1 && part.contains("||") {
            true => format!("({part})"),
            false => part.clone(),
        });
    bracketed.collect::<Vec<_>>().join(if needs_all { " && " } else { " || " })
}
