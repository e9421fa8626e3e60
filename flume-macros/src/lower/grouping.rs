//! Builds groups, joins and sorts from the writers and readers of a shuffle.

use super::graph::{GraphBuilder, Site, Sorting};
use super::meaning::Collection;
use crate::program::{
    Aggregator, Code, Crossing, Driver, Element, Fact, Join, OpId, Root, Side, Ty, View, Work,
    Write,
};

/// With `last_is_keys`, the elements of the last input are keys without values.
pub fn group(
    graph: &mut GraphBuilder,
    inputs: &[Collection],
    view: View,
    last_is_keys: bool,
    site: Site,
) -> (Collection, Vec<Side>) {
    let span = site.span;
    let mut sides: Vec<Side> = Vec::new();
    let mut writers = Vec::new();
    let mut known = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let whole = last_is_keys && index + 1 == inputs.len();
        // A side that a loop does not change is shuffled once, before the loop.
        let is_join = view != View::Group;
        let home = if is_join && graph.arms.guard().is_none() {
            input.region
        } else {
            graph.regions.current().region
        };
        let (mut side, writer) = graph.within(home, |graph| side(graph, input, whole, site));
        if !whole && !matches!(view, View::Join(_)) {
            side.ownership = graph.ownership(side.value, span);
        }
        if let Some(first) = sides.first() {
            let types = [first.key.owned, side.key.owned];
            graph.infer(Fact::Same("same_keys", types[0], types[1]), span, &types, &types[1..]);
        }
        known.extend([side.key.owned, side.value.owned].into_iter().chain(side.ownership));
        sides.push(side);
        writers.push(writer);
    }
    let ty = graph.types.add();
    let root = Work::Root(Root::Groups { sides: sides.clone(), view });
    let output = graph.add_with_one_output(root, site.last(), None, ty, &known);
    let group = fed_by(graph, &output, &writers);
    graph.regions.node(output.port.node).repeatable = !matches!(view, View::Join(_));

    let together = writers.iter().all(|&writer| graph.program.ops[writer].region == output.region);
    for (index, &writer) in writers.iter().enumerate() {
        let drops_unmatched = match view {
            View::Join(Join::Inner | Join::Semi) => true,
            View::Join(Join::Left | Join::Anti) => index == 1,
            View::Group | View::Cogroup | View::Join(Join::Full) => false,
        };
        if let Work::Write(Write::Shuffle { group: target, peer, .. }) =
            &mut graph.program.ops[writer].work
        {
            *target = group;
            *peer = (together && drops_unmatched).then(|| sides[1 - index].dataset);
        }
    }
    let output = Collection { holds_groups: !matches!(view, View::Join(_)), ..output };
    (graph.aligned(output, Some(Vec::new())), sides)
}

fn side(graph: &mut GraphBuilder, input: &Collection, whole: bool, site: Site) -> (Side, OpId) {
    let (mut key, value) = (input.ty, graph.types.add());
    if whole {
        graph.infer(Fact::Annotated(value, syn::parse_quote!(())), site.span, &[], &[value]);
    } else {
        key = graph.types.add();
        graph.infer(
            Fact::Pair { pair: input.ty, key, value },
            site.span,
            &[input.ty],
            &[key, value],
        );
    }
    let side = Side {
        dataset: graph.dataset(),
        key: graph.cross_by(Fact::KeyCrossing, key, site.span),
        value: graph.cross(value, site.span),
        ownership: None,
    };
    let input = Collection { aligned: input.aligned.clone().filter(|_| !whole), ..input.clone() };
    let write = Write::Shuffle { group: OpId::default(), side, whole, peer: None };
    (side, graph.write(write, site, &input, &[side.key.shape, side.value.shape]))
}

fn fed_by(graph: &mut GraphBuilder, root: &Collection, writers: &[OpId]) -> OpId {
    let group = graph.regions.op_of(root);
    graph.also_needs(group, writers.to_vec());
    for &writer in writers {
        graph.regions.node_of(writer).feeds.push(group);
    }
    group
}

