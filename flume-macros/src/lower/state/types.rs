//! The types that rustc will infer.

use crate::program::{OpId, Ty};

/// For each type, the operator that infers it.
#[derive(Default)]
pub struct Types(Vec<Option<OpId>>);

impl Types {
    pub fn add(&mut self) -> Ty {
        self.0.push(None);
        Ty(self.0.len() - 1)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn set_inferred(&mut self, types: &[Ty], op: OpId) {
        types.iter().for_each(|&ty| self.0[ty] = Some(op));
    }

    pub fn inferred_by(&self, types: &[Ty]) -> Vec<OpId> {
        types.iter().filter_map(|&ty| self.0[ty]).collect()
    }

    pub fn are_inferred(&self, types: &[Ty]) -> bool {
        types.iter().all(|&ty| self.0[ty].is_some())
    }
}
