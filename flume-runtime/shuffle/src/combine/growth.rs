//! Estimates the heap that a table's accumulators hold, by measuring a few of them as they grow.

use super::HEAP_PER_ENCODED_BYTE;

/// The least that the allocator takes for one block.
const ALLOCATION: usize = 32;
const MAX_CALM_ROWS: usize = 1024;

#[derive(Default)]
pub(super) struct Growth {
    /// The encoded size of an accumulator that has seen nothing.
    pub(super) initial: Option<usize>,
    /// Encoded bytes for each value added, as a moving average.
    rate: Option<f64>,
    /// The most that one value has added to an accumulator that was measured.
    largest_step: f64,
    grown: f64,
    rows_until_sample: usize,
    samples: usize,
    /// How many samples in a row have not grown.
    calm: usize,
}

impl Growth {
    /// Counts a batch of `rows`, and picks one of them if it is time to measure.
    pub(super) fn pick(&mut self, rows: usize) -> Option<usize> {
        self.grown = (self.grown + self.rate.unwrap_or_default() * rows as f64).max(0.0);
        self.rows_until_sample = self.rows_until_sample.saturating_sub(rows);
        (self.rows_until_sample == 0).then(|| self.samples % rows)
    }

    /// Learns from an accumulator whose encoding went from `before` to `after` over `rows` values.
    pub(super) fn observe(&mut self, before: usize, after: usize, rows: usize) {
        let rate = (after as f64 - before as f64) / rows as f64;
        self.rate = Some(self.rate.map_or(rate, |average| average + (rate - average) / 4.0));
        self.largest_step = self.largest_step.max(rate);
        // Measuring takes time in proportion to the size, so large ones are measured rarely.
        // So are those that have long stopped growing.
        self.calm = if after == before { self.calm + 1 } else { 0 };
        self.rows_until_sample = after + self.calm.saturating_pow(2).min(MAX_CALM_ROWS);
        self.samples += 1;
    }

    pub(super) fn heap(&self, accumulators: usize) -> usize {
        accumulators * (ALLOCATION + self.initial.unwrap_or_default())
            + self.grown as usize * HEAP_PER_ENCODED_BYTE
    }

    /// The heap that one value may hold, to judge by what accumulators have kept of them.
    pub(super) fn heap_of_a_value(&self) -> usize {
        self.largest_step as usize
    }

    /// The table has been emptied.
    pub(super) fn reset(&mut self) {
        self.grown = 0.0;
        self.rows_until_sample = 0;
    }
}
