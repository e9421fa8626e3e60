//! `write_parquet`.
//!
//! A record need only be `Serialize`, so the schema is learned from the values. Each worker
//! encodes its batches as small Parquet files, whose schemas may lack what was always null in
//! them. [`stitch`] then copies their columns into files that share one schema.

mod leaf;
mod rewrite;
mod schema;
mod shred;
mod stitch;
mod tree;

use std::fmt::Display;
use std::path::Path;

use serde::{Deserialize, Serialize};
pub(crate) use stitch::{finish_pieces, join};

use self::tree::Columns;
use crate::compression::Compression;
use crate::sink::Outputs;
use crate::sink::batches::{Batches, writer_calls};
use crate::sink::target::{Format, Request, Target, request_options};
use flume_core::stage::{Failure, Run, Worker};
use flume_core::types::Witness;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    compression: Compression,
    header: Option<Vec<String>>,
    /// The columns of a file with no records, if there is no header.
    fields: Vec<String>,
}

impl Settings {
    fn properties(&self) -> parquet::file::properties::WriterPropertiesPtr {
        use parquet::basic::Compression as Codec;
        let codec = match self.compression {
            Compression::None => Codec::UNCOMPRESSED,
            Compression::Gzip => Codec::GZIP(Default::default()),
            Compression::Zstd => Codec::ZSTD(Default::default()),
            Compression::Snappy => Codec::SNAPPY,
        };
        let builder = parquet::file::properties::WriterProperties::builder();
        let by_chunk = parquet::file::properties::EnabledStatistics::Chunk;
        let builder = builder.set_statistics_enabled(by_chunk).set_offset_index_disabled(true);
        builder.set_compression(codec).build().into()
    }
}

/// The options of `write_parquet`.
pub struct ParquetSink {
    request: Request,
    header: Option<Vec<String>>,
    fields: Vec<&'static str>,
}

impl ParquetSink {
    /// A sink on `path`.
    pub fn new(path: &(impl AsRef<Path> + ?Sized)) -> Self {
        Self { request: Request::new(path.as_ref()), header: None, fields: Vec::new() }
    }

    request_options!();

    /// Names the columns.
    #[must_use]
    pub fn header(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.header = Some(names.into_iter().map(|name| name.as_ref().to_owned()).collect());
        self
    }

    /// Names the columns of a file that gets no record.
    #[must_use]
    pub fn fields(mut self, fields: Option<&'static [&'static str]>) -> Self {
        self.fields = fields.unwrap_or_default().to_vec();
        self
    }

    /// Gives the record's description, if its type has one.
    #[must_use]
    pub fn described(mut self, record: Option<&'static flume_core::record::Description>) -> Self {
        let fields = record.and_then(|record| record.fields()).unwrap_or_default();
        self.fields = fields.iter().map(|field| field.name).collect();
        self
    }

    /// Checks the path and prepares its staging.
    pub fn open<T>(self, run: &Run, operator: u32, _: Witness<T>) -> Result<ParquetFile, Failure> {
        self.try_open(run, operator).map_err(|error| Failure::of(error.blaming(operator)))
    }

    fn try_open(self, run: &Run, operator: u32) -> flume_core::Result<ParquetFile> {
        let Self { request, header, fields } = self;
        let names = header.as_deref().unwrap_or_default();
        if let Some(at) = (0..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Err(request.refuse(format_args!("`.header(..)` has `{}` twice", names[at])));
        }
        let settings = Settings {
            compression: request.chosen_compression()?.unwrap_or(Compression::Snappy),
            header,
            fields: fields.iter().map(|&field| field.to_owned()).collect(),
        };
        let format = Format::Parquet(settings.clone());
        let target = run.attached::<Outputs>().open(
            &run.context,
            operator,
            &request,
            format,
            "parquet".into(),
        )?;
        Ok(ParquetFile { target, settings })
    }
}

/// An opened `write_parquet`.
#[derive(Serialize, Deserialize)]
pub struct ParquetFile {
    target: Target,
    settings: Settings,
}

impl ParquetFile {
    /// One worker's end of the sink.
    #[must_use]
    pub fn writer(&self, w: &Worker<'_>, ordered: bool) -> ParquetWriter {
        ParquetWriter { batches: Batches::new(w, &self.target, self.settings.clone(), ordered) }
    }
}

/// One worker's end of `write_parquet`.
pub struct ParquetWriter {
    batches: Batches<Columns>,
}

impl ParquetWriter {
    writer_calls!(Serialize);

    #[inline]
    fn add<T: Serialize + ?Sized>(&mut self, w: &Worker<'_>, name: Option<&dyn Display>, row: &T) {
        self.batches.add(w, name, |columns| shred::record(columns, row));
    }
}
