//! Sorts keyed records that lie in one buffer, by moving their offsets.

use flume_core::Result;
use flume_core::codec::frame;

use super::key::is_decisive;
use super::order::{RowOrder, SortRequest};

/// Some bytes of a record's key above the record's offset, so that one comparison orders two.
pub(super) type SortEntry = u128;

const OFFSET_BITS: u32 = 40;
const KEY_BYTES: usize = size_of::<SortEntry>() - OFFSET_BITS as usize / 8;

#[inline(always)]
pub(super) fn offset(entry: SortEntry) -> usize {
    (entry & ((1 << OFFSET_BITS) - 1)) as usize
}

/// The row of the record at `at`.
#[inline(always)]
pub(super) fn row_at(records: &[u8], at: usize) -> &[u8] {
    frame::next(records, &mut frame::bounds(records, at).1)
}

/// The first `count` of `bytes`, up to 16, as the high bytes of a number.
#[inline(always)]
pub(super) fn leading(bytes: &[u8], count: usize) -> u128 {
    let word = bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; size_of::<u128>()];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    });
    u128::from_be_bytes(word) & !u128::MAX.unbounded_shr(8 * count as u32)
}

/// The start of `shared` that `key` starts with too.
#[inline(always)]
pub(super) fn common_start<'a>(shared: &'a [u8], key: &[u8]) -> &'a [u8] {
    if key.starts_with(shared) {
        return shared;
    }
    &shared[..shared.iter().zip(key).take_while(|(a, b)| a == b).count()]
}

/// Replaces `entries` with one for each record, in no order. Gives the size of the records whose
/// keys are not decisive.
pub(super) fn list(records: &[u8], entries: &mut Vec<SortEntry>) -> usize {
    entries.clear();
    let (mut at, mut undecided) = (0, 0);
    while at < records.len() {
        entries.push(at as SortEntry);
        let (start, key) = (at, frame::next(records, &mut at));
        at = frame::bounds(records, at).1;
        undecided += if is_decisive(key) { 0 } else { at - start };
    }
    undecided
}

pub(super) fn sort(records: &[u8], entries: &mut [SortEntry], order: &RowOrder<'_>) -> Result<()> {
    sort_past(0, records, entries, order)
}

/// Sorts records whose keys agree in their first `depth` bytes.
fn sort_past(
    depth: usize,
    records: &[u8],
    entries: &mut [SortEntry],
    order: &RowOrder<'_>,
) -> Result<()> {
    let [first, others @ ..] = &*entries else { return Ok(()) };
    let key = |entry: SortEntry| frame::next(records, &mut offset(entry));
    let rest = |entry: SortEntry| key(entry).get(depth..).unwrap_or_default();
    let mut shared = rest(*first);
    for &other in others {
        if shared.is_empty() {
            break;
        }
        shared = common_start(shared, rest(other));
    }
    // No key is the start of another, so if one has no more bytes then all are the same.
    if shared.len() == rest(*first).len() {
        let is_done = others.is_empty() || is_decisive(key(*first));
        return if is_done { Ok(()) } else { sort_ties(records, entries, order) };
    }

    let depth = depth + shared.len();
    for entry in &mut *entries {
        let (start, end) = frame::bounds(records, offset(*entry));
        let start = end.min(start + depth);
        *entry =
            leading(&records[start..], KEY_BYTES.min(end - start)) | offset(*entry) as SortEntry;
    }
    entries.sort_unstable();
    let ties = entries.chunk_by_mut(|a, b| a >> OFFSET_BITS == b >> OFFSET_BITS);
    ties.filter(|ties| ties.len() > 1)
        .try_for_each(|ties| sort_past(depth + KEY_BYTES, records, ties, order))
}

fn sort_ties(records: &[u8], entries: &mut [SortEntry], order: &RowOrder<'_>) -> Result<()> {
    let rows: Vec<_> = entries.iter().map(|entry| row_at(records, offset(*entry))).collect();
    let mut positions = Vec::new();
    order(SortRequest::Sort(&rows, &mut positions))?;
    positions.iter_mut().for_each(|position| *position = offset(entries[*position]));
    entries.iter_mut().zip(positions).for_each(|(entry, at)| *entry = at as SortEntry);
    Ok(())
}
