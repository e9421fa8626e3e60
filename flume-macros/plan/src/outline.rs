//! What the macro knows of a function's stages before they are gathered into MSCRs. A transform
//! exports its outline, and each caller adds it to its own.

use std::collections::{BTreeMap, BTreeSet};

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
    /// Each source that a filter was pushed into, and the condition as text.
    pub pushed: Vec<(Label, String)>,
    /// Each source or shuffle of records, and which of their fields it needs, as text.
    pub pruned: Vec<(Label, String)>,
    pub region_count: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StageSummary {
    /// Stages of different loop bodies or arms never share an MSCR.
    pub region: usize,
    pub reads: Option<Reads>,
    pub divisible_sides: Vec<usize>,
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

impl Outline {
    /// Adds the stages, groups and notes of a transform that is called from `region`. Its operators
    /// have been added already, starting at `base`.
    pub fn add_stages_of(&mut self, transform: &Self, base: Label, region: usize) {
        let first_stage = self.stages.len();
        let shifted = |stages: &BTreeSet<usize>| stages.iter().map(|s| s + first_stage).collect();
        for stage in &transform.stages {
            let mut copy = StageSummary {
                region: if stage.region == 0 { region } else { self.region_count + stage.region },
                after: shifted(&stage.after),
                awaits: shifted(&stage.awaits),
                ..StageSummary::default()
            };
            copy.absorb(stage, base);
            self.stages.push(copy);
        }
        self.groups.extend(transform.groups.iter().map(|group| GroupingChannel {
            operator: group.operator + base,
            combiner: group.combiner.map(|label| label + base),
            ..group.clone()
        }));
        self.sunk.extend(transform.sunk.iter().map(|label| label + base));
        let shifted = |(label, text): &(Label, String)| (label + base, text.clone());
        self.pushed.extend(transform.pushed.iter().map(shifted));
        self.pruned.extend(transform.pruned.iter().map(shifted));
        self.region_count += transform.region_count;
    }

    /// The product of the user's ratios from a stage's root to the largest side of a join that it
    /// writes, or else to the largest of its other shuffles. `None` if that changes nothing.
    pub(crate) fn size_ratio(&self, stage: &StageSummary) -> Option<f64> {
        let reaching = |ratios: &BTreeMap<Label, f64>, label: Label| {
            let inputs = self.operators[label].inputs.iter();
            inputs.filter_map(|input| ratios.get(input).copied()).reduce(f64::max)
        };
        let mut ratios = BTreeMap::new();
        // An operator's label is greater than those of its inputs.
        for label in BTreeSet::from_iter(stage.operators.iter().copied()) {
            let is_stored = label == stage.root() && stage.reads == Some(Reads::Stored);
            let own = self.operators[label].size_ratio.filter(|_| !is_stored);
            ratios.insert(label, reaching(&ratios, label).unwrap_or(1.0) * own.unwrap_or(1.0));
        }
        let is_join = |label: &Label| {
            self.groups.iter().any(|group| group.operator == *label && group.sides > 1)
        };
        let has_join = stage.writes.iter().any(is_join);
        let shuffles = stage.writes.iter().filter(|label| !has_join || is_join(label));
        let largest = shuffles.filter_map(|&label| reaching(&ratios, label)).reduce(f64::max);
        largest.filter(|ratio| *ratio != 1.0)
    }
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
            self.divisible_sides.clone_from(&other.divisible_sides);
            self.reduces = other.reduces.map(|label| label + base);
        }
    }
}

pub fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
