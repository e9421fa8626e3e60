//! Collection variables that a loop or an arm assigns. Between regions they live in datasets.

use std::collections::BTreeMap;

use flume_plan::description::Label;
use flume_plan::graph::{Kind, Node, OpId, Port};
use flume_plan::outline::push_new;
use proc_macro2::Span;

use super::graph::{GraphBuilder, Site};
use super::meaning::{CarriedId, Collection, Meaning};
use super::outputs::Outputs;
use crate::program::{Dataset, Element, Fact, RegionId, Root, Ty, Work};
use crate::syntax::names::Mention;

#[derive(Default)]
pub struct CarriedCollections {
    /// The variables that each region assigns.
    by_region: BTreeMap<RegionId, Vec<Carried>>,
    /// For each variable, the operators that made what is put in it.
    labels: BTreeMap<CarriedId, Vec<Label>>,
    /// For each variable, the type of the first collection that is put in it.
    types: BTreeMap<CarriedId, Ty>,
}

/// A collection variable that a region assigns, and the dataset that takes it out of there.
#[derive(Clone)]
pub struct Carried {
    pub binding: usize,
    pub dataset: Dataset,
    /// Whether the dataset holds a collection when the region starts.
    pub starts_assigned: bool,
    pub id: CarriedId,
    pub turns_owned: bool,
    /// What the dataset holds now.
    pub holds: Option<(RegionId, Port)>,
}

impl CarriedCollections {
    fn of_region(&self, region: RegionId) -> &[Carried] {
        self.by_region.get(&region).map_or(&[], Vec::as_slice)
    }

    /// Assigns a variable. One that a loop carries has to stay owned.
    pub fn rebind(
        &mut self,
        graph: &mut GraphBuilder,
        outputs: &mut Outputs,
        binding: usize,
        mut collection: Collection,
        span: Span,
    ) {
        let mut carried = graph.regions.open.iter().flat_map(|open| self.of_region(open.region));
        if carried.any(|carried| carried.binding == binding && carried.turns_owned) {
            outputs.mark_used(&collection);
            collection = graph.turn_owned(&collection, span);
        }
        graph.variables.names.hold(binding, Meaning::Collection(collection));
    }

    /// Makes a dataset that holds nothing yet.
    pub fn add(graph: &mut GraphBuilder, binding: usize, turns_owned: bool) -> Carried {
        let (id, dataset) = (graph.alignments.add_carried(), graph.dataset());
        Carried { binding, dataset, starts_assigned: false, id, turns_owned, holds: None }
    }

    /// Stores the variables that a loop or branch assigns, before it starts.
    pub fn carry(
        &mut self,
        graph: &mut GraphBuilder,
        outputs: &mut Outputs,
        mentions: &[Mention],
        is_loop: bool,
        span: Span,
    ) -> Vec<Carried> {
        let mut carried = Vec::new();
        for (binding, mut first) in graph.variables.names.assigned(mentions) {
            if is_loop {
                outputs.mark_used(&first);
                first = graph.turn_owned(&first, span);
            }
            let variable = Carried { starts_assigned: true, ..Self::add(graph, binding, is_loop) };
            self.put(graph, outputs, &variable, &first, "same_each_round", span);
            carried.push(variable);
        }
        carried
    }

    /// Reads through an alias, which keeps the old records once the variable is assigned.
    pub fn enter(&mut self, graph: &mut GraphBuilder, carried: &[Carried], span: Span) {
        for carried in carried {
            if !carried.starts_assigned {
                let region = graph.regions.current().region;
                self.by_region.entry(region).or_default().push(carried.clone());
                continue;
            }
            let alias = graph.dataset();
            let assign = graph.assign_dataset(alias, vec![carried.dataset], Vec::new(), span);
            let collection = self.load(graph, carried, alias, vec![assign], span);
            self.by_region.entry(graph.regions.current().region).or_default().push(Carried {
                holds: Some((collection.region, collection.port)),
                ..carried.clone()
            });
            graph.variables.names.hold(carried.binding, Meaning::Collection(collection));
        }
    }

    /// Makes each variable stand for what `statement` left in its dataset.
    pub fn leave(
        &mut self,
        graph: &mut GraphBuilder,
        carried: &[Carried],
        statement: OpId,
        span: Span,
    ) {
        for carried in carried {
            // Only a mistake keeps every assignment from reaching the dataset.
            let meaning = if self.types.contains_key(&carried.id) {
                Meaning::Collection(self.load(
                    graph,
                    carried,
                    carried.dataset,
                    vec![statement],
                    span,
                ))
            } else {
                Meaning::Mistake
            };
            graph.variables.names.hold(carried.binding, meaning);
        }
    }

    pub fn load(
        &mut self,
        graph: &mut GraphBuilder,
        carried: &Carried,
        dataset: Dataset,
        needs: Vec<OpId>,
        span: Span,
    ) -> Collection {
        let labels = self.labels.entry(carried.id).or_default().clone();
        let site = Site { label: labels.first().copied(), ..Site::hidden(span) };
        let collection =
            graph.read_again(Root::Load(dataset), site, self.types[&carried.id], needs);
        graph.aligned(Collection { ordered: true, labels, ..collection }, Some(vec![carried.id]))
    }

