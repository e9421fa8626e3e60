//! Builds `show` from a `take`, and an aggregate that prints.

use flume_plan::description::Primitive;
use quote::quote_spanned;

use super::Lowering;
use super::arguments::Written;
use super::elements::applying;
use super::meaning::{Collection, Meaning};
use crate::program::{Aggregator, Argument, Element, Gives, Init, Takes};
use crate::syntax::{expression, generated};

impl Lowering<'_> {
    /// It adds no statement, since later ones would wait for it and `input` would have to be stored.
    pub(super) fn show(&mut self, written: &Written, input: &Collection) -> Meaning {
        let (site, span) =
            (self.site_of(written, Primitive::Aggregate, &[input]), generated(written.span));
        self.graph.may_vary(site);
        let limit = self.constructed(quote_spanned!(span=> Limit), written, Init::Limit);
        let take = Element::Take { limit, ordered: input.ordered };
        let first = self.graph.apply(take, site.first(), input, 1).remove(0);

        let text = quote_spanned!(span=> __flume::Probe(RECORD).__flume_shown());
        let text = applying(Takes::Reference, Gives::One, Vec::new(), text);
        let texts = self.graph.apply(text, site.middle(), &first, 1).remove(0);

        let heading = format!("show at {}:{}", written.span.file(), written.span.start().line);
        let heading = self.graph.code(expression(quote_spanned!(span=> #heading)));
        let show = Aggregator::Builtin("Show", vec![Argument::Plain(heading)]);
        let crossing = self.graph.cross(texts.ty, written.span);
        let aggregation = self.graph.aggregation(show, crossing.owned, false, written.span);
        self.aggregate(aggregation, Some(crossing.shape), site.middle(), &texts, input.ordered);
        Meaning::Nothing
    }
}
