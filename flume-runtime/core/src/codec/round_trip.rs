//! Checks that a record which was read back is the one that was written. This finds what a
//! `Deserialize` changes, as [`super::loss`] finds what a `Serialize` loses.
//!
//! Records need not be `PartialEq`, and the original is gone by then. So the record is written
//! again, and the two encodings are compared.

use std::cell::Cell;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::fault::{Fault, does_not_round_trip};
use super::layout::Layout;
use super::record_codec::RecordCodec;
use super::{frame, known, tag};
use crate::Result;

/// A larger buffer is not kept for the next check.
const MAX_KEPT: usize = 64 << 10;

type Write<'a> = dyn Fn(&mut Vec<u8>, &'static Layout) -> Result<(), Fault> + 'a;

/// Fails unless `write`, which writes the record that was read, gives what was `written`.
pub(super) fn check(written: &[u8], codec: &'static RecordCodec, write: &Write) -> Result<()> {
    thread_local!(static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
    let mut again = SPARE.take();
    // Which layout the writer used is not recorded.
    let is_same = [&codec.layout, Layout::NAMED, Layout::STANDALONE].into_iter().any(|layout| {
        again.clear();
        write(&mut again, layout).is_ok()
            && (again == written || digest(&mut &again[..]) == digest(&mut &*written))
    });
    if again.capacity() <= MAX_KEPT {
        SPARE.set(again);
    }
    if is_same { Ok(()) } else { Err(changed(codec)) }
}

#[cold]
fn changed(codec: &RecordCodec) -> crate::Error {
    let description = codec.description;
    let fields = description.fields().unwrap_or_default().iter();
    let parsed: Vec<_> = fields.filter(|field| !field.is_plain).map(|field| field.name).collect();
    let suspects = match &parsed[..] {
        [] => String::new(),
        names => format!(", perhaps in `{}`", names.join("` or `")),
    };
    does_not_round_trip(description.type_name, format_args!("a record came back changed{suspects}"))
}

/// Takes one value, and gives a hash of it that the order of a map or a list does not change.
/// Any list may have been collected from a hash table.
fn digest(input: &mut &[u8]) -> Option<u64> {
    let start = *input;
    let mix = |hash: u64, next: u64| xxh3_64_with_seed(&next.to_le_bytes(), hash);
    if known::take(input).is_some() {
        return Some(xxh3_64(&start[..start.len() - input.len()]));
    }
    let tag = *input.split_off_first()?;
    let size = match tag {
        tag::SOME => return Some(mix(tag.into(), digest(input)?)),
        tag::TUPLE | tag::LIST | tag::FIELDS | tag::MAP => {
            if matches!(tag, tag::TUPLE | tag::LIST) {
                frame::take_length(input)?;
            }
            let mut hash = u64::from(tag);
            while *input.first()? != tag::END {
                let next = digest(input)?;
                hash = match tag {
                    tag::LIST => hash.wrapping_add(mix(0, next)),
                    tag::MAP => hash.wrapping_add(mix(next, digest(input)?)),
                    _ => mix(hash, next),
                };
            }
            input.split_off_first();
            return Some(hash);
        }
        tag::ROW => {
            // Only its cells count, since a row in an untagged enum loses its columns' types.
            frame::take_array::<8>(input)?;
            frame::take(input)?;
            frame::take_length(input)?
        }
        tag::BYTES | tag::LONG_TEXT => frame::take_length(input)?,
        tag::TEXT.. => usize::from(tag - tag::TEXT),
        tag::U8 | tag::I8 => 1,
        tag::U16 | tag::I16 => 2,
        tag::U32 | tag::I32 | tag::F32 | tag::CHAR => 4,
        tag::U64 | tag::I64 | tag::F64 => 8,
        tag::U128 | tag::I128 => 16,
        _ => 0,
    };
    Some(xxh3_64_with_seed(input.split_off(..size)?, tag.into()))
}
