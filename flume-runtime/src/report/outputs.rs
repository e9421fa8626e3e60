//! What a run did to its outputs, or what a dry run would, in words.

use super::{Report, units};
use crate::OutputReport;
use crate::plan::counted;
use flume_core::monitor::on_one_line;

impl Report {
    /// A line for each output, and in a dry run one for each file and partition.
    pub(super) fn output_lines(&self) -> Vec<String> {
        let heading = self.is_dry_run.then(|| "dry run: nothing was published".to_owned());
        let lines = self.outputs.iter().flat_map(|output| self.lines_of(output));
        heading.into_iter().chain(lines.map(|line| on_one_line(&line))).collect()
    }

    fn lines_of(&self, output: &OutputReport) -> Vec<String> {
        let OutputReport { operator, path, files, bytes, added, replaced, deleted, .. } = output;
        let Some(path) = path else {
            let verb = if self.is_dry_run { "would commit" } else { "committed" };
            let operator = self.plan.description.describe(*operator).unwrap_or_default();
            return vec![format!("{verb} the sink of {operator}")];
        };
        let verb = if self.is_dry_run { "would write" } else { "wrote" };
        let (files, bytes) = (counted(*files, "file"), units::bytes(*bytes));
        let mut lines = vec![format!("{verb} {path}: {files}, {bytes}")];
        for (verb, paths) in [("add", added), ("replace", replaced), ("delete", deleted)] {
            lines.extend(paths.iter().map(|path| {
                let kind = if path.ends_with('/') { "partition " } else { "" };
                format!("would {verb} {kind}{path}")
            }));
        }
        lines
    }
}
