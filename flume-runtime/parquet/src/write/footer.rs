//! Writes a file's footer, of parts that the library encodes in Thrift's compact protocol.
//!
//! The library's own writer will not do, for two reasons:
//!
//! - It holds the metadata of all row groups, which is a megabyte for each if rows are wide.
//! - It gives floats and INT96 newer orders than `TYPE_ORDER`. Readers from before those orders,
//!   such as Polars 1.41 and DataFusion 47, refuse the whole file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flume_core::record::{DataType, LeafType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::properties::DEFAULT_CREATED_BY;
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, TypePtr};

use crate::annotations::Annotations;
use crate::encoding::hybrid::write_varint;
use crate::types::{JSON_COLUMNS, file_schema};

pub(super) const MAGIC: &[u8] = b"PAR1";
/// A file ends with the length of its footer and the magic bytes.
pub(super) const TAIL: usize = size_of::<u32>() + MAGIC.len();

/// A union whose field number 1 is an empty struct. The number is the first byte's high half.
const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
/// The header of the field that lists the row groups, and that of a list of structs whose length
/// follows. A length below 15 goes in the high half instead.
const ROW_GROUPS_FIELD: u8 = 0x19;
const LONG_LIST: u8 = 0xfc;
/// Row groups' metadata beyond this goes to disk.
const MAX_HELD: usize = 256 << 10;

/// All that a footer says besides where the rows are.
pub(super) struct FileType {
    pub(super) row: DataType,
    annotations: Annotations,
    metadata: BTreeMap<String, String>,
    has_json_as_text: bool,
    /// The paths of the fields that are not optional.
    pub(super) required: BTreeSet<String>,
}

impl FileType {
    pub(super) fn new(
        row: DataType,
        annotations: &Annotations,
        metadata: BTreeMap<String, String>,
    ) -> Self {
        let annotations = annotations.holding_for(row.fields());
        Self { annotations, row, metadata, has_json_as_text: false, required: BTreeSet::new() }
    }

    /// For a table that declares JSON to be text, since Polars then refuses a file that does not.
    /// It says nothing else, as a reader that went by that would not find the table's types.
    pub(super) fn with_common_types(row: DataType, required: BTreeSet<String>) -> Self {
        let mut paths = row.leaves();
        paths.retain(|_, leaf| *leaf == LeafType::Json);
        let paths = serde_json::json!(Vec::from_iter(paths.into_keys()));
        let listed = paths.get(0).map(|_| (JSON_COLUMNS.to_owned(), paths.to_string()));
        let file = Self::new(row, &Annotations::default(), BTreeMap::from_iter(listed));
        Self { has_json_as_text: true, required, ..file }
    }

    fn schema(&self) -> Result<TypePtr> {
        let mut row = self.row.clone();
        row.each_leaf("", &mut |_, leaf| {
            if self.has_json_as_text && *leaf == LeafType::Json {
                *leaf = LeafType::Text;
            }
        });
        file_schema(&row, &self.annotations, &self.required)
    }

    /// Whether the type of its rows is all that it says.
    pub(super) fn is_plain(&self) -> bool {
        self.annotations.is_empty() && self.metadata.is_empty()
    }
}

pub(super) struct Footer {
    schema: SchemaDescPtr,
    /// The footer of a file with no rows, and where the count of rows is in it.
    empty: Vec<u8>,
    rows_at: usize,
    /// What follows the row groups in the finished footer.
    end: Vec<u8>,
    rows: u64,
    groups: u64,
    held: Vec<u8>,
    spilled: Option<File>,
    spill_folder: Option<PathBuf>,
}

impl Footer {
    /// The footer for a file at `path`, beside which it may spill, or else for one in memory.
    pub(super) fn new(file: &FileType, path: Option<&Path>) -> Result<Self> {
        let schema = Arc::new(SchemaDescriptor::new(file.schema()?));
        let empty = encode(&schema, Vec::new(), Vec::new())?;
        let key_values = file.annotations.key_values(file.row.fields(), &file.metadata);
        let end = if key_values.is_empty() {
            empty.clone()
        } else {
            encode(&schema, Vec::new(), key_values)?
        };
        let spill_folder = path.and_then(Path::parent).map(Path::to_owned);
        let (rows_at, rows, groups, held, spilled) = Default::default();
        let mut footer =
            Self { schema, empty, rows_at, end, rows, groups, held, spilled, spill_folder };
        let created_by = DEFAULT_CREATED_BY.as_bytes();
        let created_at = footer.empty.windows(created_by.len()).rposition(|at| at == created_by);
        // Before that text come the count, an empty list's two bytes, and two of its own field.
        footer.rows_at = created_at.and_then(|at| at.checked_sub(5)).ok_or_else(unexpected)?;
        let is_expected = matches!(footer.empty[footer.rows_at..], [0, ROW_GROUPS_FIELD, ..]);
        footer.end.drain(..footer.rows_at + 3);
        if is_expected { Ok(footer) } else { Err(unexpected()) }
    }

