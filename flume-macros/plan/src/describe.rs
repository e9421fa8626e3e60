//! Gathers an outline's stages into MSCRs, and says what each pass did.

use std::collections::{BTreeMap, BTreeSet};

use crate::description::{Description, InputChannel, Label, Mscr, PassNotes, Role, Stage};
use crate::outline::{Outline, StageSummary};
use crate::pass::{Pass, Skipped};
use crate::passes::fuse_mscrs;

/// The description of the job called `name`.
pub fn describe(outline: &Outline, name: &str, skipped: &Skipped) -> Description {
    let members = fuse_mscrs::group_stages(&outline.stages, !skipped.contains(&Pass::Mscr));
    let mut mscr_of = vec![0; outline.stages.len()];
    for (mscr, stages) in members.iter().enumerate() {
        for &stage in stages {
            mscr_of[stage] = mscr;
        }
    }
    let mscrs = outline.mscrs(members.len(), &mscr_of);
    let stages = outline.stages.iter().zip(mscr_of).map(|(stage, mscr)| Stage {
        mscr,
        role: if stage.reduces.is_some() { Role::Reduce } else { Role::Map },
        root: stage.root(),
        reads: stage.reads,
        divisible_sides: stage.divisible_sides.clone(),
        size_ratio: outline.size_ratio(stage),
        operators: stage.operators.clone(),
        stores: stage.stores.clone(),
        after: stage.after.clone(),
    });
    let passes = Pass::ALL.map(|name| {
        let skipped = skipped.contains(&name);
        let notes = if skipped { Vec::new() } else { outline.notes(name, &mscrs) };
        PassNotes { name, skipped, notes }
    });
    Description {
        name: name.to_owned(),
        operators: outline.operators.clone(),
        stages: stages.collect(),
        mscrs,
        passes: passes.into(),
    }
}

impl Outline {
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
                let mut channel = group.clone();
                channel.reducer = fused;
                if mscr_of_group[&group.operator] != id {
                    channel.shuffled_sides = 0;
                }
                mscr.groups.push(channel);
            } else {
                mscr.inputs.push(InputChannel {
                    from: stage.root(),
                    operators: fused,
                    linked: false,
                });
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
                mscrs[next].inputs.push(InputChannel { from, operators, linked: true });
            }
        }
        let unfused = self
            .stages
            .iter()
            .zip(mscr_of)
            .flat_map(|(stage, &id)| stage.unfused.iter().map(move |&label| (label, id)));
        for (label, host) in unfused.collect::<BTreeMap<_, _>>() {
            let from = *self.operators[label].inputs.first().unwrap_or(&label);
            mscrs.push(Mscr {
                context: self.operators[label].context.clone(),
                inputs: vec![InputChannel { from, operators: vec![label], linked: true }],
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
            Pass::PushFilters => (self.pushed.iter())
                .map(|(label, test)| format!("pushed {test} into {}", self.title(*label)))
                .collect(),
            Pass::PruneFields => (self.pruned.iter())
                .map(|(label, fields)| format!("{} needs {fields}", self.title(*label)))
                .collect(),
            Pass::Mscr => mscrs
                .iter()
                .filter(|mscr| mscr.groups.len() > 1)
                .map(|mscr| format!("put {} related groups in one MSCR", mscr.groups.len()))
                .collect(),
        }
    }
}
