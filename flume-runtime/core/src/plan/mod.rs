//! The plan that the macro made, and its renderings.

mod diagram;
mod text;

use serde::Deserialize;

use crate::Error;

/// A job's compile-time plan. `Display` writes it for a person to read.
///
/// The renderings' details and the exact counts may change between versions, but a plan never gets
/// longer.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Plan {
    #[serde(skip)]
    json: &'static str,
    pub name: String,
    pub operators: Vec<Operator>,
    pub stages: Vec<Stage>,
    pub mscrs: Vec<Mscr>,
    passes: Vec<Pass>,
}

/// An operator as the user wrote it. Everything else names it by its index.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Operator {
    pub kind: String,
    pub primitive: String,
    /// The variable that holds its output.
    pub name: Option<String>,
    pub transform: Option<String>,
    pub file: String,
    pub line: u32,
    pub inputs: Vec<usize>,
    /// The operators whose values its closures capture.
    pub uses: Vec<usize>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Stage {
    pub mscr: usize,
    pub role: String,
    pub root: usize,
    pub operators: Vec<usize>,
    /// The operators whose output it stores.
    pub stores: Vec<usize>,
    pub after: Vec<usize>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Mscr {
    /// The loop or branch that holds it.
    pub context: Option<String>,
    inputs: Vec<InputChannel>,
    groups: Vec<GroupingChannel>,
    pass_through: Vec<usize>,
    pub after: Vec<usize>,
}

#[derive(Clone, Deserialize)]
struct InputChannel {
    from: usize,
    operators: Vec<usize>,
    /// Whether it runs inside the stage that makes `from`.
    linked: bool,
}

#[derive(Clone, Deserialize)]
struct GroupingChannel {
    operator: usize,
    combiner: Option<usize>,
    lifted: bool,
    sides: usize,
    shuffled_sides: usize,
    reducer: Vec<usize>,
}

#[derive(Clone, Deserialize)]
struct Pass {
    name: String,
    skipped: bool,
    notes: Vec<String>,
}

impl Plan {
    /// Stages written by hand come with no plan, and get an empty one.
    pub fn parse(json: &'static str) -> Self {
        Self { json, ..serde_json::from_str(json).unwrap_or_default() }
    }

    /// The number of map-shuffle-combine-reduce steps. One in a loop counts once.
    #[must_use]
    pub fn mscr_count(&self) -> usize {
        self.mscrs.len()
    }

    /// The number of groupings that move records between partitions.
    #[must_use]
    pub fn shuffle_count(&self) -> usize {
        let groups = self.mscrs.iter().flat_map(|mscr| &mscr.groups);
        groups.filter(|group| group.shuffled_sides > 0).count()
    }

    /// The operators, stages, MSCRs and passes, as JSON.
    #[must_use]
    pub fn to_json(&self) -> String {
        self.json.to_owned()
    }

    pub fn job_name(&self) -> &str {
        if self.name.is_empty() { "pipeline" } else { &self.name }
    }

    /// As in "filter `long` at src/main.rs:7".
    pub fn describe(&self, operator: usize) -> Option<String> {
        let operator = self.operators.get(operator)?;
        Some(format!("{} at {}:{}", operator.title(), operator.file, operator.line))
    }

    /// Names the operator that `error` blames, as the user wrote it.
    pub fn explain(&self, mut error: Error) -> Error {
        match error.take_operator().and_then(|operator| self.describe(operator as usize)) {
            Some(operator) => error.within(operator),
            None => error,
        }
    }

    /// Names a stage by its two ends, as in "read_lines > counts".
    pub fn stage_name(&self, stage: usize) -> String {
        let name = |&id: &usize| {
            let operator = &self.operators[id];
            operator.name.as_deref().unwrap_or(&operator.kind)
        };
        match self.stages.get(stage).map_or(&[][..], |stage| &stage.operators) {
            [] => format!("stage {}", stage + 1),
            [only] => name(only).to_owned(),
            [first, .., last] => format!("{} > {}", name(first), name(last)),
        }
    }
}

impl Operator {
    /// As in "filter `long`".
    pub fn title(&self) -> String {
        let mut title = self.kind.clone();
        title.extend(self.name.iter().map(|name| format!(" `{name}`")));
        title.extend(self.transform.iter().map(|transform| format!(" in {transform}()")));
        title
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// As in "1 stage" and "2 stages".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
