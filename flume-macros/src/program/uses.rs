//! The code, variables and datasets that each operator uses.

use flume_plan::{Plan, Step};

use super::interface::{Part, Role};
use super::{
    Aggregator, Argument, Call, CallId, Code, Dataset, Driver, Element, Fact, Init, OpId, Order,
    OrderBy, Passed, Program, RegionId, Root, VarId, Work, Write,
};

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
            Self::ByShape(inner, ..) => inner.code(),
            Self::Tuple(fields) => {
                fields.iter().flat_map(|field| field.aggregator.code()).collect()
            }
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
            Self::Aggregator(inner) => inner.aggregator.code(),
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

impl Root {
    fn code(&self) -> Vec<&Code> {
        match self {
            Self::Source { source, record_start, .. } => {
                record_start.as_deref().into_iter().chain([source]).collect()
            }
            Self::Sorted(_, _, order) => order.code(),
            Self::Load(_)
            | Self::Groups { .. }
            | Self::Gather(..)
            | Self::FirstOfKeys(_)
            | Self::Stashed(_)
            | Self::Input(_) => Vec::new(),
        }
    }
}

impl Element {
    fn code(&self) -> Vec<&Code> {
        match self {
            Self::Apply(apply) => apply.code.iter().collect(),
            Self::ParallelDo { function: code, .. }
            | Self::Take { limit: code, .. }
            | Self::Filter(code)
            | Self::Inspect(code)
            | Self::Sample(code) => vec![code],
            Self::Gate(flags) => flags.iter().collect(),
            Self::Combine(aggregation) => aggregation.aggregator.code(),
            Self::SortValues(order) => order.code(),
            Self::SplitResults | Self::Own { .. } | Self::Encode(_) | Self::Decode(_) => Vec::new(),
        }
    }
}

impl Write {
    fn code(&self) -> Vec<&Code> {
        match self {
            Self::Partial { aggregation, .. } => aggregation.aggregator.code(),
            Self::DropRepeats { key, .. } => vec![key],
            Self::Stash { order, .. } => order.code(),
            Self::Ranges { splitters, order, .. } => [vec![splitters], order.code()].concat(),
            Self::Sink { sink, partition, encoding, .. } => {
                let encoder = if let super::Encoding::Closure(code) = encoding {
                    Some(&**code)
                } else {
                    None
                };
                partition.iter().chain(encoder).chain([sink]).collect()
            }
            Self::Shuffle { .. } | Self::Store(_) | Self::Spread(..) | Self::Output { .. } => {
                Vec::new()
            }
        }
    }
}

impl Init {
    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::Plain(code)
            | Self::Limit(code)
            | Self::Given(code)
            | Self::Source(code, _)
            | Self::Sink(code, ..) => Some(code),
            Self::Frame => None,
        }
    }
}

impl Program {
    pub fn code_of<'a>(&'a self, work: &'a Work) -> Vec<&'a Code> {
        match work {
            Work::Root(root) => root.code(),
            Work::Element(element) => element.code(),
            Work::Write(write) => write.code(),
            Work::Flatten => Vec::new(),
            Work::Part { call, .. } => self.calls[*call].code(),
            Work::Driver(driver) => match driver {
                Driver::Let { init, .. } => init.code().into_iter().collect(),
                Driver::Splitters { order, .. } => order.code(),
                Driver::Value { aggregation, .. } => aggregation.aggregator.code(),
                Driver::Part { call, .. } => self.calls[*call].code(),
                Driver::Infer(fact) => self.code_in(fact),
                Driver::Statement(_) | Driver::Declare { .. } | Driver::Assign { .. } => Vec::new(),
            },
        }
    }

    fn code_in<'a>(&'a self, fact: &'a Fact) -> Vec<&'a Code> {
        match fact {
            Fact::Outputs(op) => self.code_of(&self.ops[*op].work),
            Fact::Key { key: code, .. } | Fact::BorrowedKey { probe: code, .. } => vec![code],
            Fact::Aggregation(aggregation) => aggregation.aggregator.code(),
            Fact::Call(call) => self.calls[*call].code(),
            Fact::Annotated(..)
            | Fact::Present { .. }
            | Fact::Pair { .. }
            | Fact::Fields { .. }
            | Fact::Crossing(..)
            | Fact::KeyCrossing(..)
            | Fact::KeyHandling { .. }
            | Fact::Shape(..)
            | Fact::IfBorrowed(..)
            | Fact::Ownership { .. }
            | Fact::Flatten { .. }
            | Fact::Same(..) => Vec::new(),
        }
    }

    pub fn op_ids(&self) -> impl Iterator<Item = OpId> + use<> {
        (0..self.ops.len()).map(OpId)
    }

    /// The id that the next operator will get.
    pub fn next_op(&self) -> OpId {
        OpId(self.ops.len())
    }

    pub fn part(&self, call: CallId, part: usize) -> &Part {
        &self.calls[call].interface.parts[part]
    }

    /// How a variable of the macro's own got its value.
    pub fn init_of(&self, variable: VarId) -> Option<&Init> {
        let work = &self.ops[self.variables[variable].definition?].work;
        if let Work::Driver(Driver::Let { init, .. }) = work { Some(init) } else { None }
    }

