//! Which `let`s a Spark worker could run again, should their variables not serialize.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::Span;
use quote::quote_spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Stmt};

use crate::program::{Capture, Code, Driver, Init, OpId, Origin, Program, VarId, Work};

/// An expression for a variable's value.
pub(super) struct Definition {
    pub code: Code,
    pub guard: Option<VarId>,
    /// The variables that `code` and `guard` use.
    pub inputs: Vec<VarId>,
    /// Whether a second copy may have another type, because a closure is part of it.
    pub is_unique: bool,
    /// An atomic, a lock or the like that `code` makes, which its type may not show.
    pub process_state: Option<String>,
}

/// The definitions of the variables that stages use, and of those that these use in turn.
pub(super) fn find(program: &Program) -> BTreeMap<VarId, Definition> {
    let in_stages = program.op_ids().filter(|&op| !matches!(program.ops[op].work, Work::Driver(_)));
    let mut pending: Vec<VarId> = in_stages.flat_map(|op| program.variables_of(op)).collect();
    let (mut seen, mut found) = (BTreeSet::new(), BTreeMap::new());
    while let Some(variable) = pending.pop() {
        if seen.insert(variable)
            && let Some(definition) = define(program, variable)
        {
            pending.extend(&definition.inputs);
            found.insert(variable, definition);
        }
    }
    // A variable is numbered after its inputs.
    for variable in seen {
        let inputs = found.get(&variable).map(|definition| definition.inputs.clone());
        let inherits =
            inputs.iter().flatten().any(|input| found.get(input).is_some_and(|d| d.is_unique));
        found.entry(variable).and_modify(|definition| definition.is_unique |= inherits);
    }
    found
}

/// The plain `let` that declares `variable`.
pub(super) fn declaration(program: &Program, variable: VarId) -> Option<(syn::Local, &[VarId])> {
    match &program.ops[program.variables[variable].definition?].work {
        Work::Driver(Driver::Statement(statement)) if statement.regions.is_empty() => {
            let Ok(Stmt::Local(local)) = syn::parse2(statement.tokens.clone()) else { return None };
            // The copy that is taken before a statement changes a variable is that statement's too.
            let is_snapshot = program.snapshots.iter().any(|snapshot| snapshot.copy == variable);
            (!is_snapshot).then_some((local, &statement.mentions))
        }
        _ => None,
    }
}

fn define(program: &Program, variable: VarId) -> Option<Definition> {
    let declared = &program.variables[variable];
    let op =
        &program.ops[declared.definition.filter(|_| !declared.mutable && !declared.deferred)?];
    let (code, guard) = match &op.work {
        Work::Driver(Driver::Let { init: Init::Plain(code), .. }) => {
            let is_of = |variable| code.captures.iter().any(|capture| capture.variable == variable);
            let mut snapshots = program.snapshots.iter();
            let is_stale = snapshots.any(|s| is_of(s.variable) && code.at < s.for_code_before);
            ((!is_stale && can_repeat(&code.expr)).then(|| code.clone())?, op.guard)
        }
        _ => {
            let (local, mentions) =
                declaration(program, variable).filter(|_| !declared.optional)?;
            local.init.as_ref().filter(|init| init.diverge.is_none() && can_repeat(&init.expr))?;
            let name = &declared.ident;
            let expr = syn::parse2(quote_spanned!(Span::mixed_site()=> { #local #name })).ok()?;
            let capture = |&variable: &VarId| Capture {
                name: program.variables[variable].ident.clone(),
                variable,
            };
            (
                Code {
                    expr,
                    captures: mentions.iter().map(capture).collect(),
                    through_macros: Vec::new(),
                    at: OpId(usize::MAX),
                },
                None,
            )
        }
    };
    let used = code.captures.iter().map(|capture| capture.variable).chain(guard);
    let inputs: BTreeSet<VarId> =
        used.filter(|&v| program.variables[v].origin != Origin::Outer).collect();
    let mut survey = Survey::default();
    survey.visit_expr(&code.expr);
    let mut state = ProcessState::default();
    state.visit_expr(&code.expr);
    Some(Definition {
        code,
        guard,
        inputs: inputs.into_iter().collect(),
        is_unique: survey.has_closure,
        process_state: state.0,
    })
}

/// Finds a call such as `AtomicU64::new(0)`, except in a closure, which makes its own when it runs.
#[derive(Default)]
struct ProcessState(Option<String>);

impl Visit<'_> for ProcessState {
    fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {}

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        const NAMES: [&str; 6] =
            ["Mutex", "RwLock", "RandomState", "AtomicBool", "AtomicUsize", "AtomicIsize"];
        let is_atomic_number = |name: &str| {
            let bits = name.strip_prefix("AtomicU").or_else(|| name.strip_prefix("AtomicI"));
            bits.is_some_and(|bits| bits.parse::<u8>().is_ok())
        };
        let owner = crate::syntax::callee(call).and_then(|path| path.segments.iter().rev().nth(1));
        match owner.map(|owner| owner.ident.to_string()) {
            Some(name) if NAMES.contains(&&*name) || is_atomic_number(&name) => self.0 = Some(name),
            _ => visit::visit_expr_call(self, call),
        }
    }
}

#[derive(Default)]
struct Survey {
    has_closure: bool,
    has_jump: bool,
}

impl Visit<'_> for Survey {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) | Expr::Macro(_) => self.has_closure = true,
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => self.has_jump = true,
            _ => visit::visit_expr(self, expr),
        }
    }
}

/// Whether `expr` means the same as the value of a block in another function.
fn can_repeat(expr: &Expr) -> bool {
    let mut survey = Survey::default();
    survey.visit_expr(expr);
    !survey.has_jump && !extends_a_temporary(expr)
}

/// As in `let name = &format!(..);`, where the text lasts only because a `let` borrows it.
fn extends_a_temporary(expr: &Expr) -> bool {
    let tail = |block: &syn::Block| matches!(block.stmts.last(), Some(Stmt::Expr(tail, None)) if extends_a_temporary(tail));
    match expr {
        Expr::Reference(reference) => !is_place(&reference.expr),
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. }) => extends_a_temporary(expr),
        Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
            elems.iter().any(extends_a_temporary)
        }
        Expr::Struct(value) => value.fields.iter().any(|field| extends_a_temporary(&field.expr)),
        Expr::Call(call) => {
            let name = crate::syntax::callee(call).and_then(|path| path.segments.last());
            name.is_some_and(|name| name.ident.to_string().starts_with(char::is_uppercase))
                && call.args.iter().any(extends_a_temporary)
        }
        Expr::Block(block) => tail(&block.block),
        Expr::If(choice) => {
            tail(&choice.then_branch)
                || choice.else_branch.iter().any(|(_, e)| extends_a_temporary(e))
        }
        Expr::Match(choice) => choice.arms.iter().any(|arm| extends_a_temporary(&arm.body)),
        Expr::Macro(call) => ["pin", "format_args"].iter().any(|name| call.mac.path.is_ident(name)),
        _ => false,
    }
}

fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Path(_) => true,
        Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Index(syn::ExprIndex { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. }) => is_place(expr),
        _ => false,
    }
}
