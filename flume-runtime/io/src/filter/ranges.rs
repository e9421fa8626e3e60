//! Sets of ordered values.

/// A union of ranges, held as the points at which membership changes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ranges<K> {
    /// Whether the values below the first edge are members.
    starts_inside: bool,
    /// Ascending. An edge belongs with the values above it.
    edges: Vec<K>,
}

impl<K: Ord + Clone> Ranges<K> {
    /// `edges` ascend, and `inside` says for each of the gaps around them whether it is a member.
    pub fn new(edges: &[K], inside: &[bool]) -> Self {
        let changes = edges.iter().zip(inside.windows(2)).filter(|(_, pair)| pair[0] != pair[1]);
        let mut kept: Vec<K> = Vec::new();
        for (edge, _) in changes {
            // Two changes at one point cancel.
            if kept.pop_if(|last| last == edge).is_none() {
                kept.push(edge.clone());
            }
        }
        Self { starts_inside: inside[0], edges: kept }
    }

    /// The values that are in at least `quorum` of `sets`.
    pub(super) fn in_at_least(quorum: usize, sets: &[&Self]) -> Self {
        let steps = sets.iter().flat_map(|set| {
            let edges = set.edges.iter().enumerate();
            edges.map(|(index, edge)| (edge.clone(), set.is_inside(index + 1)))
        });
        let mut steps: Vec<_> = steps.collect();
        steps.sort();
        let mut depth = sets.iter().filter(|set| set.starts_inside).count();
        let mut inside = vec![depth >= quorum];
        for &(_, enters) in &steps {
            depth = if enters { depth + 1 } else { depth - 1 };
            inside.push(depth >= quorum);
        }
        let edges: Vec<K> = steps.into_iter().map(|(edge, _)| edge).collect();
        Self::new(&edges, &inside)
    }

    /// The number of the gap that holds a value, given which edges are at or below that value.
    #[inline]
    pub(super) fn gap(&self, is_at_or_below: impl FnMut(&K) -> bool) -> usize {
        self.edges.partition_point(is_at_or_below)
    }

    #[inline]
    pub(super) fn is_inside(&self, gap: usize) -> bool {
        self.starts_inside == gap.is_multiple_of(2)
    }

    /// Each range as its first value and the one after its last. `None` is no limit.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Option<&K>, Option<&K>)> {
        let gaps = (0..=self.edges.len()).filter(|&gap| self.is_inside(gap));
        gaps.map(|gap| (gap.checked_sub(1).map(|below| &self.edges[below]), self.edges.get(gap)))
    }
}