    pub fn is_limit(&self, variable: VarId) -> bool {
        matches!(self.init_of(variable), Some(Init::Limit(_)))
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
                let captured = code.all_captured(&self.variables);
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
                        self.variables[variable]
                            .recomputed
                            .iter()
                            .flat_map(|c| c.all_captured(&self.variables)),
                    );
                }
            }
        }
        variables
    }

    /// The datasets that a stage with this root reads.
    pub fn reads(&self, root: OpId) -> Vec<Dataset> {
        match &self.ops[root].work {
            Work::Root(root) => match root {
                Root::Load(dataset)
                | Root::Gather(dataset, _)
                | Root::Stashed(dataset)
                | Root::Sorted(dataset, ..) => {
                    vec![*dataset]
                }
                Root::FirstOfKeys(side) => vec![side.dataset],
                Root::Groups { sides, .. } => sides.iter().map(|side| side.dataset).collect(),
                Root::Source { .. } | Root::Input(_) => Vec::new(),
            },
            Work::Part { call, part } => match &self.part(*call, *part).role {
                Role::Reader(datasets) => self.calls[*call].datasets(datasets),
                Role::Driver | Role::Inert | Role::Entry(_) | Role::Source(_) => Vec::new(),
            },
            Work::Element(_) | Work::Write(_) | Work::Flatten | Work::Driver(_) => Vec::new(),
        }
    }

    pub fn writes(&self, op: OpId) -> Vec<Dataset> {
        match &self.ops[op].work {
            Work::Write(write) => match write {
                Write::Shuffle { side, .. } | Write::DropRepeats { side, .. } => vec![side.dataset],
                Write::Stash { rows, sample, .. } => vec![*rows, *sample],
                Write::Store(dataset)
                | Write::Spread(dataset, _)
                | Write::Ranges { dataset, .. }
                | Write::Partial { dataset, .. } => vec![*dataset],
                Write::Sink { .. } | Write::Output { .. } => Vec::new(),
            },
            Work::Part { call, part } => {
                self.calls[*call].datasets(&self.part(*call, *part).writes)
            }
            Work::Root(_) | Work::Element(_) | Work::Flatten | Work::Driver(_) => Vec::new(),
        }
    }

    pub fn datasets_of(&self, op: OpId) -> Vec<Dataset> {
        let mut datasets = Vec::new();
        for op in self.with_nested(op) {
            datasets.extend(self.reads(op).into_iter().chain(self.writes(op)));
            let Work::Driver(driver) = &self.ops[op].work else { continue };
            match driver {
                Driver::Value { dataset, .. } | Driver::Splitters { sample: dataset, .. } => {
                    datasets.push(*dataset)
                }
                Driver::Assign { to, from } => datasets.extend(from.iter().chain([to])),
                Driver::Part { call, part, .. } => {
                    datasets.extend(self.calls[*call].datasets(&self.part(*call, *part).writes))
                }
                Driver::Statement(_)
                | Driver::Declare { .. }
                | Driver::Let { .. }
                | Driver::Infer(_) => {}
            }
        }
        datasets
    }

    /// The operators that a step of `region`'s plan runs.
    pub fn ops_of_step(&self, region: RegionId, step: &Step) -> Vec<OpId> {
        match step {
            Step::Driver(op) => vec![*op],
            Step::Batch(stages) => {
                stages.iter().flat_map(|&stage| self.ops_of_stage(region, stage)).collect()
            }
        }
    }

    pub fn ops_of_stage(&self, region: RegionId, stage: usize) -> Vec<OpId> {
        let plan = self.plan(region);
        plan.stages[stage].nodes.iter().map(|&node| plan.graph.nodes[node].op).collect()
    }

    pub fn plan(&self, region: RegionId) -> &Plan {
        self.regions[region].plan.as_ref().expect("every region is planned before it is read")
    }

    /// Whether running `op` does more than write datasets.
    pub fn has_effects(&self, op: OpId) -> bool {
        let work = &self.ops[op].work;
        let mut captures = self.code_of(work).into_iter().flat_map(|code| &code.captures);
        matches!(work, Work::Write(Write::Sink { .. }))
            || matches!(work, Work::Part { call, part } if self.part(*call, *part).has_effects)
            || captures.any(|capture| self.is_limit(capture.variable))
    }

    /// Whether it may give records at the end of a task.
    pub fn holds_back(&self, op: OpId) -> bool {
        let work = &self.ops[op].work;
        matches!(work, Work::Element(Element::Apply(apply)) if apply.at_task_end.is_some())
            || matches!(work, Work::Part { call, part } if self.part(*call, *part).holds_back)
    }

    pub fn samples(&self, op: OpId) -> bool {
        let work = &self.ops[op].work;
        matches!(work, Work::Element(Element::Sample(_)))
            || matches!(work, Work::Part { call, part } if self.part(*call, *part).samples)
    }

    /// Whether the function has a `sample`, or calls a transform that does.
    pub fn samples_anywhere(&self) -> bool {
        self.op_ids().any(|op| self.samples(op))
            || self.calls.iter().any(|call| call.interface.samples)
    }

    /// Whether records enter or leave a transform by this stage, which its caller therefore runs.
    pub fn is_callers_stage(&self, region: RegionId, stage: usize) -> bool {
        self.ops_of_stage(region, stage).into_iter().any(|op| {
            matches!(
                self.ops[op].work,
                Work::Root(Root::Input(_)) | Work::Write(Write::Output { .. })
            )
        })
    }

    /// The variable that holds the source that `root` reads, or the frames that lead to it.
    pub fn source_path(&self, root: OpId) -> Option<Vec<VarId>> {
        let work = &self.ops[root].work;
        if let Work::Root(Root::Source { source, .. }) = work {
            return Some(vec![source.captures[0].variable]);
        }
        let Work::Part { call, part } = *work else { return None };
        let Role::Source(rest) = &self.part(call, part).role else { return None };
        Some([&[self.calls[call].frame.captures[0].variable], &rest[..]].concat())
    }
}
