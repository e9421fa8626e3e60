//! An iterator cannot travel, so on a cluster the driver draws its items and workers read those.
//!
//! A batch is the position of its first item, then each item after its length.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use super::{ItemsReader, ItemsSource, Remaining};
use flume_core::Result;
use flume_core::lock;
use flume_core::stage::{Blame, Worker};

const BATCH_BYTES: usize = 64 << 10;
/// Batches grow with the count so far, so that a few slow items are still spread over the workers.
const GROWTH: u64 = 32;
const WORD: usize = size_of::<u64>();

type Encoder<T> = fn(&T, &mut Vec<u8>) -> Result<()>;
type Decoder<T> = fn(&'static [u8]) -> Result<T>;

/// Set where the items are known to serialize.
pub(super) struct ItemCodec<T> {
    encode: OnceLock<Encoder<T>>,
    decode: Option<Decoder<T>>,
}

impl<T> Default for ItemCodec<T> {
    fn default() -> Self {
        Self { encode: OnceLock::new(), decode: None }
    }
}

/// The batches of a worker's task.
#[derive(Default)]
pub struct ImportedItems(Mutex<std::vec::IntoIter<Vec<u8>>>);

impl ImportedItems {
    pub fn new(batches: Vec<Vec<u8>>) -> Self {
        Self(Mutex::new(batches.into_iter()))
    }
}

impl<I: Iterator> ItemsSource<I> {
    /// Lets the runner export the items. Returns what [`Self::imported`] needs.
    pub fn prepare_export(&self, encode: Encoder<I::Item>) -> u32 {
        self.codec.encode.get_or_init(|| encode);
        self.operator
    }

    pub fn imported(operator: u32, decode: Decoder<I::Item>) -> Self {
        Self {
            remaining: Mutex::new(Remaining { items: None, position: 0, stride: 1 }),
            size_hint: None,
            is_claimed: AtomicBool::new(false),
            operator,
            codec: ItemCodec { encode: OnceLock::new(), decode: Some(decode) },
        }
    }

    pub(super) fn export_batches(&self, keep: &mut dyn FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        let encode = self.codec.encode.get().expect("a stage is packed before it is run");
        let (blame, mut batch, mut first) = (Blame(self.operator), Vec::new(), 0);
        let mut remaining = lock(&self.remaining);
        for (position, item) in
            (0_u64..).zip(remaining.items.iter_mut().flat_map(|items| &mut items.0))
        {
            if batch.is_empty() {
                first = position;
                batch.extend(position.to_le_bytes());
            }
            let start = batch.len() + WORD;
            batch.resize(start, 0);
            encode(&item, &mut batch).map_err(|error| error.blaming(self.operator))?;
            let length = (batch.len() - start) as u64;
            batch[start - WORD..start].copy_from_slice(&length.to_le_bytes());
            if batch.len() >= BATCH_BYTES || position - first >= first / GROWTH {
                keep(std::mem::take(&mut batch))?;
            }
        }
        blame.clear();
        if batch.is_empty() { Ok(()) } else { keep(batch) }
    }
}

fn take_word(bytes: &mut &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.split_off(..WORD)?.first_chunk()?))
}

impl<I: Iterator> ItemsReader<'_, I> {
    /// Reads the next batch, if this is a worker's source. Items may borrow, so it is leaked.
    pub(super) fn import_batch(&mut self, position: &mut u64, worker: &Worker<'_>) {
        let Some(decode) = self.source.codec.decode else { return };
        let Some(batch) = lock(&worker.shared(ImportedItems::default).0).next() else { return };
        let mut bytes: &'static [u8] = batch.leak();
        *position = take_word(&mut bytes).unwrap_or_default();
        while let Some(item) = take_word(&mut bytes).and_then(|n| bytes.split_off(..n as usize)) {
            match decode(item) {
                Ok(item) => self.batch.push_back(item),
                Err(error) => return worker.fail(error.blaming(self.source.operator)),
            }
        }
    }
}
