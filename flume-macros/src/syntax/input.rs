//! Parses one invocation, keeping whatever a half-typed item still tells.

use std::collections::BTreeMap;

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Block, Item, LitInt, LitStr, Signature, Stmt, Token, Visibility};

use super::errors::Errors;
use super::limits;
use super::methods::{BlockNames, inherent_impl};
use super::signature::is_transform;
use flume_plan::{Pass, Skipped};

/// `$crate { the user's tokens }`, then a path and an interface for each transform imported so far.
pub struct Invocation {
    pub runtime: TokenTree,
    pub tokens: Group,
    pub imported: BTreeMap<String, String>,
}

pub enum Input {
    Items { functions: Vec<Function>, impls: Vec<Impl>, others: Vec<Item> },
    Expression(Option<Vec<Stmt>>, Settings),
}

/// An `impl` with jobs among its methods.
pub struct Impl {
    /// What comes before the braces.
    pub head: TokenStream,
    pub jobs: Vec<Function>,
    pub others: Vec<TokenStream>,
}

#[derive(Clone)]
pub struct Function {
    pub attributes: Vec<Attribute>,
    pub settings: Settings,
    pub visibility: Visibility,
    pub signature: Signature,
    /// `None` if it does not parse.
    pub body: Option<Vec<Stmt>>,
}

/// What `#[plan(..)]` asks for.
#[derive(Clone, Default)]
pub struct Settings {
    pub max_mscrs: Option<(usize, Span)>,
    pub skipped: Skipped,
}

impl syn::parse::Parse for Invocation {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (runtime, tokens) = (input.parse()?, input.parse()?);
        let mut imported = BTreeMap::new();
        while !input.is_empty() {
            imported.insert(input.parse::<LitStr>()?.value(), input.parse::<LitStr>()?.value());
        }
        Ok(Self { runtime, tokens, imported })
    }
}

impl Input {
    pub fn parse(block: &Group, errors: &mut Errors) -> Self {
        let tokens = &block.stream();
        if !holds_items(tokens) {
            let mut settings = Settings::default();
            let statements = parse_body(block, errors, &mut settings);
            return Self::Expression(statements, settings);
        }
        let (mut functions, mut impls, mut others) = (Vec::new(), Vec::new(), Vec::new());
        let items = split_items(tokens.clone());
        let names = BlockNames::of(&items);
        for tokens in items {
            if let Some(with_jobs) = Impl::parse(&tokens, &names, errors) {
                impls.push(with_jobs);
                continue;
            }
            let item = |input: ParseStream<'_>| {
                if let Some(function) = parse_function(input, errors)? {
                    functions.push(function);
                } else {
                    limits::check(tokens.clone())?;
                    others.push(input.parse()?);
                }
                Ok(())
            };
            if let Err(error) = item.parse2(tokens.clone()) {
                errors.push(error);
            }
        }
        Self::Items { functions, impls, others }
    }
}

impl Impl {
    fn parse(item: &TokenStream, names: &BlockNames, errors: &mut Errors) -> Option<Self> {
        let (head, body) = inherent_impl(item)?;
        let (planned, others): (Vec<_>, _) =
            split_items(body.stream()).into_iter().partition(|method| names.is_planned(method));
        if planned.is_empty() {
            return None;
        }
        let mut jobs = Vec::new();
        for method in planned {
            match (|input: ParseStream<'_>| parse_function(input, errors)).parse2(method) {
                Ok(Some(function)) if is_transform(&function.signature) => errors.on(
                    &function.signature.ident,
                    "a transform cannot be in an `impl`; define it beside the `impl`, and pass what it needs as a parameter",
                ),
                Ok(job) => jobs.extend(job),
                Err(error) => errors.push(error),
            }
        }
        Some(Self { head, jobs, others })
    }
}

/// Cuts after each `;`, and after each body that no `;` follows.
pub fn split_items(tokens: TokenStream) -> Vec<TokenStream> {
    let mut items = Vec::new();
    let mut item = Vec::new();
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_semicolon =
            |token: &TokenTree| matches!(token, TokenTree::Punct(p) if p.as_char() == ';');
        let is_body = matches!(&token, TokenTree::Group(g) if g.delimiter() == Delimiter::Brace);
        let continues = matches!(tokens.peek(), Some(TokenTree::Punct(p)) if p.as_char() != '#');
        let ends = is_semicolon(&token) || (is_body && !continues) || tokens.peek().is_none();
        item.push(token);
        if ends {
            items.push(std::mem::take(&mut item).into_iter().collect());
        }
    }
    items
}

