//! Writes a table's file again, without some of its rows.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use flume_core::record::{DataType, LeafType, Schema};
use flume_core::{Error, ErrorKind, Result, lock};
use flume_io::sink::format::{FileFormat, Piece};

use super::finish::reason;
use super::leaf::Origin;
use super::not_null::NotNull;
use super::row_group;
use super::rows::add_cell;
use super::settings::Settings;
use super::table_columns::TableColumns;
use super::tree::{Columns, Growth, Node, ROW_GROUP_ROWS};
use crate::declared::Declared;
use crate::read::{RowBatch, TableFile};
use crate::types::SHORT_DIGITS;

/// A new file, to which several threads may each add a row group of the old one.
pub struct Rewrite<'a> {
    declared: Vec<&'a Declared>,
    settings: Settings,
    piece: Mutex<Piece>,
}

impl<'a> Rewrite<'a> {
    /// Makes a file of the `declared` columns at `path`, compressed as those of `sink` are.
    pub fn new(sink: &Settings, declared: &'a [Declared], path: PathBuf) -> Self {
        let expected = Declared::row_type(declared);
        let fixed = expected.typed_leaves().into_iter();
        let settings = Settings {
            header: None,
            fixed: fixed.map(|(path, leaf)| (path, (leaf, Origin::Table))).collect(),
            expected,
            source: Arc::new(Schema::default()),
            table_columns: TableColumns::default(),
            has_only_common_types: true,
            not_null: NotNull::of(declared),
            ..sink.clone()
        };
        let mut piece = Piece::default();
        piece.path = path;
        Self { declared: declared.iter().collect(), settings, piece: Mutex::new(piece) }
    }

    /// Adds the rows of a row group whose positions in `file` pass `is_kept`.
    pub fn add(&self, file: &TableFile, group: usize, is_kept: impl Fn(u64) -> bool) -> Result<()> {
        let (mut waiting, mut kept, settings) = (Columns::default(), Vec::new(), &self.settings);
        let misfit = |reason: String| {
            let name = file.input().name();
            Error::new(ErrorKind::Data, format_args!("cannot write {name} again: {reason}"))
        };
        let flush = |columns: Columns| {
            let chunk = row_group::encode(columns, settings).map_err(|it| misfit(reason(it)))?;
            self.append(&chunk).map_err(|cause| Error::io("write a file of the table", cause))
        };
        file.read(group, &self.declared, |batch| {
            kept.clear();
            kept.extend((0..batch.len).filter(|&slot| is_kept(batch.first_row + slot as u64)));
            add_batch(&mut waiting, settings, batch, &kept).map_err(misfit)?;
            if waiting.rows() as u64 >= ROW_GROUP_ROWS || waiting.size >= settings.memory / 2 {
                flush(std::mem::take(&mut waiting))?;
            }
            Ok(())
        })?;
        if waiting.rows() > 0 { flush(waiting) } else { Ok(()) }
    }

    fn append(&self, chunk: &[u8]) -> io::Result<()> {
        let piece = &mut *lock(&self.piece);
        piece.len += chunk.len() as u64;
        File::options().create(true).append(true).open(&piece.path)?.write_all(chunk)
    }

    /// The finished file, unless it got no rows.
    pub fn finish(&self) -> io::Result<Option<Piece>> {
        let piece = std::mem::take(&mut *lock(&self.piece));
        Ok(if piece.len > 0 { self.settings.finish(vec![piece])?.pop() } else { None })
    }
}

/// Copies the `slots` of a batch, which has the columns and types that `settings` expects.
fn add_batch(
    to: &mut Columns,
    settings: &Settings,
    batch: &mut RowBatch<'_>,
    slots: &[usize],
) -> Result<(), String> {
    let growth = &mut Growth { settings, size: to.size };
    if to.root.children.is_empty() {
        to.root.widen(&settings.expected, growth)?;
    }
    let columns = to.root.children.iter_mut().zip(settings.expected.fields());
    for (at, (node, (_, own))) in columns.enumerate() {
        let &DataType::Leaf(leaf_type) = own else {
            let add =
                |&slot| batch.with_value(at, slot, |value| add_cell(node, value, own, 0, growth));
            slots.iter().try_for_each(add)?;
            continue;
        };
        let (values, Node { def, defs, leaf, .. }) = (batch.stored(at), node);
        defs.extend(slots.iter().map(|&slot| *def - u8::from(values.is_null(slot))));
        let (present, before) =
            (slots.iter().copied().filter(|&it| !values.is_null(it)), leaf.bytes.len());
        match leaf_type {
            LeafType::Text | LeafType::Json | LeafType::Binary => {
                present.for_each(|slot| leaf.push_bytes(values.bytes(slot)));
            }
            LeafType::Float | LeafType::Double => {
                leaf.words.extend(present.map(|slot| values.float(slot).to_bits().cast_signed()));
            }
            LeafType::Decimal { precision, .. } if precision > SHORT_DIGITS => {
                leaf.wide.extend(present.map(|slot| values.number(slot)));
            }
            _ => leaf.words.extend(present.map(|slot| values.number(slot) as i64)),
        }
        growth.size += slots.len() * size_of::<i128>() + leaf.bytes.len() - before;
    }
    to.root.defs.resize(to.root.defs.len() + slots.len(), to.root.def);
    to.size = growth.size;
    Ok(())
}
