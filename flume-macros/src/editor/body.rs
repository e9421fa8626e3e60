//! Adds to a body the few calls that let ordinary types describe it.
//!
//! rust-analyzer completes by expanding the block twice, with and without a marker at the cursor, and
//! both expansions must agree up to there. So what is added before a token depends on nothing after
//! that token's own call.

use proc_macro2::{Delimiter, Group, Ident, Spacing, TokenStream, TokenTree};
use quote::quote;

use crate::syntax::operators::{self, Joining, Kind, PerElement, PerGroup, Source, Value};

/// What rust-analyzer puts at the cursor.
const MARKER: &str = "raCompletionMarker";
/// How many parts of an element's type are turned owned.
const STEPS: usize = 24;
const AGGREGATORS_WITH_CLOSURES: [&str; 4] = ["MinBy", "MaxBy", "TopBy", "fold"];

pub fn refilled(group: &Group, tokens: TokenStream) -> TokenTree {
    let mut refilled = Group::new(group.delimiter(), tokens);
    refilled.set_span(group.span());
    refilled.into()
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn starts_closure(tokens: &[TokenTree]) -> bool {
    tokens.first().is_some_and(|first| is_punct(first, '|') || is_word(first, "move"))
}

fn owned() -> TokenStream {
    let steps = std::iter::repeat_n(quote!(.__step()), STEPS);
    quote!(.__owned() #(#steps)* .__finish())
}

/// Cuts a list at its commas, but not at those of a closure's parameters or of a turbofish.
fn split_list(list: &Group) -> Vec<Vec<TokenTree>> {
    let (mut items, mut item) = (Vec::new(), Vec::<TokenTree>::new());
    let mut angles = 0;
    for token in list.stream() {
        let bars = item.iter().filter(|token| is_punct(token, '|')).take(2).count();
        if is_punct(&token, '<')
            && (angles > 0 || item.last().is_some_and(|last| is_punct(last, ':')))
        {
            angles += 1;
        } else if is_punct(&token, '>') && angles > 0 {
            angles -= 1;
        }
        if is_punct(&token, ',') && angles == 0 && !(starts_closure(&item) && bars == 1) {
            items.push(std::mem::take(&mut item));
        } else {
            item.push(token);
        }
    }
    items.extend((!item.is_empty()).then_some(item));
    items
}

/// `name(arguments)` or `name::<..>(arguments)`.
struct Call<'t> {
    name: String,
    /// The name and its turbofish.
    head: &'t [TokenTree],
    arguments: &'t Group,
}

impl<'t> Call<'t> {
    fn at(tokens: &'t [TokenTree]) -> Option<Self> {
        let [TokenTree::Ident(name), rest @ ..] = tokens else { return None };
        let (mut length, mut angles) = (1, 0);
        if matches!(rest, [a, b, c, ..] if is_punct(a, ':') && is_punct(b, ':') && is_punct(c, '<'))
        {
            length += 1 + rest.iter().position(|token| {
                angles += i32::from(is_punct(token, '<')) - i32::from(is_punct(token, '>'));
                is_punct(token, '>') && angles == 0
            })?;
        }
        let TokenTree::Group(arguments) = tokens.get(length)? else { return None };
        let (name, head) = (name.to_string().replace(MARKER, ""), &tokens[..length]);
        (arguments.delimiter() == Delimiter::Parenthesis).then_some(Self { name, head, arguments })
    }
}

pub fn rewrite(editor: &TokenStream, tokens: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is_block = |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
    let continues = |next: &TokenTree| !matches!(next, TokenTree::Ident(word) if word != "else");
    let statements = tokens.chunk_by(|a, b| !is_punct(a, ';') && (!is_block(a) || continues(b)));
    statements.map(|tokens| Rewriter { editor, names_type: false }.statement(tokens)).collect()
}

struct Rewriter<'e> {
    editor: &'e TokenStream,
    /// Whether the statement is a `let` with a type or a struct's fields, which then decide what
    /// `collect` gives.
    names_type: bool,
}

