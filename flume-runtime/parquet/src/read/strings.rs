//! Strings that stay in the pages they came from. All of the reader's `unsafe` is here.

#![allow(unsafe_code)]

use bytes::Bytes;
use parquet::errors::Result;

use super::slots::{gather, spread};
use crate::encoding::short_page;

const EMPTY: *const [u8] = &[];

/// Every view points into one of `pages`, whose bytes never move or change, or is empty.
#[derive(Default)]
pub(super) struct Strings {
    views: Vec<*const [u8]>,
    pages: Vec<Bytes>,
    /// False only if every view is valid UTF-8.
    may_be_binary: bool,
}

impl Strings {
    pub(super) fn clear(&mut self) {
        self.views.clear();
        self.pages.clear();
        self.may_be_binary = false;
    }

    pub(super) fn len(&self) -> usize {
        self.views.len()
    }

    #[inline(always)]
    pub(super) fn bytes(&self, index: usize) -> Option<&[u8]> {
        // SAFETY: the view points into a page that `self` holds for as long as it is borrowed.
        self.views.get(index).map(|&view| unsafe { &*view })
    }

    pub(super) fn may_be_binary(&self) -> bool {
        self.may_be_binary
    }

    /// The string at `index`, if all are known to be text.
    #[inline(always)]
    pub(super) fn checked_text(&self, index: usize) -> Option<&str> {
        let bytes = self.bytes(index).filter(|_| !self.may_be_binary)?;
        // SAFETY: whatever adds a view that is not UTF-8 sets `may_be_binary`.
        Some(unsafe { str::from_utf8_unchecked(bytes) })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.bytes(index).unwrap_or_default())
    }

    /// Adds `count` plain values from the start of `page`, and says how many bytes they took.
    pub(super) fn add_plain(
        &mut self,
        page: &Bytes,
        width: Option<usize>,
        count: usize,
    ) -> Result<usize> {
        self.pages.push(page.clone());
        let (first, was_binary) = (self.len(), std::mem::replace(&mut self.may_be_binary, true));
        let mut rest = &page[..];
        for _ in 0..count {
            self.views.push(next_plain(&mut rest, width)?);
        }
        // Lengths under 128 are ASCII too, so one pass usually checks every string.
        let used = &page[..page.len() - rest.len()];
        let is_text =
            |index| simdutf8::basic::from_utf8(self.bytes(index).unwrap_or_default()).is_ok();
        self.may_be_binary = was_binary || !(used.is_ascii() || (first..self.len()).all(is_text));
        Ok(used.len())
    }

    /// Adds the entries of `dictionary` at `codes`. With `wanted`, the others are left empty.
    pub(super) fn add_coded(&mut self, dictionary: &Self, codes: &[u32], wanted: Option<&[u32]>) {
        self.pages.extend_from_slice(&dictionary.pages);
        self.may_be_binary |= dictionary.may_be_binary;
        gather(&mut self.views, &dictionary.views, codes, wanted, EMPTY);
    }

    pub(super) fn spread(&mut self, nulls: &[bool]) {
        spread(&mut self.views, nulls, EMPTY);
    }
}

/// Splits off a plain value, which starts with its length unless all have the same `width`.
#[inline(always)]
pub(super) fn next_plain<'p>(rest: &mut &'p [u8], width: Option<usize>) -> Result<&'p [u8]> {
    let (len, after) = match width {
        Some(width) => (width, *rest),
        None => {
            let (len, after) = rest.split_first_chunk().ok_or_else(short_page)?;
            (u32::from_le_bytes(*len) as usize, after)
        }
    };
    let value;
    (value, *rest) = after.split_at_checked(len).ok_or_else(short_page)?;
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(values: &[&[u8]]) -> Bytes {
        let with_length = |value: &&[u8]| [&(value.len() as u32).to_le_bytes(), *value].concat();
        values.iter().flat_map(with_length).collect()
    }

    #[test]
    fn strings_outlive_their_dictionary_and_are_text_only_if_each_is() {
        let (mut dictionary, mut strings) = (Strings::default(), Strings::default());
        dictionary.add_plain(&page(&[b"a", "é".as_bytes()]), None, 2).unwrap();
        strings.add_coded(&dictionary, &[1, 0], None);
        drop(dictionary);
        strings.spread(&[false, true, false]);
        assert_eq!([0, 2, 3].map(|at| strings.checked_text(at)), [Some("é"), Some("a"), None]);

        // Together these two are UTF-8, and apart they are not.
        strings.add_plain(&Bytes::from("é"), Some(1), 2).unwrap();
        assert_eq!((strings.checked_text(3), strings.bytes(3)), (None, Some(&[0xc3][..])));

        strings.clear();
        assert!(strings.add_plain(&page(&[&[0xff]]), None, 2).is_err());
        assert_eq!(strings.checked_text(0), None);
    }
}
