//! The plan as the runtime shows it: operators as written, stages, and MSCRs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::passes::fuse_mscrs;
use super::{Pass, Skipped};

/// An index into [`Description::operators`].
pub type Label = usize;

/// An operator as the user wrote it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Operator {
    pub kind: String,
    pub primitive: String,
    pub name: Option<String>,
    pub transform: Option<String>,
    pub file: String,
    pub line: usize,
    pub inputs: Vec<Label>,
    /// The inputs of the enclosing transform that it reads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<usize>,
    pub uses: Vec<Label>,
    pub context: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StageSummary {
    /// Stages of different loop bodies or arms never share an MSCR.
    pub region: usize,
    pub reads: String,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub operator: Label,
    pub combiner: Option<Label>,
    pub lifted: bool,
    pub sides: usize,
    pub shuffled_sides: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Description {
    pub operators: Vec<Operator>,
    pub stages: Vec<StageSummary>,
    pub groups: Vec<Group>,
    pub sunk: BTreeSet<Label>,
    pub region_count: usize,
}

#[derive(Default, Serialize)]
struct Mscr {
    context: Option<String>,
    inputs: Vec<Value>,
    groups: Vec<Value>,
    pass_through: BTreeSet<Label>,
    after: BTreeSet<usize>,
}

impl Description {
    /// Returns the number of MSCRs, and the plan as JSON.
    pub fn render(&self, name: &str, skipped: &Skipped) -> (usize, String) {
        let members = fuse_mscrs::group_stages(&self.stages, !skipped.contains(&Pass::Mscr));
        let mut mscr_of = vec![0; self.stages.len()];
        for (mscr, stages) in members.iter().enumerate() {
            for &stage in stages {
                mscr_of[stage] = mscr;
            }
        }
        let mscrs = self.mscrs(members.len(), &mscr_of);
        let stages = self.stages.iter().zip(&mscr_of).map(|(stage, mscr)| {
            json!({
                "mscr": mscr,
                "role": if stage.reduces.is_some() { "reduce" } else { "map" },
                "root": stage.root(),
                "reads": stage.reads,
                "operators": stage.operators,
                "stores": stage.stores,
                "after": stage.after,
            })
        });
        let passes = Pass::ALL.map(|pass| {
            let notes = if skipped.contains(&pass) { Vec::new() } else { self.notes(pass, &mscrs) };
            json!({ "name": pass.name(), "skipped": skipped.contains(&pass), "notes": notes })
        });
        let plan = json!({
            "name": name,
            "operators": self.operators,
            "stages": stages.collect::<Vec<_>>(),
            "mscrs": mscrs,
            "passes": passes,
        });
        (mscrs.len(), plan.to_string())
    }

    fn mscrs(&self, count: usize, mscr_of: &[usize]) -> Vec<Mscr> {
        let mut mscrs: Vec<Mscr> = (0..count).map(|_| Mscr::default()).collect();
        let mut mscr_of_group = BTreeMap::new();
        for (stage, &mscr) in self.stages.iter().zip(mscr_of) {
            if let Some(group) = stage.reduces {
                mscr_of_group.entry(group).or_insert(mscr);
            }
        }
        for (stage, &id) in self.stages.iter().zip(mscr_of) {
            let elsewhere = |label: &Label| {
                let lists = [&stage.writes, &stage.past_block, &stage.unfused];
                lists.iter().any(|list| list.contains(label))
            };
            let fused: Vec<Label> =
                stage.operators.iter().skip(1).copied().filter(|label| !elsewhere(label)).collect();
            let mscr = &mut mscrs[id];
            let last = stage.operators.last().map(|&label| &self.operators[label]);
            mscr.context = last.and_then(|operator| operator.context.clone());
            mscr.after.extend(stage.after.iter().map(|&s| mscr_of[s]).filter(|&other| other != id));
            if let Some(group) = self.groups.iter().find(|g| Some(g.operator) == stage.reduces) {
                let mut channel = json!(group);
                channel["reducer"] = json!(fused);
                if mscr_of_group[&group.operator] != id {
                    channel["shuffled_sides"] = json!(0);
                }
                mscr.groups.push(channel);
            } else {
                mscr.inputs
                    .push(json!({ "from": stage.root(), "operators": fused, "linked": false }));
                mscr.pass_through.extend(stage.results.iter().chain(&stage.stores));
            }
            for group in &stage.writes {
                let Some(&next) = mscr_of_group.get(group).filter(|&&next| next != id) else {
                    continue;
                };
                let (from, operators) = self.channel_into(*group, stage);
                if stage.reduces.is_none() {
                    mscrs[id].pass_through.insert(from);
                }
                mscrs[next]
                    .inputs
                    .push(json!({ "from": from, "operators": operators, "linked": true }));
            }
        }
        let unfused = self
            .stages
            .iter()
            .zip(mscr_of)
            .flat_map(|(stage, &id)| stage.unfused.iter().map(move |&label| (label, id)));
        for (label, host) in unfused.collect::<BTreeMap<_, _>>() {
            let from = self.operators[label].inputs.first().unwrap_or(&label);
            mscrs.push(Mscr {
                context: self.operators[label].context.clone(),
                inputs: vec![json!({ "from": from, "operators": [label], "linked": true })],
                pass_through: BTreeSet::from([label]),
                after: BTreeSet::from([host]),
                ..Mscr::default()
            });
        }
        mscrs
    }

    /// The collection that `stage` hands to the MSCR of `group`, and what that MSCR does to it.
    fn channel_into(&self, group: Label, stage: &StageSummary) -> (Label, Vec<Label>) {
        let mut operators = Vec::new();
        let mut at = group;
        loop {
            let inputs = &self.operators[at].inputs;
            at = match inputs.iter().find(|input| **input != at && stage.operators.contains(input))
            {
                Some(&input) => input,
                None => stage.root(),
            };
            if !stage.past_block.contains(&at) || operators.contains(&at) {
                return (at, operators);
            }
            operators.insert(0, at);
        }
    }

    fn title(&self, label: Label) -> String {
        let operator = &self.operators[label];
        format!("{} (line {})", operator.kind, operator.line)
    }

    fn notes(&self, pass: Pass, mscrs: &[Mscr]) -> Vec<String> {
        let stages = self.stages.iter();
        match pass {
            Pass::SinkFlattens => {
                self.sunk.iter().map(|&label| format!("sank {}", self.title(label))).collect()
            }
            Pass::LiftCombiners => {
                let lifted = self.groups.iter().filter(|g| g.lifted).filter_map(|g| g.combiner);
                lifted
                    .map(|label| format!("lifted {} to the map side", self.title(label)))
                    .collect()
            }
            Pass::FusionBlocks => stages
                .filter(|stage| stage.reduces.is_some())
                .flat_map(|stage| stage.writes.iter().map(|&g| self.channel_into(g, stage).0))
                .map(|label| format!("placed a block after {}", self.title(label)))
                .collect(),
            Pass::Fuse => stages
                .filter(|stage| stage.operators.len() > 1)
                .map(|s| {
                    format!("fused {} operators from {}", s.operators.len(), self.title(s.root()))
                })
                .collect(),
            Pass::Mscr => mscrs
                .iter()
                .filter(|mscr| mscr.groups.len() > 1)
                .map(|mscr| format!("put {} related groups in one MSCR", mscr.groups.len()))
                .collect(),
        }
    }
}

impl StageSummary {
    fn root(&self) -> Label {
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
        if self.reads.is_empty() {
            self.reads.clone_from(&other.reads);
            self.reduces = other.reduces.map(|label| label + base);
        }
    }
}

pub fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
