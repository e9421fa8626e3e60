//! The code, variables and datasets that each operator uses.

use super::interface::Role;
use super::program::{
    Aggregator, Argument, Call, Code, Dataset, Driver, Element, Fact, Init, Order, OrderBy, Passed,
    Program, RegionId, Root, VarId, Work, Write,
};
use flume_plan::graph::OpId;

impl Order {
    fn code(&self) -> Vec<&Code> {
        match &self.by {
            OrderBy::Element { .. } => Vec::new(),
            OrderBy::Key { key: code, .. } | OrderBy::Comparison(code) => vec![code],
        }
    }
}

impl Aggregator {
    fn code(&self) -> Vec<&Code> {
        match self {
            Self::Builtin(_, arguments)
            | Self::Constructed(_, arguments)
            | Self::Fold(_, arguments) => arguments.iter().flat_map(Argument::code).collect(),
            Self::Given(code) => vec![code],
            Self::Tuple(fields) => fields.iter().flat_map(Self::code).collect(),
        }
    }
}

impl Argument {
    fn code(&self) -> Vec<&Code> {
        match self {
            Self::Cloned(code)
            | Self::Cloner(code)
            | Self::Plain(code)
            | Self::Function(_, _, code) => vec![code],
            Self::Order(order) => order.code(),
            Self::Witness(_) => Vec::new(),
        }
    }
}

impl Call {
    fn code(&self) -> Vec<&Code> {
        let arguments = self.arguments.iter().filter_map(|argument| match argument {
            Passed::Collection(_) => None,
            Passed::Inline(code) | Passed::Given(code) => Some(code),
        });
        arguments.chain([&self.frame]).collect()
    }
}

impl Program {
    pub fn code_of<'a>(&'a self, work: &'a Work) -> Vec<&'a Code> {
        use Element as E;
        match work {
            Work::Root(Root::Source { source: code, .. })
            | Work::Element(
                E::Map { function: code, .. }
                | E::FlatMap { function: code, .. }
                | E::TryMap { function: code, .. }
                | E::ParallelDo { function: code, .. }
                | E::Take { limit: code, .. }
                | E::FilterMap(code)
                | E::KeyBy(code)
                | E::OwnedKeyBy { key: code, .. }
                | E::MapValues(code)
                | E::Filter(code)
                | E::Inspect(code)
                | E::Sample(code),
            )
            | Work::Driver(
                Driver::Infer(Fact::Key { key: code, .. })
                | Driver::Let {
                    init:
                        Init::Plain(code)
                        | Init::Given(code)
                        | Init::Source(code, _)
                        | Init::Sink(code, ..),
                    ..
                },
            ) => vec![code],
            Work::Element(E::Gate(flags)) => flags.iter().collect(),
            Work::Element(E::MapInit { init, function }) => vec![init, function],
            Work::Root(Root::Sorted(_, _, order))
            | Work::Element(E::SortValues(order))
            | Work::Driver(Driver::Splitters { order, .. }) => order.code(),
            Work::Element(E::Combine(aggregation))
            | Work::Write(Write::Partial { aggregation, .. })
            | Work::Driver(
                Driver::Value { aggregation, .. } | Driver::Infer(Fact::Aggregation(aggregation)),
            ) => aggregation.aggregator.code(),
            Work::Write(Write::Ranges { splitters, order, .. }) => {
                [vec![splitters], order.code()].concat()
            }
            Work::Write(Write::Sink { sink, partition, .. }) => {
                partition.iter().chain([sink]).collect()
            }
            Work::Part { call, .. }
            | Work::Driver(Driver::Step { call, .. } | Driver::Infer(Fact::Call(call))) => {
                self.calls[*call].code()
            }
            Work::Driver(Driver::Infer(Fact::Outputs(op))) => self.code_of(&self.ops[*op].work),
            _ => Vec::new(),
        }
    }

    /// The variables that `code` captures, and those behind any that is made again for it.
    pub fn captured_by(&self, code: &Code) -> Vec<VarId> {
        let mut found: Vec<VarId> = code.captures.iter().map(|capture| capture.variable).collect();
        let mut next = 0;
        while let Some(&variable) = found.get(next) {
            next += 1;
            for capture in self.variables[variable].remade.iter().flat_map(|code| &code.captures) {
                if !found.contains(&capture.variable) {
                    found.push(capture.variable);
                }
            }
        }
        found
    }

    /// `op`, and the operators in the regions that it holds.
    pub fn with_nested(&self, op: OpId) -> Vec<OpId> {
        let mut ops = vec![op];
        if let Work::Driver(Driver::Statement(statement)) = &self.ops[op].work {
            for &(_, region) in &statement.regions {
                ops.extend(self.ops_in(region).into_iter().flat_map(|op| self.with_nested(op)));
            }
        }
        ops
    }