pub fn group_and_combine(
    graph: &mut GraphBuilder,
    input: &Collection,
    whole: bool,
    site: Site,
    aggregator: impl FnOnce(Ty) -> Aggregator,
) -> Collection {
    let (groups, sides) =
        group(graph, std::slice::from_ref(input), View::Group, whole, site.first());
    combine(graph, &groups, sides[0], site.last(), aggregator(sides[0].value.owned))
}

pub fn combine(
    graph: &mut GraphBuilder,
    groups: &Collection,
    side: Side,
    site: Site,
    aggregator: Aggregator,
) -> Collection {
    let mut aggregation = graph.aggregation(aggregator, side.value.owned, true, site.span);
    aggregation.ownership = side.ownership.map(|ownership| (ownership, side.value.owned_shape));
    let ty = graph.types.add();
    let known: Vec<Ty> = side.ownership.into_iter().chain([aggregation.output]).collect();
    let output = graph.add_with_one_output(
        Work::Element(Element::Combine(aggregation)),
        site,
        Some(groups),
        ty,
        &known,
    );
    graph.aligned(output, groups.aligned.clone())
}

pub fn distinct_by_key(
    graph: &mut GraphBuilder,
    input: &Collection,
    site: Site,
    key: Code,
) -> Collection {
    let (ty, element, span) = (graph.types.add(), input.ty, site.span);
    graph.infer(Fact::Key { element, key: key.clone(), ty }, span, &[element], &[ty]);
    let side = Side {
        dataset: graph.dataset(),
        key: graph.cross_by(Fact::KeyCrossing, ty, span),
        value: graph.cross(element, span),
        ownership: None,
    };
    let known = [side.key.shape, side.value.shape];
    let writer = graph.write(Write::DropRepeats { side, key }, site, input, &known);
    read_back(graph, Root::FirstOfKeys(side), side.value, writer, site.last())
}

pub fn reshuffle(graph: &mut GraphBuilder, input: &Collection, site: Site) -> Collection {
    let (dataset, crossing) = (graph.dataset(), graph.cross(input.ty, site.span));
    let writer = graph.write(Write::Spread(dataset, crossing), site, input, &[crossing.shape]);
    read_back(graph, Root::Gather(dataset, crossing), crossing, writer, site.last())
}

fn read_back(
    graph: &mut GraphBuilder,
    root: Root,
    crossing: Crossing,
    writer: OpId,
    site: Site,
) -> Collection {
    let known = if let Root::Sorted(_, _, order) = &root { order.types() } else { Vec::new() };
    let output = graph.add_with_one_output(Work::Root(root), site, None, crossing.owned, &known);
    fed_by(graph, &output, &[writer]);
    output
}

/// Stores and samples the records, cuts the sample into ranges, and sorts each range.
pub fn sort(graph: &mut GraphBuilder, input: &Collection, site: Site, by: Sorting) -> Collection {
    let crossing = graph.cross(input.ty, site.span);
    let order = graph.order(crossing.owned, by, site.span);
    let (rows, sample, dataset) = (graph.dataset(), graph.dataset(), graph.dataset());
    let stash = Write::Stash { rows, sample, crossing, order: order.clone() };
    let stash = graph.write(stash, site, input, &[vec![crossing.shape], order.types()].concat());

    let variable = graph.variables.hidden("splitters", site.span);
    graph.variables.declared[variable].optional = graph.arms.guard().is_some();
    let needs = [vec![stash], graph.types.inferred_by(&order.types())].concat();
    let choose = graph.action(
        Driver::Splitters { variable, sample, crossing, order: order.clone() },
        site,
        needs,
    );
    graph.variables.define(variable, choose);
    graph.regions.node_of(choose).has_effect = false;
    graph.regions.current().effects.pop();

    let stashed = graph.add_with_one_output(
        Work::Root(Root::Stashed(rows)),
        site.middle(),
        None,
        crossing.owned,
        &[],
    );
    graph.regions.node(stashed.port.node).needs.push(stash);
    let ranges = Write::Ranges {
        dataset,
        crossing,
        splitters: graph.reference_to(variable),
        order: order.clone(),
    };
    let writer = graph.write(ranges, site.middle(), &stashed, &[]);
    Collection {
        ordered: true,
        ..read_back(graph, Root::Sorted(dataset, crossing, order), crossing, writer, site.last())
    }
}
