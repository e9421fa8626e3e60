//! Which operators' records are in the partitions of their keys already.

use std::collections::BTreeMap;

use crate::lower::meaning::{Alignment, CarriedId};
use crate::program::OpId;

#[derive(Default)]
pub struct Alignments {
    /// For each carried variable, the alignment of each collection that is put in it.
    of_carried: Vec<Vec<Alignment>>,
    of_ops: BTreeMap<OpId, Vec<CarriedId>>,
}

impl Alignments {
    pub fn add_carried(&mut self) -> CarriedId {
        self.of_carried.push(Vec::new());
        CarriedId(self.of_carried.len() - 1)
    }

    pub fn put(&mut self, carried: CarriedId, alignment: &Alignment) {
        self.of_carried[carried].push(alignment.clone());
    }

    pub fn set(&mut self, op: OpId, alignment: &Alignment) {
        self.of_ops.extend(alignment.clone().map(|conditions| (op, conditions)));
    }

    /// A carried variable is aligned unless something that is put in it is not.
    pub fn aligned_ops(&self) -> impl Iterator<Item = OpId> {
        let mut aligned = vec![true; self.of_carried.len()];
        let holds = |aligned: &[bool], others: &[CarriedId]| others.iter().all(|id| aligned[id.0]);
        while let Some(refuted) = (0..aligned.len()).find(|&variable| {
            let mut stored = self.of_carried[variable].iter();
            aligned[variable] && !stored.all(|one| one.as_ref().is_some_and(|c| holds(&aligned, c)))
        }) {
            aligned[refuted] = false;
        }
        self.of_ops.iter().filter(move |(_, others)| holds(&aligned, others)).map(|(&op, _)| op)
    }
}
