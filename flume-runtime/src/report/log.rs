//! What a run says on stderr when it ends.

use super::Report;
use super::file::tell;
use flume_core::monitor::{Log, LogLevel};

impl Report {
    /// Logs the totals. A dry run says what it would have done, even with no log.
    pub(crate) fn tell(&self, log: &Log) {
        if log.level < LogLevel::Info {
            if self.is_dry_run && self.error.is_none() {
                tell(&self.output_lines().join("\n"));
            }
            return;
        }
        for (id, operator) in self.operators.iter().enumerate() {
            let rows = [("rows_in", operator.rows_in), ("rows_out", operator.rows_out)];
            let rows = rows.iter().filter_map(|&(name, rows)| Some(format!(" {name}={}", rows?)));
            let rows: String = rows.collect();
            if let Some(title) = self.plan.description.describe(id).filter(|_| !rows.is_empty()) {
                log.info(format_args!("{title}:{rows}"));
            }
        }
        self.decisions().for_each(|decision| log.info(decision));
        self.counters
            .iter()
            .for_each(|(name, total)| log.info(format_args!("counter {name}={total}")));
        self.output_lines().iter().for_each(|line| log.info(line));
    }
}
