//! Gives the kernel the log's files through our own stores, with their settings, retries and syncs.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use delta_kernel::arrow::array::RecordBatch;
use delta_kernel::arrow::json::ReaderBuilder;
use delta_kernel::engine::arrow_conversion::TryFromArrow;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::engine::arrow_expression::ArrowEvaluationHandler;
use delta_kernel::engine::{arrow_utils as arrow, reader_options, writer_options};
use delta_kernel::parquet::arrow::ArrowWriter;
use delta_kernel::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReaderBuilder,
};
use delta_kernel::parquet::basic::Compression;
use delta_kernel::parquet::file::properties::WriterProperties;
use delta_kernel::schema::{SchemaRef, StructType};
use delta_kernel::{
    EngineData, EvaluationHandler, FileDataReadResultIterator, FileMeta, FileSlice,
    FilteredEngineData, JsonHandler, KernelError, KernelResult, KernelResultIterator,
    KernelResultIteratorStatic, ParquetFooter, ParquetHandler, PredicateRef, StorageHandler,
};
use flume_core::parallel::try_each;
use flume_io::store::access::InputFile;
use flume_io::store::folder::{Entry, EntryKind, Names};
use flume_io::store::location::Location;
use flume_io::store::{self, IfExists};
use url::Url;

use crate::actions::{encode, locate};

/// Where the kernel is told that every table is, so that our paths need not be URLs.
pub(super) const ROOT: &str = "flume://table/";
const BATCH_ROWS: usize = 8192;
/// How many commits are fetched from a store at once.
const FETCHES: usize = 16;

type Batches = KernelResultIteratorStatic<ArrowEngineData>;

#[derive(Clone)]
pub(super) struct Engine {
    pub(super) root: Arc<Path>,
}

fn failure(path: &Path, cause: io::Error) -> KernelError {
    match cause.kind() {
        io::ErrorKind::NotFound => KernelError::FileNotFound(path.display().to_string()),
        _ => KernelError::IOError(io::Error::other(format!("{}: {cause}", path.display()))),
    }
}

/// With `RUST_BACKTRACE` set, the kernel puts one in its errors' text.
pub(super) fn without_backtrace(error: KernelError) -> KernelError {
    match error {
        KernelError::Backtraced { source, .. } => without_backtrace(*source),
        other => other,
    }
}

fn damaged(file: &Url, cause: impl Into<KernelError>) -> KernelError {
    KernelError::generic(format!("{file} is damaged: {}", without_backtrace(cause.into())))
}

fn unused<T>() -> KernelResult<T> {
    Err(KernelError::unsupported("commits do not go through the kernel"))
}

fn describe(location: Url, entry: &Entry) -> KernelResult<FileMeta> {
    if let EntryKind::Object(object) = &entry.kind {
        return Ok(FileMeta::new(location, object.modified * 1000, object.len));
    }
    let found = entry.path.metadata().map_err(|cause| failure(&entry.path, cause))?;
    let modified = found.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Ok(FileMeta::new(location, modified.unwrap_or_default().as_millis() as i64, found.len()))
}

impl Engine {
    fn path(&self, url: &Url) -> KernelResult<PathBuf> {
        let uri = url.as_str();
        locate(&self.root, uri.strip_prefix(ROOT).unwrap_or(uri)).map_err(KernelError::generic)
    }

    /// A `size` of zero is not known.
    pub(super) fn read(&self, url: &Url, size: u64) -> KernelResult<Bytes> {
        let (path, size) = (self.path(url)?, if size == 0 { self.head(url)?.size } else { size });
        let read = || {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(size as usize)?;
            bytes.resize(size as usize, 0);
            let file = store::of(&path).open(&InputFile::immutable(path.clone(), size, 0))?;
            file.read_at(&mut bytes, 0).map(|()| bytes.into())
        };
        read().map_err(|cause| failure(&path, cause))
    }

    /// Decodes `files` in order, and fetches `at_once` of them when it needs the next.
    fn decode_each(
        &self,
        files: &[FileMeta],
        at_once: usize,
        decode: impl Fn(Bytes, String) -> KernelResult<Batches> + Send + 'static,
    ) -> FileDataReadResultIterator {
        let (engine, waves) = (self.clone(), Vec::from_iter(files.chunks(at_once).map(Vec::from)));
        let fetched = waves.into_iter().flat_map(move |wave| {
            let mut all = Vec::from_iter(wave.into_iter().map(|file| (file, Ok(Bytes::new()))));
            let Ok(()) = try_each(&mut all, at_once, |(file, bytes)| {
                *bytes = engine.read(&file.location, file.size);
                Ok::<_, std::convert::Infallible>(())
            });
            all
        });
        Box::new(fetched.flat_map(move |(FileMeta { location, .. }, bytes)| {
            let open =
                |bytes| decode(bytes, location.to_string()).map_err(|it| damaged(&location, it));
            let (batches, error) = match bytes.and_then(open) {
                Ok(batches) => (Some(batches), None),
                Err(error) => (None, Some(Err(error))),
            };
            let boxed = move |batch: KernelResult<ArrowEngineData>| match batch {
                Ok(batch) => Ok(Box::new(batch) as Box<dyn EngineData>),
                Err(cause) => Err(damaged(&location, cause)),
            };
            batches.into_iter().flatten().map(boxed).chain(error)
        }))
    }
}

impl delta_kernel::Engine for Engine {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        Arc::new(ArrowEvaluationHandler)
    }

    fn storage_handler(&self) -> Arc<dyn StorageHandler> {
        Arc::new(self.clone())
    }

    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        Arc::new(self.clone())
    }

    fn parquet_handler(&self) -> Arc<dyn ParquetHandler> {
        Arc::new(self.clone())
    }
}

