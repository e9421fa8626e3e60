//! Gathers related groups, with the stages that feed and reduce them, into MSCRs.

use std::collections::BTreeMap;

use super::fuse::share_roots;
use crate::clusters::Clusters;
use crate::graph::{Graph, topological_order};
use crate::outline::StageSummary;

/// Groups that read the same root get one input channel, which reads it once.
pub fn share_inputs(graph: &mut Graph, clusters: &mut Clusters) {
    share_roots(graph, clusters, |_| true);
}

/// Returns the stages of each MSCR, in an order in which the MSCRs can run. It works on summaries
/// so that it also sees the stages of transforms, which are compiled elsewhere.
pub fn group_stages(stages: &[StageSummary], relate: bool) -> Vec<Vec<usize>> {
    let mut reducer_of = BTreeMap::new();
    for (id, stage) in stages.iter().enumerate() {
        if let Some(group) = stage.reduces {
            reducer_of.entry(group).or_insert(id);
        }
    }
    let reducers = |stage: &StageSummary| -> Vec<usize> {
        let reducers = stage.writes.iter().filter_map(|group| reducer_of.get(group).copied());
        reducers.filter(|&reducer| stages[reducer].region == stage.region).collect()
    };

    let mut clusters = Clusters::new(stages.len());
    for (id, stage) in stages.iter().enumerate() {
        for &earlier in &stage.after {
            // The one dependency that an MSCR holds is that of a reducer on its map side.
            let maps =
                stages[earlier].reduces.is_none() && reducers(&stages[earlier]).contains(&id);
            clusters.connect(earlier, id, !maps || stage.awaits.contains(&earlier));
        }
    }
    if relate {
        for related in stages.iter().map(reducers) {
            for (index, &reducer) in related.iter().enumerate() {
                for &other in &related[..index] {
                    clusters.merge(other, reducer);
                }
            }
        }
    }
    let mut last_writer = BTreeMap::new();
    for (id, stage) in stages.iter().enumerate().filter(|(_, stage)| stage.reduces.is_none()) {
        if reducers(stage).into_iter().any(|reducer| clusters.merge(id, reducer)) {
            continue;
        }
        // Stages that only pass records to one sink or value are one trivial MSCR.
        for &result in &stage.results {
            if let Some(other) = last_writer.insert((stage.region, result), id) {
                clusters.merge(other, id);
            }
        }
    }

    let mut earlier_clusters = vec![Vec::new(); stages.len()];
    for (id, stage) in stages.iter().enumerate() {
        let leaders = stage.after.iter().map(|&earlier| clusters.leader(earlier));
        earlier_clusters[clusters.leader(id)].extend(leaders.filter(|&l| l != clusters.leader(id)));
    }
    let leaders = topological_order(&earlier_clusters).into_iter();
    let members = |leader| {
        let mut members = clusters.members(leader).to_vec();
        members.sort_unstable();
        members
    };
    leaders.filter(|&id| clusters.leader(id) == id).map(members).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::OpId;
    use crate::passes::fuse;
    use crate::sketch::Sketch;

    fn stage(reduces: Option<usize>, writes: &[usize], after: &[usize]) -> StageSummary {
        let (writes, after) = (writes.to_vec(), after.iter().copied().collect());
        StageSummary { reduces, writes, after, ..StageSummary::default() }
    }

    #[test]
    fn groups_of_one_input_read_it_once() {
        let mut s = Sketch::default();
        let file = s.file("a");
        s.group("G1", &[file]);
        s.group("G2", &[file]);
        let mut clusters = fuse::run(&mut s.graph, true, &mut OpId(100));
        assert_eq!(s.stages(&clusters), ["G1", "G2", "a shuffle", "a shuffle"]);
        share_inputs(&mut s.graph, &mut clusters);
        assert_eq!(s.stages(&clusters), ["G1", "G2", "a shuffle shuffle"]);
    }

    #[test]
    fn related_groups_are_one_mscr() {
        let stages =
            [stage(None, &[1, 2], &[]), stage(Some(1), &[], &[0]), stage(Some(2), &[], &[0])];
        assert_eq!(group_stages(&stages, true), [[0, 1, 2]]);
        assert_eq!(group_stages(&stages, false), [vec![0, 1], vec![2]]);
    }

    #[test]
    fn a_related_group_that_follows_another_stays_apart() {
        let stages =
            [stage(None, &[1, 2], &[]), stage(Some(1), &[2], &[0]), stage(Some(2), &[], &[0, 1])];
        assert_eq!(group_stages(&stages, true), [vec![0, 1], vec![2]]);
    }
}
