//! What messages call a job, its operators and its stages.

use crate::description::Description;

impl Description {
    pub fn job_name(&self) -> &str {
        if self.name.is_empty() { "pipeline" } else { &self.name }
    }

    /// As in "filter `long` at src/main.rs:7".
    pub fn describe(&self, operator: usize) -> Option<String> {
        let operator = self.operators.get(operator)?;
        Some(format!("{} at {}:{}", operator.title(), operator.file, operator.line))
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
