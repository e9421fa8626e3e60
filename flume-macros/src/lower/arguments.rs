//! The arguments of operators: closures that are pasted, and values that are evaluated once.

use flume_plan::description::Primitive;
use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use super::graph::Site;
use super::{Collection, Lowering};
use crate::program::{Code, Driver, Init, Origin, SinkKind};
use crate::syntax::names::{self, Mention, Usage};
use crate::syntax::operators::{Operator, Parameter};
use crate::syntax::{bare, expression, generated, move_closures};

/// A call of an operator, with the right number of arguments.
pub struct Written<'e> {
    pub operator: &'e Operator,
    pub span: Span,
    pub arguments: Vec<&'e Expr>,
}

/// Expressions that do nothing but compute, so that they can be evaluated early.
fn is_simple(expr: &Expr) -> bool {
    struct Simple(bool);
    impl syn::visit::Visit<'_> for Simple {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Closure(_) => {}
                Expr::Try(_) | Expr::Block(_) => self.0 = false,
                Expr::Call(call) if !builds(call) => self.0 = false,
                _ => syn::visit::visit_expr(self, expr),
            }
        }
    }
    fn builds(call: &syn::ExprCall) -> bool {
        let last = crate::syntax::callee(call).and_then(|path| path.segments.last());
        last.is_some_and(|last| {
            last.ident == "new" || last.ident.to_string().starts_with(char::is_uppercase)
        })
    }
    let mut simple = Simple(true);
    syn::visit::Visit::visit_expr(&mut simple, expr);
    simple.0
}

impl Lowering<'_> {
    /// Adds the call to the plan that people see.
    pub(super) fn site_of(
        &mut self,
        written: &Written,
        primitive: Primitive,
        inputs: &[&Collection],
    ) -> Site {
        self.site(written.operator.name, primitive, written.span, inputs)
    }

    /// Takes the operator's argument at `index`, which it calls.
    pub(super) fn closure(&mut self, written: &Written, index: usize) -> Code {
        let Operator { name, parameters, .. } = written.operator;
        self.function(written.arguments[index], Some((name, parameters[index])))
    }

    /// Takes an argument that an operator calls. `parameters` names the operator and what it wants.
    pub(super) fn function(
        &mut self,
        argument: &Expr,
        parameters: Option<(&str, Parameter)>,
    ) -> Code {
        let span = generated(argument.span());
        match self.plain(bare(argument)) {
            Expr::Closure(mut closure) => {
                closure.capture = None;
                if let Some((operator, wanted)) = parameters {
                    self.check_closure(&closure, operator, wanted);
                }
                let mut closure = Expr::Closure(closure);
                move_closures::borrow_variables(&mut closure, &mut |mention| {
                    let variable = self.resolve(&mention.name).map(|v| &self.program.variables[v]);
                    let only_reads = mention.usage.only_reads() || mention.usage == Usage::ByValue;
                    variable.is_some_and(|v| only_reads || !v.mutable && v.origin != Origin::Outer)
                });
                self.code(closure)
            }
            // A variable that holds a closure must not be moved.
            path @ Expr::Path(_) => self.code(expression(quote_spanned!(span=> &#path))),
            view @ Expr::Reference(_) if self.is_view(&view) => self.code(view),
            view if self.is_view(&view) => self.code(expression(quote_spanned!(span=> &#view))),
            literal @ Expr::Lit(_) if let Some((operator, wanted)) = parameters => {
                let wanted = wanted.example();
                self.errors.on(&literal, format!("`{operator}` takes a closure here: `{wanted}`"));
                self.code(literal)
            }
            other => self.evaluated(other, Init::Plain),
        }
    }

    fn check_closure(&mut self, closure: &syn::ExprClosure, operator: &str, wanted: Parameter) {
        if !wanted.fits_closure(closure.inputs.len()) {
            let names: Vec<_> =
                closure.inputs.iter().map(|input| quote!(#input).to_string()).collect();
            let hint = (wanted.fits_closure(1) && names.len() > 1)
                .then(|| format!("; to take a tuple apart, write `|({})|`", names.join(", ")));
            let (wanted, hint) = (wanted.example(), hint.unwrap_or_default());
            let (open, inputs, close) = (closure.inputs_begin, &closure.inputs, closure.inputs_end);
            let message = format!("`{operator}` takes a closure of the form `{wanted}`{hint}");
            self.errors.on(quote!(#open #inputs #close), message);
        }
        let mentions = names::mentions(&Expr::Closure(closure.clone()));
        let changed = mentions.iter().find(|mention| {
            let variable = self.resolve(&mention.name).map(|v| &self.program.variables[v]);
            let is_mutable = variable.is_some_and(|variable| variable.mutable);
            match &mention.usage {
                Usage::Replaced | Usage::Mutated => variable.is_some(),
                usage => is_mutable && usage.surely_writes(),
            }
        });
        if let Some(Mention { name, .. }) = changed {
            let message = format!(
                "the closure of `{operator}` cannot change `{name}`, because it runs on many threads at \
                 once; compute a value with `sum`, `collect` or `aggregate`, or keep state in `map_init`"
            );
            self.errors.on(name, message);
        }
    }

    /// Takes an argument that is evaluated once, and returns a reference to it.
    pub(super) fn argument(&mut self, argument: &Expr) -> Code {
        let expr = self.plain(argument);
        self.evaluated(expr, Init::Plain)
    }

    /// Evaluates `expr` into a hidden variable, as early as its own variables allow.
    pub(super) fn evaluated(&mut self, expr: Expr, init: impl FnOnce(Code) -> Init) -> Code {
        self.evaluated_at(Site::hidden(expr.span()), expr, init)
    }

    pub(super) fn evaluated_at(
        &mut self,
        site: Site,
        expr: Expr,
        init: impl FnOnce(Code) -> Init,
    ) -> Code {
        let mentions = names::mentions(&expr);
        let stays = !is_simple(&expr);
        let init = init(self.code(expr));
        let mut needs = self.users_before(&mentions);
        match init {
            Init::Sink(_, SinkKind::Csv(shape), ty, _) => {
                needs.extend(self.types.inferred_by(&[ty, shape]))
            }
            Init::Sink(_, _, ty, _) | Init::Source(_, Some(ty)) => {
                needs.extend(self.types.inferred_by(&[ty]))
            }
            _ => {}
        }
        // A statement may be what makes the files that a source lists.
        if stays || matches!(init, Init::Source(..)) {
            needs.extend(self.regions.current().last_statement);
        }
        let variable = self.hidden("argument", site.span);
        self.program.variables[variable].optional =
            self.arms.guard().is_some() && !matches!(init, Init::Given(_) | Init::Frame);
        let op = self.action(Driver::Let { variable, init }, site, needs);
        self.define(variable, op);
        self.histories[variable].values = self.record_use(&mentions, op);
        self.reference_to(variable)
    }
}
