//! Operators that shuffle.

use proc_macro2::Span;
use syn::Expr;

use super::graph::Site;
use super::program::{
    Aggregator, Argument, Crossing, Driver, Element, Fact, Join, Order, Root, Side, View, Work,
    Write,
};
use super::{Collection, Lowering, Meaning};
use crate::syntax::operators::Operator;
use flume_plan::graph::OpId;

impl Lowering<'_> {
    pub(super) fn keyed(
        &mut self,
        operator: &Operator,
        span: Span,
        input: &Collection,
        arguments: &[&Expr],
    ) -> Meaning {
        let name = operator.name;
        let wanted = operator.arguments.first().map(|&wanted| (name, wanted));
        let mut inputs = vec![input.clone()];
        if name == "cogroup" || name.ends_with("join") {
            let others: Vec<_> =
                arguments.iter().map(|other| self.collection(other, name)).collect();
            let Some(others) = others.into_iter().collect::<Option<Vec<_>>>() else {
                return Meaning::Mistake;
            };
            inputs.extend(others);
        }
        let primitive = match name {
            "combine_values" | "aggregate_values" => {
                flume_plan::description::Primitive::CombineValues
            }
            "sort_values" | "sort_values_by_key" => flume_plan::description::Primitive::ParallelDo,
            _ => flume_plan::description::Primitive::GroupByKey,
        };
        let site = self.site(name, primitive, span, &inputs.iter().collect::<Vec<_>>());
        let builtin = |name| move |_: &mut Self, _| Aggregator::Builtin(name, Vec::new());
        let reducing = |this: &mut Self, value| {
            let function = this.function(arguments[0], wanted);
            Aggregator::Builtin("Reduce", vec![Argument::Function("combining", value, function)])
        };
        let output = match name {
            "group_by_key" => self.group(&inputs, View::Group, false, site),
            "cogroup" => self.group(&inputs, View::Cogroup, false, site),
            "join" => self.group(&inputs, View::Join(Join::Inner), false, site),
            "left_join" => self.group(&inputs, View::Join(Join::Left), false, site),
            "full_join" => self.group(&inputs, View::Join(Join::Full), false, site),
            "semi_join" => self.group(&inputs, View::Join(Join::Semi), true, site),
            "anti_join" => self.group(&inputs, View::Join(Join::Anti), true, site),
            "reduce_by_key" => self.group_and_combine(input, false, site, reducing),
            "count" => self.group_and_combine(input, true, site, builtin("Count")),
            "distinct" => {
                let keys = self.group_and_combine(input, true, site.first(), builtin("Distinct"));
                self.apply(Element::Keys, site.last(), &keys, 1).remove(0)
            }
            "distinct_by_key" => {
                let (key, ty, element) = (self.function(arguments[0], wanted), self.ty(), input.ty);
                self.infer(Fact::Key { element, key: key.clone(), ty }, span, &[element], &[ty]);
                let (shape, pair) = (self.shape(ty, span), self.ty());
                let key_by = Work::Element(Element::OwnedKeyBy { key, shape });
                let keyed = self.step(key_by, site.first(), Some(input), pair, &[shape]);
                let keyed = self.aligned(keyed, None);
                let first = self.group_and_combine(&keyed, false, site.middle(), builtin("First"));
                self.apply(Element::Values, site.last(), &first, 1).remove(0)
            }
            "reshuffle" => self.reshuffle(input, site),
            "sort" | "sort_by_key" | "sort_by" => {
                self.sort(input, site, arguments.first().copied().zip(wanted))
            }
            _ => {
                let Some(side) = self.grouped(input, name, span) else {
                    return self.abandon(arguments.iter().copied());
                };
                match name {
                    "combine_values" => self.combine(input, side, site, reducing),
                    "aggregate_values" => self.combine(input, side, site, |this, value| {
                        this.aggregator(arguments[0], value)
                    }),
                    _ => {
                        let order = self.order(
                            side.value.owned,
                            arguments.first().copied().zip(wanted),
                            span,
                        );
                        let known = order.types();
                        let sorted = self.step(
                            Work::Element(Element::SortValues(order)),
                            site,
                            Some(input),
                            input.ty,
                            &known,
                        );
                        self.aligned(
                            Collection { holds_groups: true, ..sorted },
                            input.aligned.clone(),
                        )
                    }
                }
            }
        };
        Meaning::Collection(self.watched(output, span))
    }

    /// The one side of the `group_by_key` that `input` comes straight from.
    fn grouped(&mut self, input: &Collection, name: &str, span: Span) -> Option<Side> {
        let op = self.op_of(input);
        if let Work::Root(Root::Groups { sides, view: View::Group }) = &self.program.ops[op].work {
            return Some(sides[0]);
        }
        let advice = match name {
            _ if input.holds_groups => "fold the values in `map_values` instead, or move this up",
            "combine_values" => {
                "write `.group_by_key().combine_values(..)`, or `.reduce_by_key(..)` for both"
            }
            _ => "put `.group_by_key()` before it",
        };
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
    ) -> Collection {
        let span = site.span;
        let mut sides: Vec<Side> = Vec::new();
        let mut writers = Vec::new();
        let mut known = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let whole = last_is_keys && index + 1 == inputs.len();
            // A side that a loop does not change is shuffled once, before the loop.
            let is_join = view != View::Group;
            let home =
                if is_join && self.guard().is_none() { input.region } else { self.frame().region };
            let (side, writer) = self.within(home, |this| this.side(input, whole, site));
            if let Some(first) = sides.first() {
                let types = [first.key.owned, side.key.owned];
                self.infer(Fact::Same("same_keys", types[0], types[1]), span, &types, &types[1..]);
            }
            known.extend([side.key.owned, side.value.owned]);
            sides.push(side);
            writers.push(writer);
        }
        let ty = self.ty();
        let root = Work::Root(Root::Groups { sides: sides.clone(), view });
        let output = self.step(root, site.last(), None, ty, &known);
        let group = self.fed_by(&output, &writers);
        self.node(output.port.node).repeatable = !matches!(view, View::Join(_));

        let together =
            writers.iter().all(|&writer| self.program.ops[writer].region == output.region);
        for (index, &writer) in writers.iter().enumerate() {
            let drops_unmatched = match view {
                View::Join(Join::Inner | Join::Semi) => true,
                View::Join(Join::Left | Join::Anti) => index == 1,
                _ => false,
            };
            if let Work::Write(Write::Shuffle { group: target, peer, .. }) =
                &mut self.program.ops[writer].work
            {
                *target = group;
                *peer = (together && drops_unmatched).then(|| sides[1 - index].dataset);
            }
        }
        self.aligned(
            Collection { holds_groups: !matches!(view, View::Join(_)), ..output },
            Some(Vec::new()),
        )
    }

    fn side(&mut self, input: &Collection, whole: bool, site: Site) -> (Side, OpId) {
        let (mut key, value) = (input.ty, self.ty());
        if whole {
            self.infer(Fact::Annotated(value, syn::parse_quote!(())), site.span, &[], &[value]);
        } else {
            key = self.ty();
            self.infer(
                Fact::Pair { pair: input.ty, key, value },
                site.span,
                &[input.ty],
                &[key, value],
            );
        }
        let side = Side {
            dataset: self.dataset(),
            key: self.cross(key, site.span),
            value: self.cross(value, site.span),
        };
        let input =
            Collection { aligned: input.aligned.clone().filter(|_| !whole), ..input.clone() };
        let write = Write::Shuffle { group: 0, side, whole, peer: None };
        (side, self.write(write, site, &input, &[side.key.shape, side.value.shape]))
    }

    fn fed_by(&mut self, root: &Collection, writers: &[OpId]) -> OpId {
        let group = self.op_of(root);
        self.also_needs(group, writers.to_vec());
        for &writer in writers {
            self.node_of(writer).feeds.push(group);
        }
        group
    }

    fn group_and_combine(
        &mut self,
        input: &Collection,
        whole: bool,
        site: Site,
        aggregator: impl FnOnce(&mut Self, usize) -> Aggregator,
    ) -> Collection {
        let groups = self.group(std::slice::from_ref(input), View::Group, whole, site.first());
        match self.grouped(&groups, "", site.span) {
            Some(side) => self.combine(&groups, side, site.last(), aggregator),
            None => groups,
        }
    }

    fn combine(
        &mut self,
        groups: &Collection,
        side: Side,
        site: Site,
        aggregator: impl FnOnce(&mut Self, usize) -> Aggregator,
    ) -> Collection {
        let aggregator = aggregator(self, side.value.owned);
        let aggregation = self.aggregation(aggregator, side.value.owned, true, site.span);
        let (ty, known) = (self.ty(), [aggregation.output]);
        let output =
            self.step(Work::Element(Element::Combine(aggregation)), site, Some(groups), ty, &known);
        self.aligned(output, groups.aligned.clone())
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
    fn sort(
        &mut self,
        input: &Collection,
        site: Site,
        by: Option<(&Expr, (&str, &str))>,
    ) -> Collection {
        let crossing = self.cross(input.ty, site.span);
        let order: Order = self.order(crossing.owned, by, site.span);
        let (rows, sample, dataset) = (self.dataset(), self.dataset(), self.dataset());
        let stash =
            self.write(Write::Stash { rows, sample, crossing }, site, input, &[crossing.shape]);

        let variable = self.hidden("splitters", site.span);
        self.program.variables[variable].optional = self.guard().is_some();
        let needs = [vec![stash], self.typers(&order.types())].concat();
        let choose = self.action(
            Driver::Splitters { variable, sample, crossing, order: order.clone() },
            site,
            needs,
        );
        self.define(variable, choose);
        self.node_of(choose).has_effect = false;
        self.frame().effects.pop();

        let stashed = self.step(
            Work::Root(Root::Gather(rows, crossing)),
            site.middle(),
            None,
            crossing.owned,
            &[],
        );
        let node = self.node(stashed.port.node);
        node.kind = flume_plan::graph::Kind::Read;
        node.needs.push(stash);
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