    pub(super) fn schema(&self) -> &SchemaDescPtr {
        &self.schema
    }

    pub(super) fn add(&mut self, group: RowGroupMetaData) -> Result<()> {
        let (rows, size, offset) = (group.num_rows(), group.total_byte_size(), group.file_offset());
        // It is left without a number, which only encryption needs.
        let unnumbered = RowGroupMetaData::builder(group.schema_descr_ptr())
            .set_column_metadata(group.into_builder().take_columns())
            .set_num_rows(rows)
            .set_total_byte_size(size)
            .set_file_offset(offset.unwrap_or_default());
        let alone = encode(&self.schema, vec![unnumbered.build()?], Vec::new())?;
        let group = alone.strip_prefix(&self.before_groups(rows as u64, 1)[..]);
        let group = group.and_then(|rest| rest.strip_suffix(self.after_groups()));
        self.held.extend_from_slice(group.ok_or_else(unexpected)?);
        (self.rows, self.groups) = (self.rows + rows as u64, self.groups + 1);
        if let Some(folder) = self.spill_folder.as_ref().filter(|_| self.held.len() > MAX_HELD) {
            let file = self.spilled.take().map_or_else(|| tempfile::tempfile_in(folder), Ok)?;
            self.spilled.insert(file).write_all(&std::mem::take(&mut self.held))?;
        }
        Ok(())
    }

    /// Ends the file that `to` is writing.
    pub(super) fn write(mut self, to: &mut impl Write) -> Result<()> {
        let (before, mut spilled_len) = (self.before_groups(self.rows, self.groups), 0);
        to.write_all(&before)?;
        if let Some(spilled) = &mut self.spilled {
            spilled.rewind()?;
            spilled_len = io::copy(spilled, to)?;
        }
        self.held.append(&mut self.end);
        use_type_order(&mut self.held, self.schema.num_columns())?;
        let len =
            u32::try_from((before.len() + self.held.len()) as u64 + spilled_len).map_err(|_| {
                ParquetError::General("its footer would take over 4 GB; write to a folder".into())
            })?;
        Ok(to.write_all(&[&self.held[..], &len.to_le_bytes(), MAGIC].concat())?)
    }

    fn before_groups(&self, rows: u64, groups: u64) -> Vec<u8> {
        let mut bytes = self.empty[..self.rows_at].to_vec();
        // A signed number has its sign in the lowest bit.
        write_varint(rows << 1, &mut bytes);
        bytes.push(ROW_GROUPS_FIELD);
        if groups < 15 {
            bytes.push((groups as u8) << 4 | LONG_LIST & 0x0f);
        } else {
            bytes.push(LONG_LIST);
            write_varint(groups, &mut bytes);
        }
        bytes
    }

    fn after_groups(&self) -> &[u8] {
        &self.empty[self.rows_at + 3..]
    }
}

fn encode(
    schema: &SchemaDescPtr,
    groups: Vec<RowGroupMetaData>,
    key_values: Vec<KeyValue>,
) -> Result<Vec<u8>> {
    let key_values = Some(key_values).filter(|pairs| !pairs.is_empty());
    let rows = groups.iter().map(RowGroupMetaData::num_rows).sum();
    let created_by = Some(DEFAULT_CREATED_BY.to_owned());
    let about = FileMetaData::new(1, rows, created_by, key_values, schema.clone(), None);
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(about, groups)).finish()?;
    bytes.truncate(bytes.len() - TAIL);
    Ok(bytes)
}

/// The orders are the last field of a footer, before the byte that ends it.
fn use_type_order(footer: &mut [u8], leaves: usize) -> Result<()> {
    let (_, fields) = footer.split_last_mut().ok_or_else(unexpected)?;
    for order in fields.as_rchunks_mut().1.iter_mut().rev().take(leaves) {
        let [0x1c | 0x2c | 0x3c, 0, 0] = order else { return Err(unexpected()) };
        *order = TYPE_ORDER;
    }
    Ok(())
}

fn unexpected() -> ParquetError {
    ParquetError::General("this version of the `parquet` crate encodes footers in a new way".into())
}
