//! Files as other programs really write them.

use std::fs;

use chrono::{DateTime, NaiveDate, Utc};
use flume_runtime::{Row, pipeline};
use parquet::data_type::ByteArrayType;
use parquet::file::metadata::{ColumnChunkMetaDataBuilder, KeyValue, ParquetMetaData};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::folder::{Folder, assert_fails};
use crate::foreign::{self, Group, change_footer, properties};

fn file(folder: &Folder, fields: &str, fill: impl Fn(&mut Group<'_>)) -> String {
    let path = folder.path("a.parquet");
    foreign::write(&path, fields, properties(), 1, |group, _| fill(group));
    path
}

macro_rules! read {
    ($type:ty, $path:expr) => {{
        let path: &str = &$path;
        pipeline! { read_parquet::<$type>(path).collect() }.run()
    }};
}

#[test]
fn a_float_is_read_only_as_a_type_that_holds_it() {
    let folder = Folder::new();
    let floats = |values: &[f64]| {
        file(&folder, "optional double n;", |group| group.doubles(values.iter().copied().map(Some)))
    };
    assert_fails(
        read!(f32, floats(&[1.0, 1e300])),
        "a.parquet:2: column `n`: 1e300 is too large for `f32`",
    );
    assert_eq!(read!(f32, floats(&[0.1, f64::INFINITY])).unwrap(), [0.1, f32::INFINITY]);
    assert_eq!(read!(Option<u8>, floats(&[7.0, -0.0])).unwrap(), [Some(7), Some(0)]);
    for wrong in [7.5, f64::NAN, 1e17] {
        assert_fails(read!(i64, floats(&[wrong])), "expected i64");
    }
}

#[test]
fn a_decimal_is_never_rounded() {
    #[derive(Debug, Deserialize, serde::Serialize)]
    struct Money(Decimal);
    let folder = Folder::new();
    let fields = "required fixed_len_byte_array(16) n (DECIMAL(38,18));";
    let of = |digits: i128| {
        file(&folder, fields, |group| group.fixed([Some(digits.to_be_bytes().into())]))
    };
    let long = of(123_456_789_012_345_123_456_789_012_345_678);
    assert_fails(read!(Decimal, long), "without rounding");
    assert_fails(read!(Option<Decimal>, long), "without rounding");
    assert_fails(read!(Money, long), "without rounding");
    assert_eq!(read!(String, long).unwrap(), ["123456789012345.123456789012345678"]);
    let round = of(123_456_789_012_345_500_000_000_000_000_000);
    assert_eq!(read!(Decimal, round).unwrap(), [Decimal::new(1_234_567_890_123_455, 1)]);
    assert_eq!(read!(f64, round).unwrap(), [123_456_789_012_345.5]);
}

#[test]
fn a_column_that_was_probably_meant_is_named_even_for_an_optional_field() {
    #[derive(Deserialize, serde::Serialize)]
    struct Person {
        id: i64,
        first_name: Option<String>,
    }
    #[derive(Deserialize, serde::Serialize)]
    struct Outer {
        person: Person,
    }
    let folder = Folder::new();
    let path = file_of!(folder, [(1, "Ada")], .header(["id", "First Name"])).unwrap();
    assert_fails(read!(Person, path), r#"#[serde(alias = "First Name")]"#);
    let path = file(
        &folder,
        "required group person { required int64 id; required int64 FirstName; }",
        |group| {
            (0..2).for_each(|_| group.int64s([Some(1)]));
        },
    );
    assert_fails(read!(Outer, path), "in `person`, there is no column `first_name`");
}

#[test]
fn an_interval_reads_as_text() {
    let folder = Folder::new();
    let interval = |counts: [u32; 3]| Some(counts.map(u32::to_le_bytes).concat());
    let path = file(&folder, "required fixed_len_byte_array(12) n (INTERVAL);", |group| {
        group.fixed([[0, 3, 0], [14, 1, 3_723_500], [0, 0, 0]].map(interval));
    });
    assert_eq!(
        read!(String, path).unwrap(),
        ["3 days", "14 months 1 day 01:02:03.500", "00:00:00"]
    );
    assert_eq!(read!(Value, path).unwrap()[0], json!({"n": "3 days"}));
}

#[test]
fn sparks_legacy_calendar_gives_the_dates_that_were_written() {
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    let spark = |pairs: &[(&str, &str)]| {
        let pair = |&(key, value): &(&str, &str)| {
            KeyValue::new(format!("org.apache.spark.{key}"), value.to_owned())
        };
        properties().set_key_value_metadata(Some(pairs.iter().map(pair).collect()))
    };
    let dates = |pairs| {
        let days = [-719_164, -141_428, -141_427, 0];
        foreign::write(&path, "required int32 day (DATE);", spark(pairs), 1, |group, _| {
            group.int32s(days.map(Some))
        });
        read!(NaiveDate, path).unwrap().iter().map(NaiveDate::to_string).collect::<Vec<_>>()
    };
    let rebased = ["0001-01-01", "1582-10-04", "1582-10-15", "1970-01-01"];
    assert_eq!(dates(&[("version", "3.5.1"), ("legacyDateTime", "")]), rebased);
    assert_eq!(dates(&[("version", "2.4.8")]), rebased);
    assert_eq!(dates(&[("version", "3.5.1")])[0], "0000-12-30");

    foreign::write(
        &path,
        "required int64 at (TIMESTAMP_MILLIS);",
        spark(&[("version", "2.4.8")]),
        1,
        |group, _| {
            group.int64s([Some(-62_135_769_600_000)]);
        },
    );
    assert_fails(read!(DateTime<Utc>, path), "legacy calendar");
}

fn change_chunks(
    footer: ParquetMetaData,
    change: impl Fn(ColumnChunkMetaDataBuilder, (u64, u64)) -> ColumnChunkMetaDataBuilder,
) -> ParquetMetaData {
    let group = footer.row_group(0).clone();
    let chunks = group
        .columns()
        .iter()
        .map(|chunk| change(chunk.clone().into_builder(), chunk.byte_range()).build().unwrap());
    let changed =
        group.clone().into_builder().set_column_metadata(chunks.collect()).build().unwrap();
    footer.into_builder().set_row_groups(vec![changed]).build()
}

#[test]
fn the_faulty_footers_of_old_writers_are_mended() {
    let folder = Folder::new();
    let (path, expected) = (folder.path("a.parquet"), ["a", "b", "a"]);
    let write = |properties| {
        foreign::write(&path, "required binary name;", properties, 1, |group, _| {
            group.nested::<ByteArrayType>(expected.into_iter().map(Into::into), &[0; 3], None);
        });
    };
    write(properties().set_dictionary_enabled(false));
    change_footer(&path, |footer| {
        change_chunks(footer, |chunk, _| chunk.set_dictionary_page_offset(Some(0)))
    });
    assert_eq!(read!(String, path).unwrap(), expected);

    write(properties().set_created_by("parquet-mr".into()));
    change_footer(&path, |footer| {
        change_chunks(footer, |chunk, (start, len)| {
            chunk
                .set_dictionary_page_offset(None)
                .set_data_page_offset(start as i64)
                .set_total_compressed_size(len as i64 - 13)
        })
    });
    assert_eq!(read!(String, path).unwrap(), expected);
}

#[test]
fn a_list_that_dremio_wrote_in_place_of_a_bloom_filters_length_is_skipped() {
    let folder = Folder::new();
    let path = file(&folder, "required binary name;", |group| {
        group.nested::<ByteArrayType>(["a", "b"].into_iter().map(Into::into), &[0; 2], None);
    });
    change_footer(&path, |footer| {
        change_chunks(footer, |chunk, _| chunk.set_bloom_filter_length(Some(i32::MAX)))
    });
    let mut bytes = fs::read(&path).unwrap();
    let (length, list_of_one_struct) = ([0xfe, 0xff, 0xff, 0xff, 0x0f], [0x1c, 0x2c, 0x11, 0, 0]);
    let at = bytes.windows(5).position(|bytes| bytes == length).unwrap();
    bytes[at - 1] = bytes[at - 1] & 0xf0 | 9;
    bytes[at..at + 5].copy_from_slice(&list_of_one_struct);
    fs::write(&path, bytes).unwrap();
    assert_eq!(read!(String, path).unwrap(), ["a", "b"]);
}

#[test]
fn dates_in_a_text_column_are_read_as_in_csv() {
    let folder = Folder::new();
    let path = file_of!(folder, ["2024-03-05 14:30:00+00", "2024-03-05T16:30:00+02:00"]).unwrap();
    let instant: DateTime<Utc> = "2024-03-05T14:30:00Z".parse().unwrap();
    assert_eq!(read!(DateTime<Utc>, path).unwrap(), [instant; 2]);
    let path = file_of!(folder, ["2024-03-05", "2024/03/05", "5 Mar 2024"]).unwrap();
    assert_eq!(read!(NaiveDate, path).unwrap(), [instant.date_naive(); 3]);
    let path = file_of!(folder, ["05-03-24"]).unwrap();
    assert_fails(read!(NaiveDate, path), r#""05-03-24" cannot be read as"#);
}

#[test]
fn folders_are_columns_where_the_file_has_none() {
    #[derive(Debug, PartialEq, Deserialize, serde::Serialize)]
    struct Sale {
        region: Option<String>,
        id: i64,
        #[serde(rename = "_day")]
        day: NaiveDate,
    }
    let folder = Folder::new();
    for (id, region) in [(1_i64, "__HIVE_DEFAULT_PARTITION__"), (2, "north%2Feast")] {
        let path = folder.path(&format!("t/region={region}/id=9/_day=2024-03-0{id}/p.parquet"));
        fs::rename(
            file_of!(folder, [id], .header(["id"])).unwrap(),
            folder.write(&path[folder.path("").len()..], ""),
        )
        .unwrap();
    }
    let (table, day) = (folder.path("t"), |day| NaiveDate::from_ymd_opt(2024, 3, day).unwrap());
    let expected = [
        Sale { region: None, id: 1, day: day(1) },
        Sale { region: Some("north/east".into()), id: 2, day: day(2) },
    ];
    assert_eq!(read!(Sale, table).unwrap(), expected);
    assert_eq!(read!(i64, table).unwrap(), [1, 2]);
    let rows = read!(Row, table).unwrap();
    assert_eq!(rows[1].names().collect::<Vec<_>>(), ["id", "region", "_day"]);
    assert_eq!(rows[1].get::<NaiveDate>("_day").unwrap(), day(2));

    folder.write("t/region=south/id=9/_day=2024-03-03/p.parquet", "never opened");
    let last = day(2);
    let job = pipeline! { read_parquet::<Sale>(&table).filter(|sale| sale.day <= last && sale.id < 5).collect() };
    assert_eq!(job.run().unwrap(), expected);
}

#[test]
fn a_field_that_is_read_by_the_users_own_code_gets_text() {
    fn year<'de, D: serde::Deserializer<'de>>(from: D) -> Result<NaiveDate, D::Error> {
        let text = <&str>::deserialize(from)?;
        Ok(NaiveDate::from_yo_opt(text[..4].parse().unwrap(), 1).unwrap())
    }
    #[derive(Deserialize)]
    struct Dated {
        #[serde(deserialize_with = "year")]
        value: NaiveDate,
    }
    let folder = Folder::new();
    let path = file_of!(folder, [NaiveDate::from_yo_opt(2024, 100).unwrap()]).unwrap();
    let read =
        pipeline! { read_parquet::<Dated>(&path).map(|dated| dated.value.to_string()).collect() };
    assert_eq!(read.run().unwrap(), ["2024-01-01"]);
}
