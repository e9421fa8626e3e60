//! Writes the code by which rustc confirms that what the pass took by its name is the standard
//! thing. The runtime's `filter/standard.rs` says how. None of it runs.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, ExprMethodCall, Ident, UnOp};

use super::patterns::parse_matches;
use crate::syntax::{bare, expression, name_of, words};

/// The probes of one closure, numbered in the order that it makes its calls.
pub struct Probes {
    pub count: usize,
    /// Its check is a compile error, and so has no number.
    has_matches: bool,
    span: Span,
}

impl Probes {
    pub fn new(span: Span) -> Self {
        Self { count: 0, has_matches: false, span }
    }

    /// Whether `expr` has anything to confirm.
    pub fn are_needed(expr: &Expr) -> bool {
        let mut probes = Self::new(Span::call_site());
        probes.insert(&mut expr.clone());
        probes.count > 0 || probes.has_matches
    }

    /// Adds the probes to `expr`, which keeps its type.
    pub fn insert(&mut self, expr: &mut Expr) {
        self.visit_expr_mut(expr);
    }

    /// The statements that must come before both the probes and [`Self::confirmed`].
    pub fn declarations(&self) -> TokenStream {
        let origins = (0..self.count).map(|number| self.origin(number));
        quote_spanned!(self.span=> #(let #origins = __flume::Witness::NEW;)*)
    }

    /// A `bool`: whether the probes of these numbers all found the standard thing.
    pub fn confirmed(&self, numbers: impl IntoIterator<Item = usize>) -> TokenStream {
        let origins = numbers.into_iter().map(|number| self.origin(number));
        quote_spanned!(self.span=> (true #(&& __flume::is_standard(#origins))*))
    }

    fn origin(&self, number: usize) -> Ident {
        format_ident!("__origin{number}", span = self.span)
    }

    fn next(&mut self) -> Ident {
        self.count += 1;
        self.origin(self.count - 1)
    }

    fn method(&mut self, call: &ExprMethodCall) -> TokenStream {
        let (ExprMethodCall { receiver, method, turbofish, args, .. }, span) = (call, self.span);
        let (mut witnesses, mut real, mut stand_ins) = (Vec::new(), Vec::new(), Vec::new());
        for (index, argument) in args.iter().enumerate() {
            if let Expr::Closure(_) = argument {
                real.push(quote!(#argument));
                stand_ins.push(quote_spanned!(span=> |_| true));
            } else {
                let witness = format_ident!("__argument{index}", span = span);
                real.push(quote_spanned!(span=> #witness.pass(#argument)));
                stand_ins.push(quote_spanned!(span=> #witness.conjure()));
                witnesses.push(witness);
            }
        }
        let origin = self.next();
        quote_spanned! {span=>
            (match &(#receiver) {
                __receiver => {
                    #(let #witnesses = __flume::Witness::NEW;)*
                    let __real = (*__receiver).#method #turbofish(#(#real),*);
                    {
                        use __flume::stand_ins::*;
                        __flume::Probed(__flume::Receiver::of(__receiver).#method(#(#stand_ins),*))
                            .__flume_origin(#origin, &__real);
                    }
                    __real
                }
            })
        }
    }

    /// Confirms that `value` has one of the types whose operators and constructors we know.
    fn known_type(&mut self, value: &mut Expr) {
        if !matches!(bare(value), Expr::Lit(_)) {
            let origin = self.next();
            *value = expression(quote_spanned! {self.span=>
                (match #value {
                    __value => {
                        __flume::Examined(&__value).__flume_type_origin(#origin);
                        __value
                    }
                })
            });
        }
    }

    fn matches(&mut self, call: &syn::Macro) -> Option<TokenStream> {
        let ((mut value, pattern), span) = (parse_matches(call)?, self.span);
        self.has_matches = true;
        self.insert(&mut value);
        let none = words(pattern.into_token_stream()).into_iter().find(|word| word == "None");
        let none = none.map(|none| {
            let origin = self.next();
            quote_spanned!(span=> __flume::Examined(&#none).__flume_none_origin(#origin);)
        });
        Some(
            quote_spanned!(span=> ({ use __flume::standard_matches::*; let _ = &(#value); #none #call })),
        )
    }
}

impl VisitMut for Probes {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::MethodCall(call) => *expr = expression(self.method(call)),
            Expr::Macro(call) => match self.matches(&call.mac) {
                Some(probed) => *expr = expression(probed),
                None => self.known_type(expr),
            },
            Expr::Call(call) if name_of(&call.func).is_none() => self.known_type(expr),
            Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => {
                self.known_type(&mut unary.expr);
            }
            Expr::Binary(binary)
                if matches!(
                    binary.op,
                    BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Shl(_)
                ) =>
            {
                self.known_type(&mut binary.left);
                self.known_type(&mut binary.right);
            }
            Expr::Closure(closure) => make_unreachable(closure, self.span),
            _ => {}
        }
    }

    fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}

/// A probe moves and changes what it has only borrowed, and rustc checks each closure by itself.
pub fn make_unreachable(closure: &mut syn::ExprClosure, span: Span) {
    let body = &closure.body;
    *closure.body = expression(quote_spanned!(span=> { __flume::never(); #body }));
}