impl StorageHandler for Engine {
    /// It leaves out the log's own folders, whose files the kernel reaches only by name.
    fn list_from(&self, start: &Url) -> KernelResult<KernelResultIteratorStatic<FileMeta>> {
        let (folder, first) =
            (start.join(".")?, start.path().rsplit('/').next().unwrap_or_default());
        let path = self.path(&folder)?;
        let mut entries =
            store::of(&path).list(&path, Names::ALL).map_err(|it| failure(&path, it))?;
        entries.retain(|entry| !entry.is_folder() && *entry.name() > *first);
        entries.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        let files =
            entries.into_iter().map(move |it| describe(folder.join(&encode(&it.name()))?, &it));
        // Another tool may be clearing away old commits.
        Ok(Box::new(files.filter(|file| !matches!(file, Err(KernelError::FileNotFound(_))))))
    }

    fn read_files(&self, files: Vec<FileSlice>) -> KernelResult<KernelResultIteratorStatic<Bytes>> {
        let engine = self.clone();
        Ok(Box::new(files.into_iter().map(move |(url, range)| {
            let whole = engine.read(&url, 0)?;
            let within = |at: u64| whole.len().min(at as usize);
            Ok(range.map_or(whole.clone(), |it| whole.slice(within(it.start)..within(it.end))))
        })))
    }

    fn head(&self, url: &Url) -> KernelResult<FileMeta> {
        let path = self.path(url)?;
        let found =
            store::of(&path).find(&path).and_then(|it| Ok(it.ok_or(io::ErrorKind::NotFound)?));
        describe(url.clone(), &found.map_err(|cause| failure(&path, cause))?)
    }

    fn put(&self, url: &Url, data: Bytes, overwrite: bool) -> KernelResult<()> {
        let (path, if_exists) =
            (self.path(url)?, if overwrite { IfExists::Replace } else { IfExists::Fail });
        store::of(&path).put(&path, &data, if_exists).map_err(|cause| failure(&path, cause))
    }

    fn copy_atomic(&self, _: &Url, _: &Url) -> KernelResult<()> {
        unused()
    }

    fn delete(&self, _: &Url) -> KernelResult<()> {
        unused()
    }
}

impl JsonHandler for Engine {
    fn parse_json(
        &self,
        texts: Box<dyn EngineData>,
        schema: SchemaRef,
    ) -> KernelResult<Box<dyn EngineData>> {
        arrow::parse_json(texts, schema)
    }

    fn read_json_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        let stored = Arc::new(arrow::json_arrow_schema(&schema)?);
        let at_once = if Location::is_remote(&self.root) { FETCHES } else { 1 };
        Ok(self.decode_each(files, at_once, move |bytes, name| {
            // It would pass for a commit that changed nothing.
            if bytes.trim_ascii().is_empty() {
                return Err(KernelError::generic("it is empty"));
            }
            let order = arrow::build_json_reorder_indices(&schema)?;
            let lines = ReaderBuilder::new(Arc::clone(&stored)).with_coerce_primitive(true);
            let lines = lines.build(io::Cursor::new(bytes))?;
            Ok(Box::new(lines.map(move |batch| arrow::fixup_json_read(batch?, &order, &name))))
        }))
    }

    fn write_json_file(
        &self,
        _: &Url,
        _: KernelResultIterator<'_, FilteredEngineData>,
        _: bool,
    ) -> KernelResult<u64> {
        unused()
    }
}

impl ParquetHandler for Engine {
    fn read_parquet_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        Ok(self.decode_each(files, 1, move |bytes, name| {
            let footer = ArrowReaderMetadata::load(&bytes, reader_options())?;
            let (schema, (order, mask)) =
                (Arc::clone(&schema), arrow::parquet_read_plan(&schema, &footer)?);
            let mut reader = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, footer);
            if let Some(mask) = mask {
                reader = reader.with_projection(mask);
            }
            Ok(Box::new(reader.with_batch_size(BATCH_ROWS).build()?.map(move |batch| {
                arrow::fixup_parquet_read(batch?, &order, None, Some(&name), Some(&schema))
            })))
        }))
    }

    fn read_parquet_footer(&self, file: &FileMeta) -> KernelResult<ParquetFooter> {
        let footer =
            ArrowReaderMetadata::load(&self.read(&file.location, file.size)?, reader_options());
        let footer = footer.map_err(|cause| damaged(&file.location, cause))?;
        Ok(ParquetFooter { schema: StructType::try_from_arrow(&**footer.schema())?.into() })
    }

    fn write_parquet_file(
        &self,
        url: Url,
        batches: KernelResultIteratorStatic<Box<dyn EngineData>>,
    ) -> KernelResult<u64> {
        let mut writer = None;
        for batch in batches {
            let batch = RecordBatch::from(*ArrowEngineData::try_from_engine_data(batch?)?);
            let writer = match &mut writer {
                Some(writer) => writer,
                None => {
                    let properties =
                        WriterProperties::builder().set_compression(Compression::SNAPPY);
                    let options = writer_options().with_properties(properties.build());
                    writer.insert(ArrowWriter::try_new_with_options(
                        Vec::new(),
                        batch.schema(),
                        options,
                    )?)
                }
            };
            writer.write(&batch)?;
        }
        let bytes =
            writer.ok_or_else(|| KernelError::generic("it would be empty"))?.into_inner()?;
        let size = bytes.len() as u64;
        self.put(&url, bytes.into(), true).map(|()| size)
    }
}
