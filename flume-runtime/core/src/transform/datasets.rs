//! The driver's handles on a job's datasets, by the numbers that the planner gave them.

use std::sync::Arc;

use crate::dataset::Dataset;
use crate::stage::Run;

/// A dataset is made when it is first named, and again after it has been freed, as in a loop. One
/// number stands for several datasets where a loop has added to a stored collection.
pub struct Datasets(Vec<Option<Arc<List>>>);

/// Lists share their beginnings, so that a round of a loop adds to one without copying it.
struct List {
    earlier: Option<Arc<List>>,
    last: Dataset,
}

impl Drop for List {
    /// Dropping by recursion would take a stack frame for each round.
    fn drop(&mut self) {
        while let Some(mut earlier) = self.earlier.take().and_then(Arc::into_inner) {
            self.earlier = earlier.earlier.take();
        }
    }
}

impl Datasets {
    /// A table of `count` numbers.
    #[must_use]
    pub fn new(count: usize) -> Self {
        Self(vec![None; count])
    }

    /// A handle on a dataset that stages have written under this very number.
    pub fn get(&mut self, run: &Run, index: usize) -> Dataset {
        self.list(run, &[index]).swap_remove(0)
    }

    /// A handle on each dataset that these numbers stand for.
    pub fn list(&mut self, run: &Run, indices: &[usize]) -> Vec<Dataset> {
        let mut list = Vec::new();
        for &index in indices {
            let (start, whole) = (list.len(), self.named(run, index));
            let links = std::iter::successors(Some(whole), |list| list.earlier.as_ref());
            list.extend(links.map(|list| list.last.clone()));
            list[start..].reverse();
        }
        list
    }

    fn named(&mut self, run: &Run, index: usize) -> &Arc<List> {
        self.0[index]
            .get_or_insert_with(|| Arc::new(List { earlier: None, last: Dataset::new(run) }))
    }

    /// Makes `to` a name for all of `from`. The first of them may be any length at no cost.
    pub fn assign(&mut self, run: &Run, to: usize, from: &[usize]) {
        let first = from.first().map(|&first| Arc::clone(self.named(run, first)));
        let others = self.list(run, from.get(1..).unwrap_or_default()).into_iter();
        self.0[to] = others.fold(first, |earlier, last| Some(Arc::new(List { earlier, last })));
    }

    /// Drops the driver's handles. The records go when the last stage that has one ends.
    pub fn free(&mut self, indices: &[usize]) {
        indices.iter().for_each(|&index| self.0[index] = None);
    }
}
