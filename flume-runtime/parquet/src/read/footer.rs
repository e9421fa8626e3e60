//! The footers of a source's files, and errors from decoding a file.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, Weak};

use flume_core::stage::Blame;
use flume_core::{Error, ErrorKind, Result, lock};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};

use super::private_fields;
use super::ranges::Ranges;
use flume_io::store::access::{Handle, InputFile};

/// Runs `work` on the contents of `file`. The library panics on some damaged input.
pub(super) fn decode<T>(
    file: &InputFile,
    work: impl FnOnce() -> parquet::errors::Result<T>,
) -> Result<T> {
    let reason = match Blame::catch(work) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(ParquetError::External(cause))) if cause.is::<io::Error>() => {
            return Err(file.unreadable(cause));
        }
        Ok(Err(ParquetError::General(reason))) => reason,
        Ok(Err(other)) => other.to_string(),
        Err(panic) => format!("it is damaged ({panic})"),
    };
    Err(Error::new(
        ErrorKind::Data,
        format_args!("cannot read {} as Parquet: {reason}", file.shown.display()),
    ))
}

pub(super) fn read_footer(file: &InputFile) -> Result<ParquetMetaData> {
    if file.version.is_none() {
        return Err(file.unreadable("Parquet is read from its end, so it cannot come from a pipe"));
    }
    parse(file, &Arc::new(file.open()?))
}

fn parse(file: &InputFile, handle: &Arc<Handle>) -> Result<ParquetMetaData> {
    let whole = Ranges::new(handle, 0..file.len, 0);
    decode(file, || ParquetMetaDataReader::new().parse_and_finish(&whole)).or_else(|error| {
        let Some(mended) = without_private_fields(&whole) else { return Err(error) };
        decode(file, || ParquetMetaDataReader::decode_metadata(&mended))
    })
}

fn without_private_fields(whole: &Ranges) -> Option<Vec<u8>> {
    let end = whole.len().checked_sub(8)?;
    let tail = whole.get_bytes(end, 8).ok()?;
    let len = u32::from_le_bytes(tail.strip_suffix(b"PAR1")?.try_into().ok()?);
    private_fields::renumber(&whole.get_bytes(end.checked_sub(len.into())?, len as usize).ok()?)
}

pub(super) fn column_names(footer: &ParquetMetaData) -> Vec<&str> {
    footer.file_metadata().schema().get_fields().iter().map(|field| field.name()).collect()
}

/// Lets threads share each footer, since a wide table's can take many megabytes.
#[derive(Default)]
pub(super) struct Footers {
    in_use: Mutex<HashMap<usize, Arc<Mutex<Weak<ParquetMetaData>>>>>,
    /// Footers that were read when the source was opened, and the memory that they take.
    kept: Mutex<(Vec<Arc<ParquetMetaData>>, usize)>,
}

impl Footers {
    /// Spares a second read of the footer of the file `number`, if all kept fit in `allowance`.
    pub(super) fn keep(&self, number: usize, footer: ParquetMetaData, allowance: usize) {
        let (kept, size) = &mut *lock(&self.kept);
        if *size + footer.memory_size() <= allowance {
            *size += footer.memory_size();
            let footer = Arc::new(footer);
            lock(&self.in_use).insert(number, Arc::new(Mutex::new(Arc::downgrade(&footer))));
            kept.push(footer);
        }
    }

    pub(super) fn get(
        &self,
        number: usize,
        file: &InputFile,
        handle: &Arc<Handle>,
    ) -> Result<Arc<ParquetMetaData>> {
        let slot = Arc::clone(lock(&self.in_use).entry(number).or_default());
        let mut slot = lock(&slot);
        let footer = slot.upgrade().map_or_else(|| parse(file, handle).map(Arc::new), Ok)?;
        *slot = Arc::downgrade(&footer);
        Ok(footer)
    }
}
