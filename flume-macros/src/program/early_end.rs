//! Finds when a stage can stop reading, because every `take` that its records lead to is full.

use flume_plan::Plan;
use flume_plan::graph::{NodeId, Port};

use super::{Code, Element, Program, VarId, Work, Write};

/// Past this many operators, the test would cost more than it saves.
const REACH: usize = 64;

/// A test that some operators need no more records.
pub enum Enough<'p> {
    All(Vec<Enough<'p>>),
    /// This limit of a `take` is used up.
    Full(&'p Code),
    /// The arm with this flag is not taken, or else passes the inner test.
    Arm(&'p Code, Option<Box<Enough<'p>>>),
    /// The inner test uses what exists only if this flag is set. A stage that loads records
    /// which were stored inside an arm runs whether or not the arm is taken, and has no gate.
    IfTaken(VarId, Box<Enough<'p>>),
    /// The transform that is called at this node says so.
    Part(NodeId),
    /// The caller of this transform needs no more of the result at this position.
    Result(usize),
}

struct Search<'p> {
    program: &'p Program,
    plan: &'p Plan,
    caller_may_end: bool,
    reach: usize,
}

impl Program {
    /// The test for all that follows `port`, unless it could never hold.
    pub fn enough<'p>(
        &'p self,
        plan: &'p Plan,
        port: Port,
        caller_may_end: bool,
    ) -> Option<Enough<'p>> {
        Search { program: self, plan, caller_may_end, reach: REACH }.after(port)
    }
}

impl<'p> Search<'p> {
    fn after(&mut self, port: Port) -> Option<Enough<'p>> {
        let tests = self.plan.readers(port).map(|reader| self.at(reader));
        tests.collect::<Option<_>>().map(Enough::All)
    }

    fn at(&mut self, id: NodeId) -> Option<Enough<'p>> {
        self.reach = self.reach.checked_sub(1)?;
        let (plan, node) = (self.plan, &self.plan.graph.nodes[id]);
        let outputs = (0..node.sites.len()).map(|output| Port { node: id, output });
        let mut outputs = outputs.filter(|&port| plan.readers(port).next().is_some());
        let op = &self.program.ops[node.op];
        let guarded = |test| match op.guard {
            Some(flag) => Enough::IfTaken(flag, Box::new(test)),
            None => test,
        };
        match &op.work {
            Work::Element(Element::Take { limit, .. }) => Some(guarded(Enough::Full(limit))),
            Work::Element(Element::Gate(flags)) => {
                let arms: Vec<_> =
                    outputs.map(|port| (&flags[port.output], self.after(port))).collect();
                let may_hold =
                    arms.len() < flags.len() || arms.iter().any(|(_, test)| test.is_some());
                let arms =
                    arms.into_iter().map(|(flag, test)| Enough::Arm(flag, test.map(Box::new)));
                may_hold.then(|| Enough::All(arms.collect()))
            }
            Work::Element(_) | Work::Flatten => {
                outputs.map(|port| self.after(port)).collect::<Option<_>>().map(Enough::All)
            }
            Work::Part { call, part } => {
                let part = self.program.part(*call, *part);
                let may_hold = part.ends_by_itself
                    || part.ends_with_caller && outputs.any(|port| self.after(port).is_some());
                may_hold.then(|| guarded(Enough::Part(id)))
            }
            Work::Write(Write::Output { position, .. }) => {
                self.caller_may_end.then_some(Enough::Result(*position))
            }
            Work::Write(_) | Work::Root(_) | Work::Driver(_) => None,
        }
    }
}
