//! Writes a table's file again, without some of its rows.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use flume_core::record::Schema;
use flume_core::{Error, ErrorKind, Result, lock};
use flume_io::sink::format::{FileFormat, Piece};

use super::finish::reason;
use super::leaf::Origin;
use super::settings::Settings;
use super::table_columns::TableColumns;
use super::tree::{Columns, ROW_GROUP_ROWS};
use super::{row_group, shred};
use crate::declared::Declared;
use crate::read::TableFile;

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
            ..sink.clone()
        };
        let mut piece = Piece::default();
        piece.path = path;
        Self { declared: declared.iter().collect(), settings, piece: Mutex::new(piece) }
    }

    /// Adds the rows of a row group whose positions in `file` pass `is_kept`.
    pub fn add(&self, file: &TableFile, group: usize, is_kept: impl Fn(u64) -> bool) -> Result<()> {
        let (mut waiting, settings) = (Columns::default(), &self.settings);
        let misfit = |reason: String| {
            let name = file.input().name();
            Error::new(ErrorKind::Data, format_args!("cannot write {name} again: {reason}"))
        };
        let flush = |columns: Columns| {
            let chunk = row_group::encode(columns, settings).map_err(|it| misfit(reason(it)))?;
            self.append(&chunk).map_err(|cause| Error::io("write a file of the table", cause))
        };
        file.read(group, &self.declared, |batch| {
            let first = batch.first_row;
            for slot in (0..batch.len).filter(|&slot| is_kept(first + slot as u64)) {
                let added = shred::record(&mut waiting, settings, &batch.row(slot));
                added.map_err(|fault| misfit(fault.to_string()))?;
            }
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
