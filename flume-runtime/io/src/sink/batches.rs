//! One worker's records on their way into chunks: a batch for the sink, or one for each folder.

use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::mem::take;

use super::delivery::Delivery;
use super::folder_name::folder_name;
use super::pieces::Pieces;
use super::target::Target;
use flume_core::stage::{Failure, Worker};

/// What a folder's batch costs beside its records and name.
const FOLDER_COST: usize = 256;

/// Records in a format's own form.
pub(crate) trait Batch: Default {
    type Codec;
    /// The size at which a batch becomes a chunk, if memory allows.
    const FULL: usize;

    /// Roughly the bytes held. It is zero only if there are no records.
    fn size(&self) -> usize;

    fn encode(self, codec: &Self::Codec) -> Result<Vec<u8>, String>;

    /// An empty batch, which may reuse the memory of a chunk that has been written.
    fn recycle(_spent: Vec<u8>) -> Self {
        Self::default()
    }
}

pub(crate) struct Batches<B: Batch> {
    pub(crate) codec: B::Codec,
    plain: B,
    full: usize,
    folders: Vec<(String, B)>,
    by_name: HashMap<String, usize>,
    folders_size: usize,
    name: String,
    delivery: Delivery,
}

impl<B: Batch> Batches<B> {
    pub(crate) fn new(w: &Worker<'_>, target: &Target, codec: B::Codec, ordered: bool) -> Self {
        let delivery = Delivery::new(w, target, ordered);
        Self {
            codec,
            plain: B::default(),
            full: B::FULL.min(delivery.allowance()),
            folders: Vec::new(),
            by_name: HashMap::new(),
            folders_size: 0,
            name: String::new(),
            delivery,
        }
    }

    pub(crate) fn pieces(&self) -> &std::sync::Arc<Pieces> {
        self.delivery.pieces()
    }

    /// Lets `format` add one record, to the batch of the folder `name` if there is one.
    #[inline]
    pub(crate) fn add<E: Display>(
        &mut self,
        w: &Worker<'_>,
        name: Option<&dyn Display>,
        format: impl FnOnce(&mut B) -> Result<(), E>,
    ) {
        let folder = match name.map(|name| self.find_folder(name)).transpose() {
            Ok(folder) => folder,
            Err(reason) => return self.reject(w, &reason),
        };
        let batch = folder.map_or(&mut self.plain, |index| &mut self.folders[index].1);
        let before = batch.size();
        if let Err(reason) = format(batch) {
            return self.reject(w, &reason);
        }
        let size = batch.size();
        match folder {
            None if size >= self.full => self.send_plain(w),
            None => {}
            Some(index) => self.folder_grew(w, index, size - before),
        }
    }

    #[cold]
    fn reject(&self, w: &Worker<'_>, reason: &dyn Display) {
        let target = self.pieces().target();
        w.fail_record(target.operator, Failure::of(target.data_error(reason)));
    }

    fn find_folder(&mut self, name: &dyn Display) -> Result<usize, String> {
        self.name.clear();
        write!(self.name, "{name}").map_err(|cause| cause.to_string())?;
        if let Some(&index) = self.by_name.get(&self.name) {
            return Ok(index);
        }
        self.folders.push((folder_name(&self.name)?, B::default()));
        self.by_name.insert(self.name.clone(), self.folders.len() - 1);
        self.folders_size += FOLDER_COST + 2 * self.name.len();
        Ok(self.folders.len() - 1)
    }

    fn folder_grew(&mut self, w: &Worker<'_>, index: usize, growth: usize) {
        self.folders_size += growth;
        let (folder, batch) = &mut self.folders[index];
        if batch.size() >= self.full {
            self.folders_size -= batch.size();
            let (folder, batch) = (folder.clone(), take(batch));
            self.send(w, folder, batch);
        } else if self.folders_size >= self.delivery.allowance() {
            self.send_all(w);
        }
    }

    #[inline(never)]
    fn send_plain(&mut self, w: &Worker<'_>) {
        let batch = take(&mut self.plain);
        self.plain = B::recycle(self.send(w, String::new(), batch));
    }

    fn send_all(&mut self, w: &Worker<'_>) {
        if self.plain.size() > 0 {
            self.send_plain(w);
        }
        for (folder, batch) in take(&mut self.folders) {
            self.send(w, folder, batch);
        }
        self.by_name.clear();
        self.folders_size = 0;
    }

    /// Returns a buffer that is no longer needed.
    fn send(&mut self, w: &Worker<'_>, folder: String, batch: B) -> Vec<u8> {
        if batch.size() == 0 || w.stopped() {
            return Vec::new();
        }
        match batch.encode(&self.codec) {
            Ok(bytes) => self.delivery.send(w, folder, bytes),
            Err(reason) => {
                w.fail(self.pieces().target().data_error(reason));
                Vec::new()
            }
        }
    }

    pub(crate) fn end_task(&mut self, w: &Worker<'_>) {
        if self.delivery.is_ordered() {
            self.send_all(w);
            self.delivery.end_task(w);
        }
    }

    pub(crate) fn finish(&mut self, w: &Worker<'_>) {
        self.send_all(w);
        self.delivery.finish(w);
    }
}

/// Adds the calls of generated code to a writer that has `batches` and a method `add`.
macro_rules! writer_calls {
    ($bound:path) => {
        /// Writes one record.
        #[inline]
        pub fn write<T: $bound + ?Sized>(&mut self, w: &Worker<'_>, record: &T) {
            self.add(w, None, record);
        }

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

        /// Ends the worker's current task.
        pub fn end_task(&mut self, w: &Worker<'_>) {
            self.batches.end_task(w);
        }

        /// Writes what is left.
        pub fn finish(mut self, w: &Worker<'_>) {
            self.batches.finish(w);
        }
    };
}
pub(crate) use writer_calls;