    /// Makes `carried` hold `collection`. `check` words the error if their types differ.
    pub fn put(
        &mut self,
        graph: &mut GraphBuilder,
        outputs: &mut Outputs,
        carried: &Carried,
        collection: &Collection,
        check: &'static str,
        span: Span,
    ) -> (Dataset, OpId) {
        outputs.mark_used(collection);
        let ty = *self.types.entry(carried.id).or_insert(collection.ty);
        if collection.ty != ty {
            let op = graph.regions.op_of(collection);
            let written = graph.program.ops[op].span;
            graph.infer(Fact::Same(check, ty, collection.ty), written, &[ty, collection.ty], &[]);
        }
        graph.alignments.put(carried.id, &collection.aligned);
        let labels = self.labels.entry(carried.id).or_default();
        collection.labels.iter().for_each(|&label| push_new(labels, label));
        let (dataset, needs) = match additions(graph, collection, ty, span) {
            Some((earlier, mut needs, added)) => {
                let (added, stores) = graph.stored(&added);
                needs.extend(stores);
                let both = graph.dataset();
                (both, vec![graph.assign_dataset(both, vec![earlier, added], needs, span)])
            }
            None => graph.stored(collection),
        };
        (dataset, graph.assign_dataset(carried.dataset, vec![dataset], needs, span))
    }

    /// Before control may leave, brings the datasets of every enclosing region up to date.
    pub fn write_back_all(&mut self, graph: &mut GraphBuilder, outputs: &mut Outputs, span: Span) {
        for depth in (0..graph.regions.open.len()).rev() {
            self.write_back(graph, outputs, depth, span);
        }
    }

    pub fn write_back(
        &mut self,
        graph: &mut GraphBuilder,
        outputs: &mut Outputs,
        depth: usize,
        span: Span,
    ) {
        let region = graph.regions.open[depth].region;
        let variables = self.of_region(region).to_vec();
        for (index, carried) in variables.into_iter().enumerate() {
            let changed = graph
                .variables
                .names
                .held(carried.binding)
                .filter(|now| carried.holds != Some((now.region, now.port)));
            let Some(now) = changed else { continue };
            let check = if carried.turns_owned { "same_each_round" } else { "same_in_arms" };
            let (dataset, assign) = self.put(graph, outputs, &carried, &now, check, span);
            // An inner region may not run, so it says nothing of what an outer one's dataset holds.
            if depth + 1 == graph.regions.open.len() {
                let stored = self.load(graph, &carried, dataset, vec![assign], span);
                self.by_region.entry(region).or_default()[index].holds =
                    Some((stored.region, stored.port));
                graph.variables.names.hold(carried.binding, Meaning::Collection(stored));
            }
        }
    }
}

/// If `collection` is a flatten of a stored collection of type `ty` with others, as in
/// `all = flatten([all, next])`: that dataset, what has to run before it is whole, and the
/// others, which are all that is left to store.
fn additions(
    graph: &mut GraphBuilder,
    collection: &Collection,
    ty: Ty,
    span: Span,
) -> Option<(Dataset, Vec<OpId>, Collection)> {
    (collection.region == graph.regions.current().region && graph.arms.open.is_empty())
        .then_some(())?;
    let (mut flatten, conversions) = before_owning(graph, collection.port);
    (flatten.kind == Kind::Flatten && flatten.inputs.len() > 1).then_some(())?;
    let (index, earlier, needs) =
        flatten.inputs.iter().enumerate().find_map(|(index, &input)| {
            let (root, _) = before_owning(graph, input);
            let op = &graph.program.ops[root.op];
            let Work::Root(Root::Load(dataset)) = op.work else { return None };
            (op.outputs[0] == ty && op.guard.is_none()).then_some((index, dataset, root.needs))
        })?;
    flatten.inputs.remove(index);
    let merged = graph.program.ops[flatten.op].outputs[0];
    let input = |&port| Collection { port, ty: merged, ..collection.clone() };
    let inputs: Vec<Collection> = flatten.inputs.iter().map(input).collect();
    let mut added = graph.union(&inputs, Site::hidden(span), merged);
    for &(shape, owned) in conversions.iter().rev() {
        added = graph.own(&added, shape, owned, span);
    }
    Some((earlier, needs, added))
}

/// The node that `port` comes of, and each step since that turned it owned, the last first.
fn before_owning(graph: &mut GraphBuilder, port: Port) -> (Node, Vec<(Ty, Ty)>) {
    let (mut node, mut conversions) = (graph.regions.node(port.node).clone(), Vec::new());
    while let Work::Element(Element::Own { shape }) = graph.program.ops[node.op].work {
        conversions.push((shape, graph.program.ops[node.op].outputs[0]));
        node = graph.regions.node(node.inputs[0].node).clone();
    }
    (node, conversions)
}
