//! Reads the comparisons out of a closure.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{BinOp, Expr, ExprClosure, ExprMethodCall, Ident, Stmt, UnOp};

use super::condition::{Condition, Operand, Relation, Test, constant_name};
use super::probes::{Probes, make_unreachable};
use super::scope::{Bound, Scope, binding};
use super::{patterns, purity};

/// What was understood of one closure.
pub struct Reading {
    pub condition: Condition,
    /// Whether not calling the closure changes nothing, so that later filters may skip too.
    pub is_harmless: bool,
    /// The parts that `condition` comes from, as the user wrote them.
    pub text: String,
    constants: Vec<Expr>,
    /// The closure with its probes, each constant's name in its place, and `true` for what does not
    /// matter.
    skeleton: ExprClosure,
    probes: Probes,
    with_file: bool,
}

struct ClosureReader<'a> {
    scope: Scope,
    is_available: &'a dyn Fn(&Ident) -> bool,
    constants: Vec<Expr>,
    probes: Probes,
    /// Whether it is inside the closure of a call, which is probed as a whole.
    is_nested: bool,
    /// Whether all that has been read so far is harmless. Skipping by a later test would hide a
    /// panic or an effect in what comes before it.
    is_harmless: bool,
    span: Span,
}

impl Reading {
    /// `with_file` says that each element is a file's name and a record. A constant may use only the
    /// variables that are available.
    pub fn of(
        closure: &ExprClosure,
        with_file: bool,
        is_available: &dyn Fn(&Ident) -> bool,
        span: Span,
    ) -> Self {
        let scope = Scope::of(closure, with_file);
        let mut reader = ClosureReader {
            scope,
            is_available,
            constants: Vec::new(),
            probes: Probes::new(span),
            is_nested: false,
            is_harmless: true,
            span,
        };
        let mut skeleton = closure.clone();
        let (mut parts, mut texts) = (Vec::new(), Vec::new());
        for conjunct in conjuncts(&mut skeleton.body) {
            let text = super::text::of(conjunct);
            let part = reader.read(conjunct, true);
            texts.extend((!part.is_always()).then_some(text));
            parts.push(part);
        }
        let ClosureReader { constants, is_harmless, probes, .. } = reader;
        make_unreachable(&mut skeleton, span);
        let condition = Condition::joined(true, parts);
        Self {
            condition,
            is_harmless,
            text: super::text::joined(true, &texts),
            constants,
            skeleton,
            probes,
            with_file,
        }
    }

    /// Whether `is_harmless` holds only once rustc has confirmed some calls.
    pub fn has_probes(&self) -> bool {
        self.probes.count > 0 || self.constants.iter().any(Probes::are_needed)
    }

