//! Remembers the accumulator of each dictionary code that a source gives its rows' keys.

const UNKNOWN: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct KnownCodes {
    /// Which of the source's dictionaries the codes are of.
    book: Option<u64>,
    places: Vec<u32>,
    /// The rows of the combiner's batch that have a code, each with that.
    waiting: Vec<(usize, u32)>,
}

impl KnownCodes {
    /// Says whether the `count` codes of `book` are new.
    pub(super) fn open(&mut self, book: u64, count: usize) -> bool {
        let is_new = self.book.replace(book) != Some(book);
        if is_new {
            self.places.clear();
            self.places.resize(count, UNKNOWN);
            self.waiting.clear();
        }
        is_new
    }

    #[inline(always)]
    pub(super) fn place_of(&self, code: u32) -> Option<u32> {
        self.places.get(code as usize).copied().filter(|&place| place != UNKNOWN)
    }

    #[inline(always)]
    pub(super) fn wait_for(&mut self, row: usize, code: u32) {
        if (code as usize) < self.places.len() {
            self.waiting.push((row, code));
        }
    }

    /// Ends a batch whose rows have these `places`.
    pub(super) fn learn(&mut self, places: &[u32]) {
        for (row, code) in self.waiting.drain(..) {
            self.places[code as usize] = places.get(row).copied().unwrap_or(UNKNOWN);
        }
    }

    /// The table has been emptied.
    pub(super) fn forget(&mut self) {
        self.places.fill(UNKNOWN);
    }
}
