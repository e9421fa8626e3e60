//! Walks user code knowing which names it binds itself, so that the rest can be found or replaced.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Member, Pat, Stmt, Token};

pub use super::usage::Usage;
use super::{format_strings, name_of, patterns, same_name};

/// Keeps the search for method chains in a long macro call linear.
const MAX_ENDS_TRIED: usize = 4;

#[derive(Clone)]
pub struct Mention {
    pub name: Ident,
    pub usage: Usage,
    pub in_closure: bool,
    /// The fields that follow the name, as in `name.a.b`.
    pub fields: Vec<Member>,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub bound: Vec<Ident>,
    pub closures: usize,
    /// The fields that follow the name being visited.
    pub fields: Vec<Member>,
}

impl Scope {
    pub fn binds(&self, name: &Ident) -> bool {
        self.bound.iter().any(|bound| same_name(bound, name))
    }
}

pub trait Hook {
    /// Sees each expression before its parts, and returns whether to leave the parts alone.
    fn expr(&mut self, _expr: &mut Expr, _scope: &Scope) -> bool {
        false
    }

    /// Sees each free name, and may give tokens to stand in its place.
    fn name(&mut self, _name: &Ident, _usage: Usage, _scope: &Scope) -> Option<TokenStream> {
        None
    }
}

pub struct Walker<H> {
    pub hook: H,
    scope: Scope,
}

impl<H: Hook> Walker<H> {
    pub fn new(hook: H) -> Self {
        Self::within(hook, Scope::default())
    }

    pub fn within(hook: H, scope: Scope) -> Self {
        Self { hook, scope }
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = self.scope.bound.len();
        walk(self);
        self.scope.bound.truncate(outer);
    }

    pub fn bind(&mut self, pattern: &mut Pat) {
        self.scope.bound.extend(patterns::irrefutable(pattern).into_iter().map(|(name, _)| name));
        if let Pat::Guard(guarded) = pattern {
            self.visit_expr_mut(&mut guarded.guard);
        }
    }

    fn free(&mut self, name: &Ident, usage: Usage) -> Option<TokenStream> {
        (!self.scope.binds(name)).then(|| self.hook.name(name, usage, &self.scope))?
    }

    fn used(&mut self, expr: &mut Expr, usage: Usage) {
        let fields = std::mem::take(&mut self.scope.fields);
        if self.hook.expr(expr, &self.scope) {
            return;
        }
        let part = if usage == Usage::Replaced { Usage::Mutated } else { usage.clone() };
        match expr {
            Expr::Path(_) => {
                self.scope.fields = fields;
                if let Some(tokens) = name_of(expr).and_then(|name| self.free(name, usage)) {
                    *expr = Expr::Verbatim(tokens);
                }
                self.scope.fields.clear();
            }
            Expr::Paren(inner) => self.used(&mut inner.expr, usage),
            Expr::Group(inner) => self.used(&mut inner.expr, usage),
            Expr::Field(field) => {
                self.scope.fields = [vec![field.member.clone()], fields].concat();
                self.used(&mut field.base, part);
            }
            Expr::Unary(unary) => self.used(&mut unary.expr, part),
            Expr::Index(index) => {
                self.used(
                    &mut index.expr,
                    if part == Usage::ByValue { Usage::Borrowed } else { part },
                );
                self.visit_expr_mut(&mut index.index);
            }
            Expr::Tuple(tuple) if usage == Usage::Replaced => {
                tuple.elems.iter_mut().for_each(|element| self.used(element, Usage::Replaced));
            }
            Expr::Reference(reference) => {
                let usage = reference.mutability.map_or(Usage::Borrowed, |_| Usage::Mutated);
                self.used(&mut reference.expr, usage);
            }
            Expr::MethodCall(call) => {
                self.used(&mut call.receiver, Usage::Method(call.method.to_string()));
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            }
            Expr::Assign(assign) => {
                self.visit_expr_mut(&mut assign.right);
                self.used(&mut assign.left, Usage::Replaced);
            }
            Expr::Binary(binary) if assigns(binary.op) => {
                self.used(&mut binary.left, Usage::Mutated);
                self.visit_expr_mut(&mut binary.right);
            }
            _ => self.binder(expr),
        }
    }

