//! Hides a field that Dremio 3 added to each column's metadata.
//!
//! It is a list, under a number that the format later gave to an integer. The library trusts the
//! number, and so loses its place in the footer. The footer is in Thrift's compact protocol.

/// The fields that lead from the footer to the row groups, their columns, and each one's metadata.
const PATH: [i64; 3] = [4, 1, 3];
const BLOOM_FILTER_LENGTH: i64 = 15;
/// The longest step from one field's number to the next that fits in a field's header.
const LONGEST_STEP: u8 = 15;
const MAX_DEPTH: usize = 16;

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// `footer` with each such field under a number that readers skip. `None` if it has none.
pub(super) fn renumber(footer: &[u8]) -> Option<Vec<u8>> {
    let mut walk = Walk { rest: footer, found: Vec::new() };
    walk.value(STRUCT, Some(&PATH), 0)?;
    let mut mended = footer.to_vec();
    for from_end in &walk.found {
        mended[footer.len() - from_end] = LONGEST_STEP << 4 | LIST;
    }
    (!walk.found.is_empty()).then_some(mended)
}

struct Walk<'a> {
    rest: &'a [u8],
    /// How far from the end the header of each such field is.
    found: Vec<usize>,
}

impl Walk<'_> {
    /// Passes one value. `path` is what is left of [`PATH`], if the value lies on it.
    fn value(&mut self, kind: u8, path: Option<&[i64]>, depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_DEPTH => None,
            TRUE | FALSE | BYTE => self.skip(1),
            I16..=I64 => self.varint().map(drop),
            DOUBLE => self.skip(8),
            BINARY => self.varint().and_then(|len| self.skip(len)),
            LIST => {
                let header = self.byte()?;
                let len = if header >> 4 == 15 { self.varint()? } else { (header >> 4).into() };
                (0..len).try_for_each(|_| self.value(header & 15, path, depth + 1))
            }
            STRUCT => self.fields(path, depth + 1),
            _ => None,
        }
    }

    fn fields(&mut self, path: Option<&[i64]>, depth: usize) -> Option<()> {
        let mut number = 0;
        loop {
            let (from_end, header) = (self.rest.len(), self.byte()?);
            let (step, kind) = (header >> 4, header & 15);
            match (step, kind) {
                (0, 0) => return Some(()),
                // The number follows, in zigzag form.
                (0, _) => number = i64::from(u16::try_from(self.varint()?).ok()? >> 1),
                _ => number += i64::from(step),
            }
            if path == Some(&[]) && number == BLOOM_FILTER_LENGTH && kind == LIST && step > 0 {
                self.found.push(from_end);
            }
            // A boolean field's value is its kind.
            if !matches!(kind, TRUE | FALSE) {
                self.value(kind, path.and_then(|path| path.strip_prefix(&[number])), depth)?;
            }
        }
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn skip(&mut self, len: u64) -> Option<()> {
        self.rest.split_off(..usize::try_from(len).ok()?).map(drop)
    }

    fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}