    /// An expression for the runtime's `Predicate`, where `__fields` is in scope.
    pub fn predicate(self, span: Span) -> TokenStream {
        let Self { condition, constants, skeleton, mut probes, with_file, .. } = self;
        let names: Vec<_> = (0..constants.len()).map(|index| constant_name(index, span)).collect();
        let (first_of_constants, mut probed) = (probes.count, Vec::new());
        for (name, constant) in names.iter().zip(&constants).filter(|it| Probes::are_needed(it.1)) {
            let mut copy = constant.clone();
            probes.insert(&mut copy);
            probed.push(quote_spanned!(span=> let _ = [#name, &(#copy)];));
        }
        let (declarations, predicate) = (probes.declarations(), condition.predicate(span));
        let [all, of_constants] =
            [0, first_of_constants].map(|n| probes.confirmed(n..probes.count));
        let element = element(&quote_spanned!(span=> __fields.witness()), with_file, span);
        // The skeleton never runs. It gives each literal the type that it has in the real closure.
        quote_spanned! {span=> {
            #declarations
            let __predicate = if #of_constants {
                match (#(&(#constants),)*) {
                    (#(#names,)*) => {
                        if false {
                            __flume::never();
                            __flume::test(0, &#element, #skeleton);
                            #(#probed)*
                        }
                        #predicate
                    }
                }
            } else {
                __flume::Predicate::default()
            };
            __fields.of_closure(#all, __predicate)
        }}
    }
}

/// A source's element in code that never runs, given the witness of its `record`.
pub fn element(record: &TokenStream, with_file: bool, span: Span) -> TokenStream {
    let record = quote_spanned!(span=> #record.conjure());
    if with_file { quote_spanned!(span=> ("", #record)) } else { record }
}

/// Looks through parentheses, and braces around one expression.
fn inside(expr: &mut Expr) -> &mut Expr {
    let is_wrapper = match &*expr {
        Expr::Block(block) => matches!(block.block.stmts[..], [Stmt::Expr(_, None)]),
        other => matches!(other, Expr::Paren(_) | Expr::Group(_)),
    };
    match (is_wrapper, expr) {
        (true, Expr::Paren(inner)) => inside(&mut inner.expr),
        (true, Expr::Group(inner)) => inside(&mut inner.expr),
        (true, Expr::Block(block)) => match &mut block.block.stmts[0] {
            Stmt::Expr(tail, _) => inside(tail),
            _ => unreachable!("the block was seen to hold one expression"),
        },
        (_, expr) => expr,
    }
}

fn conjuncts(expr: &mut Expr) -> Vec<&mut Expr> {
    let expr = inside(expr);
    match (matches!(expr, Expr::Binary(both) if matches!(both.op, BinOp::And(_))), expr) {
        (true, Expr::Binary(both)) => {
            conjuncts(&mut both.left).into_iter().chain(conjuncts(&mut both.right)).collect()
        }
        (_, one) => vec![one],
    }
}

impl ClosureReader<'_> {
    /// A condition that holds whenever `expr` gives `wanted`. It turns `expr` into its skeleton.
    fn read(&mut self, expr: &mut Expr, wanted: bool) -> Condition {
        let expr = inside(expr);
        let is_made_of_tests = match expr {
            Expr::Unary(unary) => matches!(unary.op, UnOp::Not(_)),
            Expr::Binary(binary) => matches!(binary.op, BinOp::And(_) | BinOp::Or(_)),
            _ => false,
        };
        let understood = if self.is_harmless { self.understand(expr, wanted) } else { None };
        let condition = understood.unwrap_or_else(|| self.pass_over(expr));
        if is_made_of_tests || self.is_nested {
            return condition;
        }
        self.probes.insert(expr);
        if self.probes.count == 0 || condition.is_always() {
            return condition;
        }
        let is_standard = self.probes.confirmed(0..self.probes.count);
        Condition::Confirmed { is_standard, inner: condition.into() }
    }

    /// What is not understood stays in the skeleton only if rustc has to confirm that it is harmless.
    fn pass_over(&mut self, expr: &mut Expr) -> Condition {
        let is_needed =
            self.is_harmless && purity::is_harmless(expr, &|_| true) && Probes::are_needed(expr);
        let may_use = |name: &Ident| {
            !is_needed || self.scope.bound(name).is_some() || (self.is_available)(name)
        };
        self.is_harmless &= purity::is_harmless(expr, &may_use);
        if !(is_needed && self.is_harmless) {
            *expr = syn::parse_quote_spanned!(self.span=> true);
        }
        Condition::ALWAYS
    }

    /// Leaves `expr` as it was if it gives `None`.
    fn understand(&mut self, expr: &mut Expr, wanted: bool) -> Option<Condition> {
        if let Some(field) = self.scope.field(expr) {
            return Some(compare(field, Relation::Eq, Operand::Literal(quote!(true)), wanted));
        } else if let Some(constant) = self.constant(expr) {
            return Some(Condition::Flag { constant, wanted });
        }
        match expr {
            Expr::Unary(not) if matches!(not.op, UnOp::Not(_)) => {
                Some(self.read(&mut not.expr, !wanted))
            }
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
                let needs_all = matches!(binary.op, BinOp::And(_)) == wanted;
                let parts =
                    [&mut binary.left, &mut binary.right].map(|part| self.read(part, wanted));
                Some(Condition::joined(needs_all, parts))
            }
            Expr::Binary(binary) => self.comparison(binary, wanted),
            Expr::MethodCall(call) => self.method(call, wanted),
            Expr::Macro(call) => {
                let (value, pattern) = patterns::parse_matches(&call.mac)?;
                patterns::condition(&self.scope.field(&value)?, &pattern, wanted)
            }
            _ => None,
        }
    }

    fn comparison(&mut self, binary: &mut syn::ExprBinary, wanted: bool) -> Option<Condition> {
        let (relation, reversed, wanted) = match binary.op {
            BinOp::Eq(_) => (Relation::Eq, Relation::Eq, wanted),
            BinOp::Ne(_) => (Relation::Eq, Relation::Eq, !wanted),
            BinOp::Lt(_) => (Relation::Lt, Relation::Gt, wanted),
            BinOp::Le(_) => (Relation::Le, Relation::Ge, wanted),
            BinOp::Gt(_) => (Relation::Gt, Relation::Lt, wanted),
            BinOp::Ge(_) => (Relation::Ge, Relation::Le, wanted),
            _ => return None,
        };
        let (field, relation, other) = match self.scope.field(&binary.left) {
            Some(field) => (field, relation, &mut binary.right),
            None => (self.scope.field(&binary.right)?, reversed, &mut binary.left),
        };
        Some(compare(field, relation, Operand::Constant(self.constant(other)?), wanted))
    }

    fn method(&mut self, call: &mut ExprMethodCall, wanted: bool) -> Option<Condition> {
        let method = call.method.to_string();
        let mut arguments: Vec<&mut Expr> = call.args.iter_mut().collect();
        if let ("contains" | "contains_key", [member]) = (method.as_str(), &arguments[..]) {
            let field = self.scope.field(member)?;
            let test = Test::Within(self.constant(&mut call.receiver)?);
            return Some(Condition::Field { field, test, wanted });
        }
        let field = self.scope.field(&call.receiver)?;
        Some(match (method.as_str(), &mut arguments[..]) {
            ("is_none", []) => compare(field, Relation::Eq, Operand::None, wanted),
            ("is_some", []) => compare(field, Relation::Eq, Operand::None, !wanted),
            ("is_empty", []) => compare(field, Relation::Eq, Operand::Literal(quote!("")), wanted),
            ("starts_with", [start]) => compare(
                field,
                Relation::StartsWith,
                Operand::Constant(self.constant(start)?),
                wanted,
            ),
            ("is_some_and", [Expr::Closure(test)]) => self.if_some(field, false, test, wanted)?,
            ("is_none_or", [Expr::Closure(test)]) => self.if_some(field, true, test, wanted)?,
            ("map_or", [Expr::Lit(default), Expr::Closure(test)]) => {
                let syn::Lit::Bool(default) = &default.lit else { return None };
                self.if_some(field, default.value, test, wanted)?
            }
            _ => return None,
        })
    }

    /// Reads a test of what is in an `Option`, where `None` gives `default`.
    fn if_some(
        &mut self,
        field: Ident,
        default: bool,
        test: &mut ExprClosure,
        wanted: bool,
    ) -> Option<Condition> {
        self.scope.0.push((binding(test.inputs.first()?)?, Bound::Field(field.clone())));
        let was_nested = std::mem::replace(&mut self.is_nested, true);
        let inner = self.read(&mut test.body, wanted);
        self.is_nested = was_nested;
        self.scope.0.pop();
        let wants_none = default == wanted;
        let is_none = compare(field, Relation::Eq, Operand::None, wants_none);
        Some(Condition::joined(!wants_none, [is_none, inner]))
    }

    /// If `expr` is the same for every record, numbers it and puts its name in its place.
    fn constant(&mut self, expr: &mut Expr) -> Option<usize> {
        let may_use = |name: &Ident| self.scope.bound(name).is_none() && (self.is_available)(name);
        purity::is_constant(expr, &may_use).then(|| {
            let name = constant_name(self.constants.len(), self.span).into_token_stream();
            let place = syn::parse_quote_spanned!(self.span=> (*#name));
            self.constants.push(std::mem::replace(expr, place));
            self.constants.len() - 1
        })
    }
}

fn compare(field: Ident, relation: Relation, operand: Operand, wanted: bool) -> Condition {
    Condition::Field { field, test: Test::Compare(relation, operand), wanted }
}
