//! Finds a source whose records go to a join, keyed by one of their fields.

use syn::{Expr, ExprClosure, Stmt};

use super::closure::Reading;
use super::purity::is_harmless;
use super::scan::Scan;
use super::scope::{Bound, Scope};
use crate::program::{Apply, Element, KeyedField, Keying, Program, Work, Write};
use crate::syntax::bare;
use crate::syntax::patterns::of_let;

/// The records must meet only harmless closures on their way, and go nowhere else.
pub(super) fn find(program: &Program, scan: &Scan) -> Option<KeyedField> {
    let plan = program.plan(scan.region);
    let nodes = std::iter::successors(Some(scan.node), |&node| match plan.consumers[node][..] {
        [(next, 0)] => Some(next),
        _ => None,
    });
    let ops = nodes.skip(1).map(|node| &program.ops[plan.graph.nodes[node].op]);
    let mut works = ops.take_while(|op| op.guard == program.ops[scan.op].guard).map(|op| &op.work);
    let is_harmless_filter = |work: &&Work| {
        matches!(work, Work::Element(Element::Filter(code)) if matches!(&code.expr, Expr::Closure(closure)
            if Reading::of(closure, scan.with_file, &|_| true, proc_macro2::Span::call_site()).is_harmless))
    };
    let keying = works.find(|work| !is_harmless_filter(work))?;
    let Work::Element(Element::Apply(Apply { keying, code, .. })) = keying else { return None };
    let &Work::Write(Write::Shuffle { side, whole, peer: Some(peer), .. }) = works.next()? else {
        return None;
    };
    let Expr::Closure(closure) = &code.first()?.expr else { return None };
    let (scope, result) = harmless_result(closure, scan.with_file)?;
    let key = match (keying, whole, result) {
        (Keying::Key, false, key) | (Keying::Element, true, key) => key,
        (Keying::Element, false, Expr::Tuple(pair)) => bare(pair.elems.first()?),
        _ => return None,
    };
    let (is_in_tuple, field) = match key {
        Expr::Tuple(parts) => (true, scope.field(parts.elems.first()?)?),
        whole => (false, scope.field(whole)?),
    };
    Some(KeyedField { record: scan.record, field, is_in_tuple, key: side.key, peer })
}

/// The expression that `closure` gives, and the names in scope there, if nothing in it has an effect.
fn harmless_result(closure: &ExprClosure, with_file: bool) -> Option<(Scope, &Expr)> {
    let (mut scope, mut result) = (Scope::of(closure, with_file), bare(&closure.body));
    if let Expr::Block(block) = result {
        let (Stmt::Expr(tail, None), before) = block.block.stmts.split_last()? else { return None };
        for statement in before {
            let Stmt::Local(local) = statement else { return None };
            local.init.as_ref().filter(|it| it.diverge.is_none() && is_harmless(&it.expr))?;
            scope.0.extend(of_let(local).into_iter().map(|(name, _)| (name, Bound::Other)));
        }
        result = bare(tail);
    }
    is_harmless(result).then_some((scope, result))
}