impl Rewriter<'_> {
    fn statement(&mut self, tokens: &[TokenTree]) -> TokenStream {
        let is_assignment = |token: &TokenTree| matches!(token, TokenTree::Punct(p) if p.as_char() == '=' && p.spacing() == Spacing::Alone);
        let pattern = tokens.iter().skip_while(|token| !is_word(token, "let"));
        let has_fields = matches!(tokens, [TokenTree::Ident(_), TokenTree::Punct(colon), ..] if colon.as_char() == ':' && colon.spacing() == Spacing::Alone);
        self.names_type = has_fields
            || pattern.take_while(|token| !is_punct(token, '=')).any(|token| is_punct(token, ':'));
        match tokens {
            // Inner attributes are the planner's.
            [hash, bang, _, rest @ ..] if is_punct(hash, '#') && is_punct(bang, '!') => {
                self.statement(rest)
            }
            // A collection that a loop carries turns owned.
            [name @ TokenTree::Ident(_), equals, value @ .., end]
                if is_assignment(equals) && is_punct(end, ';') =>
            {
                let (editor, value) = (self.editor, self.expressions(value));
                quote!(#name #equals #editor::converted(#value) #end)
            }
            _ => self.expressions(tokens),
        }
    }

    fn expressions(&self, mut tokens: &[TokenTree]) -> TokenStream {
        let (mut output, mut takes_options) = (TokenStream::new(), false);
        let mut follows_path = false;
        while let [first, rest @ ..] = tokens {
            // An early exit may give an error where the body gives a value.
            if let [name, bang, arguments, after @ ..] = tokens
                && is_punct(bang, '!')
                && (is_word(name, "bail") || is_word(name, "ensure"))
                && !follows_path
            {
                let (editor, exit) = (self.editor, is_word(name, "bail").then(|| quote!(return)));
                output.extend(
                    quote!(#exit #editor::converted(|| { #name #bang #arguments; loop {} })),
                );
                tokens = after;
                continue;
            }
            follows_path = is_punct(first, ':');
            let is_method = is_punct(first, '.');
            let Some(call) = Call::at(if is_method { rest } else { tokens }) else {
                // After a bare dot, the editor should offer the options too.
                if std::mem::take(&mut takes_options) && !is_method {
                    output.extend(quote!(.__settled()));
                }
                output.extend([self.token(first)]);
                tokens = rest;
                continue;
            };
            tokens = &tokens[usize::from(is_method) + call.head.len() + 1..];
            let operator = if is_method {
                operators::method(&call.name)
            } else {
                operators::source(&call.name)
            };
            let kind =
                operator.filter(|o| o.takes(split_list(call.arguments).len())).map(|o| o.kind);
            takes_options =
                kind.map_or(takes_options, |kind| matches!(kind, Kind::Source(_) | Kind::Sink(_)));
            output.extend(self.call(is_method.then_some(first), &call, kind));
        }
        output.extend(takes_options.then(|| quote!(.__settled())));
        output
    }

    /// Closures hold no collections, and are left alone.
    fn token(&self, token: &TokenTree) -> TokenTree {
        let TokenTree::Group(group) = token else { return token.clone() };
        let tokens: Vec<_> = group.stream().into_iter().collect();
        match group.delimiter() {
            _ if starts_closure(&tokens) => token.clone(),
            Delimiter::Brace => refilled(group, rewrite(self.editor, group.stream())),
            _ => refilled(group, self.expressions(&tokens)),
        }
    }

    fn call(&self, dot: Option<&TokenTree>, call: &Call<'_>, kind: Option<Kind>) -> TokenStream {
        let (head, list) = (call.head, split_list(call.arguments));
        let mut arguments = self.token(&call.arguments.clone().into());
        let (mut before, mut after) = (TokenStream::new(), TokenStream::new());
        match kind {
            Some(Kind::Source(Source::Flatten)) => {
                arguments = self.flattened(call.arguments).unwrap_or(arguments);
            }
            Some(Kind::PerElement(PerElement::ParallelDo)) => {
                let parameters =
                    list[0].split(|token| is_punct(token, '|')).nth(1).unwrap_or_default();
                let emitters =
                    parameters.iter().filter(|token| is_punct(token, ',')).map(|_| quote!(_));
                let emitters: Vec<_> = emitters.collect();
                before.extend(
                    (emitters.len() > 1).then(|| quote!(.__emitting::<(#(#emitters),*)>())),
                );
            }
            Some(Kind::PerElement(PerElement::Chunks) | Kind::Shuffle(_)) => before = owned(),
            Some(Kind::Joining(joining)) => {
                if joining == Joining::Cogroup && list.len() > 1 {
                    arguments = refilled(call.arguments, arguments.into());
                }
                after = owned();
            }
            Some(Kind::Value(Value::Len | Value::Show)) => {}
            Some(Kind::Value(Value::Collect)) if head.len() == 1 && !self.names_type => {
                before.extend([owned(), quote!(.__by_default())]);
            }
            Some(Kind::Value(Value::Aggregate) | Kind::PerGroup(PerGroup::Aggregate)) => {
                before = owned();
                if let Some(typed) = self.typed_aggregator(&list[0]) {
                    before.extend(quote!(.__by_default()));
                    arguments = refilled(call.arguments, typed);
                }
            }
            Some(Kind::Value(_)) => before = owned(),
            Some(Kind::Source(_) | Kind::PerElement(_) | Kind::PerGroup(_) | Kind::Sink(_))
            | None => {}
        }
        quote!(#before #dot #(#head)* #arguments #after)
    }

    /// Borrowed and owned elements may be merged, so the first collection alone gives the type.
    fn flattened(&self, arguments: &Group) -> Option<TokenTree> {
        let Some(TokenTree::Group(list)) = arguments.stream().into_iter().next() else {
            return None;
        };
        let editor = self.editor;
        let mut items = split_list(&list).into_iter().map(|item| self.expressions(&item));
        let (first, others): (_, Vec<_>) = (items.next()?, items.collect());
        Some(refilled(
            arguments,
            refilled(&list, quote!(#first #(, #editor::converted(#others))*)).into(),
        ))
    }

    fn typed_aggregator(&self, tokens: &[TokenTree]) -> Option<TokenStream> {
        let [.., TokenTree::Ident(name), TokenTree::Group(arguments)] = tokens else { return None };
        AGGREGATORS_WITH_CLOSURES.iter().find(|known| name == known)?;
        let mut list = split_list(arguments).into_iter().map(TokenStream::from_iter);
        let (editor, mut first) = (self.editor, list.next()?);
        if name == "fold" && makes_a_value(&first) {
            first = quote!((#first)());
        }
        Some(quote!(#editor::typed::#name(#first #(, #list)*)))
    }
}

/// Whether `init` is a closure, or the path of a function such as `Vec::new`.
fn makes_a_value(init: &TokenStream) -> bool {
    let tokens: Vec<_> = init.clone().into_iter().collect();
    let is_function = |name: &Ident| name.to_string().starts_with(char::is_lowercase);
    starts_closure(&tokens)
        || matches!(&tokens[..], [.., colon, TokenTree::Ident(name)] if is_punct(colon, ':') && is_function(name))
}
