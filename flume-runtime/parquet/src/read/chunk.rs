//! Decodes one column chunk, a batch of rows at a time.

use bytes::Buf;
use parquet::column::page::Page;
use parquet::errors::Result;

use super::pages::{DataPage, PageValues, Pages};
use super::slots::spread;
use super::values::{Plain, Values};
use crate::encoding::damaged;

/// How many levels are decoded at once where they are only counted or searched.
const LEVEL_BLOCK: usize = 1024;

pub(super) struct ChunkDecoder {
    pages: Pages,
    plain: Plain,
    max_rep: u32,
    max_def: u32,
    page: DataPage,
    pub(super) dictionary: Values,
    /// The batch's definition levels. Empty if the column is in no list and has no null.
    pub(super) defs: Vec<u32>,
    /// The batch's repetition levels. Empty if the column is in no list.
    pub(super) reps: Vec<u32>,
    /// Repetition levels that were decoded to find a row's end, from `reps_used` on.
    reps_ahead: Vec<u32>,
    reps_used: usize,
    /// The batch as codes, if it all comes from the dictionary and has not been looked up yet.
    pub(super) codes: Vec<u32>,
    /// The codes that were looked up last, of the whole batch if there is one for each slot.
    pub(super) looked_up: Vec<u32>,
    pub(super) skipped_pages: u64,
}

impl ChunkDecoder {
    pub(super) fn new(pages: Pages, plain: Plain, max_rep: u32, max_def: u32) -> Self {
        let booleans = if plain == Plain::Bit { vec![0, 1] } else { Vec::new() };
        Self {
            pages,
            plain,
            max_rep,
            max_def,
            page: DataPage::default(),
            dictionary: Values { signed: booleans, ..Values::default() },
            defs: Vec::new(),
            reps: Vec::new(),
            reps_ahead: Vec::new(),
            reps_used: 0,
            codes: Vec::new(),
            looked_up: Vec::new(),
            skipped_pages: 0,
        }
    }

    /// Decodes `rows` rows into `values`, or into `codes`, with no gaps for nulls.
    pub(super) fn read(&mut self, rows: usize, values: &mut Values) -> Result<()> {
        values.clear();
        self.codes.clear();
        self.looked_up.clear();
        self.defs.clear();
        self.reps.clear();
        if self.max_rep > 0 {
            return self.read_lists(rows, values);
        }
        let mut done = 0;
        while done < rows {
            self.require_page()?;
            let count = self.page.entries.min(rows - done);
            let present = self.read_defs(done, count)?;
            self.read_values(present, values)?;
            done += count;
        }
        Ok(())
    }

    /// A row ends where the next begins, which may be on a later page.
    fn read_lists(&mut self, rows: usize, values: &mut Values) -> Result<()> {
        let mut begun = 0;
        while self.has_page()? {
            if self.reps_used == self.reps_ahead.len() {
                self.reps_ahead.clear();
                self.reps_used = 0;
                self.page.reps.read(self.page.entries.min(LEVEL_BLOCK), &mut self.reps_ahead)?;
            }
            let ahead = &self.reps_ahead[self.reps_used..];
            let end = ahead.iter().position(|&rep| {
                begun += usize::from(rep == 0);
                begun > rows
            });
            let (done, count) = (self.reps.len(), end.unwrap_or(ahead.len()));
            self.reps.extend_from_slice(&ahead[..count]);
            self.reps_used += count;
            let present = self.read_defs(done, count)?;
            self.read_values(present, values)?;
            if end.is_some() {
                break;
            }
        }
        if begun < rows { Err(damaged("a column ends early")) } else { Ok(()) }
    }

    /// Takes `count` entries after the batch's first `done`, and says how many have a value.
    fn read_defs(&mut self, done: usize, count: usize) -> Result<usize> {
        self.page.entries -= count;
        let may_be_implied = self.max_rep == 0 && self.defs.is_empty();
        if self.max_def == 0 || may_be_implied && self.page.defs.skip_if_all(self.max_def, count)? {
            return Ok(count);
        }
        self.defs.resize(done, self.max_def);
        self.page.defs.read(count, &mut self.defs)?;
        Ok(self.defs[done..].iter().map(|&def| u32::from(def >= self.max_def)).sum::<u32>()
            as usize)
    }

