//! A row as it crosses a shuffle: the fingerprint of its columns, and its cells.
//!
//! The process keeps each list of columns that it has packed or been sent. A block that leaves the
//! process takes along the lists that it uses.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh3::xxh3_64;

use super::Row;
use super::builder::SLACK;
use super::columns::{Columns, recall, remember, to_bytes};
use crate::record::value::encoding::{OFFSET, offset};
use crate::record::value::{Value, Values};

/// Data whose every row has other keys would fill memory, so past this a row carries its own list.
const MAX_REGISTERED_BYTES: usize = 4 << 20;

struct Registry {
    lists: BTreeMap<u64, Vec<u8>>,
    bytes: usize,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry { lists: BTreeMap::new(), bytes: 0 });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Registry {
    fn add(&mut self, list: &[u8]) {
        self.lists.entry(xxh3_64(list)).or_insert_with(|| {
            self.bytes += list.len();
            list.to_vec()
        });
    }
}

fn register(columns: &Columns) -> bool {
    let mut registry = registry();
    if registry.bytes < MAX_REGISTERED_BYTES {
        registry.add(&to_bytes(columns));
    }
    registry.lists.contains_key(&columns.fingerprint())
}

/// The registered lists whose fingerprints follow a `marker` in `block`. Other data may look like
/// one by chance, which costs only its bytes.
pub(crate) fn columns_used_by(block: &[u8], marker: u8) -> Vec<Vec<u8>> {
    let registry = registry();
    if registry.lists.is_empty() {
        return Vec::new();
    }
    let fingerprints = memchr::memchr_iter(marker, block)
        .filter_map(|at| block[at + 1..].first_chunk().copied().map(u64::from_le_bytes));
    let used: BTreeMap<_, _> =
        fingerprints.filter_map(|fingerprint| registry.lists.get_key_value(&fingerprint)).collect();
    used.into_values().cloned().collect()
}

/// Takes in a list that [`columns_used_by`] gave, in this process or another.
pub(crate) fn learn_columns(list: &[u8]) {
    registry().add(list);
}

impl Row {
    /// The fingerprint of its columns, the list itself unless that is registered, and its cells.
    #[inline]
    pub(crate) fn pack(&self, may_register: bool) -> (u64, Vec<u8>, &[u8]) {
        let (packed, columns) = (self.packed(), self.columns());
        let is_registered =
            may_register && *columns.is_registered.get_or_init(|| register(columns));
        let list = if is_registered { Vec::new() } else { to_bytes(columns) };
        (columns.fingerprint(), list, packed.body())
    }

    /// The row that [`Self::pack`] gave these parts of, unless they are damaged.
    pub(crate) fn unpack(fingerprint: u64, list: &[u8], cells: &[u8]) -> Option<Self> {
        let columns = recall(fingerprint).or_else(|| look_up(fingerprint, list))?;
        let mut bytes = Vec::with_capacity(cells.len() + OFFSET * columns.len() + SLACK);
        bytes.extend_from_slice(cells);
        let mut rest = cells;
        for _ in 0..columns.len() {
            bytes.extend_from_slice(&offset(cells.len() - rest.len()));
            Values::check_next(&mut rest)?;
        }
        rest.is_empty().then(|| Self::of(columns, bytes))
    }

    /// The same row as names and cells, for a type that buffers its input, as untagged enums do.
    pub(crate) fn unpack_entries<'a>(
        fingerprint: u64,
        list: &[u8],
        cells: &'a [u8],
    ) -> Option<Vec<(String, Value<'a>)>> {
        let checked = Self::unpack(fingerprint, list, cells)?;
        Some(checked.names().map(str::to_owned).zip(Values::trusted(cells)).collect())
    }
}

#[cold]
fn look_up(fingerprint: u64, list: &[u8]) -> Option<Arc<Columns>> {
    let list = match list {
        [] => serde_json::from_slice(registry().lists.get(&fingerprint)?),
        list => serde_json::from_slice(list),
    };
    Some(remember(fingerprint, list.ok()?))
}
