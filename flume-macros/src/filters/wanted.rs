//! Which of a source's records any operator after it wants.

use proc_macro2::TokenStream;
use syn::{Expr, Ident};

use super::closure::Reading;
use super::scan::Scan;
use super::text;
use crate::program::{Code, Element, Program, VarId, Wanted, Work};
use crate::syntax::names::mentions;
use crate::syntax::{expression, generated};
use flume_plan::graph::{NodeId, OpId};

/// Each operator that is looked at may add to the generated code.
const MAX_OPERATORS: usize = 64;

impl Wanted {
    pub(super) fn joined(needs_all: bool, parts: Vec<Self>) -> Option<Self> {
        match <[Self; 1]>::try_from(parts) {
            Ok([only]) => Some(only),
            Err(parts) => (!parts.is_empty()).then_some(Self::Joined { needs_all, parts }),
        }
    }

    pub(super) fn text(&self) -> String {
        match self {
            Self::Passing { text, .. } => text.clone(),
            Self::Joined { needs_all, parts } => {
                let texts = parts.iter().map(Self::text).filter(|text| !text.is_empty());
                text::joined(*needs_all, &texts.collect::<Vec<_>>())
            }
        }
    }

    pub(super) fn code(&self) -> Vec<&Code> {
        match self {
            Self::Passing { predicate, .. } => vec![predicate],
            Self::Joined { parts, .. } => parts.iter().flat_map(Self::code).collect(),
        }
    }
}

/// Follows the records of one scan. Throughout, `None` means that all of them are wanted.
pub(super) struct Search<'a> {
    program: &'a Program,
    scan: &'a Scan,
    /// Whether a constant of a filter may use a variable.
    is_available: &'a dyn Fn(OpId, VarId) -> bool,
    operators: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        program: &'a Program,
        scan: &'a Scan,
        is_available: &'a dyn Fn(OpId, VarId) -> bool,
    ) -> Self {
        Self { program, scan, is_available, operators: 0 }
    }

    pub fn wanted(mut self) -> Option<Wanted> {
        if !self.scan.with_rejects {
            return self.after(self.scan.node);
        }
        // The rejects, its second output, are wanted only of the partitions whose rows are.
        let plan = self.program.plan(self.scan.region);
        let [(split, _)] = plan.consumers[self.scan.node][..] else { return None };
        let work = &self.program.ops[plan.graph.nodes[split].op].work;
        matches!(work, Work::Element(Element::SplitResults)).then(|| self.after(split))?
    }

    /// What the consumers of the first output of `node` want.
    fn after(&mut self, node: NodeId) -> Option<Wanted> {
        let consumers = &self.program.plan(self.scan.region).consumers[node];
        let parts =
            consumers.iter().filter(|(_, output)| *output == 0).map(|&(next, _)| self.by(next));
        Wanted::joined(false, parts.collect::<Option<_>>()?)
    }

    fn by(&mut self, node: NodeId) -> Option<Wanted> {
        let plan = self.program.plan(self.scan.region);
        let id = plan.graph.nodes[node].op;
        let op = &self.program.ops[id];
        self.operators += 1;
        // The variables of another arm exist only if it is taken.
        if self.operators > MAX_OPERATORS || op.guard != self.program.ops[self.scan.op].guard {
            return None;
        }
        match &op.work {
            Work::Flatten | Work::Element(Element::Own { .. }) => self.after(node),
            // The second output of `partition` gets what fails the test.
            Work::Element(Element::Filter(code))
                if plan.consumers[node].iter().all(|&(_, output)| output == 0) =>
            {
                self.by_filter(node, id, code)
            }
            _ => None,
        }
    }

    /// What passes a filter, and if its closure is harmless, those after it.
    fn by_filter(&mut self, node: NodeId, filter: OpId, code: &Code) -> Option<Wanted> {
        let Expr::Closure(closure) = &code.expr else { return None };
        let span = generated(self.program.ops[self.scan.op].span);
        let is_available = |name: &Ident| {
            let capture = code.captures.iter().find(|capture| capture.name == *name);
            capture.is_none_or(|capture| (self.is_available)(filter, capture.variable))
        };
        let reading = Reading::of(closure, self.scan.with_file, &is_available, span);
        let later = if reading.is_harmless { self.after(node) } else { None };
        let is_needed =
            !reading.condition.fields().is_empty() || later.is_some() && reading.has_probes();
        let passing = is_needed.then(|| {
            let text = reading.text.clone();
            Wanted::Passing { predicate: part_of(code, reading.predicate(span)), text }
        });
        Wanted::joined(true, passing.into_iter().chain(later).collect())
    }
}

/// `tokens`, which were made from `code` and use some of its variables.
pub(super) fn part_of(code: &Code, tokens: TokenStream) -> Code {
    let (expr, mut captures) = (expression(tokens), code.captures.clone());
    let mentioned = mentions(&expr);
    captures.retain(|capture| mentioned.iter().any(|mention| mention.name == capture.name));
    Code { expr, captures, through_macros: Vec::new(), at: code.at }
}
