//! Adds driver code: statements in the order written, and arguments as early as they can run.

use flume_plan::graph::{Kind, OpId};
use proc_macro2::Span;
use syn::Expr;
use syn::spanned::Spanned;

use super::{GraphBuilder, Site};
use crate::lower::variables::Binding;
use crate::program::{Code, Dataset, Driver, Init, Origin, SinkKind, Statement, Ty, VarId, Work};
use crate::syntax::names;
use crate::syntax::names::Mention;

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

impl GraphBuilder {
    /// A barrier follows everything before it, and everything after follows it. Returns the
    /// statement and the aggregates that it uses.
    pub fn add_statement(
        &mut self,
        mut statement: Statement,
        mentions: &[Mention],
        is_barrier: bool,
        span: Span,
    ) -> (OpId, Vec<usize>) {
        let mut needs = self.variables.users_before(mentions);
        let mut prefers = Vec::new();
        for mention in mentions {
            let Some(variable) = self.variables.resolve(&mention.name) else { continue };
            statement.mentions.push(variable);
            if self.variables.may_change(variable, mention) {
                statement.mutates.push(variable);
            }
            if !mention.usage.only_reads() {
                prefers.extend(&self.variables.histories[variable].captors);
            }
        }
        let frame = self.regions.current();
        let waits = !frame.nested_needs.is_empty() || !statement.regions.is_empty();
        needs.extend(frame.nested_needs.drain(..).chain(frame.last_statement));
        if is_barrier {
            needs.append(&mut frame.effects);
        }
        let (op, node) = self.add(
            Work::Driver(Driver::Statement(statement)),
            Site::hidden(span),
            Kind::Statement,
            needs,
        );
        self.regions.node(node).prefers = prefers;
        let values = self.variables.record_use(mentions, op);
        for variable in self.statement_mut(op).mutates.clone() {
            self.variables.histories[variable].values.extend(&values);
        }
        let frame = self.regions.current();
        frame.last_statement = Some(op);
        frame.has_waited |= waits || !values.is_empty();
        if is_barrier || !frame.has_waited {
            frame.floor = Some(op);
        }
        (op, values)
    }

    pub fn statement_mut(&mut self, op: OpId) -> &mut Statement {
        match &mut self.program.ops[op].work {
            Work::Driver(Driver::Statement(statement)) => statement,
            _ => unreachable!("only a statement's operator is passed here"),
        }
    }

    pub fn declared_by(&mut self, op: OpId, variable: VarId) {
        self.variables.define(variable, op);
        self.statement_mut(op).declares.push(variable);
    }

    /// Evaluates `expr` into a hidden variable, as early as its own variables allow.
    pub fn evaluated(&mut self, expr: Expr, init: impl FnOnce(Code) -> Init) -> Code {
        self.evaluated_at(Site::hidden(expr.span()), expr, init)
    }

    pub fn evaluated_at(
        &mut self,
        site: Site,
        expr: Expr,
        init: impl FnOnce(Code) -> Init,
    ) -> Code {
        let mentions = names::mentions(&expr);
        let stays = !is_simple(&expr);
        let init = init(self.code(expr));
        let mut needs = self.variables.users_before(&mentions);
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
        let variable = self.variables.hidden("argument", site.span);
        self.variables.declared[variable].optional =
            self.arms.guard().is_some() && !matches!(init, Init::Given(_) | Init::Frame);
        let op = self.action(Driver::Let { variable, init }, site, needs);
        self.variables.define(variable, op);
        self.variables.histories[variable].values = self.variables.record_use(&mentions, op);
        self.reference_to(variable)
    }

    /// Declares the value here and lets the planner assign it later, so that the `let` does not
    /// force its stage to run before the statements that follow.
    pub fn name_value(
        &mut self,
        variable: VarId,
        ty: Ty,
        name: &syn::PatIdent,
        annotation: Option<&syn::Type>,
    ) {
        if let Some(&label) = self.variables.histories[variable]
            .values
            .first()
            .filter(|_| self.variables.histories[variable].values.len() == 1)
        {
            self.program.outline.operators[label].name = Some(name.ident.to_string());
        }
        let declared = &mut self.variables.declared[variable];
        (declared.ident, declared.origin) = (name.ident.clone(), Origin::Local);
        (declared.mutable, declared.deferred) = (name.mutability.is_some(), true);
        let needs = self.regions.current().last_statement.into_iter().collect();
        let declare = Driver::Declare { variable, ty, annotation: annotation.cloned() };
        let (op, _) = self.add(
            Work::Driver(declare),
            Site::hidden(name.ident.span()),
            Kind::Statement,
            needs,
        );
        self.regions.current().last_statement = Some(op);
        if let Some(assignment) = self.variables.declared[variable].definition {
            self.also_needs(assignment, vec![op]);
        }
        self.variables.histories[variable].typed =
            [vec![op], self.types.inferred_by(&[ty])].concat();
        self.variables.names.bind(name.ident.clone(), Binding::Variable(variable));
    }

    pub fn assign_dataset(
        &mut self,
        to: Dataset,
        from: Vec<Dataset>,
        mut needs: Vec<OpId>,
        span: Span,
    ) -> OpId {
        needs.extend(self.regions.current().last_statement);
        let (op, _) = self.add(
            Work::Driver(Driver::Assign { to, from }),
            Site::hidden(span),
            Kind::Statement,
            needs,
        );
        self.regions.current().last_statement = Some(op);
        op
    }
}