    fn binder(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(closure) => self.scoped(|walker| {
                closure.inputs.iter_mut().for_each(|input| walker.bind(input));
                walker.scope.closures += 1;
                walker.visit_expr_mut(&mut closure.body);
                walker.scope.closures -= 1;
            }),
            Expr::Let(test) => {
                self.matched(&mut test.expr, [&*test.pat]);
                self.bind(&mut test.pat);
            }
            Expr::If(branch) => {
                self.scoped(|walker| {
                    walker.visit_expr_mut(&mut branch.cond);
                    walker.visit_block_mut(&mut branch.then_branch);
                });
                if let Some((_, otherwise)) = &mut branch.else_branch {
                    self.visit_expr_mut(otherwise);
                }
            }
            Expr::ForLoop(each) => self.scoped(|walker| {
                walker.visit_expr_mut(&mut each.expr);
                walker.bind(&mut each.pat);
                walker.visit_block_mut(&mut each.body);
            }),
            Expr::Match(branch) => {
                self.matched(&mut branch.expr, branch.arms.iter().map(|arm| &arm.pat));
                branch.arms.iter_mut().for_each(|arm| self.visit_arm_mut(arm));
            }
            Expr::While(_) => self.scoped(|walker| visit_mut::visit_expr_mut(walker, expr)),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn matched<'p>(&mut self, expr: &mut Expr, against: impl IntoIterator<Item = &'p Pat>) {
        let is_mutated = against.into_iter().any(patterns::borrows_mutably);
        self.used(expr, if is_mutated { Usage::Mutated } else { Usage::ByValue });
    }

    fn format_string(&mut self, literal: &syn::LitStr, named: &[Ident]) {
        for name in format_strings::names_in(literal) {
            if !named.iter().any(|argument| same_name(argument, &name)) {
                self.free(&name, Usage::Formatted);
            }
        }
    }

    /// Most macros take expressions. `name = value` among them names a format argument.
    fn macro_arguments(&mut self, arguments: &mut Punctuated<Expr, Token![,]>, borrows: bool) {
        let name = |argument: &Expr| match argument {
            Expr::Assign(assign) => name_of(&assign.left).cloned(),
            _ => None,
        };
        let named: Vec<Ident> = arguments.iter().filter_map(name).collect();
        for argument in arguments {
            let argument = match argument {
                Expr::Assign(assign) if name_of(&assign.left).is_some() => &mut *assign.right,
                other => other,
            };
            match super::bare(argument) {
                Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => {
                    self.format_string(text, &named)
                }
                _ => self.used(argument, if borrows { Usage::Borrowed } else { Usage::ByValue }),
            }
        }
    }

