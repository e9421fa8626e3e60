//! Turns what was followed into what each source and each shuffle is told, and into the plan's notes.

use flume_plan::description::Label;
use flume_plan::outline::push_new;

use super::closures::Interpreter;
use super::coded_keys;
use super::flow::{Followed, Source};
use super::holding::Holding;
use super::methods::to_confirm;
use super::places::{Place, PlaceId, Places};
use crate::program::{
    Dataset, Element, FirstFilter, NamedFields, Program, Pruned, Root, Skips, View, Work, Write,
};

pub fn of(program: &Program, found: &Followed) -> (Pruned, Vec<(Label, String)>) {
    let (mut pruned, mut notes, places) = (Pruned::default(), Vec::new(), &found.places);
    for source in &found.sources {
        let place = &places[source.place];
        // rustc may not know an unnamed type yet, unless a closure of this stage names a field of it.
        let is_known = place.type_name.is_some() || !place.is_sent && !place.fields.is_empty();
        let note = match &place.whole {
            Some(by) => format!("every field, for {} on line {}", by.what, by.span.start().line),
            None if !is_known => "every field, because it does not name its type".to_owned(),
            None => {
                let fields = named_fields(places, source.place, true);
                let note = listed(&fields);
                pruned.sources.insert(source.at, (source.record, fields));
                note
            }
        };
        program.ops[source.op]
            .label
            .into_iter()
            .for_each(|it| push_new(&mut notes, (it, note.clone())));
    }
    let filters =
        found.sources.iter().filter_map(|it| Some((it.at, first_filter(program, places, it)?)));
    pruned.filters = filters.collect();
    let mut methods = places.methods.clone();
    for source in found.sources.iter().filter(|it| pruned.sources.contains_key(&it.at)) {
        if let Some((key, clones)) = coded_keys::find(program, places, source) {
            pruned.coded_keys.insert(source.at, key);
            clones.into_iter().for_each(|clone| push_new(&mut methods, clone));
        }
    }
    pruned.methods = methods.iter().map(to_confirm).collect();
    for (id, op) in program.op_ids().zip(&program.ops) {
        if let Work::Write(Write::Shuffle { side, group, .. }) = &op.work
            && let Some(value) = found.shuffled.get(&side.dataset)
            && !found.exposed.contains(&side.dataset)
            && !program.plan(program.ops[*group].region).graph.lifted.contains_key(group)
        {
            for (positions, place) in records_in(value, &[]) {
                let Place { type_name: Some(name), whole: None, .. } = &places[place] else {
                    continue;
                };
                let fields = named_fields(places, place, false);
                let note = format!("{} of `{name}`", listed(&fields));
                op.label.into_iter().for_each(|it| push_new(&mut notes, (it, note.clone())));
                if positions.is_empty() && is_only_joined(program, side.dataset) {
                    pruned.joined.insert(side.dataset, named_fields(places, place, false));
                }
                pruned.shuffles.entry(id).or_default().push((positions, fields));
            }
        }
    }
    (pruned, notes)
}

fn is_only_joined(program: &Program, dataset: Dataset) -> bool {
    let mut readers = program.op_ids().filter(|&op| program.reads(op).contains(&dataset));
    readers.all(|op| {
        matches!(program.ops[op].work, Work::Root(Root::Groups { view: View::Join(_), .. }))
    })
}

/// The filter that a source's records go to, if it reads fewer of their fields than what follows it.
fn first_filter(program: &Program, places: &Places, source: &Source) -> Option<FirstFilter> {
    let (plan, op) = (program.plan(source.at.0), &program.ops[source.op]);
    let [(node, _)] = plan.consumers[source.at.1][..] else { return None };
    let filter = &program.ops[plan.graph.nodes[node].op];
    let (
        Work::Root(Root::Source { skips: Skips::Rows, with_file: false, .. }),
        Work::Element(Element::Filter(test)),
    ) = (&op.work, &filter.work)
    else {
        return None;
    };
    let (all, mut own) = (&places[source.place], Places::default());
    let record = own.record(Some(all.type_name.clone()?));
    Interpreter::new(&mut own).call(&test.expr, vec![Holding::one_of([record])]);
    let reads_less = all.whole.is_some() || own[record].fields.len() < all.fields.len();
    // The second output of `partition` wants the other rows, and another arm's variables may not exist.
    let is_alone = filter.outputs.len() == 1 && filter.guard == op.guard && !program.is_unfused;
    (own[record].whole.is_none() && reads_less && is_alone).then(|| FirstFilter {
        node,
        record: source.record,
        fields: named_fields(&own, record, true),
    })
}

/// The places in `value`, each with the positions that lead to it through tuples.
fn records_in(value: &Holding, positions: &[usize]) -> Vec<(Vec<usize>, PlaceId)> {
    match value {
        Holding::OneOf(places) => places.iter().map(|&place| (positions.to_vec(), place)).collect(),
        Holding::Tuple(elements) => (elements.iter().enumerate())
            .flat_map(|(position, inner)| records_in(inner, &[positions, &[position]].concat()))
            .collect(),
        Holding::Nothing | Holding::In(..) => Vec::new(),
    }
}

/// A shuffle leaves out only a record's own fields, and none inside those.
fn named_fields(places: &Places, id: PlaceId, is_source: bool) -> NamedFields {
    let fields = places[id].fields.iter().map(|&(ref name, field)| {
        let is_partly_read =
            is_source && places[field].whole.is_none() && !places[field].fields.is_empty();
        (name.clone(), is_partly_read.then(|| named_fields(places, field, is_source)))
    });
    NamedFields { fields: fields.collect(), is_sent: !is_source || places[id].is_sent }
}

fn listed(fields: &NamedFields) -> String {
    match paths(fields).join("`, `") {
        none if none.is_empty() => "no field".to_owned(),
        some => format!("only `{some}`"),
    }
}

fn paths(named: &NamedFields) -> Vec<String> {
    let paths = named.fields.iter().flat_map(|(name, inside)| match inside {
        Some(inside) => paths(inside).iter().map(|path| format!("{name}.{path}")).collect(),
        None => vec![name.to_string()],
    });
    paths.collect()
}
