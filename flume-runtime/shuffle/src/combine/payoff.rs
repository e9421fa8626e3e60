//! Decides whether combining before the shuffle is worth its table.

use flume_core::choices::Choice;
use flume_core::stage::Worker;

/// Past this, every lookup misses the caches and a reducer does the same work more cheaply.
const MAX_KEYS: usize = 2 << 20;
const WINDOW_ROWS: usize = 1 << 16;
/// A table that combines less than one row in this many costs more than it saves.
const ROWS_PER_HIT: usize = 3;
/// After a poor trial, this many times as many rows go straight to the shuffle.
const FIRST_PAUSE: usize = 16;
/// Fewer accumulators than this stay in the cache however they grow, and would make few reducers.
const MANY_KEYS: usize = 4096;
/// Even a key with few distinct values keeps most of its first ones.
const TELLING_ROWS_PER_KEY: usize = 4;

#[derive(Default)]
pub(crate) struct Payoff {
    rows: usize,
    /// The rows and keys when the current window began.
    window: (usize, usize),
    /// The rows when the values that accumulators hold were last counted.
    counted_at: usize,
    keeps_its_rows: bool,
    /// How many rows of the window have had a key from long before, if anybody counts.
    returns: Option<usize>,
    poor_trials: u32,
    paused_rows: usize,
}

/// What to do with the table after a batch.
#[derive(Debug, PartialEq)]
pub(crate) enum TableAction {
    Keep,
    Empty,
    /// Empty it, and do without it for a while. The data may change, so it is tried again.
    Pause,
}

enum Outlook {
    Good,
    /// Keys repeat only close together, as in sorted input, so a small table saves as much as a large one.
    OnlyRuns,
    Hopeless,
}

impl Payoff {
    /// Whether a batch of `rows` should skip the table.
    pub(crate) fn skips(&mut self, rows: usize) -> bool {
        let paused = self.paused_rows > 0;
        self.paused_rows = self.paused_rows.saturating_sub(rows);
        paused
    }

    /// How many rows should skip the table, for a caller that counts them itself.
    pub(super) fn take_pause(&mut self) -> usize {
        std::mem::take(&mut self.paused_rows)
    }

    /// Whether the hit rate has shown that all keys may fit in a table.
    pub(super) fn is_promising(&self) -> bool {
        self.window.0 > 0
    }

    /// The table has been emptied.
    pub(super) fn restart(&mut self) {
        (self.rows, self.window, self.counted_at, self.returns) = (0, (0, 0), 0, None);
    }

    /// Counts rows whose key was in the table well before their batch.
    pub(super) fn count_returns(&mut self, rows: usize) {
        *self.returns.get_or_insert(0) += rows;
    }

    /// A hit saves nothing if the accumulator keeps the value, as a median's does. `count` gives how
    /// many values all `keys` hold, if their aggregator says. It is asked each time that the rows double.
    pub(super) fn count_values(&mut self, keys: usize, count: impl FnOnce() -> Option<usize>) {
        let is_telling = keys >= MANY_KEYS && self.rows >= keys * TELLING_ROWS_PER_KEY;
        if is_telling && self.rows >= 2 * self.counted_at {
            self.counted_at = self.rows;
            let saves_little = |held| self.rows.saturating_sub(held) * ROWS_PER_HIT < self.rows;
            self.keeps_its_rows = count().is_some_and(saves_little);
        }
    }

    /// Judges a table that has `keys` after a batch of `rows`, and is `full` or not.
    pub(crate) fn review(
        &mut self,
        w: &Worker<'_>,
        operator: u32,
        rows: usize,
        keys: usize,
        full: bool,
    ) -> TableAction {
        let reason = if self.keeps_its_rows { "values" } else { "keys" };
        let verdict =
            self.judge(rows, keys, full, w.context().options.forced(Choice::ShipPassedKeys));
        if verdict == TableAction::Pause
            && w.context().options.chooses(Choice::GiveUpCombining, true)
        {
            w.decide(
                operator,
                &format!("stopped combining before the shuffle: {reason} seldom repeat"),
            );
        }
        verdict
    }

    fn judge(
        &mut self,
        rows: usize,
        keys: usize,
        full: bool,
        ships_passed: Option<bool>,
    ) -> TableAction {
        self.rows += rows;
        let poor = if self.keeps_its_rows {
            true
        } else if full || keys >= MAX_KEYS {
            (self.rows - keys) * ROWS_PER_HIT < self.rows
        } else {
            match (self.outlook(keys), ships_passed) {
                (Outlook::Hopeless, _) => true,
                (Outlook::OnlyRuns, None) | (_, Some(true)) => false,
                _ => return TableAction::Keep,
            }
        };
        let pause = (self.rows * FIRST_PAUSE) << self.poor_trials.min(6);
        *self = match poor {
            true => {
                Self { poor_trials: self.poor_trials + 1, paused_rows: pause, ..Self::default() }
            }
            false => Self::default(),
        };
        if poor { TableAction::Pause } else { TableAction::Empty }
    }

    /// A young table has few hits on any data. Its hit rate is about the share of all keys that it
    /// holds, which tells early whether they would ever fit.
    fn outlook(&mut self, keys: usize) -> Outlook {
        if self.rows < self.window.0 + WINDOW_ROWS {
            return Outlook::Good;
        }
        let (rows_before, keys_before) = std::mem::replace(&mut self.window, (self.rows, keys));
        let (new_keys, held) = (keys - keys_before, (keys + keys_before) as f64 / 2.0);
        let are_few = |hits: usize| {
            let rate = hits as f64 / (hits + new_keys) as f64;
            rate < (held / MAX_KEYS as f64).min(1.0 / ROWS_PER_HIT as f64)
        };
        match self.returns.take() {
            _ if are_few(self.rows - rows_before - new_keys) => Outlook::Hopeless,
            Some(returns) if keys >= MANY_KEYS && are_few(returns) => Outlook::OnlyRuns,
            _ => Outlook::Good,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unique_keys_pause_the_table_early_and_not_for_ever() {
        let mut payoff = Payoff::default();
        assert_eq!(payoff.judge(WINDOW_ROWS, WINDOW_ROWS, false, None), TableAction::Pause);
        assert!(payoff.skips(FIRST_PAUSE * WINDOW_ROWS));
        assert!(!payoff.skips(1));
    }

    #[test]
    fn keys_that_come_only_in_runs_empty_it_without_a_pause() {
        for (returns, verdict) in [(0, TableAction::Empty), (1_000, TableAction::Keep)] {
            let mut payoff = Payoff::default();
            payoff.count_returns(returns);
            assert_eq!(payoff.judge(WINDOW_ROWS, WINDOW_ROWS / 4, false, None), verdict);
            assert!(!payoff.skips(1));
        }
    }

    #[test]
    fn keys_that_will_repeat_keep_it() {
        let mut payoff = Payoff::default();
        assert_eq!(
            payoff.judge(WINDOW_ROWS, WINDOW_ROWS * 95 / 100, false, None),
            TableAction::Keep
        );
        assert_eq!(payoff.judge(9 * WINDOW_ROWS, 5 * WINDOW_ROWS, true, None), TableAction::Empty);
        assert!(!payoff.skips(1));
    }
}
