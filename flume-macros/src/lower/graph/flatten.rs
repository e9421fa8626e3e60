//! Merges collections, and turns their records owned where their types have to meet.

use flume_plan::graph::{Kind, Port};
use proc_macro2::Span;

use super::{GraphBuilder, Site};
use crate::lower::meaning::Collection;
use crate::program::{Crossing, Element, Fact, Lineage, Ty, Work};

impl GraphBuilder {
    /// Merges collections of this region, whichever arms they come from.
    pub fn flatten(&mut self, inputs: &[Collection], site: Site) -> Collection {
        let ty = self.types.add();
        let crossings: Vec<_> = inputs.iter().map(|input| (input.ty, self.crossing())).collect();
        let known: Vec<Ty> = inputs.iter().map(|input| input.ty).collect();
        let gives: Vec<Ty> =
            crossings.iter().flat_map(|(_, c)| [c.shape, c.owned]).chain([ty]).collect();
        self.infer(
            Fact::Flatten { inputs: crossings.clone(), output: ty },
            site.span,
            &known,
            &gives,
        );
        let convert = |(input, (_, crossing)): (&Collection, &(Ty, Crossing))| {
            let input = Collection { guard: self.arms.guard(), ..input.clone() };
            self.own(&input, crossing.shape, crossing.owned, site.span)
        };
        let inputs: Vec<Collection> = inputs.iter().zip(&crossings).map(convert).collect();
        self.union(&inputs, site, ty)
    }

    pub fn own(&mut self, input: &Collection, shape: Ty, owned: Ty, span: Span) -> Collection {
        let output = self.add_with_one_output(
            Work::Element(Element::Own { shape }),
            Site::hidden(span),
            Some(input),
            owned,
            &[shape],
        );
        self.aligned(
            Collection { holds_groups: input.holds_groups, ..output },
            input.aligned.clone(),
        )
    }

    /// Merges collections of this region that all have the type `ty`.
    pub fn union(&mut self, inputs: &[Collection], site: Site, ty: Ty) -> Collection {
        let (op, node) =
            self.add(Work::Flatten, site, Kind::Flatten, self.types.inferred_by(&[ty]));
        (self.program.ops[op].input, self.program.ops[op].outputs) = (Some(ty), vec![ty]);
        self.regions.node(node).inputs = inputs.iter().map(|input| input.port).collect();
        self.regions.node(node).sites = vec![1];
        let (labels, ports) = match site.label {
            Some(label) => (vec![label], Vec::new()),
            None => (
                inputs.iter().flat_map(|i| i.labels.clone()).collect(),
                inputs.iter().flat_map(|i| i.ports.clone()).collect(),
            ),
        };
        let aligned: Option<Vec<_>> = inputs.iter().map(|input| input.aligned.clone()).collect();
        let ordered = inputs.iter().any(|input| input.ordered);
        let port = Port { node, output: 0 };
        let output = Collection {
            port,
            ty,
            guard: self.arms.guard(),
            ordered,
            labels,
            ports,
            lineage: Lineage::default(),
            watched: None,
            ..inputs[0].clone()
        };
        self.aligned(output, aligned.map(|conditions| conditions.concat()))
    }

    pub fn turn_owned(&mut self, collection: &Collection, span: Span) -> Collection {
        let crossing = self.cross(collection.ty, span);
        self.own(collection, crossing.shape, crossing.owned, span)
    }
}
