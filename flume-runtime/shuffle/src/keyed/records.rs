//! Edits a run of keyed records in place.

use flume_core::codec::frame;

/// Removes the records that `keep` refuses, and gives how many are left. `keep` gets all the
/// records and the offset of one, whose bytes and those after it have not yet been moved.
#[inline(always)]
pub(crate) fn retain_records(
    records: &mut Vec<u8>,
    mut keep: impl FnMut(&[u8], usize) -> bool,
) -> usize {
    let (mut at, mut length, mut count) = (0, 0, 0);
    while at < records.len() {
        let next = frame::after_pair(records, at);
        if keep(records, at) {
            if length < at {
                records.copy_within(at..next, length);
            }
            (length, count) = (length + next - at, count + 1);
        }
        at = next;
    }
    records.truncate(length);
    count
}