/// A block is items if it has no statement at its top level. Otherwise it is an expression.
pub fn holds_items(tokens: &TokenStream) -> bool {
    const STARTS: [&str; 14] = [
        "fn",
        "pub",
        "use",
        "const",
        "static",
        "struct",
        "enum",
        "type",
        "impl",
        "mod",
        "trait",
        "async",
        "unsafe",
        "macro_rules",
    ];
    fn starts_item(tokens: TokenStream) -> bool {
        let mut is_attribute = false;
        let mut words = tokens.into_iter().filter_map(|token| match token {
            TokenTree::Punct(punct) if punct.as_char() == '#' => {
                is_attribute = true;
                None
            }
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                (!std::mem::take(&mut is_attribute)).then_some(false)
            }
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                (!group.stream().is_empty()).then(|| starts_item(group.stream()))
            }
            TokenTree::Ident(word) => Some(STARTS.iter().any(|start| word == start)),
            _ => Some(false),
        });
        words.next().unwrap_or(true)
    }
    let items = split_items(tokens.clone());
    // A public function cannot be a statement's helper, so what follows it is a half-typed item.
    let is_public = |item: &TokenStream| {
        item.clone()
            .into_iter()
            .any(|token| matches!(token, TokenTree::Ident(word) if word == "pub"))
    };
    items.iter().any(is_public) || items.into_iter().all(starts_item)
}

fn parse_function(input: ParseStream<'_>, errors: &mut Errors) -> syn::Result<Option<Function>> {
    let ahead = input.fork();
    let mut attributes = ahead.call(Attribute::parse_outer)?;
    let visibility = ahead.parse()?;
    let is_qualified =
        ahead.peek(Token![async]) || ahead.peek(Token![const]) || ahead.peek(Token![unsafe]);
    if is_qualified && ahead.peek2(Token![fn]) {
        errors.at(
            ahead.parse::<TokenTree>()?.span(),
            "a job or transform is a plain `fn`; remove this",
        );
    }
    if !ahead.peek(Token![fn]) {
        return Ok(None);
    }
    input.advance_to(&ahead);
    let mut tokens: Vec<TokenTree> = input.parse::<TokenStream>()?.into_iter().collect();
    let body = tokens.pop_if(|last| match last {
        TokenTree::Group(group) => matches!(group.delimiter(), Delimiter::Brace | Delimiter::None),
        other => other.to_string() == ";",
    });
    let tokens: TokenStream = tokens.into_iter().collect();
    limits::check(tokens.clone())?;
    let signature: Signature = syn::parse2(tokens)?;
    let mut settings = Settings::default();
    settings.take_from(&mut attributes, errors);
    let body = match body {
        Some(TokenTree::Group(body)) => parse_body(&body, errors, &mut settings),
        _ => {
            errors.on(&signature.ident, "this function needs a body");
            None
        }
    };
    Ok(Some(Function { attributes, settings, visibility, signature, body }))
}

fn parse_body(block: &Group, errors: &mut Errors, settings: &mut Settings) -> Option<Vec<Stmt>> {
    // A `$body:block` from the user's own macro is the block inside an invisible group.
    let mut inner = block.stream().into_iter();
    if let (Delimiter::None, Some(TokenTree::Group(block)), None) =
        (block.delimiter(), inner.next(), inner.next())
    {
        return parse_body(&block, errors, settings);
    }
    // Parsed with its braces, so that a missing end is reported at the closing one.
    let body = |outer: ParseStream<'_>| {
        let input;
        syn::braced!(input in outer);
        let mut attributes = input.call(Attribute::parse_inner)?;
        settings.take_from(&mut attributes, errors);
        match attributes.first() {
            Some(other) => {
                Err(syn::Error::new_spanned(other, "put this attribute before the `fn`"))
            }
            None => Block::parse_within(&input),
        }
    };
    let parsed = limits::check(block.stream())
        .and_then(|()| body.parse2(TokenTree::Group(block.clone()).into()));
    parsed.map_err(|error| errors.push(error)).ok()
}

impl Settings {
    fn take_from(&mut self, attributes: &mut Vec<Attribute>, errors: &mut Errors) {
        for attribute in attributes.extract_if(.., |attribute| attribute.path().is_ident("plan")) {
            // By itself it only marks a method as a job.
            if matches!(attribute.meta, syn::Meta::Path(_)) {
                continue;
            }
            let parsed = attribute.parse_nested_meta(|setting| {
                if setting.path.is_ident("max_mscrs") {
                    let limit: LitInt = setting.value()?.parse()?;
                    self.max_mscrs = Some((limit.base10_parse()?, limit.span()));
                    Ok(())
                } else if setting.path.is_ident("skip") {
                    setting.parse_nested_meta(|name| {
                        let pass =
                            Pass::ALL.into_iter().find(|pass| name.path.is_ident(pass.name()));
                        let known = Pass::ALL.map(Pass::name).join("`, `");
                        let unknown =
                            || name.error(format!("unknown pass; the passes are `{known}`"));
                        self.skipped.insert(pass.ok_or_else(unknown)?);
                        Ok(())
                    })
                } else {
                    Err(setting.error("unknown setting; write `max_mscrs = N` or `skip(pass, ..)`"))
                }
            });
            if let Err(error) = parsed {
                errors.push(error);
            }
        }
    }
}
