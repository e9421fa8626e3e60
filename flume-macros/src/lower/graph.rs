//! Adds operators to the graph of the region being lowered, with what they need.

use proc_macro2::Span;

use super::program::{Crossing, Dataset, Driver, Element, Fact, Op, Root, Ty, Work, Write};
use super::{Collection, Frame, Lowering, Made};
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
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the function's own region stays open")
    }

    pub(super) fn guard(&self) -> Option<usize> {
        self.arms.last().map(|arm| arm.flag)
    }

    pub(super) fn ty(&mut self) -> Ty {
        self.typed_by.push(None);
        self.typed_by.len() - 1
    }

    pub(super) fn dataset(&mut self) -> Dataset {
        let region = self.frame().region;
        self.program.datasets.push(region);
        self.program.datasets.len() - 1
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
            context: self.frame().context.clone(),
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
        let op = self.program.ops.len();
        let only_types = matches!(work, Work::Driver(Driver::Infer(_)));
        let guard = self.guard();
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
        needs.extend(self.frame().floor);
        let region = self.frame().region;
        let Site { span, label, counts } = site;
        let outputs = Vec::new();
        self.program.ops.push(Op {
            work,
            span,
            region,
            label,
            counts,
            guard,
            input: None,
            outputs,
            aligned: false,
        });
        let needs = self.local_needs(needs);
        let node = Node { needs, ..Node::new(op, kind, Vec::new(), 0) };
        if node.has_effect && kind != Kind::Statement {
            self.frame().effects.push(op);
        }
        (op, self.frame().graph.add(node))
    }

    /// Keeps the needs that this region can meet, and hands the rest to the enclosing ones.
    pub(super) fn local_needs(&mut self, needs: Vec<OpId>) -> Vec<OpId> {
        let mut local = Vec::new();
        'needs: for mut need in needs {
            while let Some((_, holder)) = self.finished.get(&self.program.ops[need].region) {
                let Some(holder) = holder else { continue 'needs };
                need = *holder;
            }
            let region = self.program.ops[need].region;
            if region == self.frame().region {
                local.push(need);
            } else if let Some(frame) = self.frames.iter_mut().find(|frame| frame.region == region)
            {
                frame.nested_needs.push(need);
            }
        }
        local.sort_unstable();
        local.dedup();
        local
    }

    pub(super) fn node(&mut self, id: NodeId) -> &mut Node {
        &mut self.frame().graph.nodes[id]
    }

    pub(super) fn typers(&self, types: &[Ty]) -> Vec<OpId> {
        types.iter().filter_map(|&ty| self.typed_by[ty]).collect()
    }

    pub(super) fn action(&mut self, driver: Driver, site: Site, needs: Vec<OpId>) -> OpId {
        self.add(Work::Driver(driver), site.middle(), Kind::Action, needs).0
    }

    /// Has rustc infer `gives` from `known`.
    pub(super) fn infer(&mut self, fact: Fact, span: Span, known: &[Ty], gives: &[Ty]) -> OpId {
        let op = self.action(Driver::Infer(fact), Site::hidden(span), self.typers(known));
        for &ty in gives {
            self.typed_by[ty] = Some(op);
        }
        op
    }

    pub(super) fn crossing(&mut self) -> Crossing {
        Crossing { shape: self.ty(), owned: self.ty(), owned_shape: self.ty() }
    }

    pub(super) fn cross(&mut self, ty: Ty, span: Span) -> Crossing {
        let crossing = self.crossing();
        let gives = [crossing.shape, crossing.owned, crossing.owned_shape];
        self.infer(Fact::Crossing(ty, crossing), span, &[ty], &gives);
        crossing
    }

    pub(super) fn shape(&mut self, ty: Ty, span: Span) -> Ty {
        let shape = self.ty();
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
            Work::Root(Root::Groups { .. } | Root::Gather(..) | Root::Sorted(..)) => Kind::Group,
            Work::Element(Element::Combine(_))
                if input.as_ref().is_some_and(|i| self.node(i.port.node).kind == Kind::Group) =>
            {
                Kind::Combine
            }
            _ if input.is_none() => Kind::Read,
            _ => Kind::ParallelDo,
        };
        let known: Vec<Ty> = known
            .iter()
            .chain(outputs)
            .copied()
            .chain(input.iter().map(|input| input.ty))
            .collect();
        let is_typed = outputs.iter().all(|&ty| self.typed_by[ty].is_some());
        let has_code = matches!(work, Work::Element(Element::Filter(_) | Element::Inspect(_)));
        let (op, node) = self.add(work, site, kind, self.typers(&known));
        (self.program.ops[op].input, self.program.ops[op].outputs) =
            (input.as_ref().map(|i| i.ty), outputs.to_vec());
        if !is_typed || has_code {
            let typing = self.infer(
                Fact::Outputs(op),
                site.span,
                &known,
                if is_typed { &[] } else { outputs },
            );
            self.node(node).needs.push(typing);
        }
        let (region, guard) = (self.frame().region, self.guard());
        let added = self.node(node);
        added.inputs = input.iter().map(|input| input.port).collect();
        added.sites = vec![1; outputs.len()];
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
                labels,
                ports,
                made: None,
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
        self.op_alignments.extend(input.aligned.clone().map(|conditions| (op, conditions)));
        op
    }

    pub(super) fn op_of(&mut self, collection: &Collection) -> OpId {
        let frame = self.frames.iter().find(|frame| frame.region == collection.region);
        frame.map_or(0, |frame| frame.graph.nodes[collection.port.node].op)
    }

    pub(super) fn node_of(&mut self, op: OpId) -> &mut Node {
        let region = self.program.ops[op].region;
        let frame = self.frames.iter_mut().rfind(|frame| frame.region == region);
        let nodes =
            frame.map(|frame| &mut frame.graph.nodes).expect("the operator's region is open");
        nodes.iter_mut().rfind(|node| node.op == op).expect("each operator has a node")
    }

    pub(super) fn also_needs(&mut self, op: OpId, needs: Vec<OpId>) {
        let needs = self.local_needs(needs);
        self.node_of(op).needs.extend(needs);
    }

    /// Says that `collection`'s records are in their keys' partitions if `aligned` does.
    pub(super) fn aligned(
        &mut self,
        mut collection: Collection,
        aligned: Option<Vec<usize>>,
    ) -> Collection {
        let op = self.op_of(&collection);
        self.op_alignments.extend(aligned.clone().map(|conditions| (op, conditions)));
        collection.aligned = aligned;
        collection
    }

    /// Starts to watch that `collection` reaches an output.
    pub(super) fn watched(&mut self, collection: Collection, span: Span) -> Collection {
        self.made.push(Made { span, name: None, used: false });
        Collection { made: Some(self.made.len() - 1), ..collection }
    }

    pub(super) fn mark_used(&mut self, collection: &Collection) {
        if let Some(made) = collection.made {
            self.made[made].used = true;
        }
    }
}
