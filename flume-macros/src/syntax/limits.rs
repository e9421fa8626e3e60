//! Refuses input that would overflow the compiler's stack, before anything recurses into it.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

/// A method call or binary operator adds one level to an expression's syntax tree.
const MAX_DEPTH: usize = 1000;
/// What the parser recurses into costs more stack: brackets, prefixes, closures and generics.
const NESTING: usize = 10;
/// Each `else if` lies inside the one before it.
const ARM: usize = 4;
/// Keywords that an expression follows, with no bracket around it.
const PREFIXES: [&str; 8] = ["if", "match", "while", "in", "return", "break", "yield", "become"];

pub fn check(tokens: TokenStream) -> syn::Result<()> {
    let mut pending = vec![(tokens, 0)];
    while let Some((tokens, outer)) = pending.pop() {
        let mut depth = outer;
        let (mut after_operand, mut in_operator, mut after_block) = (false, false, false);
        let mut angles: usize = 0;
        let mut previous: Option<TokenTree> = None;
        for token in tokens {
            let continues = std::mem::take(&mut in_operator);
            match &token {
                TokenTree::Punct(punct) => match punct.as_char() {
                    ';' => (depth, angles) = (outer, 0),
                    ',' => depth = outer + angles * NESTING,
                    ':' | '\'' | '#' => {}
                    '>' if matches!(&previous, Some(TokenTree::Punct(p)) if p.as_char() == '-') => {
                        depth += NESTING
                    }
                    '@' => depth += NESTING,
                    '>' if angles > 0 => {
                        (depth, angles) = (depth - NESTING.min(depth - outer), angles - 1)
                    }
                    '<' if punct.spacing() == Spacing::Alone && !continues => {
                        (depth, angles) = (depth + NESTING, (angles + 1).min(MAX_DEPTH));
                    }
                    _ if continues => {}
                    '=' if punct.spacing() == Spacing::Alone => depth += NESTING,
                    _ if after_operand => {
                        depth += 1;
                        in_operator = punct.spacing() == Spacing::Joint;
                    }
                    _ => depth += NESTING,
                },
                TokenTree::Group(group) => {
                    depth += usize::from(match group.delimiter() {
                        Delimiter::Bracket => after_operand,
                        Delimiter::Parenthesis => matches!(previous, Some(TokenTree::Group(_))),
                        Delimiter::Brace | Delimiter::None => false,
                    });
                    // A call's arguments hang below the rest of its chain, not below its start.
                    pending.push((group.stream(), outer.max(depth / 2) + NESTING));
                }
                TokenTree::Ident(word) if word == "as" => depth += 1,
                TokenTree::Ident(word) if word == "else" => depth += ARM,
                TokenTree::Ident(_) if matches!(&previous, Some(TokenTree::Ident(p)) if p == "else") =>
                    {}
                TokenTree::Ident(word) => {
                    if after_block {
                        (depth, angles) = (outer, 0);
                    }
                    if PREFIXES.iter().any(|prefix| word == prefix) {
                        depth += NESTING;
                    }
                }
                TokenTree::Literal(_) => {}
            }
            after_operand = !matches!(token, TokenTree::Punct(_));
            after_block =
                matches!(&token, TokenTree::Group(g) if g.delimiter() == Delimiter::Brace);
            if depth > MAX_DEPTH {
                let message = format!(
                    "this is nested too deeply for `pipeline!`, which takes about {MAX_DEPTH} chained \
                     calls or {} nested brackets; break it up with `let`, or move code to a function",
                    MAX_DEPTH / NESTING
                );
                return Err(syn::Error::new(token.span(), message));
            }
            previous = Some(token);
        }
    }
    Ok(())
}
