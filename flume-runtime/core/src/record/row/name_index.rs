//! Finds a name among many without comparing each.

use std::collections::HashMap;

/// The places of many names, filed so that those which differ only in case and surrounding space
/// are together.
#[derive(Clone, Debug, Default)]
pub(super) struct NameIndex(HashMap<u64, Vec<usize>>);

impl NameIndex {
    pub(super) fn add(&mut self, name: &str, place: usize) {
        self.0.entry(hash(name)).or_default().push(place);
    }

    /// The places of all names like `name`, and perhaps of others, in the order added.
    #[inline]
    pub(super) fn candidates(&self, name: &str) -> &[usize] {
        self.0.get(&hash(name)).map_or(&[], Vec::as_slice)
    }
}

/// FNV-1a, which takes its bytes one at a time, so that they need no buffer to be lowercased in.
#[inline]
fn hash(name: &str) -> u64 {
    name.trim().bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x100_0000_01b3)
    })
}
