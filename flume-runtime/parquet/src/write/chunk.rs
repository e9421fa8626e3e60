//! Encodes one column of a row group as pages.

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;

use bytes::Bytes;
use flume_core::record::DataType;
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::leaf::Leaf;
use super::tree::{Kind, Node};
use crate::encoding::{bit_width, hybrid};
use flume_io::Compression;

/// A page ends with the first row after it has this many bytes or entries.
const PAGE_BYTES: usize = 512 << 10;
const PAGE_ENTRIES: usize = 32 << 10;

/// One column of a row group, before it is encoded.
pub(super) struct RawChunk {
    defs: Vec<u8>,
    reps: Vec<u8>,
    leaf: Leaf,
}

pub(super) struct EncodedChunk {
    pub(super) bytes: Bytes,
    pub(super) metadata: ColumnChunkMetaData,
}

/// Takes a chunk from `node` for each leaf of `wanted`, which is its type or a completion of it.
pub(super) fn take_chunks(node: &mut Node, wanted: &DataType, chunks: &mut Vec<RawChunk>) {
    match (wanted, node.kind) {
        (DataType::Leaf(_), Kind::Leaf) => {
            let (defs, reps) = (std::mem::take(&mut node.defs), std::mem::take(&mut node.reps));
            chunks.push(RawChunk { defs, reps, leaf: std::mem::take(&mut node.leaf) });
        }
        (DataType::List(entry), Kind::List) => take_chunks(&mut node.children[0], entry, chunks),
        (DataType::Map(key, value), Kind::Map) => {
            node.children
                .iter_mut()
                .zip([key, value])
                .for_each(|(child, wanted)| take_chunks(child, wanted, chunks));
        }
        (DataType::Struct(fields), Kind::Struct) if !node.children.is_empty() => {
            node.children
                .iter_mut()
                .zip(fields)
                .for_each(|(child, (_, wanted))| take_chunks(child, wanted, chunks));
        }
        _ => wanted.clone().each_leaf("", &mut |_, _| {
            let defs = node.defs.iter().map(|&def| def.min(node.def.saturating_sub(1))).collect();
            chunks.push(RawChunk { defs, reps: node.reps.clone(), leaf: Leaf::default() });
        }),
    }
}

/// Takes the level of each field in `required` out of the leaves below it.
pub(super) fn drop_required_levels(
    node: &mut Node,
    required: &BTreeSet<String>,
) -> Result<(), String> {
    fn lower(node: &mut Node, from: u8) {
        node.defs.iter_mut().for_each(|def| *def -= u8::from(*def >= from));
        node.def -= 1;
        node.children.iter_mut().for_each(|child| lower(child, from));
    }
    if required.contains(&node.path) {
        let mut levels = &*node;
        while matches!(levels.kind, Kind::List | Kind::Map) {
            levels = &levels.children[0];
        }
        if levels.defs.contains(&(node.def - 1)) {
            let path = &node.path;
            return Err(format!(
                "a new row has no value for `{path}`, which the table declares NOT NULL"
            ));
        }
        lower(node, node.def);
    }
    node.children.iter_mut().try_for_each(|child| drop_required_levels(child, required))
}

