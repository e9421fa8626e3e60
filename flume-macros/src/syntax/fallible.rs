//! Lets the closure of a `try_map` use `?` on any error type, and keeps the error as a source.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprClosure, Ident, ReturnType, Stmt};

use super::{bare, callee, expression, generated};

/// Evaluates `result`, in which each of `conversions` turns one error type into the runtime's. How
/// to keep an error as a source depends on its type, so that is chosen afterwards.
fn with_conversions(conversions: &[Ident], result: &TokenStream, span: Span) -> TokenStream {
    if conversions.is_empty() {
        return quote_spanned!(span=> { #result });
    }
    quote_spanned! {span=> {
        #(let #conversions = __flume::Conversion::NEW;)*
        let __result = #result;
        #[allow(unreachable_code)]
        { #(#conversions.choose();)* __result }
    }}
}

/// `call` calls `function`, which returns a `Result`. Returns the same call with the runtime's own
/// error type.
pub fn converted(function: &mut Expr, call: TokenStream, span: Span) -> TokenStream {
    if let Expr::Closure(closure) = function
        && widen(closure, span)
    {
        return call;
    }
    let conversion = Ident::new("__conversion", span);
    with_conversions(
        std::slice::from_ref(&conversion),
        &quote_spanned!(span=> #conversion.apply(#call)),
        span,
    )
}

/// Makes `closure` return the runtime's error where rustc could not infer an error type, and says
/// whether it did.
fn widen(closure: &mut ExprClosure, span: Span) -> bool {
    if !matches!(closure.output, ReturnType::Default) {
        return false;
    }
    let mut body = closure.body.clone();
    let mut exits = Exits::default();
    exits.visit_expr_mut(&mut body);
    exits.result(&mut body);
    let widens = !exits.hidden && (exits.questions || !exits.typed);
    if widens {
        closure.output = syn::parse_quote_spanned!(span=> -> __flume::Result<_, __flume::Failure>);
        *closure.body = expression(match *body {
            Expr::Block(block) if exits.conversions.is_empty() && block.label.is_none() => {
                quote!(#block)
            }
            body => with_conversions(&exits.conversions, &quote!(#body), span),
        });
    }
    widens
}

/// The `?` that `closure` ends in, which shows that it was meant to be fallible.
pub fn final_question(closure: &ExprClosure) -> Option<Span> {
    let mut tail = bare(&closure.body);
    if let Expr::Block(block) = tail
        && let Some(Stmt::Expr(last, None)) = block.block.stmts.last()
    {
        tail = bare(last);
    }
    let mut exits = Exits::default();
    exits.visit_expr_mut(&mut closure.body.clone());
    let is_no_result = matches!(tail, Expr::Try(_) | Expr::Tuple(_) | Expr::Struct(_));
    exits.conversions.last().filter(|_| is_no_result).map(Ident::span)
}

#[derive(Default)]
struct Exits {
    questions: bool,
    /// Some result has an error type of its own.
    typed: bool,
    /// A macro returns an error that cannot be converted from here.
    hidden: bool,
    conversions: Vec<Ident>,
}

impl Exits {
    fn result(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Block(block) => self.block(&mut block.block),
            Expr::If(branch) => {
                self.block(&mut branch.then_branch);
                branch.else_branch.iter_mut().for_each(|(_, otherwise)| self.result(otherwise));
            }
            Expr::Match(branch) => {
                branch.arms.iter_mut().for_each(|arm| self.result(&mut arm.body))
            }
            Expr::Macro(call)
                if !call.mac.path.is_ident("write") && !call.mac.path.is_ident("writeln") => {}
            Expr::Return(_) | Expr::Loop(_) => {}
            Expr::Call(call) if takes_any_error(call) => {}
            _ => {
                self.typed = true;
                self.convert(expr);
            }
        }
    }

    fn convert(&mut self, result: &mut Expr) {
        let span = generated(result.span());
        let conversion = format_ident!("__conversion{}", self.conversions.len(), span = span);
        let inner = bare(result);
        *result = expression(quote_spanned!(span=> #conversion.apply(#inner)));
        self.conversions.push(conversion);
    }

    fn block(&mut self, block: &mut syn::Block) {
        if let Some(Stmt::Expr(tail, None)) = block.stmts.last_mut() {
            self.result(tail);
        }
    }
}

/// `Ok(..)` and `Err(...into())`.
fn takes_any_error(call: &syn::ExprCall) -> bool {
    let converts =
        |argument| matches!(bare(argument), Expr::MethodCall(call) if call.method == "into");
    callee(call).is_some_and(|path| {
        path.is_ident("Ok") || (path.is_ident("Err") && call.args.iter().all(converts))
    })
}

impl VisitMut for Exits {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
            return;
        }
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::Try(question) => {
                self.questions = true;
                if !matches!(bare(&question.expr), Expr::Call(call) if takes_any_error(call)) {
                    self.convert(&mut question.expr);
                }
            }
            Expr::Return(exit) => exit.expr.iter_mut().for_each(|value| self.result(value)),
            _ => {}
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        let name = mac.path.segments.last();
        self.hidden |= name.is_some_and(|last| last.ident == "bail" || last.ident == "ensure");
        self.questions |= mac.tokens.clone().into_iter().any(|token| token.to_string() == "?");
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
