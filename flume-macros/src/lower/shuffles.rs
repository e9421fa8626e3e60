//! Operators that shuffle.

use flume_plan::description::Primitive;
use quote::quote_spanned;

use super::aggregators::{builtin, reducing};
use super::arguments::Written;
use super::elements::half;
use super::graph::Sorting;
use super::meaning::{Collection, Meaning};
use super::{Lowering, grouping, random_order};
use crate::program::{Element, Init, Join, Root, Side, Ty, View, Work};
use crate::syntax::generated;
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
                grouping::group(
                    &mut self.graph,
                    std::slice::from_ref(input),
                    View::Group,
                    false,
                    site,
                )
                .0
            }
            Shuffle::ReduceByKey => {
                let function = self.closure(written, 0);
                grouping::group_and_combine(&mut self.graph, input, false, site, |value| {
                    reducing("Reduce", value, function)
                })
            }
            Shuffle::Count => {
                self.outputs.counts.extend(site.label);
                grouping::group_and_combine(&mut self.graph, input, true, site, |_| {
                    builtin("Count")
                })
            }
            Shuffle::Distinct => {
                let keys =
                    grouping::group_and_combine(&mut self.graph, input, true, site.first(), |_| {
                        builtin("Distinct")
                    });
                self.graph.apply(half(0, span), site.last(), &keys, 1).remove(0)
            }
            Shuffle::DistinctByKey => {
                let key = self.closure(written, 0);
                grouping::distinct_by_key(&mut self.graph, input, site, key)
            }
            Shuffle::Random => {
                let seed =
                    self.constructed(quote_spanned!(generated(span)=> Seed), written, Init::Plain);
                random_order::shuffle(&mut self.graph, input, site, seed)
            }
            Shuffle::Reshuffle => grouping::reshuffle(&mut self.graph, input, site),
            Shuffle::Sort => grouping::sort(&mut self.graph, input, site, Sorting::Elements),
            Shuffle::SortByKey => {
                let key = self.closure(written, 0);
                grouping::sort(&mut self.graph, input, site, Sorting::Key(key))
            }
            Shuffle::SortBy => {
                let comparison = self.closure(written, 0);
                grouping::sort(&mut self.graph, input, site, Sorting::Comparison(comparison))
            }
        };
        self.outputs.watch_all(vec![output], span)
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
        let (output, _) = grouping::group(&mut self.graph, &inputs, view, last_is_keys, site);
        self.outputs.watch_all(vec![output], written.span)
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
                grouping::combine(&mut self.graph, input, side, site, aggregator)
            }
            PerGroup::Aggregate => {
                let site = self.site_of(written, Primitive::CombineValues, &[input]);
                let aggregator = self.aggregator(written.arguments[0], value);
                grouping::combine(&mut self.graph, input, side, site, aggregator)
            }
            PerGroup::Sort => self.sort_values(written, input, value, Sorting::Elements),
            PerGroup::SortByKey => {
                let key = self.closure(written, 0);
                self.sort_values(written, input, value, Sorting::KeptKey(key))
            }
        };
        self.outputs.watch_all(vec![output], written.span)
    }

    fn sort_values(
        &mut self,
        written: &Written,
        input: &Collection,
        value: Ty,
        by: Sorting,
    ) -> Collection {
        let site = self.site_of(written, Primitive::ParallelDo, &[input]);
        let order = self.graph.order(value, by, written.span);
        let (known, work) = (order.types(), Work::Element(Element::SortValues(order)));
        let sorted = self.graph.add_with_one_output(work, site, Some(input), input.ty, &known);
        self.graph.aligned(Collection { holds_groups: true, ..sorted }, input.aligned.clone())
    }

    /// The one side of the `group_by_key` that `input` comes straight from.
    fn grouped(&mut self, kind: PerGroup, written: &Written, input: &Collection) -> Option<Side> {
        let op = self.graph.regions.op_of(input);
        if let Work::Root(Root::Groups { sides, view: View::Group }) =
            &self.graph.program.ops[op].work
        {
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
}
