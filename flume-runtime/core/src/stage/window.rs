//! Lets a runner read a part of a source's files by itself, so that its results can be saved.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A file's number in its source, and an offset in it: a byte of text, or a row of a table.
pub type Place = (usize, u64);

/// The offset of the end of any file.
pub const END_OF_FILE: u64 = u64::MAX;

/// The offsets of `file` that are among `places`, unless it lies outside them.
pub fn offsets_within(Range { start, end }: &Range<Place>, file: usize) -> Option<Range<u64>> {
    let from = if file == start.0 { start.1 } else { 0 };
    let to = if file == end.0 { end.1 } else { END_OF_FILE };
    (start.0..=end.0).contains(&file).then_some(from..to)
}

/// The stretch of a source that some workers read. A task that reaches beyond it is cut short.
#[derive(Clone, Serialize, Deserialize)]
pub struct Window {
    pub stage: u32,
    /// Its place among the stage's windows, of which there are `count`.
    pub number: usize,
    pub count: usize,
    pub places: Range<Place>,
}

impl Window {
    /// The offsets of `file` that are in it, if any are.
    #[must_use]
    pub fn offsets(&self, file: usize) -> Option<Range<u64>> {
        offsets_within(&self.places, file)
    }
}

/// The files of a source. A file's records follow from its version and the settings alone.
pub struct SourceFiles<'a> {
    pub settings: u128,
    pub files: Vec<SourceFile>,
    /// Gives the offset at which a task starts in a file that it reads.
    pub offset_of: Box<dyn Fn(usize, u64) -> u64 + 'a>,
}

pub struct SourceFile {
    pub name: String,
    pub version: u128,
    pub bytes: u64,
    /// The tasks that read it. The first and the last may read other files too.
    pub tasks: Range<u64>,
    /// Whether reading can start at any offset.
    pub is_divisible: bool,
}

impl SourceFiles<'_> {
    /// See [`super::Splits::fingerprint`].
    #[must_use]
    pub fn fingerprint(&self) -> Vec<u8> {
        let versions = self.files.iter().map(|file| file.version);
        versions.chain([self.settings]).flat_map(u128::to_le_bytes).collect()
    }
}