    /// In a macro of unknown syntax, any name may be a variable, unless it looks like a field or a path.
    fn macro_tokens(&mut self, tokens: TokenStream) -> TokenStream {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let punct = |index: usize| match tokens.get(index) {
            Some(TokenTree::Punct(punct)) => Some((punct.as_char(), punct.spacing())),
            _ => None,
        };
        let mut output = TokenStream::new();
        let mut rest = tokens.iter().enumerate();
        while let Some((index, token)) = rest.next() {
            let (before, earlier) = (punct(index.wrapping_sub(1)), punct(index.wrapping_sub(2)));
            let is_member = match (earlier, before) {
                (Some(('.', Spacing::Joint)), Some(('.', _))) => false,
                (Some((':', Spacing::Joint)), Some((':', _)))
                | (_, Some(('.' | '\'' | '$', _))) => true,
                _ => {
                    matches!(punct(index + 1), Some((':', Spacing::Joint) | ('!', Spacing::Alone)))
                }
            };
            if !is_member
                && let Some((mut chain, length)) = method_chain(&tokens[index..])
                && self.hook.expr(&mut chain, &self.scope)
            {
                chain.to_tokens(&mut output);
                rest.nth(length - 2);
                continue;
            }
            let replacement = match token {
                TokenTree::Ident(name)
                    if !is_member
                        && syn::parse2::<Expr>(quote!(#name))
                            .is_ok_and(|e| name_of(&e).is_some()) =>
                {
                    let is_called = tokens.get(index + 1).is_some_and(is_arguments);
                    self.free(name, if is_called { Usage::ByValue } else { Usage::Unknown })
                }
                TokenTree::Group(group) => {
                    let mut walked =
                        Group::new(group.delimiter(), self.macro_tokens(group.stream()));
                    walked.set_span(group.span());
                    Some(walked.into_token_stream())
                }
                TokenTree::Literal(literal) => {
                    if let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) {
                        self.format_string(&text, &[]);
                    }
                    None
                }
                _ => None,
            };
            output.extend(replacement.unwrap_or_else(|| token.into_token_stream()));
        }
        output
    }
}

impl<H: Hook> VisitMut for Walker<H> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.used(expr, Usage::ByValue);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.scoped(|walker| block.stmts.iter_mut().for_each(|stmt| walker.visit_stmt_mut(stmt)));
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let Some(init) = &mut local.init {
            self.matched(&mut init.expr, [&local.pat]);
            init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        }
        self.bind(&mut local.pat);
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|walker| {
            walker.bind(&mut arm.pat);
            walker.visit_expr_mut(&mut arm.body);
        });
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        self.visit_expr_mut(&mut field.expr);
        if name_of(&field.expr).is_none() {
            field.colon_token.get_or_insert_default();
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        let name = mac.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let test = |input: ParseStream<'_>| {
            let (value, _, pattern): (Expr, Token![,], _) =
                (input.parse()?, input.parse()?, Pat::parse_multi_with_leading_vert(input)?);
            let guard =
                input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?;
            input.parse::<Option<Token![,]>>()?;
            Ok((value, pattern, guard))
        };
        let list = Punctuated::<Expr, Token![,]>::parse_terminated;
        if name == "matches"
            && let Ok((mut value, mut pattern, mut guard)) = test.parse2(mac.tokens.clone())
        {
            self.visit_expr_mut(&mut value);
            self.scoped(|walker| {
                walker.bind(&mut pattern);
                guard.iter_mut().for_each(|guard| walker.visit_expr_mut(guard));
            });
            let guard = guard.map(|guard| quote!(if #guard));
            mac.tokens = quote!(#value, #pattern #guard);
        } else if let Ok(mut arguments) = list.parse2(mac.tokens.clone()) {
            if name.starts_with("write")
                && let Some(target) = arguments.first()
            {
                self.used(&mut target.clone(), Usage::Method("write_fmt".into()));
            }
            self.macro_arguments(&mut arguments, name != "vec");
            mac.tokens = arguments.into_token_stream();
        } else {
            mac.tokens = self.macro_tokens(mac.tokens.clone());
        }
    }

    /// A `macro_rules!` is the one item that can see the variables around it.
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if let syn::Item::Macro(syn::ItemMacro { ident: Some(_), mac, .. }) = item {
            mac.tokens = self.macro_tokens(mac.tokens.clone());
        }
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}

impl Hook for Vec<Mention> {
    fn name(&mut self, name: &Ident, usage: Usage, scope: &Scope) -> Option<TokenStream> {
        let (in_closure, fields) = (scope.closures > 0, scope.fields.clone());
        self.push(Mention { name: name.clone(), usage, in_closure, fields });
        None
    }
}

/// The names that `expr` takes from around it.
pub fn mentions(expr: &Expr) -> Vec<Mention> {
    let mut walker = Walker::new(Vec::new());
    walker.visit_expr_mut(&mut expr.clone());
    walker.hook
}

pub fn statement_mentions(statements: &[Stmt]) -> Vec<Mention> {
    let mut walker = Walker::new(Vec::new());
    statements.iter().for_each(|statement| walker.visit_stmt_mut(&mut statement.clone()));
    walker.hook
}

fn is_arguments(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis)
}

/// The chain of method calls that `tokens` start with, and how many tokens it is.
fn method_chain(tokens: &[TokenTree]) -> Option<(Expr, usize)> {
    let [TokenTree::Ident(_), rest @ ..] = tokens else { return None };
    let is = |token: Option<&TokenTree>, wanted: &[char]| matches!(token, Some(TokenTree::Punct(punct)) if wanted.contains(&punct.as_char()));
    if !is(rest.first(), &['.']) && !rest.first().is_some_and(is_arguments) {
        return None;
    }
    // A type argument may hold parentheses too, so the end is the first that parses.
    let may_end = |&end: &usize| is_arguments(&tokens[end - 1]) && !is(tokens.get(end), &['.']);
    (2..=tokens.len()).filter(may_end).take(MAX_ENDS_TRIED).find_map(|end| {
        let expr = syn::parse2(tokens[..end].iter().cloned().collect()).ok()?;
        matches!(expr, Expr::MethodCall(_)).then_some((expr, end))
    })
}

fn assigns(op: syn::BinOp) -> bool {
    let op = op.to_token_stream().to_string();
    op.ends_with('=') && !matches!(op.as_str(), "==" | "!=" | "<=" | ">=")
}
