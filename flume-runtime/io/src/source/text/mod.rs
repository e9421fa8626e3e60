//! Turns text files into blocks of whole records, for lines, CSV and JSON Lines alike.
//!
//! A plain UTF-8 file is read by range. A split takes each record that follows a line ending
//! within it, so it skips a part of a record at its start and reads on past its end. Any other
//! file is a stream, which tasks decode in turn and then parse at the same time.

mod block;
mod blocks;
mod framing;
mod layout;
mod ranged;
mod stream;
mod transcode;

use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use block::Block;
pub(crate) use blocks::Blocks;
pub(crate) use framing::{Framing, State};
pub(crate) use layout::{Flaw, Head, Layout, NOT_UTF8};

use super::settings::{Request, Settings};
use super::tiling::{Tiling, split_size};
use crate::Compression;
use crate::formats::csv::read::Dialect;
use crate::store::access::InputFile;
use flume_core::Result;
use flume_core::options::RunnerKind;
use flume_core::stage::{Failure, Run};

pub(crate) const MAX_RECORD_SIZE: usize = 64 << 20;
const LEAST_SPLIT: u64 = 1 << 10;
/// How much larger than its file a compressed text is taken to be.
const EXPANSION: u64 = 4;

#[derive(Serialize, Deserialize)]
pub(crate) enum Format {
    Lines,
    Jsonl { max_depth: usize },
    Csv(Dialect),
}

/// An opened source of text.
#[derive(Serialize, Deserialize)]
pub(crate) struct TextFiles {
    pub(crate) files: Vec<InputFile>,
    pub(crate) tiling: Tiling,
    pub(crate) settings: Settings,
    pub(crate) format: Format,
    /// A stream longer than this is passed from task to task. One task reads a shorter one whole.
    relay_above: u64,
    operator: u32,
    #[serde(skip)]
    has_been_read: AtomicBool,
}

impl TextFiles {
    pub(crate) fn open(
        mut request: Request,
        format: Format,
        run: &Run,
        operator: u32,
    ) -> Result<Self, Failure> {
        let files = request.resolve(run).map_err(|error| Failure::of(error.blaming(operator)))?;
        let (settings, options) = (request.settings, &run.context.options);
        let split = split_size(options, &files, LEAST_SPLIT);
        // Streams that are each less than a thread's share are better decoded side by side.
        let share = files.iter().map(|file| file.len).sum::<u64>() / options.threads as u64;
        let is_local = matches!(options.runner, RunnerKind::Local);
        let relay_above = if is_local { share + share / 4 } else { u64::MAX };
        let weights = files.iter().map(|file| match settings.compression_of(file) {
            Compression::None => file.len,
            _ if file.len > relay_above => file.len * EXPANSION,
            _ => split.min(file.len * EXPANSION),
        });
        let tiling = Tiling::new(weights, split);
        let has_been_read = AtomicBool::new(false);
        Ok(Self { files, tiling, settings, format, relay_above, operator, has_been_read })
    }

    /// Whether `file` cannot be read by range. Some that seem empty, as in `/proc`, are not.
    fn is_stream(&self, file: &InputFile) -> bool {
        file.len == 0
            || self.settings.encoding.is_some()
            || self.settings.compression_of(file) != Compression::None
    }

    /// Notes that a stage has begun to read, and tells whether one did before.
    fn begin_reading(&self) -> bool {
        self.has_been_read.swap(true, Ordering::SeqCst)
    }
}

/// Implements `Splits` for a wrapper of [`TextFiles`].
macro_rules! text_source {
    ($source:ty) => {
        impl flume_core::stage::Splits for $source {
            fn task_count(&self) -> Option<u64> {
                Some(self.0.tiling.task_count())
            }

            fn bytes(&self) -> Option<u64> {
                Some(self.0.files.iter().map(|file| file.len).sum())
            }

            fn fingerprint(&self) -> Option<Vec<u8>> {
                let settings = (&self.0.settings, &self.0.format);
                $crate::source::paths::fingerprint(&self.0.files, &settings)
            }
        }
    };
}
pub(crate) use text_source;
