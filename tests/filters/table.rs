//! One table with awkward values, written in several ways by the `parquet` crate.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, Utc};
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType};
use parquet::data_type::{FloatType, Int32Type, Int64Type};
use parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion,
};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use rust_decimal::Decimal;
use serde::Deserialize;
use tempfile::TempDir;

pub const ROWS: i64 = 400;
const GROUP_ROWS: usize = 40;
const PAGE_ROWS: usize = 10;

const SCHEMA: &str = "message table {
    required int64 id;
    required int64 reversed;
    required int32 word (UINT_32);
    required int64 big (UINT_64);
    required double ratio;
    required float single;
    optional int32 maybe;
    required binary name (UTF8);
    optional binary note (UTF8);
    required int32 day (DATE);
    required int64 at (TIMESTAMP_MILLIS);
    required int64 price (DECIMAL(12, 2));
    required fixed_len_byte_array(16) wide (DECIMAL(30, 4));
    required boolean flag;
}";

#[derive(Clone, Debug, Deserialize)]
pub struct Record {
    pub id: i64,
    pub reversed: i64,
    pub word: u32,
    pub big: u64,
    pub ratio: f64,
    pub single: f32,
    pub maybe: Option<i32>,
    pub name: String,
    pub note: Option<String>,
    pub day: NaiveDate,
    pub at: DateTime<Utc>,
    pub price: Decimal,
    pub wide: Decimal,
    pub flag: bool,
}

/// Values rise with `id` and cross zero or the sign bit, so that statistics tell row groups apart.
fn record(id: i64, random: &mut fastrand::Rng) -> Record {
    let mut near = || id - ROWS / 2 + random.i64(-4..=4);
    let mut float = || match (id / 25 % 4, near()) {
        (0, step) if step % 7 == 0 => f64::NAN,
        (_, -200) => f64::NEG_INFINITY,
        (_, 190) => f64::INFINITY,
        (_, -3..0) => -0.0,
        (_, step) => step as f64 / 10.0,
    };
    let (ratio, single) = (float(), float() as f32);
    // Whole row groups and pages are null, and others only partly.
    let is_null = (80..130).contains(&id) || id > 300 && id % 3 == 0;
    let stem =
        ["", "a", "a long shared prefix ", "z", "é", "\u{10FFFF}\u{10FFFF}"][id as usize / 70];
    Record {
        id,
        reversed: ROWS - 1 - id,
        word: (1_u32 << 31).wrapping_add_signed(near() as i32),
        big: (1_u64 << 63).wrapping_add_signed(near()),
        ratio,
        single,
        maybe: (!is_null).then(|| near() as i32 / 8),
        name: if id < 5 { String::new() } else { format!("{stem}{:03}", near() + ROWS) },
        note: (!is_null).then(|| ["red", "green", "blue", ""][id as usize / 100].to_owned()),
        day: NaiveDate::from_epoch_days(near() as i32).unwrap(),
        at: DateTime::from_timestamp_millis(near() * 250).unwrap(),
        price: Decimal::new(near() * 5, 2),
        wide: Decimal::from_i128_with_scale(i128::from(near()) << 70, 4),
        flag: id % 100 < 45,
    }
}

pub struct Tables {
    pub rows: Vec<Record>,
    /// The first has statistics for each page, and the last has none at all.
    pub files: Vec<PathBuf>,
    pub folder: TempDir,
}

impl Tables {
    pub fn new() -> Self {
        let mut random = fastrand::Rng::with_seed(12);
        let rows: Vec<Record> = (0..ROWS).map(|id| record(id, &mut random)).collect();
        let folder = tempfile::tempdir().unwrap();
        let paged = || {
            let builder = WriterProperties::builder();
            builder.set_write_batch_size(PAGE_ROWS).set_data_page_row_count_limit(PAGE_ROWS)
        };
        let truncated = paged()
            .set_statistics_truncate_length(Some(4))
            .set_column_index_truncate_length(Some(4))
            .set_dictionary_enabled(false)
            .set_writer_version(WriterVersion::PARQUET_2_0);
        let layouts = [
            ("pages", paged()),
            ("truncated", truncated),
            ("no_statistics", paged().set_statistics_enabled(EnabledStatistics::None)),
        ];
        let files = layouts.map(|(name, properties)| {
            let path = folder.path().join(format!("{name}.parquet"));
            write(&path, &rows, properties);
            path
        });
        Self { rows, files: files.into(), folder }
    }

    /// The earlier first.
    pub fn two_rows(&self, seed: u64) -> [&Record; 2] {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut places = [(); 2].map(|()| random.usize(..self.rows.len()));
        places.sort_unstable();
        places.map(|place| &self.rows[place])
    }
}

pub fn write(path: &Path, rows: &[Record], properties: WriterPropertiesBuilder) {
    let (schema, properties) = (parse_message_type(SCHEMA).unwrap(), properties.build());
    let file = File::create(path).unwrap();
    let mut file = SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties)).unwrap();
    for rows in rows.chunks(GROUP_ROWS) {
        let mut group = Group { writer: file.next_row_group().unwrap(), rows };
        group.column::<Int64Type>(|row| Some(row.id));
        group.column::<Int64Type>(|row| Some(row.reversed));
        group.column::<Int32Type>(|row| Some(row.word.cast_signed()));
        group.column::<Int64Type>(|row| Some(row.big.cast_signed()));
        group.column::<DoubleType>(|row| Some(row.ratio));
        group.column::<FloatType>(|row| Some(row.single));
        group.column::<Int32Type>(|row| row.maybe);
        group.column::<ByteArrayType>(|row| Some(row.name.as_str().into()));
        group.column::<ByteArrayType>(|row| row.note.as_deref().map(Into::into));
        group.column::<Int32Type>(|row| Some(row.day.to_epoch_days()));
        group.column::<Int64Type>(|row| Some(row.at.timestamp_millis()));
        group.column::<Int64Type>(|row| row.price.mantissa().try_into().ok());
        group.column::<FixedLenByteArrayType>(|row| {
            Some(row.wide.mantissa().to_be_bytes().to_vec().into())
        });
        group.column::<BoolType>(|row| Some(row.flag));
        group.writer.close().unwrap();
    }
    file.close().unwrap();
}

struct Group<'a> {
    writer: SerializedRowGroupWriter<'a, File>,
    rows: &'a [Record],
}

impl Group<'_> {
    fn column<T: DataType>(&mut self, value: fn(&Record) -> Option<T::T>) {
        let levels: Vec<i16> = self.rows.iter().map(|row| value(row).is_some().into()).collect();
        let values: Vec<T::T> = self.rows.iter().filter_map(value).collect();
        let mut column = self.writer.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(&values, Some(&levels), None).unwrap();
        column.close().unwrap();
    }
}
