//! Builds `shuffle` from a count of equal elements and a sort by random places.

use quote::quote_spanned;

use super::aggregators::builtin;
use super::elements::applying;
use super::graph::{GraphBuilder, Site, Sorting};
use super::grouping::{group_and_combine, sort};
use super::meaning::Collection;
use crate::program::{Code, Element, Gives, Takes, Work};
use crate::syntax::{expression, generated};

pub fn shuffle(graph: &mut GraphBuilder, input: &Collection, site: Site, seed: Code) -> Collection {
    let (crossing, span) = (graph.cross(input.ty, site.span), generated(site.span));
    let (encode, ty) = (Work::Element(Element::Encode(crossing)), graph.types.add());
    let encoded =
        graph.add_with_one_output(encode, site.first(), Some(input), ty, &[crossing.shape]);
    let counted = group_and_combine(graph, &encoded, false, site.middle(), |_| builtin("Copies"));

    let places = quote_spanned!(span=> (CODE0).places(RECORD));
    let places = applying(Takes::Value, Gives::Iterator, vec![seed], places);
    let placed = graph.apply(places, site.middle(), &counted, 1).remove(0);
    let place = graph.code(expression(quote_spanned!(span=> |__placed| __placed.0)));
    let sorted = sort(graph, &placed, site.middle(), Sorting::Key(place));

    let decode = Work::Element(Element::Decode(crossing));
    graph.add_with_one_output(decode, site.last(), Some(&sorted), crossing.owned, &[])
}
