//! What the macro knows of a function's stages before they are gathered into MSCRs. A transform
//! exports its outline, and each caller adds it to its own.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::description::{GroupingChannel, Label, Operator, Reads};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub operators: Vec<Operator>,
    pub stages: Vec<StageSummary>,
    /// Their reducers are left empty.
    pub groups: Vec<GroupingChannel>,
    /// The flattens that were sunk.
    pub sunk: BTreeSet<Label>,
    pub region_count: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StageSummary {
    /// Stages of different loop bodies or arms never share an MSCR.
    pub region: usize,
    pub reads: Option<Reads>,
    /// The root first.
    pub operators: Vec<Label>,
    pub reduces: Option<Label>,
    /// The groups that it feeds.
    pub writes: Vec<Label>,
    /// Its sinks and aggregates.
    pub results: Vec<Label>,
    pub stores: Vec<Label>,
    pub past_block: Vec<Label>,
    /// Operators that a skipped pass left as MSCRs of their own.
    pub unfused: Vec<Label>,
    pub after: BTreeSet<usize>,
    /// Those of `after` that it follows by way of the driver.
    pub awaits: BTreeSet<usize>,
}

impl StageSummary {
    pub(crate) fn root(&self) -> Label {
        self.operators.first().copied().unwrap_or_default()
    }

    /// Adds what `other` does, whose labels count from `base`.
    pub fn absorb(&mut self, other: &Self, base: Label) {
        let lists = [
            (&mut self.operators, &other.operators),
            (&mut self.writes, &other.writes),
            (&mut self.results, &other.results),
            (&mut self.stores, &other.stores),
            (&mut self.past_block, &other.past_block),
            (&mut self.unfused, &other.unfused),
        ];
        for (list, more) in lists {
            for label in more {
                push_new(list, label + base);
            }
        }
        if self.reads.is_none() {
            self.reads = other.reads;
            self.reduces = other.reduces.map(|label| label + base);
        }
    }
}

pub fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
