//! Names a key in an error or a panic. Readers keep nothing for this, and search their frames.

use flume_core::codec::frame;
use flume_core::codec::wire::Decode;

use super::key::decode_key;

const MAX_CHARS: usize = 100;

/// Names encoded keys of one type, as in `key ("Oslo", 7)`.
#[derive(Clone, Copy)]
pub(crate) struct KeyNamer(fn(&[u8]) -> Option<String>);

impl KeyNamer {
    pub(crate) fn of<K: Decode<S>, S>() -> Self {
        Self(|key| Some(decode_key::<K, S>(key).ok()?.to_text()))
    }

    /// Names the key whose frame has these contents.
    pub(crate) fn name(self, key: &[u8]) -> Option<String> {
        let text = self.0(key)?;
        Some(match text.char_indices().nth(MAX_CHARS) {
            Some((end, _)) => format!("key {}...", &text[..end]),
            None => format!("key {text}"),
        })
    }

    /// Names the key that is frame number `index` of `frames`.
    pub(crate) fn nth(self, frames: &[u8], index: usize) -> Option<String> {
        self.name(contents(frames).nth(index)?)
    }

    /// Names the last of `keys`.
    pub(crate) fn last(self, keys: &[u8]) -> Option<String> {
        self.name(contents(keys).last()?)
    }

    /// Names the key of the last of the keyed `records`.
    pub(crate) fn of_last_record(self, records: &[u8]) -> Option<String> {
        self.name(contents(records).step_by(2).last()?)
    }
}

fn contents(mut frames: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || frame::take(&mut frames))
}
