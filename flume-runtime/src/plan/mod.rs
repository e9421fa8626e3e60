//! The plan that the macro made, and its renderings.

mod diagram;
mod text;

use flume_core::Error;
use flume_plan::description::Description;

/// A job's compile-time plan. `Display` writes it for a person to read.
///
/// The renderings' details and the exact counts may change between versions, but a plan never gets
/// longer.
#[derive(Clone)]
pub struct Plan {
    json: &'static str,
    pub(crate) description: Description,
}

impl Plan {
    /// Stages written by hand come with no plan, and get an empty one.
    pub(crate) fn parse(json: &'static str) -> Self {
        Self { json, description: serde_json::from_str(json).unwrap_or_default() }
    }

    /// The number of map-shuffle-combine-reduce steps. One in a loop counts once.
    #[must_use]
    pub fn mscr_count(&self) -> usize {
        self.description.mscrs.len()
    }

    /// The number of groupings that move records between partitions.
    #[must_use]
    pub fn shuffle_count(&self) -> usize {
        let groups = self.description.mscrs.iter().flat_map(|mscr| &mscr.groups);
        groups.filter(|group| group.shuffled_sides > 0).count()
    }

    /// The operators, stages, MSCRs and passes, as JSON.
    #[must_use]
    pub fn to_json(&self) -> String {
        self.json.to_owned()
    }

    /// Names the operator that `error` blames, as the user wrote it.
    pub(crate) fn explain(&self, mut error: Error) -> Error {
        match error.take_operator().and_then(|id| self.description.describe(id as usize)) {
            Some(operator) => error.within(operator),
            None => error,
        }
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// As in "1 stage" and "2 stages".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
