//! Decides for each batch whether its filter sees a row before all the row's fields are built.

use flume_core::choices::Choice;
use flume_core::record::LeafType;
use flume_core::stage::Worker;

use super::file::OpenFile;

/// A row that passes is built twice, so no more than one in this many may.
const ROWS_PER_PASS: usize = 3;
/// After a batch in which more did, this many are built whole.
const PAUSE: usize = 64;

#[derive(Default)]
pub(super) struct LateTrial {
    /// Of the last batch, if it was tried.
    rows: usize,
    pub(super) passed: usize,
    paused_batches: usize,
}

impl LateTrial {
    /// Whether the next batch, of `rows` from `file`, is built late.
    pub(super) fn begin(&mut self, w: &Worker<'_>, file: &OpenFile, rows: usize) -> bool {
        let did_not_pay = std::mem::take(&mut self.passed) * ROWS_PER_PASS > self.rows;
        self.paused_batches =
            if did_not_pay { PAUSE } else { self.paused_batches.saturating_sub(1) };
        self.rows = rows;
        let late = || file.columns.iter().filter(|column| column.is_late && !column.is_unread);
        // Other values cost little more than their placeholders.
        let pays = self.paused_batches == 0 && late().any(|it| it.leaf_type == LeafType::Text);
        file.is_in_order
            && late().next().is_some()
            && !late().any(|column| column.values.strings.may_be_binary())
            && w.context().options.chooses(Choice::BuildLate, pays)
    }
}