    fn read_values(&mut self, count: usize, values: &mut Values) -> Result<()> {
        match &mut self.page.values {
            _ if count == 0 => {}
            PageValues::Plain(bytes) => {
                values.add_coded(&self.dictionary, &self.codes, None);
                self.codes.clear();
                let size = values.add_plain(self.plain, bytes, count)?;
                bytes.advance(size);
            }
            PageValues::Codes(codes) => {
                let (start, entries) = (self.codes.len(), self.dictionary.len() as u32);
                codes.read(count, &mut self.codes)?;
                if self.codes[start..].iter().fold(false, |any, &code| any | (code >= entries)) {
                    return Err(damaged("a value is not in its dictionary"));
                }
                if values.len() > 0 {
                    self.look_up(values, None);
                }
            }
        }
        Ok(())
    }

    /// Gives each null of the batch a slot of its own.
    pub(super) fn spread(&mut self, values: &mut Values, nulls: &[bool]) {
        spread(&mut self.codes, nulls, 0);
        values.spread(nulls);
    }

    /// Turns `codes` into values: all of them, or those at the positions `wanted`.
    pub(super) fn look_up(&mut self, values: &mut Values, wanted: Option<&[u32]>) {
        if !self.codes.is_empty() {
            values.add_coded(&self.dictionary, &self.codes, wanted);
            std::mem::swap(&mut self.codes, &mut self.looked_up);
            self.codes.clear();
        }
    }

    /// Passes over `rows` rows. Pages that hold only those are not fetched.
    pub(super) fn skip(&mut self, mut rows: usize, scratch: &mut Values) -> Result<()> {
        while rows > 0 {
            if self.page.entries == 0
                && let Some(next) = self.pages.peek()?
            {
                let page_rows = next.num_levels.filter(|_| self.max_rep == 0).or(next.num_rows);
                if next.is_dict {
                    self.load_page()?;
                    continue;
                } else if let Some(page_rows) = page_rows.filter(|&page_rows| page_rows <= rows) {
                    self.pages.skip()?;
                    self.skipped_pages += 1;
                    rows -= page_rows;
                    continue;
                }
            }
            self.require_page()?;
            rows -= match self.max_rep {
                0 => self.skip_in_page(rows.min(self.page.entries))?,
                _ => self.read(rows.min(LEVEL_BLOCK), scratch).map(|()| rows.min(LEVEL_BLOCK))?,
            };
        }
        Ok(())
    }

    fn skip_in_page(&mut self, rows: usize) -> Result<usize> {
        if rows == self.page.entries {
            self.page = DataPage::default();
            return Ok(rows);
        }
        let mut present = 0;
        for start in (0..rows).step_by(LEVEL_BLOCK) {
            self.defs.clear();
            present += self.read_defs(0, LEVEL_BLOCK.min(rows - start))?;
        }
        match &mut self.page.values {
            PageValues::Plain(bytes) => bytes.advance(self.plain.size_of(bytes, present)?),
            PageValues::Codes(codes) => codes.skip(present)?,
        }
        Ok(rows)
    }

    fn require_page(&mut self) -> Result<()> {
        self.has_page()?.then_some(()).ok_or_else(|| damaged("a column ends early"))
    }

    fn has_page(&mut self) -> Result<bool> {
        while self.page.entries == 0 {
            if !self.load_page()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn load_page(&mut self) -> Result<bool> {
        self.page = DataPage::default();
        match self.pages.next()? {
            None => return Ok(false),
            Some(Page::DictionaryPage { buf, num_values, .. }) if self.dictionary.len() == 0 => {
                self.dictionary.add_plain(self.plain, &buf, num_values as usize)?;
            }
            Some(page) => self.page = DataPage::new(&page, self.plain, self.max_rep, self.max_def)?,
        }
        Ok(true)
    }
}
