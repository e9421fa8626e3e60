//! Makes files with one schema of the row groups that workers encoded apart.
//!
//! Usually all have the same types, and a hidden file only needs a footer. A row group that needs
//! wider types, and a run of small ones, is read and encoded again.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flume_core::parallel::try_each;
use flume_core::record::{DataType, LeafType, NameIndex};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::chunk::drop_required_levels;
use super::footer::{FileType, Footer};
use super::leaf::{Misfit, Origin};
use super::row_group::{self, EachGroup, FileWriter, each_finished, each_unfinished};
use super::settings::{Settings, common_form};
use super::shred;
use super::tree::{Columns, Growth, ROW_GROUP_ROWS};
use crate::annotations::{Annotation, Annotations};
use crate::read::{each_row, row_type};
use flume_io::sink::format::{FileFormat, Piece};

/// Row groups are joined with their neighbours if they have less than this for each column.
const SMALL_CHUNK: i64 = 16 << 10;

pub(super) const EXTENSIONS: &[&str] = &["parquet", "parq", "pq"];

impl FileFormat for Settings {
    fn extensions(&self) -> &'static [&'static str] {
        EXTENSIONS
    }

    fn finish(&self, mut pieces: Vec<Piece>) -> io::Result<Vec<Piece>> {
        let finish = || {
            let common = self.common_type(&pieces, each_unfinished)?;
            try_each(&mut pieces, self.threads, |piece| self.finish_piece(piece, &common))?;
            Ok(pieces)
        };
        finish().map_err(|cause| io::Error::other(reason(cause)))
    }

    fn join(&self, pieces: &[Piece], path: &Path) -> io::Result<()> {
        let join = || {
            self.write_file(pieces, each_finished, &self.common_type(pieces, each_finished)?, path)
        };
        join().map_err(|cause| io::Error::other(reason(cause)))
    }

    fn is_same_in_every_process(&self) -> bool {
        let mut is_settled = true;
        self.expected.clone().each_leaf("", &mut |path, leaf| {
            let goes_by_values = matches!(
                leaf,
                LeafType::Unknown
                    | LeafType::Decimal { .. }
                    | LeafType::Time(_)
                    | LeafType::Timestamp(..)
            );
            is_settled &= !goes_by_values || self.fixed.contains_key(path);
        });
        is_settled
    }
}

/// The error's text, without the library's prefix.
pub(super) fn reason(error: ParquetError) -> String {
    match error {
        ParquetError::General(text) => text,
        ParquetError::External(cause) => cause.to_string(),
        other => other.to_string(),
    }
}

fn type_of(group: &RowGroupMetaData) -> Result<DataType> {
    row_type(group.schema_descr().root_schema())
}

fn is_small(group: &RowGroupMetaData) -> bool {
    group.total_byte_size() < SMALL_CHUNK * group.num_columns() as i64
        && (group.num_rows() as u64) < ROW_GROUP_ROWS / 8
}

impl Settings {
    fn common_type(&self, pieces: &[Piece], list: EachGroup) -> Result<FileType> {
        let (mut common, mut annotations) = (DataType::UNKNOWN, Annotations::default());
        for piece in pieces {
            list(&File::open(&piece.path)?, piece.len, &mut |group, about| {
                let own = self.learned_type(&group)?;
                annotations
                    .merge(&Annotations::of(about, own.fields()))
                    .map_err(ParquetError::General)?;
                let merged = common.merge(&own, "");
                merged.map_err(|name| ParquetError::General(Misfit::Types.in_column(name)))
            })?;
        }
        let has_rows = common != DataType::UNKNOWN;
        self.complete(&mut common);
        self.table_columns.complete(&mut common).map_err(ParquetError::General)?;
        if common == DataType::UNKNOWN && !self.source.columns.is_empty() {
            common = self.source_type(&mut annotations).map_err(ParquetError::General)?;
        }
        self.table_columns.conform(&mut annotations).map_err(ParquetError::General)?;
        let mut common = self.with_declared(common, has_rows)?;
        self.refuse_shared_paths(&mut common)?;
        if self.has_only_common_types {
            let is_declared =
                |name: &&str| matches!(self.fixed.get(*name), Some((_, Origin::Declared)));
            if let Some(name) = annotations.durations().find(|name| !is_declared(name)) {
                return Err(ParquetError::General(format!(
                    "`{name}` holds durations, and the table has no type for them; \
                     `.column_type({name:?}, \"bigint\")` keeps their numbers, without the unit"
                )));
            }
            common.each_leaf("", &mut |_, leaf| *leaf = common_form(*leaf));
            let required = self.not_null.paths(&common);
            return Ok(FileType::with_common_types(common, required));
        }
        Ok(FileType::new(common, &annotations, self.source.metadata.clone().unwrap_or_default()))
    }

