//! Adds the operators that records pass through.

use flume_plan::graph::{Kind, OpId, Port};

use super::{GraphBuilder, Site};
use crate::lower::meaning::{Alignment, Collection};
use crate::program::{Element, Fact, Lineage, Root, Ty, Work, Write};

impl GraphBuilder {
    /// Adds an operator that records pass through, and returns its outputs, which are like `input`.
    /// An output whose type is new is inferred from the operator's code and from `known`.
    pub fn add_operator(
        &mut self,
        work: Work,
        site: Site,
        input: Option<&Collection>,
        outputs: &[Ty],
        known: &[Ty],
    ) -> (OpId, Vec<Collection>) {
        let input = input.map(|input| self.bring_here(input, site.span));
        let kind = match &work {
            Work::Root(
                Root::Groups { .. } | Root::Gather(..) | Root::FirstOfKeys(_) | Root::Sorted(..),
            ) => Kind::Group,
            Work::Element(Element::Combine(_))
                if input
                    .as_ref()
                    .is_some_and(|i| self.regions.node(i.port.node).kind == Kind::Group) =>
            {
                Kind::Combine
            }
            Work::Root(Root::Source { .. } | Root::Load(_) | Root::Stashed(_) | Root::Input(_)) => {
                Kind::Read
            }
            Work::Part { .. } if input.is_none() => Kind::Read,
            Work::Part { .. } | Work::Element(_) | Work::Write(_) => Kind::ParallelDo,
            Work::Flatten | Work::Driver(_) => unreachable!("it is added by other means"),
        };
        let known: Vec<Ty> = known
            .iter()
            .chain(outputs)
            .copied()
            .chain(input.iter().map(|input| input.ty))
            .collect();
        let is_typed = self.types.are_inferred(outputs);
        let has_code = matches!(work, Work::Element(Element::Filter(_) | Element::Inspect(_)));
        let (op, node) = self.add(work, site, kind, self.types.inferred_by(&known));
        (self.program.ops[op].input, self.program.ops[op].outputs) =
            (input.as_ref().map(|i| i.ty), outputs.to_vec());
        if !is_typed || has_code {
            let typing = self.infer(
                Fact::Outputs(op),
                site.span,
                &known,
                if is_typed { &[] } else { outputs },
            );
            self.regions.node(node).needs.push(typing);
        }
        let (region, guard) = (self.regions.current().region, self.arms.guard());
        let sites = if self.program.holds_back(op) { 2 } else { 1 };
        let added = self.regions.node(node);
        added.inputs = input.iter().map(|input| input.port).collect();
        added.sites = vec![sites; outputs.len()];
        let output = |(output, &ty): (usize, &Ty)| {
            let (labels, ports) = match (site.label, &input) {
                (None, Some(input)) => (input.labels.clone(), input.ports.clone()),
                (label, _) => (label.into_iter().collect(), Vec::new()),
            };
            let ordered = input.as_ref().is_some_and(|input| input.ordered);
            let port = Port { node, output };
            Collection {
                region,
                port,
                ty,
                guard,
                ordered,
                aligned: None,
                holds_groups: false,
                lineage: Lineage::default(),
                labels,
                ports,
                watched: None,
            }
        };
        (op, outputs.iter().enumerate().map(output).collect())
    }

    /// Adds an operator with one output.
    pub fn add_with_one_output(
        &mut self,
        work: Work,
        site: Site,
        input: Option<&Collection>,
        ty: Ty,
        known: &[Ty],
    ) -> Collection {
        self.add_operator(work, site, input, &[ty], known).1.remove(0)
    }

    pub fn write(&mut self, write: Write, site: Site, input: &Collection, known: &[Ty]) -> OpId {
        let (op, _) = self.add_operator(Work::Write(write), site.first(), Some(input), &[], known);
        self.alignments.set(op, &input.aligned);
        op
    }

    /// Says that `collection`'s records are in their keys' partitions if `aligned` does.
    pub fn aligned(&mut self, mut collection: Collection, aligned: Alignment) -> Collection {
        let op = self.regions.op_of(&collection);
        self.alignments.set(op, &aligned);
        collection.aligned = aligned;
        collection
    }

    pub fn apply(
        &mut self,
        element: Element,
        site: Site,
        input: &Collection,
        outputs: usize,
    ) -> Vec<Collection> {
        let passes = element.traits().passes;
        let types: Vec<Ty> =
            (0..outputs).map(|_| if passes { input.ty } else { self.types.add() }).collect();
        let (_, outputs) =
            self.add_operator(Work::Element(element), site, Some(input), &types, &[]);
        let like_input = |output: Collection| {
            let output = Collection { holds_groups: passes && input.holds_groups, ..output };
            self.aligned(output, input.aligned.clone().filter(|_| passes))
        };
        outputs.into_iter().map(like_input).collect()
    }

    pub fn read_again(&mut self, root: Root, site: Site, ty: Ty, needs: Vec<OpId>) -> Collection {
        let (op, mut outputs) = self.add_operator(Work::Root(root), site, None, &[ty], &[]);
        self.also_needs(op, needs);
        self.regions.node_of(op).repeatable = true;
        outputs.remove(0)
    }
}
