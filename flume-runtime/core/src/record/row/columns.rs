//! The names and types that many rows share.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::lock;
use crate::record::schema::name_index::{MAX_SEARCHED, NameIndex};
use crate::record::schema::{Column, ColumnType};

/// A thread forgets the lists that it has made once they have this many columns in all.
const MAX_REMEMBERED: usize = 16 << 10;

/// Threads share a list of more columns than this. A copy for each would take much memory, and such
/// rows come too seldom for threads to contend for its reference count.
const MAX_UNSHARED: usize = 256;

/// The columns of a row, in order.
#[derive(Debug)]
pub struct Columns {
    list: Vec<Column>,
    fingerprint: u64,
    index: OnceLock<NameIndex>,
    /// Whether an encoded row may give the fingerprint in place of the list.
    pub(super) is_registered: OnceLock<bool>,
}

impl Columns {
    #[must_use]
    pub fn new(list: Vec<Column>) -> Arc<Self> {
        static SHARED: Mutex<Vec<(u64, Weak<Columns>)>> = Mutex::new(Vec::new());
        const MAX_SHARED_LISTS: usize = 64;
        let fingerprint = xxh3_64(&to_bytes(&list));
        let (index, is_registered) = Default::default();
        let columns = Arc::new(Self { list, fingerprint, index, is_registered });
        if columns.len() <= MAX_UNSHARED {
            return columns;
        }
        let mut shared = lock(&SHARED);
        if let Some(same) = shared
            .iter()
            .filter(|(known, _)| *known == fingerprint)
            .find_map(|(_, list)| list.upgrade())
        {
            return same;
        }
        if shared.len() == MAX_SHARED_LISTS {
            shared.remove(0);
        }
        shared.push((fingerprint, Arc::downgrade(&columns)));
        columns
    }

    /// A hash of the names and types, which is the same in every process.
    #[inline]
    #[must_use]
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// The first column of exactly this name.
    #[inline(always)]
    #[must_use]
    pub fn position(&self, name: &str) -> Option<usize> {
        if self.len() <= MAX_SEARCHED {
            return self.iter().position(|column| column.name == name);
        }
        self.candidates(name).iter().copied().find(|&at| self[at].name == name)
    }

    /// The places of the columns that may answer to `name`, in order.
    #[inline]
    pub(super) fn candidates(&self, name: &str) -> &[usize] {
        static EVERY_PLACE: [usize; MAX_SEARCHED] = {
            let (mut places, mut at) = ([0; MAX_SEARCHED], 0);
            while at < MAX_SEARCHED {
                places[at] = at;
                at += 1;
            }
            places
        };
        EVERY_PLACE.get(..self.len()).unwrap_or_else(|| {
            let index = self.index.get_or_init(|| {
                let mut index = NameIndex::default();
                self.iter().enumerate().for_each(|(at, column)| index.add(&column.name, at));
                index
            });
            index.candidates(name)
        })
    }

    /// These columns, and one more.
    pub(super) fn with(&self, name: &str, kind: ColumnType) -> Arc<Self> {
        remembered(changed_key(self.fingerprint, name.as_bytes(), &kind), || {
            [&self[..], &[Column { name: name.to_owned(), kind }]].concat()
        })
    }

    pub(super) fn retyped(&self, index: usize, kind: ColumnType) -> Arc<Self> {
        remembered(changed_key(!self.fingerprint, &index.to_le_bytes(), &kind), || {
            let mut list = self.list.clone();
            list[index].kind = kind;
            list
        })
    }

    pub(super) fn without(&self, index: usize) -> Arc<Self> {
        remembered(xxh3_64_with_seed(&index.to_le_bytes(), !self.fingerprint), || {
            [&self[..index], &self[index + 1..]].concat()
        })
    }
}

/// What to remember a list by, if the one remembered by `key` gave a column the type `kind`. That
/// is a type which a `Row` sets itself, so it has no options.
pub(super) fn changed_key(key: u64, column: &[u8], kind: &ColumnType) -> u64 {
    /// Packs the few small numbers that a type is made of.
    struct Code(u64);

    impl Hasher for Code {
        fn write(&mut self, bytes: &[u8]) {
            self.0 = self.0 << 8 | u64::from(bytes.iter().fold(0, |all, byte| all | byte));
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }

    let mut code = Code(1);
    discriminant(kind).hash(&mut code);
    if let ColumnType::Set(leaf) | ColumnType::Folder(leaf) = kind {
        leaf.hash(&mut code);
    }
    xxh3_64_with_seed(&code.finish().to_le_bytes(), xxh3_64_with_seed(column, key))
}

impl Deref for Columns {
    type Target = [Column];

    #[inline]
    fn deref(&self) -> &[Column] {
        &self.list
    }
}

pub(super) fn to_bytes(list: &[Column]) -> Vec<u8> {
    serde_json::to_vec(list).expect("columns hold only text and numbers")
}

/// The lists that a thread has made, by a hash of how each was made. A job does the same to row
/// after row, so each list is made once, and threads do not contend for its reference count.
#[derive(Default)]
struct Remembered {
    lists: BTreeMap<u64, Arc<Columns>>,
    columns: usize,
    widest: usize,
}

thread_local!(static REMEMBERED: RefCell<Remembered> = RefCell::default());

#[inline]
pub(super) fn recall(key: u64) -> Option<Arc<Columns>> {
    REMEMBERED.with_borrow(|remembered| remembered.lists.get(&key).cloned())
}

#[inline]
pub(super) fn remembered(key: u64, make: impl FnOnce() -> Vec<Column>) -> Arc<Columns> {
    recall(key).unwrap_or_else(|| remember(key, make()))
}

#[cold]
pub(super) fn remember(key: u64, list: Vec<Column>) -> Arc<Columns> {
    let columns = Columns::new(list);
    REMEMBERED.with_borrow_mut(|remembered| {
        // The widest rows still get a few lists.
        remembered.widest = remembered.widest.max(columns.len());
        if remembered.columns > MAX_REMEMBERED.max(16 * remembered.widest) {
            *remembered = Remembered::default();
        }
        remembered.columns += columns.len();
        remembered.lists.insert(key, Arc::clone(&columns));
    });
    columns
}