    /// Types are fixed by path, so a column `a.b` would take that of the field `b` of a struct `a`.
    fn refuse_shared_paths(&self, row: &mut DataType) -> Result<()> {
        let (mut seen, mut shared) = (HashSet::new(), None);
        row.each_leaf("", &mut |path, _| {
            if (self.has_only_common_types || self.fixed.contains_key(path))
                && !seen.insert(path.to_owned())
            {
                shared =
                    Some(format!("`{path}` names both a column and a part of another; rename one"));
            }
        });
        shared.map_or(Ok(()), |reason| Err(ParquetError::General(reason)))
    }

    /// The type of the rows that the sink would have got, had there been any.
    fn source_type(&self, annotations: &mut Annotations) -> Result<DataType, String> {
        let mut fields = Vec::new();
        for column in &self.source.columns {
            let (data_type, annotation) =
                (self.type_of(&column.kind), Annotation::of(&column.kind));
            annotation.map_or(Ok(()), |annotation| annotations.add(&column.name, &annotation))?;
            fields.push((column.name.clone(), data_type));
        }
        let mut row = DataType::Struct(fields);
        self.complete(&mut row);
        Ok(row)
    }

    /// Checks that each declared column is in `common`. If that has no columns, it gets those.
    fn with_declared(&self, mut common: DataType, has_rows: bool) -> Result<DataType> {
        let mut unused: BTreeSet<_> = self
            .fixed
            .iter()
            .filter(|(_, (_, origin))| *origin == Origin::Declared)
            .map(|(path, _)| path.as_str())
            .collect();
        let mut names = Vec::new();
        common.each_leaf("", &mut |path, _| {
            unused.remove(path);
            names.push(path.to_owned());
        });
        match unused.first() {
            Some(name) if has_rows => Err(ParquetError::General(format!(
                "`.column_type({name:?}, ..)` names no column; the columns are {}",
                names.join(", ")
            ))),
            // Other engines refuse a file with no columns.
            _ if common == DataType::UNKNOWN => {
                let declared = unused
                    .iter()
                    .map(|&name| (name.to_owned(), DataType::Leaf(self.fixed[name].0)));
                Ok(DataType::Struct(
                    declared
                        .chain(unused.is_empty().then(|| ("value".to_owned(), DataType::UNKNOWN)))
                        .collect(),
                ))
            }
            _ => Ok(common),
        }
    }

    /// A row group's type, less the columns that are all null and have only the type expected.
    fn learned_type(&self, group: &RowGroupMetaData) -> Result<DataType> {
        let mut row = type_of(group)?;
        if let (DataType::Struct(fields), DataType::Struct(expected)) = (&mut row, &self.expected) {
            let is_all_null = |chunk: &&ColumnChunkMetaData| {
                let nulls = chunk.statistics().and_then(|own| own.null_count_opt());
                nulls == Some(group.num_rows() as u64) && chunk.column_path().parts().len() == 1
            };
            let all_null = group.columns().iter().filter(is_all_null);
            let all_null: HashSet<_> = all_null.map(|chunk| chunk.column_descr().name()).collect();
            let mut places = NameIndex::default();
            for (likely, (name, own)) in fields.iter_mut().enumerate() {
                if all_null.contains(name.as_str())
                    && let Some(at) = places.find(expected, |field| &field.0, name, likely)
                    && expected[at].1 == *own
                {
                    *own = DataType::UNKNOWN;
                }
            }
        }
        Ok(row)
    }

