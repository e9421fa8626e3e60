//! A block as it goes to another process, or into a checkpoint.
//!
//! A `Row` names its columns by a fingerprint, so the block takes along the lists that it uses.

use std::borrow::Cow;

use super::{frame, tag};
use crate::Result;
use crate::record::{columns_used_by, learn_columns};

/// Comes before each list. No block starts with it, since it would be a frame of 2^64 - 1 bytes.
const LIST_FOLLOWS: [u8; 9] = [u8::MAX; 9];

/// The block, with all that another process needs to read it.
#[must_use]
pub fn leaving(block: &[u8]) -> Cow<'_, [u8]> {
    let mut bytes = Vec::new();
    for list in columns_used_by(block, tag::ROW) {
        bytes.extend_from_slice(&LIST_FOLLOWS);
        frame::put(&mut bytes, &list);
    }
    if bytes.is_empty() {
        return Cow::Borrowed(block);
    }
    bytes.extend_from_slice(block);
    Cow::Owned(bytes)
}

/// The block that [`leaving`] was given.
pub fn arriving(mut bytes: &[u8]) -> Result<&[u8]> {
    while let Some(rest) = bytes.strip_prefix(&LIST_FOLLOWS) {
        bytes = rest;
        learn_columns(frame::take(&mut bytes).ok_or_else(frame::damaged)?);
    }
    Ok(bytes)
}
