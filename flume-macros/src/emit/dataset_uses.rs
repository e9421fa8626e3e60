//! Finds the last use of each dataset, after which the driver lets go of it.

use std::collections::BTreeMap;

use crate::program::{Dataset, OpId, Program, RegionId};

/// How many stages and statements have yet to use each dataset.
#[derive(Default)]
pub struct DatasetUses(BTreeMap<Dataset, usize>);

fn own(program: &Program, region: RegionId, ops: &[OpId]) -> Vec<Dataset> {
    let datasets = ops.iter().flat_map(|&op| program.datasets_of(op));
    datasets.filter(|&dataset| program.datasets[dataset] == region).collect()
}

impl DatasetUses {
    /// Counts the uses of the region's own datasets, and returns those.
    pub fn count(&mut self, program: &Program, region: RegionId) -> Vec<Dataset> {
        let steps = program.plan(region).steps.iter();
        let ops: Vec<OpId> = steps.flat_map(|step| program.ops_of_step(region, step)).collect();
        let mut own = own(program, region, &ops);
        own.iter().for_each(|&dataset| *self.0.entry(dataset).or_default() += 1);
        own.sort_unstable();
        own.dedup();
        own
    }

    /// The region's own datasets that `ops` are the last to use.
    pub fn release(&mut self, program: &Program, region: RegionId, ops: &[OpId]) -> Vec<Dataset> {
        let mut last = own(program, region, ops);
        last.retain(|dataset| {
            self.0.get_mut(dataset).is_some_and(|uses| {
                *uses -= 1;
                *uses == 0
            })
        });
        last
    }
}
