//! Adds operators to the graph of the region being lowered, with what they need.

use proc_macro2::Span;

use super::meaning::Alignment;
use super::{Collection, Lowering};
use crate::program::{Crossing, Dataset, Driver, Element, Fact, Op, Root, Ty, Work, Write};
use flume_plan::description::{Label, Operator, Primitive};
use flume_plan::graph::{Kind, Node, NodeId, OpId, Port};

/// Where an operator was written, and how it shows in the plan.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub span: Span,
    pub label: Option<Label>,
    /// Whether the operator's input and output are those of its label.
    pub counts: (bool, bool),
}

impl Site {
    pub fn hidden(span: Span) -> Self {
        Self { span, label: None, counts: (false, false) }
    }

    pub fn first(self) -> Self {
        Self { counts: (self.counts.0, false), ..self }
    }

    pub fn middle(self) -> Self {
        Self { counts: (false, false), ..self }
    }

    pub fn last(self) -> Self {
        Self { counts: (false, self.counts.1), ..self }
    }
}

impl Lowering<'_> {
    pub(super) fn dataset(&mut self) -> Dataset {
        let region = self.regions.current().region;
        self.program.datasets.push(region);
        Dataset(self.program.datasets.len() - 1)
    }

    pub(super) fn site(
        &mut self,
        kind: &str,
        primitive: Primitive,
        span: Span,
        inputs: &[&Collection],
    ) -> Site {
        let operator = Operator {
            kind: kind.to_owned(),
            primitive,
            file: span.file(),
            line: span.start().line as u32,
            inputs: inputs.iter().flat_map(|input| input.labels.clone()).collect(),
            ports: inputs.iter().flat_map(|input| input.ports.clone()).collect(),
            context: self.regions.current().context.clone(),
            ..Operator::default()
        };
        let operators = &mut self.program.outline.operators;
        operators.push(operator);
        Site { span, label: Some(operators.len() - 1), counts: (true, true) }
    }

    /// Adds an operator, which needs `needs` and the variables that its code captures.
    pub(super) fn add(
        &mut self,
        work: Work,
        site: Site,
        kind: Kind,
        mut needs: Vec<OpId>,
    ) -> (OpId, NodeId) {
        let op = self.program.next_op();
        let only_types = matches!(work, Work::Driver(Driver::Infer(_)));
        let guard = self.arms.guard();
        let code = self.program.code_of(&work).into_iter();
        let captured: Vec<_> =
            code.flat_map(|code| self.program.captured_by(code)).chain(guard).collect();
        for variable in captured {
            let history = &mut self.histories[variable];
            needs.extend(if only_types { &history.typed } else { &history.ready });
            needs.extend(history.changed);
            if !matches!(work, Work::Driver(_)) {
                history.captors.push(op);
            }
            if let Some(label) = site.label {
                let uses = &mut self.program.outline.operators[label].uses;
                history.values.iter().for_each(|&value| flume_plan::outline::push_new(uses, value));
            }
        }
        needs.extend(self.regions.current().floor);
        let region = self.regions.current().region;
        let Site { span, label, counts } = site;
        self.program.ops.push(Op {
            work,
            span,
            region,
            label,
            counts,
            guard,
            input: None,
            outputs: Vec::new(),
            aligned: false,
        });
        let needs = self.regions.local_needs(needs, &self.program.ops);
        let node = Node { needs, ..Node::new(op, kind, Vec::new(), 0) };
        if node.has_effect && kind != Kind::Statement {
            self.regions.current().effects.push(op);
        }
        (op, self.regions.current().graph.add(node))
    }

    pub(super) fn action(&mut self, driver: Driver, site: Site, needs: Vec<OpId>) -> OpId {
        self.add(Work::Driver(driver), site.middle(), Kind::Action, needs).0
    }

    /// Has rustc infer `gives` from `known`.
    pub(super) fn infer(&mut self, fact: Fact, span: Span, known: &[Ty], gives: &[Ty]) -> OpId {
        let op =
            self.action(Driver::Infer(fact), Site::hidden(span), self.types.inferred_by(known));
        self.types.set_inferred(gives, op);
        op
    }

    pub(super) fn crossing(&mut self) -> Crossing {
        Crossing { shape: self.types.add(), owned: self.types.add(), owned_shape: self.types.add() }
    }

    pub(super) fn cross(&mut self, ty: Ty, span: Span) -> Crossing {
        self.cross_by(Fact::Crossing, ty, span)
    }

    pub(super) fn cross_by(
        &mut self,
        rule: fn(Ty, Crossing) -> Fact,
        ty: Ty,
        span: Span,
    ) -> Crossing {
        let crossing = self.crossing();
        let gives = [crossing.shape, crossing.owned, crossing.owned_shape];
        self.infer(rule(ty, crossing), span, &[ty], &gives);
        crossing
    }

    pub(super) fn shape(&mut self, ty: Ty, span: Span) -> Ty {
        let shape = self.types.add();
        self.infer(Fact::Shape(ty, shape), span, &[ty], &[shape]);
        shape
    }

    /// Adds an operator that records pass through, and returns its outputs, which are like `input`.
    /// An output whose type is new is inferred from the operator's code and from `known`.
    pub(super) fn data(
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
                sources: Vec::new(),
                labels,
                ports,
                watched: None,
            }
        };
        (op, outputs.iter().enumerate().map(output).collect())
    }

    /// Adds an operator with one output.
    pub(super) fn step(
        &mut self,
        work: Work,
        site: Site,
        input: Option<&Collection>,
        ty: Ty,
        known: &[Ty],
    ) -> Collection {
        self.data(work, site, input, &[ty], known).1.remove(0)
    }

    pub(super) fn write(
        &mut self,
        write: Write,
        site: Site,
        input: &Collection,
        known: &[Ty],
    ) -> OpId {
        let (op, _) = self.data(Work::Write(write), site.first(), Some(input), &[], known);
        self.alignments.set(op, &input.aligned);
        op
    }

    pub(super) fn also_needs(&mut self, op: OpId, needs: Vec<OpId>) {
        let needs = self.regions.local_needs(needs, &self.program.ops);
        self.regions.node_of(op).needs.extend(needs);
    }

    /// Says that `collection`'s records are in their keys' partitions if `aligned` does.
    pub(super) fn aligned(&mut self, mut collection: Collection, aligned: Alignment) -> Collection {
        let op = self.regions.op_of(&collection);
        self.alignments.set(op, &aligned);
        collection.aligned = aligned;
        collection
    }
}
