//! An opened source of text: its files, and how tasks share them.

use flume_core::Result;
use flume_core::options::RunnerKind;
use flume_core::record::Description;
use flume_core::stage::{Failure, Run};
use serde::{Deserialize, Serialize};

use super::block::Block;
use super::preamble::{Preamble, TextFormat};
use super::stream::Stream;
use flume_io::Compression;
use flume_io::source::partition::may_match;
use flume_io::source::pruning::Records;
use flume_io::source::settings::{Request, Settings};
use flume_io::source::tiling::{Tiling, split_size};
use flume_io::store::access::InputFile;
use flume_io::store::partition::PartitionColumn;

const LEAST_SPLIT: u64 = 1 << 10;
/// How much larger than its file a compressed text is taken to be.
const EXPANSION: u64 = 4;

#[derive(Serialize, Deserialize)]
pub(crate) struct TextFiles {
    pub(crate) files: Vec<InputFile>,
    pub(crate) tiling: Tiling,
    pub(crate) settings: Settings,
    /// A stream longer than this is passed from task to task. One task reads a shorter one whole.
    pub(super) relay_above: u64,
    /// Whether records have several lines, so that where one starts is known only from those before.
    pub(crate) has_long_records: bool,
    pub(super) operator: u32,
}

/// How a format whose records have columns treats folders named `key=value`.
pub(crate) struct Folders<'a> {
    pub(crate) record: &'a Description,
    /// Whether the format's options change the meaning of a value, which then rules nothing out.
    pub(crate) is_respelled: &'a (dyn Fn(&str) -> bool + Sync),
    /// The names of a file's own columns, if it shows them.
    pub(crate) own_columns: &'a (dyn Fn(&FirstRecord) -> Option<Vec<String>> + Sync),
    pub(crate) takes_outer_folders: bool,
}

impl Folders<'_> {
    fn select(
        &self,
        request: &Request,
        format: &dyn TextFormat,
        run: &Run,
        operator: u32,
    ) -> Result<Vec<InputFile>> {
        request.check()?;
        let Self { record, is_respelled, own_columns, takes_outer_folders } = *self;
        let may_match = |folders: &[PartitionColumn]| {
            let plain = folders.iter().filter(|c| !c.value.as_deref().is_some_and(is_respelled));
            let may_match = |predicate| may_match(predicate, &plain.cloned().collect::<Vec<_>>());
            request.predicate.as_ref().is_none_or(may_match)
        };
        let own_columns = &|file: &InputFile| {
            own_columns(&FirstRecord::read(file, &request.settings, format).ok()?)
        };
        let records = Records { record, own_columns, takes_outer_folders };
        request.selection.resolve_where(run, operator, &may_match, records)
    }
}

impl TextFiles {
    /// Finds the files.
    pub(crate) fn open(
        request: Request,
        format: &dyn TextFormat,
        folders: Option<Folders<'_>>,
        run: &Run,
        operator: u32,
    ) -> Result<Self, Failure> {
        let files = match folders {
            None => request.resolve(run, operator)?,
            Some(folders) => (folders.select(&request, format, run, operator))
                .map_err(|error| Failure::of(error.blaming(operator)))?,
        };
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
        Ok(Self { files, tiling, settings, relay_above, has_long_records: false, operator })
    }

    /// The start of the first file that has one. If that cannot be read, it fails the job later.
    pub(crate) fn first_record(
        &self,
        format: &dyn TextFormat,
    ) -> Option<(FirstRecord, &InputFile)> {
        let file = self.files.iter().find(|file| file.len > 0 && file.pipe.is_none())?;
        Some((FirstRecord::read(file, &self.settings, format).ok()?, file))
    }

    /// About how much text there is. A pipe may have any amount.
    pub(crate) fn size_hint(&self) -> u64 {
        let size = |file: &InputFile| match self.settings.compression_of(file) {
            _ if file.pipe.is_some() => u64::MAX,
            Compression::None => file.len,
            _ => file.len * EXPANSION,
        };
        self.files.iter().map(size).fold(0, u64::saturating_add)
    }

    /// Why one file, which is all or most of the input, is read by one thread at a time.
    pub(crate) fn why_unsplit(&self) -> Option<String> {
        let file = self.files.iter().max_by_key(|file| file.len)?;
        let cause = match self.settings.compression_of(file) {
            _ if self.files.len() > 1 && file.len <= self.relay_above => return None,
            _ if file.pipe.is_some() => "is a pipe",
            Compression::None if self.has_long_records => "has records of several lines",
            Compression::None if self.settings.is_lossy => "is read with `.lossy()`",
            Compression::None => self.settings.encoding.as_ref().map(|_| "has an `.encoding`")?,
            _ => "is compressed",
        };
        Some(format!("{} {cause}, so it cannot be split", file.name()))
    }

    /// Whether `file` cannot be read by range. Some that seem empty, as in `/proc`, are not.
    pub(crate) fn is_stream(&self, file: &InputFile) -> bool {
        file.len == 0
            || self.has_long_records
            || self.settings.is_lossy
            || self.settings.encoding.is_some()
            || self.settings.compression_of(file) != Compression::None
    }
}

/// The start of one file, read before any task is.
pub(crate) struct FirstRecord {
    pub(crate) preamble: std::sync::Arc<Preamble>,
    /// At least one whole record, if the file has any.
    pub(crate) block: Block,
}

impl FirstRecord {
    pub(crate) fn read(
        file: &InputFile,
        settings: &Settings,
        format: &dyn TextFormat,
    ) -> Result<Self> {
        let mut stream = Stream::open(file, file.stream()?, settings, format)?;
        let mut block = Block::default();
        let read =
            stream.read(&mut block, LEAST_SPLIT as usize, u64::MAX, settings.max_record_size, None);
        read.map_err(|cause| file.unreadable(cause))?;
        block.use_line_feeds();
        Ok(Self { preamble: stream.preamble, block })
    }
}

/// Implements `Splits` for a source with the fields `text: TextFiles` and `format`.
macro_rules! text_source {
    ($source:ty) => {
        impl flume_core::stage::Splits for $source {
            fn task_count(&self) -> Option<u64> {
                Some(self.text.tiling.task_count())
            }

            fn bytes(&self) -> Option<u64> {
                Some(self.text.files.iter().map(|file| file.len).sum())
            }

            fn size_hint(&self) -> Option<u64> {
                Some(self.text.size_hint())
            }

            fn why_unsplit(&self) -> Option<String> {
                self.text.why_unsplit()
            }

            fn files(&self) -> Option<flume_core::stage::SourceFiles<'_>> {
                let text = &self.text;
                let settings = (&text.settings, text.has_long_records, &self.format);
                text.tiling.files(&text.files, &settings, |file| !text.is_stream(file))
            }
        }
    };
}
pub(crate) use text_source;