    fn ops_in(&self, region: RegionId) -> Vec<OpId> {
        let plan = self.regions[region].plan.iter();
        plan.flat_map(|plan| plan.graph.copies().into_keys()).collect()
    }

    pub fn variables_of(&self, op: OpId) -> Vec<VarId> {
        let mut variables = Vec::new();
        for op in self.with_nested(op).into_iter().map(|op| &self.ops[op]) {
            for code in self.code_of(&op.work) {
                let captured = self.captured_by(code);
                let copies = self.snapshots.iter().filter(|snapshot| {
                    captured.contains(&snapshot.variable) && code.at < snapshot.for_code_before
                });
                variables.extend(copies.map(|snapshot| snapshot.copy));
                variables.extend(captured);
            }
            variables.extend(op.guard);
            if let Work::Driver(Driver::Statement(statement)) = &op.work {
                for &variable in &statement.mentions {
                    variables.push(variable);
                    variables.extend(
                        self.variables[variable].remade.iter().flat_map(|c| self.captured_by(c)),
                    );
                }
            }
        }
        variables
    }

    /// The datasets that a stage with this root reads.
    pub fn reads(&self, root: OpId) -> Vec<Dataset> {
        match &self.ops[root].work {
            Work::Root(
                Root::Load(dataset) | Root::Gather(dataset, _) | Root::Sorted(dataset, ..),
            ) => vec![*dataset],
            Work::Root(Root::Groups { sides, .. }) => {
                sides.iter().map(|side| side.dataset).collect()
            }
            Work::Part { call, part } => {
                let call = &self.calls[*call];
                match &call.interface.parts[*part].role {
                    Role::Reader(datasets) => {
                        datasets.iter().map(|d| d + call.first_dataset).collect()
                    }
                    _ => Vec::new(),
                }
            }
            _ => Vec::new(),
        }
    }

    pub fn writes(&self, op: OpId) -> Vec<Dataset> {
        match &self.ops[op].work {
            Work::Write(Write::Shuffle { side, .. }) => vec![side.dataset],
            Work::Write(Write::Stash { rows, sample, .. }) => vec![*rows, *sample],
            Work::Write(
                Write::Store(dataset)
                | Write::Spread(dataset, _)
                | Write::Ranges { dataset, .. }
                | Write::Partial { dataset, .. },
            ) => vec![*dataset],
            Work::Part { call, part } => {
                let call = &self.calls[*call];
                call.interface.parts[*part].writes.iter().map(|d| d + call.first_dataset).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn datasets_of(&self, op: OpId) -> Vec<Dataset> {
        let mut datasets = Vec::new();
        for op in self.with_nested(op) {
            datasets.extend(self.reads(op).into_iter().chain(self.writes(op)));
            match &self.ops[op].work {
                Work::Driver(
                    Driver::Value { dataset, .. } | Driver::Splitters { sample: dataset, .. },
                ) => {
                    datasets.push(*dataset);
                }
                Work::Driver(Driver::Assign { to, from }) => datasets.extend([to, from]),
                Work::Driver(Driver::Step { call, part, .. }) => {
                    let call = &self.calls[*call];
                    datasets.extend(
                        call.interface.parts[*part].writes.iter().map(|d| d + call.first_dataset),
                    );
                }
                _ => {}
            }
        }
        datasets
    }

    /// The operators that a step of `region`'s plan runs.
    pub fn ops_of_step(&self, region: RegionId, step: &flume_plan::Step) -> Vec<OpId> {
        match step {
            flume_plan::Step::Driver(op) => vec![*op],
            flume_plan::Step::Batch(stages) => {
                stages.iter().flat_map(|&stage| self.ops_of_stage(region, stage)).collect()
            }
        }
    }

    pub fn ops_of_stage(&self, region: RegionId, stage: usize) -> Vec<OpId> {
        let plan = self.plan(region);
        plan.stages[stage].nodes.iter().map(|&node| plan.graph.nodes[node].op).collect()
    }

    pub fn plan(&self, region: RegionId) -> &flume_plan::Plan {
        self.regions[region].plan.as_ref().expect("every region is planned before it is read")
    }

    /// Whether running `op` does more than write datasets.
    pub fn has_effects(&self, op: OpId) -> bool {
        match &self.ops[op].work {
            Work::Write(Write::Sink { .. }) | Work::Element(Element::Take { .. }) => true,
            Work::Part { call, part } => self.calls[*call].interface.parts[*part].has_effects,
            _ => false,
        }
    }
}
