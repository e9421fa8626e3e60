//! Collection variables that a loop or an arm assigns. Between regions they live in datasets.

use proc_macro2::Span;

use super::graph::Site;
use super::state::Carried;
use super::{Collection, Lowering, Meaning};
use crate::program::{Dataset, Driver, Element, Fact, Root, Ty, Work, Write};
use crate::syntax::names::{Mention, Usage};
use flume_plan::graph::{Kind, Node, OpId, Port};
use flume_plan::outline::push_new;

impl Lowering<'_> {
    /// The collection variables that code with these mentions assigns.
    pub(super) fn assigned(&self, mentions: &[Mention]) -> Vec<(usize, Collection)> {
        let replaced = mentions
            .iter()
            .filter(|mention| mention.usage == Usage::Replaced && !mention.in_closure);
        let bindings: std::collections::BTreeSet<usize> =
            replaced.filter_map(|mention| self.names.binding(&mention.name)).collect();
        bindings
            .into_iter()
            .filter_map(|binding| Some((binding, self.names.held(binding)?)))
            .collect()
    }

    pub(super) fn rebind(&mut self, binding: usize, mut collection: Collection, span: Span) {
        let mut carried = self.regions.open.iter().flat_map(|frame| &frame.carried);
        if carried.any(|carried| carried.binding == binding && carried.turns_owned) {
            collection = self.turn_owned(&collection, span);
        }
        self.names.hold(binding, Meaning::Collection(collection));
    }

    pub(super) fn turn_owned(&mut self, collection: &Collection, span: Span) -> Collection {
        self.outputs.mark_used(collection);
        let crossing = self.cross(collection.ty, span);
        self.own(collection, crossing.shape, crossing.owned, span)
    }

    pub(super) fn carrier(
        &mut self,
        binding: usize,
        like: &Collection,
        turns_owned: bool,
    ) -> Carried {
        let (id, dataset, label) =
            (self.alignments.add_carried(), self.dataset(), like.labels.first().copied());
        Carried { binding, dataset, ty: like.ty, label, id, turns_owned, holds: None }
    }

    /// Stores the variables that a loop or branch assigns, before it starts.
    pub(super) fn carry(
        &mut self,
        mentions: &[Mention],
        is_loop: bool,
        span: Span,
    ) -> Vec<Carried> {
        let mut carried = Vec::new();
        for (binding, mut first) in self.assigned(mentions) {
            if is_loop {
                first = self.turn_owned(&first, span);
            }
            let carrier = self.carrier(binding, &first, is_loop);
            self.put(&carrier, &first, "same_each_round", span);
            carried.push(carrier);
        }
        carried
    }

    /// Reads through an alias, which keeps the old records once the variable is assigned.
    pub(super) fn enter_carried(&mut self, carried: &[Carried], span: Span) {
        for carried in carried {
            let alias = self.dataset();
            let assign = self.assign_dataset(alias, vec![carried.dataset], Vec::new(), span);
            let collection = self.load_carried(carried, alias, vec![assign], span);
            self.regions.current().carried.push(Carried {
                holds: Some((collection.region, collection.port)),
                ..carried.clone()
            });
            self.names.hold(carried.binding, Meaning::Collection(collection));
        }
    }

    pub(super) fn leave_carried(&mut self, carried: &[Carried], statement: OpId, span: Span) {
        for carried in carried {
            let collection = self.load_carried(carried, carried.dataset, vec![statement], span);
            self.names.hold(carried.binding, Meaning::Collection(collection));
        }
    }

    pub(super) fn load_carried(
        &mut self,
        carried: &Carried,
        dataset: Dataset,
        needs: Vec<OpId>,
        span: Span,
    ) -> Collection {
        let site = Site { label: carried.label, ..Site::hidden(span) };
        let collection = self.read_again(Root::Load(dataset), site, carried.ty, needs);
        let labels = self.regions.carried_labels.entry(carried.id).or_default().clone();
        self.aligned(Collection { ordered: true, labels, ..collection }, Some(vec![carried.id]))
    }

    pub(super) fn read_again(
        &mut self,
        root: Root,
        site: Site,
        ty: Ty,
        needs: Vec<OpId>,
    ) -> Collection {
        let (op, mut outputs) = self.data(Work::Root(root), site, None, &[ty], &[]);
        self.also_needs(op, needs);
        self.regions.node_of(op).repeatable = true;
        outputs.remove(0)
    }

    /// A dataset that holds `collection`, and what has to run before it does.
    pub(super) fn stored(&mut self, collection: &Collection) -> (Dataset, Vec<OpId>) {
        let op = self.regions.op_of(collection);
        if let Work::Root(Root::Load(dataset)) = self.program.ops[op].work {
            return (dataset, self.regions.node_of(op).needs.clone());
        }
        let key = (collection.region, collection.port);
        if let Some(&(dataset, store)) = self.regions.current().stores.get(&key) {
            return (dataset, vec![store]);
        }
        let dataset = self.dataset();
        let site = Site {
            label: collection.labels.first().copied(),
            ..Site::hidden(self.program.ops[op].span)
        };
        let store = self.write(Write::Store(dataset), site, collection, &[]);
        self.regions.current().stores.insert(key, (dataset, store));
        (dataset, vec![store])
    }

    fn assign_dataset(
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

    /// Makes `carried` hold `collection`. `check` words the error if their types differ.
    pub(super) fn put(
        &mut self,
        carried: &Carried,
        collection: &Collection,
        check: &'static str,
        span: Span,
    ) -> (Dataset, OpId) {
        self.outputs.mark_used(collection);
        if collection.ty != carried.ty {
            let op = self.regions.op_of(collection);
            let written = self.program.ops[op].span;
            self.infer(
                Fact::Same(check, carried.ty, collection.ty),
                written,
                &[carried.ty, collection.ty],
                &[],
            );
        }
        self.alignments.put(carried.id, &collection.aligned);
        let labels = self.regions.carried_labels.entry(carried.id).or_default();
        collection.labels.iter().for_each(|&label| push_new(labels, label));
        let (dataset, needs) = match self.additions(collection, carried.ty, span) {
            Some((earlier, mut needs, added)) => {
                let (added, stores) = self.stored(&added);
                needs.extend(stores);
                let both = self.dataset();
                (both, vec![self.assign_dataset(both, vec![earlier, added], needs, span)])
            }
            None => self.stored(collection),
        };
        (dataset, self.assign_dataset(carried.dataset, vec![dataset], needs, span))
    }

    /// If `collection` is a flatten of a stored collection of type `ty` with others, as in
    /// `all = flatten([all, next])`: that dataset, what has to run before it is whole, and the
    /// others, which are all that is left to store.
    fn additions(
        &mut self,
        collection: &Collection,
        ty: Ty,
        span: Span,
    ) -> Option<(Dataset, Vec<OpId>, Collection)> {
        (collection.region == self.regions.current().region && self.arms.open.is_empty())
            .then_some(())?;
        let (mut flatten, conversions) = self.before_owning(collection.port);
        (flatten.kind == Kind::Flatten && flatten.inputs.len() > 1).then_some(())?;
        let (index, earlier, needs) =
            flatten.inputs.iter().enumerate().find_map(|(index, &input)| {
                let (root, _) = self.before_owning(input);
                let op = &self.program.ops[root.op];
                let Work::Root(Root::Load(dataset)) = op.work else { return None };
                (op.outputs[0] == ty && op.guard.is_none()).then_some((index, dataset, root.needs))
            })?;
        flatten.inputs.remove(index);
        let merged = self.program.ops[flatten.op].outputs[0];
        let input = |&port| Collection { port, ty: merged, ..collection.clone() };
        let inputs: Vec<Collection> = flatten.inputs.iter().map(input).collect();
        let mut added = self.union(&inputs, Site::hidden(span), merged);
        for &(shape, owned) in conversions.iter().rev() {
            added = self.own(&added, shape, owned, span);
        }
        Some((earlier, needs, added))
    }

    /// The node that `port` comes of, and each step since that turned it owned, the last first.
    fn before_owning(&mut self, port: Port) -> (Node, Vec<(Ty, Ty)>) {
        let (mut node, mut conversions) = (self.regions.node(port.node).clone(), Vec::new());
        while let Work::Element(Element::Own { shape }) = self.program.ops[node.op].work {
            conversions.push((shape, self.program.ops[node.op].outputs[0]));
            node = self.regions.node(node.inputs[0].node).clone();
        }
        (node, conversions)
    }

    /// Before control may leave, brings the datasets of every enclosing region up to date.
    pub(super) fn write_back_all(&mut self, span: Span) {
        for depth in (0..self.regions.open.len()).rev() {
            self.write_back(depth, span);
        }
    }

    pub(super) fn write_back(&mut self, depth: usize, span: Span) {
        for (index, carried) in self.regions.open[depth].carried.clone().into_iter().enumerate() {
            let changed = self
                .names
                .held(carried.binding)
                .filter(|now| carried.holds != Some((now.region, now.port)));
            let Some(now) = changed else { continue };
            let check = if carried.turns_owned { "same_each_round" } else { "same_in_arms" };
            let (dataset, assign) = self.put(&carried, &now, check, span);
            // An inner region may not run, so it says nothing of what an outer one's dataset holds.
            if depth + 1 == self.regions.open.len() {
                let stored = self.load_carried(&carried, dataset, vec![assign], span);
                self.regions.open[depth].carried[index].holds = Some((stored.region, stored.port));
                self.names.hold(carried.binding, Meaning::Collection(stored));
            }
        }
    }
}
