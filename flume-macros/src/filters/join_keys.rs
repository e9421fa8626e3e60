//! Finds a source whose records go to a join, keyed by one of their fields.

use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprClosure, Stmt};

use super::closure::{Reading, element};
use super::probes::Probes;
use super::purity::is_harmless;
use super::scan::Scan;
use super::scope::{Bound, Scope};
use super::wanted::part_of;
use crate::program::{Apply, Code, Element, Flow, Gives, KeyedField, Program, Takes, Work, Write};
use crate::syntax::patterns::of_let;
use crate::syntax::{bare, generated};

/// The records must meet only harmless closures on their way, and go nowhere else.
pub(super) fn find(program: &Program, scan: &Scan) -> Option<KeyedField> {
    let plan = program.plan(scan.region);
    let nodes = std::iter::successors(Some(scan.node), |&node| match plan.consumers[node][..] {
        [(next, 0)] => Some(next),
        _ => None,
    });
    let ops = nodes.skip(1).map(|node| &program.ops[plan.graph.nodes[node].op]);
    let mut ops = ops.take_while(|op| op.guard == program.ops[scan.op].guard);
    let (span, mut confirmations) = (generated(program.ops[scan.op].span), Vec::new());
    let keyer = loop {
        let op = ops.next()?;
        let Work::Element(Element::Filter(code)) = &op.work else { break op };
        let Expr::Closure(closure) = &code.expr else { return None };
        Reading::of(closure, scan.with_file, &|_| true, span).is_harmless.then_some(())?;
        confirmations.extend(confirmation(code, scan, false, span).map(|code| (code, None)));
    };
    let Work::Element(Element::Apply(Apply {
        flow,
        code,
        takes: Takes::Value,
        gives: Gives::One,
        ..
    })) = &keyer.work
    else {
        return None;
    };
    let Work::Write(Write::Shuffle { side, whole, peer: Some(peer), .. }) = ops.next()?.work else {
        return None;
    };
    let Expr::Closure(closure) = &code.first()?.expr else { return None };
    let (scope, result) = harmless_result(closure, scan.with_file)?;
    let key = match (flow, whole, result) {
        (Flow::Keyed, false, key) | (Flow::Mapped, true, key) => key,
        (Flow::Mapped, false, Expr::Tuple(pair)) => bare(pair.elems.first()?),
        _ => return None,
    };
    let (is_in_tuple, field) = match key {
        Expr::Tuple(parts) => (true, scope.field(parts.elems.first()?)?),
        whole => (false, scope.field(whole)?),
    };
    let is_map = matches!(flow, Flow::Mapped);
    let result = is_map.then(|| keyer.outputs[0]);
    confirmations.extend(confirmation(&code[0], scan, is_map, span).map(|code| (code, result)));
    Some(KeyedField { record: scan.record, field, is_in_tuple, key: side.key, peer, confirmations })
}

/// A `bool` that says whether `closure` calls only standard methods, if it calls any.
fn confirmation(closure: &Code, scan: &Scan, by_value: bool, span: Span) -> Option<Code> {
    let (mut probes, mut probed) = (Probes::new(span), closure.expr.clone());
    probes.insert(&mut probed);
    let (declarations, confirmed) = (probes.declarations(), probes.confirmed(0..probes.count));
    let element = element(&quote_spanned!(span=> __records), scan.with_file, span);
    let borrow = (!by_value).then(|| quote!(&));
    let tokens = quote_spanned! {span=> {
        #declarations
        if false {
            __flume::never();
            __results.pass(__flume::call(0, #borrow #element, #probed));
        }
        #confirmed
    }};
    Probes::are_needed(&closure.expr).then(|| part_of(closure, tokens))
}

/// The expression that `closure` gives, and the names in scope there, if nothing in it has an effect.
fn harmless_result(closure: &ExprClosure, with_file: bool) -> Option<(Scope, &Expr)> {
    let (mut scope, mut result) = (Scope::of(closure, with_file), bare(&closure.body));
    if let Expr::Block(block) = result {
        let (Stmt::Expr(tail, None), before) = block.block.stmts.split_last()? else { return None };
        for statement in before {
            let Stmt::Local(local) = statement else { return None };
            local
                .init
                .as_ref()
                .filter(|it| it.diverge.is_none() && is_harmless(&it.expr, &|_| true))?;
            scope.0.extend(of_let(local).into_iter().map(|(name, _)| (name, Bound::Other)));
        }
        result = bare(tail);
    }
    is_harmless(result, &|_| true).then_some((scope, result))
}