    fn finish_piece(&self, piece: &mut Piece, common: &FileType) -> Result<()> {
        let (mut footer, mut is_right, mut follows_small) =
            (None, common.required.is_empty(), false);
        let mut needs_footer = !common.is_plain();
        each_unfinished(&File::open(&piece.path)?, piece.len, &mut |group, about| {
            is_right =
                is_right && !(follows_small && is_small(&group)) && type_of(&group)? == common.row;
            follows_small = is_small(&group);
            needs_footer |=
                footer.is_some() || !Annotations::of(about, common.row.fields()).is_empty();
            if is_right {
                let begun =
                    footer.take().map_or_else(|| Footer::new(common, Some(&piece.path)), Ok)?;
                footer.insert(begun).add(group)?;
            }
            Ok(())
        })?;
        let footer = footer.filter(|_| is_right);
        if footer.is_none() {
            let finished = piece.path.with_extension("parquet");
            self.write_file(std::slice::from_ref(piece), each_unfinished, common, &finished)?;
            fs::remove_file(std::mem::replace(&mut piece.path, finished))?;
        } else if let Some(footer) = footer.filter(|_| needs_footer) {
            // The footers of the row groups stay where they are, unused. The format allows such gaps.
            footer.write(&mut OpenOptions::new().append(true).open(&piece.path)?)?;
        } else {
            OpenOptions::new()
                .write(true)
                .open(&piece.path)?
                .set_len(piece.len - size_of::<u64>() as u64)?;
        }
        piece.len = fs::metadata(&piece.path)?.len();
        Ok(())
    }

    fn write_file(
        &self,
        pieces: &[Piece],
        list: EachGroup,
        common: &FileType,
        path: &Path,
    ) -> Result<()> {
        let row = &common.row;
        let file = BufWriter::with_capacity(1 << 20, File::create_new(path)?);
        let file = FileWriter::new(file, Some(path), common)?;
        let mut settings = Self { header: None, ..self.clone() };
        for (path, leaf) in row.typed_leaves().into_iter().filter(|_| self.has_only_common_types) {
            settings.fixed.entry(path).or_insert((leaf, Origin::Common));
        }
        let settings = &settings;
        let mut rewriter = Rewriter {
            file,
            row,
            required: &common.required,
            settings,
            waiting: Columns::default(),
        };
        for piece in pieces {
            let file = File::open(&piece.path)?;
            list(&file, piece.len, &mut |group, _| {
                if is_small(&group) || type_of(&group)? != *row || !common.required.is_empty() {
                    return rewriter.add(&file, group);
                }
                rewriter.flush()?;
                row_group::copy(&mut rewriter.file, &file, &group)
            })?;
        }
        rewriter.flush()?;
        Ok(rewriter.file.finish()?.flush()?)
    }
}

/// Writes rows again, under the common type.
struct Rewriter<'a> {
    file: FileWriter<BufWriter<File>>,
    row: &'a DataType,
    required: &'a BTreeSet<String>,
    settings: &'a Settings,
    waiting: Columns,
}

impl Rewriter<'_> {
    fn add(&mut self, file: &File, group: RowGroupMetaData) -> Result<()> {
        let Self { waiting, settings, row, .. } = self;
        if waiting.rows() == 0 {
            waiting
                .root
                .widen(row, &mut Growth { settings, size: 0 })
                .map_err(ParquetError::General)?;
        }
        let DataType::Struct(fields) = settings.learned_type(&group)? else {
            unreachable!("a row is a struct")
        };
        let with_values: HashSet<_> = fields
            .iter()
            .filter(|(_, own)| *own != DataType::UNKNOWN)
            .map(|(name, _)| name.as_str())
            .collect();
        let (bytes, group) = row_group::load(file, group)?;
        each_row(bytes, &group, &|name| with_values.contains(name), &mut |row| {
            shred::record(waiting, settings, &row)
                .map_err(|fault| ParquetError::General(fault.to_string()))
        })?;
        if waiting.rows() as u64 >= ROW_GROUP_ROWS || waiting.size >= settings.memory {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let mut columns = std::mem::take(&mut self.waiting);
        if columns.rows() > 0 {
            drop_required_levels(&mut columns.root, self.required)
                .map_err(ParquetError::General)?;
            row_group::write(&mut self.file, &mut columns, self.row, self.settings)
        } else {
            Ok(())
        }
    }
}