impl RawChunk {
    pub(super) fn encode(
        mut self,
        column: ColumnDescPtr,
        compression: Compression,
    ) -> Result<EncodedChunk> {
        let (physical, max_def, max_rep) =
            (column.physical_type(), column.max_def_level() as u8, column.max_rep_level() as u8);
        self.reps.resize(if max_rep > 0 { self.defs.len() } else { 0 }, 0);
        let (dictionary, mut output) = (self.leaf.dictionary(), TrackedWrite::new(Vec::new()));
        let (mut pages, mut plain, mut uncompressed) =
            (SerializedPageWriter::new(&mut output), Vec::new(), 0);
        let mut write = |page: Page, size: usize| {
            let written = pages.write_page(CompressedPage::new(page, size))?;
            uncompressed += written.uncompressed_size as i64;
            Result::<_>::Ok(written.bytes_written as i64)
        };
        let mut data_offset = 0;
        if let Some(entries) = dictionary.as_ref().map(|dictionary| &dictionary.entries) {
            entries.write_plain(0..entries.len(), physical, &mut plain);
            let (buf, num_values) = (compress(&plain, compression)?, entries.len() as u32);
            data_offset = write(
                Page::DictionaryPage {
                    buf,
                    num_values,
                    encoding: Encoding::PLAIN,
                    is_sorted: false,
                },
                plain.len(),
            )?;
        }
        let encoding =
            if dictionary.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
        let (mut entries, mut values) = (0..0, 0..0);
        while entries.end < self.defs.len() {
            (entries, values) =
                self.next_page(entries.end, values.end, max_def, dictionary.is_some());
            plain.clear();
            if max_rep > 0 {
                write_levels(&self.reps[entries.clone()], max_rep, &mut plain);
            }
            write_levels(&self.defs[entries.clone()], max_def, &mut plain);
            match &dictionary {
                _ if self.leaf.len() == 0 => {}
                None => self.leaf.write_plain(values.clone(), physical, &mut plain),
                Some(dictionary) => {
                    let width = bit_width(dictionary.entries.len() as u32 - 1).max(1);
                    plain.push(width as u8);
                    hybrid::encode(&dictionary.codes[values.clone()], width, &mut plain);
                }
            }
            let (buf, num_values, levels) =
                (compress(&plain, compression)?, entries.len() as u32, Encoding::RLE);
            let page = Page::DataPage {
                buf,
                num_values,
                encoding,
                def_level_encoding: levels,
                rep_level_encoding: levels,
                statistics: None,
            };
            write(page, plain.len())?;
        }
        let (bytes, nulls) = (output.into_inner()?, (self.defs.len() - self.leaf.len()) as u64);
        let metadata = ColumnChunkMetaData::builder(column)
            .set_compression_codec(codec(compression))
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
            .set_num_values(self.defs.len() as i64)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(uncompressed)
            .set_dictionary_page_offset(dictionary.is_some().then_some(0))
            .set_data_page_offset(data_offset)
            .set_statistics(
                dictionary
                    .as_ref()
                    .map_or(&self.leaf, |dictionary| &dictionary.entries)
                    .statistics(physical, nulls),
            );
        Ok(EncodedChunk { bytes: bytes.into(), metadata: metadata.build()? })
    }

    /// The entries and the values of the page that starts at `entry` and `value`.
    fn next_page(
        &self,
        entry: usize,
        value: usize,
        max_def: u8,
        is_coded: bool,
    ) -> (Range<usize>, Range<usize>) {
        let mut count = PAGE_ENTRIES;
        loop {
            let end = self.defs.len().min(entry + count);
            let end = end + self.reps.iter().skip(end).take_while(|&&rep| rep > 0).count();
            let values = value
                ..value
                    + self.defs[entry..end]
                        .iter()
                        .map(|&def| u32::from(def == max_def))
                        .sum::<u32>() as usize;
            if is_coded
                || count == 1
                || values.is_empty()
                || self.leaf.size_of(values.clone()) <= PAGE_BYTES
            {
                return (entry..end, values);
            }
            count /= 2;
        }
    }
}

fn write_levels(levels: &[u8], max: u8, to: &mut Vec<u8>) {
    let (start, width) = (to.len() + 4, bit_width(max.into()));
    to.resize(start, 0);
    if levels.iter().fold(true, |all, &level| all & (level == levels[0])) {
        hybrid::encode_repeated(levels[0].into(), levels.len(), width, to);
    } else {
        hybrid::encode(&levels.iter().map(|&level| level.into()).collect::<Vec<_>>(), width, to);
    }
    let len = (to.len() - start) as u32;
    to[start - 4..start].copy_from_slice(&len.to_le_bytes());
}

fn codec(compression: Compression) -> CompressionCodec {
    match compression {
        Compression::Gzip => CompressionCodec::GZIP,
        Compression::Zstd => CompressionCodec::ZSTD,
        Compression::Snappy => CompressionCodec::SNAPPY,
        _ => CompressionCodec::UNCOMPRESSED,
    }
}

fn compress(page: &[u8], compression: Compression) -> Result<Bytes> {
    Ok(Bytes::from(match codec(compression) {
        CompressionCodec::SNAPPY => snap::raw::Encoder::new().compress_vec(page)?,
        CompressionCodec::ZSTD => zstd::bulk::compress(page, zstd::DEFAULT_COMPRESSION_LEVEL)?,
        CompressionCodec::GZIP => {
            let mut member = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            member.write_all(page)?;
            member.finish()?
        }
        _ => page.to_vec(),
    }))
}
