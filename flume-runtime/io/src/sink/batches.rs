//! One worker's records on their way into chunks: a batch for the sink, or one for each folder.

use std::fmt::{Display, Write};
use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard};

use flume_core::lock;
use flume_core::stage::{Failure, Worker};
use foldhash::HashMap;

use super::delivery::Delivery;
use super::format::Batch;
use super::gather::Filled;
use super::manifest::Written;
use super::partition::{Splitter, folder_name};
use super::pieces::{Pieces, SinksOfWindow};
use super::shards::chunk_rows;
use super::target::{PartSize, Target};

/// What a folder's batch costs beside its records and name.
const FOLDER_COST: usize = 256;

/// A part is at least this many chunks long, so that it ends near its greatest size.
const CHUNKS_IN_A_PART: u64 = 4;

/// A batch has room for at least this many times its first record. In a format that keeps columns
/// apart, that record brings the cost of all the columns, which may be more than a thread's share.
/// Then fewer workers write at once, and each has more.
const FIRST_RECORDS_IN_A_BATCH: usize = 2;

pub struct Batches<B: Batch> {
    /// Set if columns name the folders.
    pub splitter: Option<Box<Splitter>>,
    plain: Filled<B>,
    /// The size at which a batch is sent.
    full: usize,
    /// The most bytes that a chunk may be made of, even of batches that all workers gathered.
    largest: usize,
    /// The most bytes that the batches of all folders may hold.
    allowance: usize,
    /// How many tasks may write at once, if not all may.
    most_writers: Option<usize>,
    /// Whether this worker knows that its task is one of those.
    may_write: bool,
    folders: Vec<Filled<B>>,
    by_name: HashMap<String, usize>,
    folders_size: usize,
    name: String,
    delivery: Delivery<B>,
}

impl<B: Batch> Batches<B> {
    pub fn new(w: &Worker<'_>, target: &Target, codec: B::Codec, ordered: bool) -> Self {
        let (context, options) = (w.context(), &w.context().options);
        let share = options.memory / B::BUDGET_SHARE / options.threads.max(1) as u64;
        let allowance = share.clamp(64 << 10, B::FULL.max(32 << 20) as u64) as usize;
        let largest = match target.part_size {
            PartSize::AtMost(bytes) => (bytes / CHUNKS_IN_A_PART).min(B::FULL as u64) as usize,
            PartSize::Shards(_) => B::FULL,
        };
        let pieces = context.attached::<Written>().pieces(target.id, || {
            Pieces::new(target.clone(), Box::new(codec.clone()), options.temp_dir.clone())
        });
        if w.window().is_some() {
            lock(&w.shared(SinksOfWindow::default).0).insert(target.operator, Arc::clone(&pieces));
        }
        let mut batches = Self {
            splitter: Splitter::new(&target.columns).map(Box::new),
            plain: Filled::default(),
            full: largest.min(allowance),
            largest,
            allowance,
            most_writers: None,
            may_write: false,
            folders: Vec::new(),
            by_name: HashMap::default(),
            folders_size: 0,
            name: String::new(),
            delivery: Delivery::new(w, codec, pieces, ordered, allowance),
        };
        batches.plain = batches.next_batch(w, String::new(), 0);
        batches
    }

    pub fn pieces(&self) -> &Arc<Pieces> {
        &self.delivery.pieces
    }

    pub fn codec(&self) -> &B::Codec {
        &self.delivery.codec
    }

