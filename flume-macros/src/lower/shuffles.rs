//! Operators that shuffle.

use flume_plan::description::Primitive;

use super::aggregators::{Sorting, builtin, reducing};
use super::arguments::Written;
use super::elements::half;
use super::graph::Site;
use super::{Collection, Lowering, Meaning};
use crate::program::{
    Aggregator, Code, Crossing, Driver, Element, Fact, Join, OpId, Root, Side, Ty, View, Work,
    Write,
};
use crate::syntax::operators::{Joining, PerGroup, Shuffle};

impl Lowering<'_> {
    pub(super) fn shuffle(
        &mut self,
        kind: Shuffle,
        written: &Written,
        input: &Collection,
    ) -> Meaning {
        let (site, span) = (self.site_of(written, Primitive::GroupByKey, &[input]), written.span);
        let output = match kind {
            Shuffle::GroupByKey => {
                self.group(std::slice::from_ref(input), View::Group, false, site).0
            }
            Shuffle::ReduceByKey => {
                let function = self.closure(written, 0);
                self.group_and_combine(input, false, site, |value| {
                    reducing("Reduce", value, function)
                })
            }
            Shuffle::Count => {
                self.outputs.counts.extend(site.label);
                self.group_and_combine(input, true, site, |_| builtin("Count"))
            }
            Shuffle::Distinct => {
                let keys =
                    self.group_and_combine(input, true, site.first(), |_| builtin("Distinct"));
                self.apply(half(0, span), site.last(), &keys, 1).remove(0)
            }
            Shuffle::DistinctByKey => {
                let key = self.closure(written, 0);
                self.distinct_by_key(input, site, key)
            }
            Shuffle::Reshuffle => self.reshuffle(input, site),
            Shuffle::Sort => self.sort(input, site, Sorting::Elements),
            Shuffle::SortByKey => {
                let key = self.closure(written, 0);
                self.sort(input, site, Sorting::Key(key))
            }
            Shuffle::SortBy => {
                let comparison = self.closure(written, 0);
                self.sort(input, site, Sorting::Comparison(comparison))
            }
        };
        self.results(vec![output], span)
    }

    pub(super) fn joining(
        &mut self,
        kind: Joining,
        written: &Written,
        input: &Collection,
    ) -> Meaning {
        let others =
            written.arguments.iter().map(|other| self.collection(other, written.operator.name));
        let inputs: Vec<_> = [Some(input.clone())].into_iter().chain(others).collect();
        let Some(inputs) = inputs.into_iter().collect::<Option<Vec<_>>>() else {
            return Meaning::Mistake;
        };
        let site = self.site_of(written, Primitive::GroupByKey, &inputs.iter().collect::<Vec<_>>());
        let (view, last_is_keys) = match kind {
            Joining::Cogroup => (View::Cogroup, false),
            Joining::Inner => (View::Join(Join::Inner), false),
            Joining::Left => (View::Join(Join::Left), false),
            Joining::Full => (View::Join(Join::Full), false),
            Joining::Semi => (View::Join(Join::Semi), true),
            Joining::Anti => (View::Join(Join::Anti), true),
        };
        let (output, _) = self.group(&inputs, view, last_is_keys, site);
        self.results(vec![output], written.span)
    }

    pub(super) fn per_group(
        &mut self,
        kind: PerGroup,
        written: &Written,
        input: &Collection,
    ) -> Meaning {
        let Some(side) = self.grouped(kind, written, input) else {
            return self.abandon(written.arguments.iter().copied());
        };
        let value = side.value.owned;
        let output = match kind {
            PerGroup::Combine => {
                let site = self.site_of(written, Primitive::CombineValues, &[input]);
                let aggregator = reducing("Reduce", value, self.closure(written, 0));
                self.combine(input, value, site, aggregator)
            }
            PerGroup::Aggregate => {
                let site = self.site_of(written, Primitive::CombineValues, &[input]);
                let aggregator = self.aggregator(written.arguments[0], value);
                self.combine(input, value, site, aggregator)
            }
            PerGroup::Sort => self.sort_values(written, input, value, Sorting::Elements),
            PerGroup::SortByKey => {
                let key = self.closure(written, 0);
                self.sort_values(written, input, value, Sorting::KeptKey(key))
            }
        };
        self.results(vec![output], written.span)
    }

    fn sort_values(
        &mut self,
        written: &Written,
        input: &Collection,
        value: Ty,
        by: Sorting,
    ) -> Collection {
        let site = self.site_of(written, Primitive::ParallelDo, &[input]);
        let order = self.order(value, by, written.span);
        let (known, work) = (order.types(), Work::Element(Element::SortValues(order)));
        let sorted = self.step(work, site, Some(input), input.ty, &known);
        self.aligned(Collection { holds_groups: true, ..sorted }, input.aligned.clone())
    }

    /// The one side of the `group_by_key` that `input` comes straight from.
    fn grouped(&mut self, kind: PerGroup, written: &Written, input: &Collection) -> Option<Side> {
        let op = self.regions.op_of(input);
        if let Work::Root(Root::Groups { sides, view: View::Group }) = &self.program.ops[op].work {
            return Some(sides[0]);
        }
        let advice = if input.holds_groups {
            "fold the values in `map_values` instead, or move this up"
        } else if kind == PerGroup::Combine {
            "write `.group_by_key().combine_values(..)`, or `.reduce_by_key(..)` for both"
        } else {
            "put `.group_by_key()` before it"
        };
        let (name, span) = (written.operator.name, written.span);
        self.errors
            .at(span, format!("`{name}` must come straight after `group_by_key()`; {advice}"));
        None
    }

    /// With `last_is_keys`, the elements of the last input are keys without values.
    fn group(
        &mut self,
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
            let home = if is_join && self.arms.guard().is_none() {
                input.region
            } else {
                self.regions.current().region
            };
            let (side, writer) = self.within(home, |this| this.side(input, whole, site));
            if let Some(first) = sides.first() {
                let types = [first.key.owned, side.key.owned];
                self.infer(Fact::Same("same_keys", types[0], types[1]), span, &types, &types[1..]);
            }
            known.extend([side.key.owned, side.value.owned]);
            sides.push(side);
            writers.push(writer);
        }
        let ty = self.types.add();
        let root = Work::Root(Root::Groups { sides: sides.clone(), view });
        let output = self.step(root, site.last(), None, ty, &known);
        let group = self.fed_by(&output, &writers);
        self.regions.node(output.port.node).repeatable = !matches!(view, View::Join(_));

        let together =
            writers.iter().all(|&writer| self.program.ops[writer].region == output.region);
        for (index, &writer) in writers.iter().enumerate() {
            let drops_unmatched = match view {
                View::Join(Join::Inner | Join::Semi) => true,
                View::Join(Join::Left | Join::Anti) => index == 1,
                View::Group | View::Cogroup | View::Join(Join::Full) => false,
            };
            if let Work::Write(Write::Shuffle { group: target, peer, .. }) =
                &mut self.program.ops[writer].work
            {
                *target = group;
                *peer = (together && drops_unmatched).then(|| sides[1 - index].dataset);
            }
        }
        let output = Collection { holds_groups: !matches!(view, View::Join(_)), ..output };
        (self.aligned(output, Some(Vec::new())), sides)
    }

    fn side(&mut self, input: &Collection, whole: bool, site: Site) -> (Side, OpId) {
        let (mut key, value) = (input.ty, self.types.add());
        if whole {
            self.infer(Fact::Annotated(value, syn::parse_quote!(())), site.span, &[], &[value]);
        } else {
            key = self.types.add();
            self.infer(
                Fact::Pair { pair: input.ty, key, value },
                site.span,
                &[input.ty],
                &[key, value],
            );
        }
        let side = Side {
            dataset: self.dataset(),
            key: self.cross_by(Fact::KeyCrossing, key, site.span),
            value: self.cross(value, site.span),
        };
        let input =
            Collection { aligned: input.aligned.clone().filter(|_| !whole), ..input.clone() };
        let write = Write::Shuffle { group: OpId::default(), side, whole, peer: None };
        (side, self.write(write, site, &input, &[side.key.shape, side.value.shape]))
    }

    fn fed_by(&mut self, root: &Collection, writers: &[OpId]) -> OpId {
        let group = self.regions.op_of(root);
        self.also_needs(group, writers.to_vec());
        for &writer in writers {
            self.regions.node_of(writer).feeds.push(group);
        }
        group
    }

    fn group_and_combine(
        &mut self,
        input: &Collection,
        whole: bool,
        site: Site,
        aggregator: impl FnOnce(Ty) -> Aggregator,
    ) -> Collection {
        let (groups, sides) =
            self.group(std::slice::from_ref(input), View::Group, whole, site.first());
        let value = sides[0].value.owned;
        self.combine(&groups, value, site.last(), aggregator(value))
    }

    fn combine(
        &mut self,
        groups: &Collection,
        value: Ty,
        site: Site,
        aggregator: Aggregator,
    ) -> Collection {
        let aggregation = self.aggregation(aggregator, value, true, site.span);
        let (ty, known) = (self.types.add(), [aggregation.output]);
        let output =
            self.step(Work::Element(Element::Combine(aggregation)), site, Some(groups), ty, &known);
        self.aligned(output, groups.aligned.clone())
    }

    fn distinct_by_key(&mut self, input: &Collection, site: Site, key: Code) -> Collection {
        let (ty, element, span) = (self.types.add(), input.ty, site.span);
        self.infer(Fact::Key { element, key: key.clone(), ty }, span, &[element], &[ty]);
        let side = Side {
            dataset: self.dataset(),
            key: self.cross_by(Fact::KeyCrossing, ty, span),
            value: self.cross(element, span),
        };
        let known = [side.key.shape, side.value.shape];
        let writer = self.write(Write::DropRepeats { side, key }, site, input, &known);
        self.read_back(Root::FirstOfKeys(side), side.value, writer, site.last())
    }

    fn reshuffle(&mut self, input: &Collection, site: Site) -> Collection {
        let (dataset, crossing) = (self.dataset(), self.cross(input.ty, site.span));
        let writer = self.write(Write::Spread(dataset, crossing), site, input, &[crossing.shape]);
        self.read_back(Root::Gather(dataset, crossing), crossing, writer, site.last())
    }

    fn read_back(
        &mut self,
        root: Root,
        crossing: Crossing,
        writer: OpId,
        site: Site,
    ) -> Collection {
        let known = if let Root::Sorted(_, _, order) = &root { order.types() } else { Vec::new() };
        let output = self.step(Work::Root(root), site, None, crossing.owned, &known);
        self.fed_by(&output, &[writer]);
        output
    }

    /// Stores and samples the records, cuts the sample into ranges, and sorts each range.
    fn sort(&mut self, input: &Collection, site: Site, by: Sorting) -> Collection {
        let crossing = self.cross(input.ty, site.span);
        let order = self.order(crossing.owned, by, site.span);
        let (rows, sample, dataset) = (self.dataset(), self.dataset(), self.dataset());
        let stash = Write::Stash { rows, sample, crossing, order: order.clone() };
        let stash = self.write(stash, site, input, &[vec![crossing.shape], order.types()].concat());

        let variable = self.hidden("splitters", site.span);
        self.program.variables[variable].optional = self.arms.guard().is_some();
        let needs = [vec![stash], self.types.inferred_by(&order.types())].concat();
        let choose = self.action(
            Driver::Splitters { variable, sample, crossing, order: order.clone() },
            site,
            needs,
        );
        self.define(variable, choose);
        self.regions.node_of(choose).has_effect = false;
        self.regions.current().effects.pop();

        let stashed =
            self.step(Work::Root(Root::Stashed(rows)), site.middle(), None, crossing.owned, &[]);
        self.regions.node(stashed.port.node).needs.push(stash);
        let ranges = Write::Ranges {
            dataset,
            crossing,
            splitters: self.reference_to(variable),
            order: order.clone(),
        };
        let writer = self.write(ranges, site.middle(), &stashed, &[]);
        Collection {
            ordered: true,
            ..self.read_back(Root::Sorted(dataset, crossing, order), crossing, writer, site.last())
        }
    }
}
