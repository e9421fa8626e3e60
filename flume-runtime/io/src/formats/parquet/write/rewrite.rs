//! Writes a column of a row group again, under the sink's common schema.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition};
use parquet::column::reader::ColumnReaderImpl;
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{DataType, FixedLenByteArray};
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescriptor;

use super::leaf::{decimal, ticks};
use super::schema::{logical, scale};
use super::stitch::Source;

/// The chunk whose path shares the most with `column`'s, and how many steps that is.
pub(super) fn nearest<'a>(
    source: &'a RowGroupMetaData,
    index: usize,
    column: &ColumnDescriptor,
) -> (&'a ColumnChunkMetaData, usize) {
    let path = column.path().parts();
    let with_shared = |chunk: &'a ColumnChunkMetaData| {
        let steps = chunk.column_path().parts().iter().zip(path);
        (chunk, steps.take_while(|(a, b)| a == b).count())
    };
    let in_place = source.columns().get(index).map(with_shared).filter(|&(_, n)| n == path.len());
    let search = || source.columns().iter().map(with_shared).max_by_key(|&(_, shared)| shared);
    in_place.or_else(search).expect("a row group has columns")
}

pub(super) fn rewrite(
    source: &Source,
    index: usize,
    column: &ColumnDescriptor,
    to: &mut ColumnWriter<'_>,
) -> Result<()> {
    let (chunk, shared) = nearest(&source.1, index, column);
    let from = chunk.column_descr().self_type();
    let zeros =
        scale(column.self_type()).zip(scale(from)).map_or(0, |(to, from)| to.saturating_sub(from));
    let is_absent =
        chunk.column_path() != column.path() || logical(from) == Some(&LogicalType::Unknown);
    let copy = Transfer { source, chunk, absent_below: is_absent.then_some(shared) };
    match to {
        ColumnWriter::BoolColumnWriter(to) => copy.to(to, Ok),
        ColumnWriter::Int32ColumnWriter(to) => copy.to(to, Ok),
        ColumnWriter::Int64ColumnWriter(to) => {
            copy.to(to, |n| ticks(i128::from(n) * 10_i128.pow(zeros)))
        }
        ColumnWriter::Int96ColumnWriter(to) => copy.to(to, Ok),
        ColumnWriter::FloatColumnWriter(to) => copy.to(to, Ok),
        ColumnWriter::DoubleColumnWriter(to) => copy.to(to, Ok),
        ColumnWriter::ByteArrayColumnWriter(to) => copy.to(to, Ok),
        ColumnWriter::FixedLenByteArrayColumnWriter(to) => {
            copy.to(to, |bytes: FixedLenByteArray| {
                decimal(
                    i128::from_be_bytes(bytes.data().try_into().expect("decimals are 16 bytes")),
                    zeros,
                )
            })
        }
    }
}

struct Transfer<'a> {
    source: &'a Source,
    chunk: &'a ColumnChunkMetaData,
    /// If the source lacks the column, how many steps of its path `chunk` shares.
    absent_below: Option<usize>,
}

impl Transfer<'_> {
    fn to<T: DataType>(
        &self,
        to: &mut ColumnWriterImpl<'_, T>,
        convert: impl Fn(T::T) -> Result<T::T>,
    ) -> Result<()> {
        let (values, defs, reps) = match self.absent_below {
            None => self.read::<T>()?,
            Some(shared) => {
                let (defs, reps) = self.nulls_below(shared)?;
                (Vec::new(), defs, reps)
            }
        };
        let values = values.into_iter().map(convert).collect::<Result<Vec<_>>>()?;
        to.write_batch(&values, Some(&defs), Some(&reps)).map(drop)
    }

    #[allow(clippy::type_complexity)]
    fn read<T: DataType>(&self) -> Result<(Vec<T::T>, Vec<i16>, Vec<i16>)> {
        let (file, rows) = (Arc::clone(&self.source.0), self.source.1.num_rows() as usize);
        let pages = Box::new(SerializedPageReader::new(file, self.chunk, rows, None)?);
        let mut reader = ColumnReaderImpl::<T>::new(self.chunk.column_descr_ptr(), pages);
        let (mut values, mut defs, mut reps) = (Vec::new(), Vec::new(), Vec::new());
        reader.read_records(rows, Some(&mut defs), Some(&mut reps), &mut values)?;
        reps.resize(defs.len(), 0);
        Ok((values, defs, reps))
    }

    /// The levels of a column that is null wherever the group `shared` steps down is not.
    fn nulls_below(&self, shared: usize) -> Result<(Vec<i16>, Vec<i16>)> {
        use parquet::basic::Type as Physical;
        use parquet::data_type as types;
        let levels = match self.chunk.column_type() {
            Physical::BOOLEAN => self.levels::<types::BoolType>(),
            Physical::INT32 => self.levels::<types::Int32Type>(),
            Physical::INT64 => self.levels::<types::Int64Type>(),
            Physical::INT96 => self.levels::<types::Int96Type>(),
            Physical::FLOAT => self.levels::<types::FloatType>(),
            Physical::DOUBLE => self.levels::<types::DoubleType>(),
            Physical::BYTE_ARRAY => self.levels::<types::ByteArrayType>(),
            Physical::FIXED_LEN_BYTE_ARRAY => self.levels::<types::FixedLenByteArrayType>(),
        }?;
        let (mut field, mut def, mut rep) = (self.source.1.schema_descr().root_schema(), 0, 0);
        for step in &self.chunk.column_path().parts()[..shared] {
            field =
                field.get_fields().iter().find(|f| f.name() == step).expect("it is on the path");
            def += i16::from(field.get_basic_info().repetition() != Repetition::REQUIRED);
            rep += i16::from(field.get_basic_info().repetition() == Repetition::REPEATED);
        }
        Ok(levels.into_iter().filter(|&(_, r)| r <= rep).map(|(d, r)| (d.min(def), r)).unzip())
    }

    fn levels<T: DataType>(&self) -> Result<Vec<(i16, i16)>> {
        self.read::<T>().map(|(_, defs, reps)| defs.into_iter().zip(reps).collect())
    }
}