    /// Lets `format` add one record, to the batch of the folder `name` if there is one.
    #[inline]
    pub fn add<E: Display>(
        &mut self,
        w: &Worker<'_>,
        name: Option<&dyn Display>,
        format: impl FnOnce(&mut B) -> Result<(), E>,
    ) {
        let pieces;
        let mut unmeasured = None;
        if B::GATHERS && !self.may_write {
            pieces = Arc::clone(self.pieces());
            unmeasured = self.wait_to_write(w, pieces.first_record(Mutex::default));
        }
        let folder = match name.map(|name| self.find_folder(w, name)).transpose() {
            Ok(folder) => folder,
            Err(reason) => return self.reject(w, &reason),
        };
        let filled = folder.map_or(&mut self.plain, |index| &mut self.folders[index]);
        let before = filled.batch.size();
        if let Err(reason) = format(&mut filled.batch) {
            return self.reject(w, &reason);
        }
        filled.rows += 1;
        let size = filled.batch.size();
        let (rows, most_rows) = (filled.rows, filled.most_rows);
        if let Some(mut first_size) = unmeasured {
            *first_size = Some(size);
            self.make_room_for(w, size);
        }
        let is_full = size >= self.full || rows >= most_rows;
        match folder {
            None if is_full => self.send_plain(w),
            None => {}
            Some(index) => self.folder_grew(w, index, size - before, is_full),
        }
    }

    /// If no worker has written yet, gives the place for the first record's size. The others wait
    /// until that is filled in.
    #[cold]
    fn wait_to_write<'p>(
        &mut self,
        w: &Worker<'_>,
        first_size: &'p Mutex<Option<usize>>,
    ) -> Option<MutexGuard<'p, Option<usize>>> {
        let first_size = lock(first_size);
        let Some(size) = *first_size else { return Some(first_size) };
        drop(first_size);
        self.make_room_for(w, size);
        self.most_writers.inspect(|&count| w.wait_until_among_first(count));
        self.may_write = true;
        None
    }

    #[cold]
    fn make_room_for(&mut self, w: &Worker<'_>, first_size: usize) {
        let (options, needed) = (&w.context().options, FIRST_RECORDS_IN_A_BATCH * first_size);
        if needed > self.allowance {
            let whole = usize::try_from(options.memory / B::BUDGET_SHARE).unwrap_or(usize::MAX);
            let count = (whole / needed).max(1);
            self.allowance = (whole / count).max(needed);
            self.full = self.largest.min(self.allowance);
            self.most_writers = (count < options.threads).then_some(count);
        }
    }

    #[cold]
    pub fn reject(&self, w: &Worker<'_>, reason: &dyn Display) {
        let target = self.pieces().target();
        w.fail_record(target.operator, Failure::of(target.data_error(reason)));
    }

    fn find_folder(&mut self, w: &Worker<'_>, name: &dyn Display) -> Result<usize, String> {
        self.name.clear();
        write!(self.name, "{name}").map_err(|cause| cause.to_string())?;
        if let Some(&index) = self.by_name.get(&self.name) {
            return Ok(index);
        }
        let target = self.pieces().target();
        let folder =
            folder_name(&self.name, !target.columns.names.is_empty(), target.spellings.as_ref())?;
        self.folders.push(self.next_batch(w, folder, 0));
        self.by_name.insert(self.name.clone(), self.folders.len() - 1);
        self.folders_size += FOLDER_COST + 2 * self.name.len();
        Ok(self.folders.len() - 1)
    }

    fn folder_grew(&mut self, w: &Worker<'_>, index: usize, growth: usize, is_full: bool) {
        self.folders_size += growth;
        if is_full {
            let filled = take(&mut self.folders[index]);
            self.folders_size -= filled.batch.size();
            self.folders[index] = self.send(w, filled).0;
        }
        if self.folders_size >= self.allowance {
            self.send_all(w);
        }
    }

    #[inline(never)]
    fn send_plain(&mut self, w: &Worker<'_>) {
        let filled = take(&mut self.plain);
        let (next, spent) = self.send(w, filled);
        self.plain = Filled { batch: B::recycle(spent), ..next };
    }

    fn send_all(&mut self, w: &Worker<'_>) {
        if self.plain.rows > 0 {
            self.send_plain(w);
        }
        for filled in take(&mut self.folders) {
            self.send(w, filled);
        }
        self.by_name.clear();
        self.folders_size = 0;
    }

    /// Returns the folder's next batch, and a buffer that is no longer needed.
    fn send(&mut self, w: &Worker<'_>, filled: Filled<B>) -> (Filled<B>, Vec<u8>) {
        let next = self.next_batch(w, filled.folder.clone(), filled.rows);
        let is_wanted = filled.rows > 0 && !w.stopped();
        (next, if is_wanted { self.delivery.send(w, filled) } else { Vec::new() })
    }

    /// An empty batch for a folder whose last one had `rows`.
    fn next_batch(&self, w: &Worker<'_>, folder: String, rows: u64) -> Filled<B> {
        let mut most_rows = B::MOST_ROWS;
        if let PartSize::Shards(shards) = self.pieces().target().part_size {
            let processes = w.context().options.processes as u64;
            let so_far = self.pieces().count_rows(&folder, rows).saturating_mul(processes);
            most_rows = most_rows.min(chunk_rows(so_far, shards));
        }
        Filled { folder, most_rows, most_bytes: self.largest, ..Filled::default() }
    }

    pub fn end_task(&mut self, w: &Worker<'_>) {
        if self.delivery.is_ordered() || self.most_writers.is_some() {
            self.send_all(w);
        }
        if self.delivery.is_ordered() {
            self.delivery.end_task(w);
        }
        self.may_write &= self.most_writers.is_none();
    }

    pub fn finish(&mut self, w: &Worker<'_>) {
        self.send_all(w);
        self.delivery.finish(w);
    }
}

