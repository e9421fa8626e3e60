//! Where on the cluster each of the driver's datasets is.

use std::collections::{BTreeMap, BTreeSet};

use super::slots::{Division, Extent, Id};
use flume_core::dataset::Dataset;

#[derive(Default)]
pub(crate) struct Catalog {
    datasets: BTreeMap<u32, Entry>,
    next_number: u32,
    parts: BTreeSet<Id>,
    division: Option<Division>,
}

struct Entry {
    dataset: Dataset,
    extents: Vec<Extent>,
    /// How many stages Spark would have to run again, one after another, to rebuild it.
    lineage: u32,
}

impl Catalog {
    pub(crate) fn number(&mut self, dataset: &Dataset) -> u32 {
        let known = self.datasets.iter().find(|(_, entry)| entry.dataset.is(dataset));
        known.map(|(&number, _)| number).unwrap_or_else(|| {
            self.next_number += 1;
            let entry = Entry { dataset: dataset.clone(), extents: Vec::new(), lineage: 0 };
            self.datasets.insert(self.next_number, entry);
            self.next_number
        })
    }

    pub(crate) fn holds(&self, dataset: &Dataset) -> bool {
        self.datasets.values().any(|entry| entry.dataset.is(dataset))
    }

    pub(crate) fn extents(&self, number: u32) -> &[Extent] {
        &self.datasets[&number].extents
    }

    /// What stages have written to `dataset` so far.
    pub(crate) fn bytes(&self, dataset: &Dataset) -> u64 {
        let entries = self.datasets.values().filter(|entry| entry.dataset.is(dataset));
        entries.flat_map(|entry| &entry.extents).map(|extent| extent.bytes).sum()
    }

    pub(crate) fn lineage(&self, numbers: &[u32]) -> u32 {
        numbers.iter().map(|number| self.datasets[number].lineage).max().unwrap_or_default()
    }

    pub(crate) fn add_part(&mut self, part: Id) {
        self.parts.insert(part);
    }

    pub(crate) fn extend(&mut self, number: u32, extents: Vec<Extent>, lineage: u32) {
        if let Some(entry) = self.datasets.get_mut(&number) {
            entry.extents.extend(extents);
            entry.lineage = entry.lineage.max(lineage);
        }
    }

    /// Forgets the datasets that the job has dropped, and returns the parts that are now unused.
    pub(crate) fn sweep(&mut self) -> Vec<Id> {
        self.datasets.retain(|_, entry| entry.dataset.is_shared());
        let extents = self.datasets.values().flat_map(|entry| &entry.extents);
        let used: BTreeSet<Id> = extents.map(|extent| extent.part).collect();
        self.parts.extract_if(.., |part| !used.contains(part)).collect()
    }

    /// Grows the division to `wanted`, or takes the partitions that checkpoints have been `saved` in,
    /// unless some dataset is divided the old way.
    pub(crate) fn divide(&mut self, wanted: Division, saved: Option<u32>) -> Division {
        let mut extents = self.datasets.values().flat_map(|entry| &entry.extents);
        if !extents.any(|extent| extent.range.is_some()) {
            self.division =
                saved.map(|it| wanted.with_partitions(it)).or(self.division.max(Some(wanted)));
        }
        self.division.unwrap_or(wanted)
    }
}
