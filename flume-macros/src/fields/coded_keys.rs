//! Finds a combiner whose keys are just fields of its stage's source.
//!
//! Rows with the same dictionary codes in those columns have the same key, so the combiner can find
//! their accumulator by the codes. If nothing else reads such a field, it need not even be built.

use quote::ToTokens;
use syn::{Expr, ExprClosure, Ident, Member, Pat, Stmt};

use super::flow::Source;
use super::places::{Container, Places};
use crate::program::{
    Apply, CodedKey, Element, Flow, Gives, Program, Root, Skips, Takes, Work, Write,
};
use crate::syntax::patterns::of_let;
use crate::syntax::{bare, name_of, same_name, words};

/// Also gives the calls of `clone` that it took for the standard one.
pub(super) fn find(
    program: &Program,
    places: &Places,
    source: &Source,
) -> Option<(CodedKey, Vec<(Container, Ident)>)> {
    let (plan, root) = (program.plan(source.at.0), &program.ops[source.op]);
    let Work::Root(Root::Source { skips: Skips::Rows, with_file: false, .. }) = root.work else {
        return None;
    };
    // Each record must give at most one key, in code that is pasted straight into the reader's loop.
    let nodes = std::iter::successors(Some(source.at.1), |&node| match plan.consumers[node][..] {
        [(next, 0)] if plan.graph.nodes[next].inputs.len() == 1 => Some(next),
        _ => None,
    });
    let stage = plan.stages.iter().find(|stage| stage.nodes[0] == source.at.1)?;
    let mut ops = (nodes.skip(1).take_while(|node| stage.nodes.contains(node)))
        .map(|node| (plan.graph.nodes[node].op, &program.ops[plan.graph.nodes[node].op]))
        .take_while(|(_, op)| op.guard == root.guard && !program.is_unfused)
        .map(|(id, op)| (id, &op.work))
        .skip_while(|(_, work)| {
            matches!(work, Work::Element(Element::Filter(_) | Element::Inspect(_)))
        });
    let (flow, function) = one_for_each(ops.next()?.1)?;
    let maps_values = |work| matches!(one_for_each(work), Some((Flow::ValueMapped, _)));
    let (value_maps, (writer, Work::Write(Write::Shuffle { group, whole, .. }))) =
        ops.enumerate().find(|(_, (_, work))| !maps_values(work))?
    else {
        return None;
    };
    program.plan(program.ops[*group].region).graph.lifted.get(group)?;

    let Expr::Closure(closure) = function else { return None };
    let (record, result) = record_and_result(closure)?;
    let key = match (flow, whole, result) {
        (Flow::Keyed, false, key) => key,
        // `map_values` would change part of a key that is the whole element.
        (Flow::Mapped, true, key) if value_maps == 0 => key,
        (Flow::Mapped, false, Expr::Tuple(pair)) => bare(pair.elems.first()?),
        _ => return None,
    };
    let parts = match key {
        Expr::Tuple(parts) if !parts.elems.is_empty() => parts.elems.iter().map(bare).collect(),
        whole => vec![whole],
    };
    let (named, mut clones) = (&places[source.place].fields, Vec::new());
    let fields = parts.into_iter().map(|mut part| {
        if let Expr::MethodCall(call) = part
            && call.method == "clone"
            && call.args.is_empty()
        {
            clones.extend([Container::Text, Container::Option].map(|it| (it, call.method.clone())));
            part = bare(&call.receiver);
        }
        let Expr::Field(syn::ExprField { base, member: Member::Named(name), .. }) = part else {
            return None;
        };
        name_of(base).filter(|base| *base == record)?;
        let position = named.iter().position(|(other, _)| same_name(other, name))?;
        Some((position, places[named[position].1].uses == 1))
    });
    Some((CodedKey { writer, fields: fields.collect::<Option<_>>()? }, clones))
}

fn one_for_each(work: &Work) -> Option<(Flow, &Expr)> {
    let Work::Element(Element::Apply(Apply {
        flow,
        code,
        takes: Takes::Value,
        gives: Gives::One,
        ..
    })) = work
    else {
        return None;
    };
    Some((*flow, &code.first()?.expr))
}

/// The name of a record that `closure` can neither change nor hide, and the one expression that it gives.
fn record_and_result(closure: &ExprClosure) -> Option<(&Ident, &Expr)> {
    let mut parameter = closure.inputs.first()?;
    if let Pat::Type(typed) = parameter {
        parameter = &typed.pat;
    }
    let Pat::Ident(syn::PatIdent { ident: record, mutability: None, .. }) = parameter else {
        return None;
    };
    if words(closure.body.to_token_stream()).iter().any(|word| word == "return") {
        return None;
    }
    let Expr::Block(syn::ExprBlock { block, label: None, .. }) = bare(&closure.body) else {
        return Some((record, bare(&closure.body)));
    };
    let (Stmt::Expr(tail, None), before) = block.stmts.split_last()? else { return None };
    let hides_record = |statement: &Stmt| match statement {
        Stmt::Local(local) => of_let(local).iter().any(|(name, _)| same_name(name, record)),
        _ => false,
    };
    (!before.iter().any(hides_record)).then(|| (record, bare(tail)))
}
