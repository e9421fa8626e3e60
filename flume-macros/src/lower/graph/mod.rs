//! Builds the graph of each region, and works out what each operator has to wait for.
//!
//! Nothing here walks the user's statements or reports a mistake.

mod alignments;
mod arms;
mod flatten;
mod imports;
mod operators;
mod ownership;
mod regions;
mod statements;
mod types;

use alignments::Alignments;
pub use arms::Arm;
use arms::Arms;
use regions::Regions;
pub use types::Sorting;
use types::Types;

use std::collections::BTreeMap;

use flume_plan::description::{Label, Operator, Primitive};
use flume_plan::graph::{Graph, Kind, Node, NodeId, OpId};
use proc_macro2::Span;
use quote::quote_spanned;
use syn::{Expr, Ident};

use super::meaning::Collection;
use super::variables::{History, Variables};
use crate::program::{Code, Dataset, Driver, Op, Program, RegionId, VarId, Work};
use crate::syntax::{expression, names};

#[derive(Default)]
pub struct GraphBuilder {
    /// It gets its variables from [`Self::finish`].
    pub program: Program,
    pub variables: Variables,
    pub types: Types,
    pub regions: Regions,
    pub arms: Arms,
    pub alignments: Alignments,
}

/// A function whose regions are yet to be planned.
pub struct Built {
    pub program: Program,
    pub graphs: BTreeMap<RegionId, Graph>,
    /// One for each of the program's variables.
    pub histories: Vec<History>,
}

/// Where an operator was written, and how it shows in the plan.
#[derive(Clone, Copy)]
pub struct Site {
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

impl GraphBuilder {
    pub fn new(is_transform: bool) -> Self {
        let variables = Variables { is_transform, ..Variables::default() };
        let mut graph = Self { variables, ..Self::default() };
        graph.open_region(None);
        graph
    }

    pub fn finish(self) -> Built {
        let Self { mut program, variables, types, regions, alignments, .. } = self;
        alignments.aligned_ops().for_each(|op| program.ops[op].aligned = true);
        program.type_count = types.count();
        program.variables = variables.declared;
        program.has_ambiguous_captures = variables.has_ambiguous_captures;
        let graphs = regions.closed.into_iter().map(|(region, (graph, _))| (region, graph));
        Built { program, graphs: graphs.collect(), histories: variables.histories }
    }

    pub fn dataset(&mut self) -> Dataset {
        let region = self.regions.current().region;
        self.program.datasets.push(region);
        Dataset(self.program.datasets.len() - 1)
    }

    pub fn site(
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
    pub fn add(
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
        let captured: Vec<_> = code
            .flat_map(|code| code.all_captured(&self.variables.declared))
            .chain(guard)
            .collect();
        for variable in captured {
            let history = &mut self.variables.histories[variable];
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

    pub fn action(&mut self, driver: Driver, site: Site, needs: Vec<OpId>) -> OpId {
        self.add(Work::Driver(driver), site.middle(), Kind::Action, needs).0
    }

    pub fn also_needs(&mut self, op: OpId, needs: Vec<OpId>) {
        let needs = self.regions.local_needs(needs, &self.program.ops);
        self.regions.node_of(op).needs.extend(needs);
    }

    /// Takes `expr`, in which no collection is left, for pasting.
    pub fn code(&mut self, expr: Expr) -> Code {
        let (captures, through_macros) = (
            self.variables.captures(&names::mentions(&expr)),
            self.variables.through_macros(&expr),
        );
        Code { expr, captures, through_macros, at: self.program.next_op() }
    }

    pub fn reference_to(&mut self, variable: VarId) -> Code {
        let ident = self.variables.declared[variable].ident.clone();
        self.code(expression(quote_spanned!(ident.span()=> &#ident)))
    }

    /// Says that two runs may give different rows here, so that no checkpoint mixes them.
    pub fn may_vary(&mut self, site: Site) {
        if let Some(label) = site.label {
            self.program.outline.operators[label].may_vary = true;
        }
    }

    pub fn name_label(&mut self, collection: &Collection, name: &Ident, first_label: usize) {
        for &label in collection.labels.iter().filter(|&&label| label >= first_label) {
            let operator = &mut self.program.outline.operators[label];
            let sibling =
                operator.name.take().filter(|first| operator.transform.is_none() && name != first);
            operator.name =
                Some(sibling.map_or_else(|| name.to_string(), |first| format!("{first}, {name}")));
        }
    }
}
