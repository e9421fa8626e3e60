//! Decodes one column chunk, a batch of rows at a time.

use std::cell::OnceCell;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescPtr;

use super::meaning::{Meaning, half, wide_integer};

/// The Julian day of 1970-01-01.
const EPOCH_DAY: i128 = 2_440_588;

/// A batch's values that are not null.
pub(super) enum Values {
    Bool(Vec<bool>),
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Float(Vec<f32>),
    Double(Vec<f64>),
    Bytes(Vec<ByteArray>),
    /// Numbers that stand for something else, as the column's [`Meaning`] says.
    Coded(Vec<i128>),
}

pub(super) struct Leaf {
    reader: ColumnReader,
    column: ColumnDescPtr,
    pub(super) meaning: Meaning,
    pub(super) defs: Vec<i16>,
    pub(super) reps: Vec<i16>,
    pub(super) values: Values,
    /// Coded values as text, and where each starts. Records may borrow it.
    spelled: OnceCell<(String, Vec<usize>)>,
}

impl Leaf {
    pub(super) fn new(reader: ColumnReader, column: ColumnDescPtr) -> Self {
        let (meaning, values) = (Meaning::of(&column), Values::Bool(Vec::new()));
        Self {
            reader,
            column,
            meaning,
            defs: vec![],
            reps: vec![],
            values,
            spelled: OnceCell::new(),
        }
    }

    pub(super) fn read(&mut self, rows: usize) -> Result<()> {
        self.spelled.take();
        let mut batch =
            Batch { rows, column: &self.column, defs: &mut self.defs, reps: &mut self.reps };
        let meaning = self.meaning;
        self.values = match (&mut self.reader, meaning) {
            (ColumnReader::BoolColumnReader(from), _) => Values::Bool(batch.read(from)?),
            (ColumnReader::FloatColumnReader(from), _) => Values::Float(batch.read(from)?),
            (ColumnReader::DoubleColumnReader(from), _) => Values::Double(batch.read(from)?),
            (ColumnReader::Int32ColumnReader(from), Meaning::Plain) => {
                Values::Signed(batch.map(from, i64::from)?)
            }
            (ColumnReader::Int64ColumnReader(from), Meaning::Plain) => {
                Values::Signed(batch.read(from)?)
            }
            (ColumnReader::Int32ColumnReader(from), Meaning::Unsigned) => {
                Values::Unsigned(batch.map(from, |n| n.cast_unsigned().into())?)
            }
            (ColumnReader::Int64ColumnReader(from), Meaning::Unsigned) => {
                Values::Unsigned(batch.map(from, i64::cast_unsigned)?)
            }
            (ColumnReader::Int32ColumnReader(from), _) => {
                Values::Coded(batch.map(from, i128::from)?)
            }
            (ColumnReader::Int64ColumnReader(from), _) => {
                Values::Coded(batch.map(from, i128::from)?)
            }
            (ColumnReader::Int96ColumnReader(from), _) => {
                Values::Coded(batch.map(from, nanoseconds)?)
            }
            (ColumnReader::ByteArrayColumnReader(from), _) => {
                from_bytes(batch.read(from)?, meaning)?
            }
            (ColumnReader::FixedLenByteArrayColumnReader(from), _) => {
                from_bytes(batch.map(from, ByteArray::from)?, meaning)?
            }
        };
        Ok(())
    }

    /// The text of the coded value `at`, unless it is out of range.
    pub(super) fn text(&self, coded: &[i128], at: usize) -> Option<&str> {
        let (text, starts) = self.spelled.get_or_init(|| {
            let (mut text, mut starts) = (String::new(), vec![0]);
            for &value in coded {
                self.meaning.spell(value, &mut text);
                starts.push(text.len());
            }
            (text, starts)
        });
        Some(&text[starts[at]..starts[at + 1]]).filter(|text| !text.is_empty())
    }
}

struct Batch<'a> {
    rows: usize,
    column: &'a ColumnDescPtr,
    defs: &'a mut Vec<i16>,
    reps: &'a mut Vec<i16>,
}

impl Batch<'_> {
    fn read<T: DataType>(&mut self, from: &mut ColumnReaderImpl<T>) -> Result<Vec<T::T>> {
        self.defs.clear();
        self.reps.clear();
        let mut values = Vec::with_capacity(self.rows);
        let (rows, _, levels) =
            from.read_records(self.rows, Some(self.defs), Some(self.reps), &mut values)?;
        // Levels that can only be zero are not stored.
        self.defs.resize(levels, 0);
        self.reps.resize(levels, 0);
        let present = self.defs.iter().filter(|&&def| def >= self.column.max_def_level()).count();
        if rows != self.rows || present != values.len() {
            return Err(ParquetError::General(format!(
                "the column {} ends early",
                self.column.path()
            )));
        }
        Ok(values)
    }

    fn map<T: DataType, U>(
        &mut self,
        from: &mut ColumnReaderImpl<T>,
        convert: impl Fn(T::T) -> U,
    ) -> Result<Vec<U>> {
        Ok(self.read(from)?.into_iter().map(convert).collect())
    }
}

fn nanoseconds(value: Int96) -> i128 {
    let [low, high, day] = [0, 1, 2].map(|word| value.data()[word]);
    let within_day = (u64::from(high) << 32 | u64::from(low)).cast_signed();
    (i128::from(day.cast_signed()) - EPOCH_DAY) * 86_400_000_000_000 + i128::from(within_day)
}

fn from_bytes(values: Vec<ByteArray>, meaning: Meaning) -> Result<Values> {
    let each = values.iter().map(ByteArray::data);
    let converted = match meaning {
        Meaning::Decimal { .. } | Meaning::Uuid => {
            each.map(wide_integer).collect::<Option<_>>().map(Values::Coded)
        }
        Meaning::Half => {
            let float = |bytes: &[u8]| Some(half(u16::from_le_bytes(bytes.try_into().ok()?)));
            each.map(float).collect::<Option<_>>().map(Values::Float)
        }
        _ => return Ok(Values::Bytes(values)),
    };
    converted
        .ok_or_else(|| ParquetError::General("a number is empty, or has over 38 digits".into()))
}
