//! Files whose writer is known to have put wrong things in them.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use flume_runtime::pipeline;
use parquet::data_type::{ByteArray, Int64Type};
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::statistics::Statistics;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rust_decimal::Decimal;

use crate::table::{Record, Tables, write};
use crate::{options, skipped};

/// Writes `rows` under the name of `writer`, with wrong statistics for three columns.
fn write_with_faults(path: &Path, rows: &[Record], writer: &str) {
    let properties = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::Chunk);
    write(path, rows, properties.set_created_by(writer.to_owned()));
    let footer = ParquetMetaDataReader::new().parse_and_finish(&File::open(path).unwrap());
    let mut footer = footer.unwrap().into_builder();
    let mut groups = footer.take_row_groups();
    for chunk in groups.iter_mut().flat_map(|group| group.columns_mut()) {
        let zero = || Some(ByteArray::from(vec![0; 16]).into());
        let wrong = match chunk.column_descr().name() {
            "wide" => Statistics::fixed_len_byte_array(zero(), zero(), None, Some(0), false),
            "ratio" => Statistics::double(Some(0.0), Some(0.0), None, Some(0), false),
            "note" => Statistics::byte_array(None, None, None, Some(0), false),
            _ => continue,
        };
        *chunk = chunk.clone().into_builder().set_statistics(wrong).build().unwrap();
    }
    // A reader finds only the last footer.
    let mut bytes = fs::read(path).unwrap();
    ParquetMetaDataWriter::new(&mut bytes, &footer.set_row_groups(groups).build())
        .finish()
        .unwrap();
    fs::write(path, bytes).unwrap();
}

#[test]
fn statistics_that_a_writer_got_wrong_skip_nothing() {
    let tables = Tables::new();
    let path = &tables.folder.path().join("old.parquet");
    let count = |test: fn(&&Record) -> bool| tables.rows.iter().filter(test).count() as u64;
    let right = [
        count(|row| row.wide > Decimal::ONE),
        count(|row| row.ratio > 1.0),
        count(|row| row.note.is_none()),
    ];
    for (writer, expected, skipped_by_id) in [
        ("parquet-cpp version 1.5.1-SNAPSHOT", right, 9),
        ("parquet-cpp-arrow version 5.0.0", right, 9),
        ("parquet-mr version 1.8.1 (build 4aba4da)", right, 9),
        ("parquet-mr", right, 9),
        ("impala version 2.12.0-cdh5.16.2 (build e73cce2)", right, 9),
        ("parquet-rs version 4.0.0", right, 0),
        ("fastparquet-python version 2024.11.0 (build 0)", right, 0),
        // These are believed, which shows that the statistics above were wrong.
        ("parquet-cpp-arrow version 6.0.0", [0; 3], 9),
        ("parquet-mr version 1.10.0 (build 031a665)", [0; 3], 9),
    ] {
        write_with_faults(path, &tables.rows, writer);
        let job = pipeline! {
            let wide = read_parquet::<Record>(path).filter(|row| row.wide > Decimal::ONE).len();
            let ratio = read_parquet::<Record>(path).filter(|row| row.ratio > 1.0).len();
            [wide, ratio, read_parquet::<Record>(path).filter(|row| row.note.is_none()).len()]
        };
        assert_eq!(job.run_with(&options()).unwrap().value, expected, "{writer}");
        let by_id = pipeline! { read_parquet::<Record>(path).filter(|row| row.id < 3).len() };
        let by_id = by_id.run_with(&options()).unwrap();
        assert_eq!(
            (by_id.value, skipped(&by_id.report).row_groups),
            (3, skipped_by_id),
            "{writer}"
        );
    }
}

#[test]
fn sparks_legacy_timestamps_are_refused_up_to_1900_unless_it_wrote_in_utc() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("a.parquet");
    let round_trip = |zone: &str, text: &str| {
        let at: DateTime<Utc> = text.parse().unwrap();
        let pairs = [("version", "3.5.7"), ("legacyDateTime", ""), ("timeZone", zone)]
            .map(|(key, value)| KeyValue::new(format!("org.apache.spark.{key}"), value.to_owned()));
        let properties = WriterProperties::builder().set_key_value_metadata(Some(pairs.into()));
        let schema = parse_message_type("message m { required int64 at (TIMESTAMP_MILLIS); }");
        let (schema, properties) = (Arc::new(schema.unwrap()), Arc::new(properties.build()));
        let mut file =
            SerializedFileWriter::new(File::create(path).unwrap(), schema, properties).unwrap();
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int64Type>().write_batch(&[at.timestamp_millis()], None, None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
        file.close().unwrap();
        let read = pipeline! { read_parquet::<DateTime<Utc>>(path).collect() }.run();
        read.map(|values| assert_eq!(values, [at])).map_err(|error| error.to_string())
    };
    let error = round_trip("Europe/Amsterdam", "1899-12-29T23:00:00Z").unwrap_err();
    assert!(error.contains("before 1900-01-01") && error.contains("CORRECTED"), "{error}");
    round_trip("Europe/Amsterdam", "1900-01-01T00:00:00Z").unwrap();
    round_trip("UTC", "1899-12-29T23:00:00Z").unwrap();
    assert!(round_trip("UTC", "1582-10-01T00:00:00Z").unwrap_err().contains("1582-10-15"));
}
