//! The pages of one column chunk, decompressed, and the parts of a data page.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use bytes::{Buf, Bytes};
use flume_core::lock;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;

use super::values::Plain;
use crate::encoding::hybrid::{self, Decoder};
use crate::encoding::to_plain::to_plain;
use crate::encoding::{bit_width, damaged, short_page};

type SharedPage = Mutex<Option<Page>>;

/// The pages of a row group that some thread is reading, by column and number.
///
/// Some writers make pages of 100 MB. Threads that share a row group hold one copy of each.
#[derive(Default)]
pub(super) struct SharedPages(Mutex<HashMap<(usize, usize), Weak<SharedPage>>>);

pub(super) struct Pages {
    reader: Box<dyn PageReader>,
    shared: Option<Arc<SharedPages>>,
    column: usize,
    next_number: usize,
    /// Keep the dictionary and the latest data page available to other threads.
    held: [Option<Arc<SharedPage>>; 2],
}

impl Pages {
    pub(super) fn new(
        reader: Box<dyn PageReader>,
        column: usize,
        shared: Option<Arc<SharedPages>>,
    ) -> Self {
        Self { reader, shared, column, next_number: 0, held: [None, None] }
    }

    pub(super) fn peek(&mut self) -> Result<Option<PageMetadata>> {
        self.reader.peek_next_page()
    }

    pub(super) fn skip(&mut self) -> Result<()> {
        self.next_number += 1;
        self.reader.skip_next_page()
    }

    pub(super) fn next(&mut self) -> Result<Option<Page>> {
        let Some(shared) = &self.shared else { return self.reader.get_next_page() };
        if self.reader.peek_next_page()?.is_none() {
            return Ok(None);
        }
        let slot = {
            let mut pages = lock(&shared.0);
            let known = pages.entry((self.column, self.next_number)).or_default();
            let slot = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&slot);
            slot
        };
        self.next_number += 1;
        self.held[1] = None;
        let page = match &mut *lock(&slot) {
            Some(page) => self.reader.skip_next_page().map(|()| Some(page.clone()))?,
            empty => self.reader.get_next_page()?.map(|page| empty.insert(page).clone()),
        };
        self.held[usize::from(page.as_ref().is_some_and(Page::is_data_page))] = Some(slot);
        Ok(page)
    }
}

/// What is left of a data page.
#[derive(Default)]
pub(super) struct DataPage {
    /// Counts nulls and empty lists too.
    pub(super) entries: usize,
    pub(super) reps: Decoder,
    pub(super) defs: Decoder,
    pub(super) values: PageValues,
}

pub(super) enum PageValues {
    Plain(Bytes),
    /// Indexes into the dictionary. A boolean is its own code.
    Codes(Decoder),
}

impl Default for PageValues {
    fn default() -> Self {
        Self::Plain(Bytes::new())
    }
}

impl DataPage {
    pub(super) fn new(page: &Page, plain: Plain, max_rep: u32, max_def: u32) -> Result<Self> {
        let (mut bytes, entries) = (page.buffer().clone(), page.num_values() as usize);
        let (reps, defs) = match *page {
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => (
                Decoder::new(take(&mut bytes, rep_levels_byte_len as usize)?, bit_width(max_rep))?,
                Decoder::new(take(&mut bytes, def_levels_byte_len as usize)?, bit_width(max_def))?,
            ),
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => (
                levels(&mut bytes, rep_level_encoding, max_rep, entries)?,
                levels(&mut bytes, def_level_encoding, max_def, entries)?,
            ),
            Page::DictionaryPage { .. } => return Err(damaged("a column has two dictionaries")),
        };
        let values = match (page.encoding(), plain) {
            _ if bytes.is_empty() && plain != Plain::Bit => PageValues::Plain(bytes),
            (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, _) => {
                let width = take(&mut bytes, 1)?[0];
                PageValues::Codes(Decoder::new(bytes, width.into())?)
            }
            (Encoding::RLE, Plain::Bit) if !bytes.is_empty() => {
                PageValues::Codes(Decoder::new(take_prefixed(&mut bytes)?, 1)?)
            }
            (Encoding::PLAIN | Encoding::RLE, Plain::Bit) => {
                PageValues::Codes(Decoder::of_bits(bytes))
            }
            (_, Plain::Bit) => return Err(damaged("booleans have a number's encoding")),
            (encoding, _) => PageValues::Plain(to_plain(encoding, bytes, plain.width(), entries)?),
        };
        Ok(Self { entries, reps, defs, values })
    }
}

fn take(bytes: &mut Bytes, len: usize) -> Result<Bytes> {
    (len <= bytes.len()).then(|| bytes.split_to(len)).ok_or_else(short_page)
}

fn take_prefixed(bytes: &mut Bytes) -> Result<Bytes> {
    let len = take(bytes, 4)?.get_u32_le();
    take(bytes, len as usize)
}

fn levels(bytes: &mut Bytes, encoding: Encoding, max: u32, entries: usize) -> Result<Decoder> {
    let width = bit_width(max);
    match encoding {
        _ if max == 0 => Ok(Decoder::default()),
        Encoding::RLE => Decoder::new(take_prefixed(bytes)?, width),
        // The format's first writers packed levels with no runs, highest bit first.
        _ => {
            let packed = take(bytes, (entries * width).div_ceil(8))?;
            let bit = |at: usize| u32::from(packed[at / 8] >> (7 - at % 8) & 1);
            let level = |index| {
                (index * width..(index + 1) * width).fold(0, |level, at| level << 1 | bit(at))
            };
            let mut runs = Vec::new();
            hybrid::encode(&(0..entries).map(level).collect::<Vec<_>>(), width, &mut runs);
            Decoder::new(runs.into(), width)
        }
    }
}