/// Adds the calls of generated code to a writer that has `batches` and a method `add`.
#[macro_export]
macro_rules! writer_calls {
    ($writer:ty: $bound:ident) => {
        impl $writer {
            $crate::writer_calls!(@write $bound);
        }

        impl flume_core::stage::Collector for $writer {
            fn end_task(&mut self, w: &Worker<'_>) {
                self.batches.end_task(w);
            }

            fn finish(&mut self, w: &Worker<'_>) {
                self.batches.finish(w);
            }
        }
    };
    (@write Serialize) => {
        /// Writes one record.
        #[inline]
        pub fn write<T: Serialize + ?Sized>(&mut self, w: &Worker<'_>, record: &T) {
            match self.batches.splitter {
                None => self.add(w, None, record),
                Some(_) => self.write_by_columns(w, record),
            }
        }

        #[inline(never)]
        fn write_by_columns<T: Serialize + ?Sized>(&mut self, w: &Worker<'_>, record: &T) {
            let Some(mut splitter) = self.batches.splitter.take() else { return };
            // A `Row` stays one, since formats take its columns' types from it.
            let written = match flume_core::record::take(record) {
                Some(row) => splitter.split_row(row).map(|(to, rest)| self.add(w, Some(&to), &*rest)),
                None if splitter.keeps_columns() => {
                    splitter.split(record).map(|(to, _)| self.add(w, Some(&to), record))
                }
                None => splitter.split(record).map(|(to, rest)| self.add(w, Some(&to), &rest)),
            };
            written.unwrap_or_else(|reason| self.batches.reject(w, &reason));
            self.batches.splitter = Some(splitter);
        }

        $crate::writer_calls!(@write_to Serialize);
    };
    (@write Display) => {
        /// Writes one record.
        #[inline]
        pub fn write<T: Display + ?Sized>(&mut self, w: &Worker<'_>, record: &T) {
            self.add(w, None, record);
        }

        $crate::writer_calls!(@write_to Display);
    };
    (@write_to $bound:path) => {
        /// Writes one record into the folder `name`.
        #[inline]
        pub fn write_to<T: $bound + ?Sized>(
            &mut self,
            w: &Worker<'_>,
            name: &(impl std::fmt::Display + ?Sized),
            record: &T,
        ) {
            self.add(w, Some(&name), record);
        }
    };
}
