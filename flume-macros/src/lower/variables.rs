//! Names, the variables behind them, and the order in which driver code may touch those.

use proc_macro2::Span;
use quote::{format_ident, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use super::graph::Site;
use super::program::{Capture, Code, Driver, Init, Origin, SinkKind, VarId, Variable};
use super::{Binding, History, Lowering, Meaning};
use crate::syntax::names::{self, Mention, Usage};
use crate::syntax::{bare, expression, generated};
use flume_plan::graph::OpId;

/// Methods that take `&self` wherever they are common.
const READERS: &str = "len is_empty iter get contains contains_key clone to_string to_owned to_vec \
    as_str as_ref as_slice as_path as_deref keys values first last join display is_some is_none trim";
/// Methods that take `&mut self` wherever they are common.
const WRITERS: &str = "push push_str pop insert remove clear extend truncate retain sort reverse \
    drain append iter_mut get_mut entry";

pub(super) fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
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
    pub(super) fn variable(&mut self, ident: Ident, origin: Origin, mutable: bool) -> VarId {
        let variable = Variable {
            ident,
            origin,
            mutable,
            optional: false,
            deferred: false,
            remade: None,
            definition: None,
        };
        self.program.variables.push(variable);
        self.histories.push(History::default());
        self.histories.len() - 1
    }

    pub(super) fn hidden(&mut self, role: &str, span: Span) -> VarId {
        let ident = format_ident!("__{role}{}", self.histories.len(), span = generated(span));
        let variable = self.variable(ident.clone(), Origin::Hidden, false);
        self.unscoped.insert(ident, variable);
        variable
    }

    pub(super) fn define(&mut self, variable: VarId, op: OpId) {
        self.program.variables[variable].definition = Some(op);
        (self.histories[variable].ready, self.histories[variable].typed) = (vec![op], vec![op]);
    }

    pub(super) fn binding(&self, name: &Ident) -> Option<usize> {
        self.scope.iter().rposition(|(bound, _)| bound == name)
    }

    /// What `name` means, if it is not a plain variable.
    pub(super) fn deferred(&self, name: &Ident) -> Option<&Meaning> {
        match &self.scope[self.binding(name)?].1 {
            Binding::Deferred { meaning, .. } => Some(meaning),
            Binding::Variable(_) => None,
        }
    }

    pub(super) fn resolve(&mut self, name: &Ident) -> Option<VarId> {
        match self.binding(name).map(|binding| &self.scope[binding].1) {
            Some(Binding::Variable(variable)) => Some(*variable),
            Some(Binding::Deferred { .. }) => None,
            None if name.to_string().starts_with(char::is_uppercase) => None,
            None => self.unscoped.get(name).copied().or_else(|| {
                let variable = self.variable(name.clone(), Origin::Outer, false);
                self.unscoped.insert(name.clone(), variable);
                Some(variable)
            }),
        }
    }

    /// Takes `expr`, in which no collection is left, for pasting.
    pub(super) fn code(&mut self, expr: Expr) -> Code {
        let mut captures: Vec<Capture> = Vec::new();
        for Mention { name, .. } in names::mentions(&expr) {
            if let Some(variable) =
                self.resolve(&name).filter(|&v| captures.iter().all(|c| c.variable != v))
            {
                captures.push(Capture { name, variable });
            }
        }
        Code { expr, captures, at: self.program.ops.len() }
    }

    pub(super) fn reference_to(&mut self, variable: VarId) -> Code {
        let ident = self.program.variables[variable].ident.clone();
        self.code(expression(quote_spanned!(ident.span()=> &#ident)))
    }

    /// Takes an argument that an operator calls. `parameters` shows what a closure should take.
    pub(super) fn function(&mut self, argument: &Expr, parameters: Option<(&str, &str)>) -> Code {
        let span = generated(argument.span());
        match self.plain(bare(argument)) {
            Expr::Closure(mut closure) => {
                closure.capture = None;
                if let Some((operator, wanted)) = parameters {
                    self.check_closure(&closure, operator, wanted);
                }
                self.code(Expr::Closure(closure))
            }
            // A variable that holds a closure must not be moved.
            path @ Expr::Path(_) => self.code(expression(quote_spanned!(span=> &#path))),
            view @ Expr::Reference(_) if self.is_view(&view) => self.code(view),
            view if self.is_view(&view) => self.code(expression(quote_spanned!(span=> &#view))),
            literal @ Expr::Lit(_) if parameters.is_some() => {
                let (operator, wanted) = parameters.unwrap_or_default();
                self.errors.on(&literal, format!("`{operator}` takes a closure here: `{wanted}`"));
                self.code(literal)
            }
            other => self.evaluated(other, Init::Plain),
        }
    }

    fn check_closure(&mut self, closure: &syn::ExprClosure, operator: &str, wanted: &str) {
        let parameters = wanted.split('|').nth(1).unwrap_or_default();
        let count = parameters.split(',').filter(|name| !name.is_empty()).count();
        let found = closure.inputs.len();
        if found != count && (operator != "parallel_do" || found < count) {
            let names = closure.inputs.iter().map(|input| quote::quote!(#input).to_string());
            let hint = match (count, found) {
                (1, 2..) => format!(
                    "; to take a tuple apart, write `|({})|`",
                    names.collect::<Vec<_>>().join(", ")
                ),
                _ => String::new(),
            };
            let (open, inputs, close) = (closure.inputs_begin, &closure.inputs, closure.inputs_end);
            let message = format!("`{operator}` takes a closure of the form `{wanted}`{hint}");
            self.errors.on(quote::quote!(#open #inputs #close), message);
        }
        let mentions = names::mentions(&Expr::Closure(closure.clone()));
        let changed = mentions.iter().find(|mention| {
            let variable = self.resolve(&mention.name).map(|v| &self.program.variables[v]);
            let is_mutable = variable.is_some_and(|variable| variable.mutable);
            match &mention.usage {
                Usage::Replaced | Usage::Mutated => variable.is_some(),
                Usage::Method(method) => is_mutable && listed(WRITERS, method),
                _ => false,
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
            Init::Sink(_, SinkKind::Csv(shape), ty) => needs.extend(self.typers(&[ty, shape])),
            Init::Sink(_, _, ty) | Init::Source(_, Some(ty)) => needs.extend(self.typed_by[ty]),
            _ => {}
        }
        // A statement may be what makes the files that a source lists.
        if stays || matches!(init, Init::Source(..)) {
            needs.extend(self.frame().last_statement);
        }
        let variable = self.hidden("argument", site.span);
        self.program.variables[variable].optional =
            self.guard().is_some() && !matches!(init, Init::Given(_) | Init::Frame);
        let op = self.action(Driver::Let { variable, init }, site, needs);
        self.define(variable, op);
        self.histories[variable].values = self.record_use(&mentions, op);
        self.reference_to(variable)
    }

    pub(super) fn may_change(&self, variable: VarId, usage: &Usage) -> bool {
        match usage {
            Usage::Replaced | Usage::Mutated => true,
            Usage::Method(method) if self.program.variables[variable].mutable => {
                !listed(READERS, method)
            }
            Usage::Method(method) => {
                self.program.variables[variable].origin == Origin::Outer && listed(WRITERS, method)
            }
            _ => false,
        }
    }

    pub(super) fn only_reads(usage: &Usage) -> bool {
        match usage {
            Usage::Formatted | Usage::Borrowed => true,
            Usage::Method(method) => listed(READERS, method),
            _ => false,
        }
    }

    /// The driver code that has to run before code with these mentions.
    pub(super) fn users_before(&mut self, mentions: &[Mention]) -> Vec<OpId> {
        let mut needs = Vec::new();
        for mention in mentions {
            let Some(variable) = self.resolve(&mention.name) else { continue };
            let history = &self.histories[variable];
            needs.extend(history.ready.iter().chain(&history.changed));
            if !Self::only_reads(&mention.usage) && !mention.name.to_string().starts_with("__") {
                needs.extend(&history.users);
            }
        }
        needs
    }

    /// Notes that `op` has these mentions, and returns the aggregates behind them.
    pub(super) fn record_use(&mut self, mentions: &[Mention], op: OpId) -> Vec<usize> {
        let mut values = Vec::new();
        for mention in mentions {
            let Some(variable) = self.resolve(&mention.name) else { continue };
            let history = &mut self.histories[variable];
            // A method may change even an immutable variable, through a lock or an atomic.
            if !Self::only_reads(&mention.usage) {
                history.users.clear();
                if mention.usage != Usage::ByValue {
                    history.changed = Some(op);
                }
            }
            history.users.push(op);
            values.extend(&history.values);
        }
        values.sort_unstable();
        values.dedup();
        values
    }
}
