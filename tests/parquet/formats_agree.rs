//! One value reads the same way from every format, into a struct's field or through a `Row`.

use std::fmt::Debug;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use flume_runtime::{Row, pipeline};
use parquet::basic::ConvertedType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::folder::{Folder, assert_fails};

/// A column's type, a value's text, and what each Rust type that takes it makes of it. Every other
/// type refuses it.
const VALUES: &[(&str, &str, &str)] = &[
    ("boolean", "true", "bool true"),
    ("bigint", "7", "u8 7; i64 7; i128 7; f32 7.0; f64 7.0; Decimal 7"),
    ("bigint", "-300", "i64 -300; i128 -300; f32 -300.0; f64 -300.0; Decimal -300"),
    (
        "ubigint",
        "18446744073709551615",
        "i128 18446744073709551615; f32 1.8446744e19; f64 1.8446744073709552e19; \
         Decimal 18446744073709551615",
    ),
    ("double", "7.0", "u8 7; i64 7; i128 7; f32 7.0; f64 7.0; Decimal 7.0"),
    ("double", "0.1", "f32 0.1; f64 0.1; Decimal 0.1"),
    ("double", "1e300", "f64 1e300"),
    ("double", "1e-40", "f32 1e-40; f64 1e-40"),
    ("decimal(9,2)", "12.50", "f32 12.5; f64 12.5; Decimal 12.5"),
    ("decimal(9,2)", "12.00", "u8 12; i64 12; i128 12; f32 12.0; f64 12.0; Decimal 12.0"),
    (
        "decimal(38,0)",
        "123456789012345678901234567890123",
        "i128 123456789012345678901234567890123; f32 1.2345679e32; f64 1.2345678901234569e32",
    ),
    (
        "decimal(38,20)",
        "0.12345678901234567891",
        "f32 0.12345679; f64 0.12345678901234568; Decimal 0.12345678901234567891",
    ),
    ("date", "2024-02-29", "NaiveDate 2024-02-29; NaiveDateTime 2024-02-29T00:00:00"),
    ("time", "14:30:05.250", "NaiveTime 14:30:05.250"),
    ("timestamp", "2024-02-29T14:30:00", "NaiveDateTime 2024-02-29T14:30:00"),
    ("timestamp", "2024-02-29T00:00:00", "NaiveDate 2024-02-29; NaiveDateTime 2024-02-29T00:00:00"),
    (
        "timestamptz",
        "2024-02-29T14:30:00Z",
        "NaiveDateTime 2024-02-29T14:30:00; DateTime 2024-02-29T14:30:00Z",
    ),
    ("varchar", "Red", "Colour Red"),
    ("varchar", "05-03-24", ""),
    ("varchar", "5 March 2024", "NaiveDate 2024-03-05; NaiveDateTime 2024-03-05T00:00:00"),
];

#[derive(Debug, Deserialize)]
enum Colour {
    Red,
}

#[derive(Deserialize)]
struct One<T> {
    v: T,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Csv,
    Jsonl,
    Parquet,
    Folder,
}

pipeline! {
    fn shown<T: DeserializeOwned + Debug>(format: Format, path: &str) -> Vec<String> {
        match format {
            Format::Csv | Format::Folder => read_csv::<One<T>>(path).map(|it| format!("{:?}", it.v)).collect(),
            Format::Jsonl => read_jsonl::<One<T>>(path).map(|it| format!("{:?}", it.v)).collect(),
            Format::Parquet => read_parquet::<One<T>>(path).map(|it| format!("{:?}", it.v)).collect(),
        }
    }

    fn rows(format: Format, path: &str) -> Vec<Row> {
        match format {
            Format::Csv | Format::Folder => read_csv::<Row>(path).collect(),
            Format::Jsonl => read_jsonl::<Row>(path).collect(),
            Format::Parquet => read_parquet::<Row>(path).collect(),
        }
    }

    fn to_parquet(input: &str, output: &str, column: &str, column_type: &str) {
        read_csv::<Row>(input).write_parquet(output).column_type(column, column_type);
    }
}

/// `text` in the column `name`, in each format.
fn files(folder: &Folder, name: &str, column_type: &str, text: &str) -> [(Format, String); 4] {
    let is_bare = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let json = if is_bare { text.to_owned() } else { format!("{text:?}") };
    let (csv, parquet) =
        (folder.write("a.csv", &format!("{name}\n{text}\n")), folder.path("a.parquet"));
    to_parquet(&csv, &parquet, name, column_type).run().unwrap();
    folder.write(&format!("table/{name}={text}/a.csv"), "other\n1\n");
    [
        (Format::Csv, csv),
        (Format::Jsonl, folder.write("a.jsonl", &format!("{{{name:?}: {json}}}\n"))),
        (Format::Parquet, parquet),
        (Format::Folder, folder.path("table")),
    ]
}

/// A decimal is shown without the zeros at its end, which only some formats keep.
fn trimmed(shown: &str) -> String {
    let is_decimal = shown.starts_with("Decimal") && shown.contains('.');
    if is_decimal { shown.trim_end_matches('0').trim_end_matches('.') } else { shown }.to_owned()
}

#[test]
fn each_type_takes_the_same_values_from_every_format() {
    let mut wrong = Vec::new();
    for &(column_type, text, expected) in VALUES {
        let folder = Folder::new();
        let expected = Vec::from_iter(expected.split_terminator("; ").map(trimmed));
        for (format, path) in files(&folder, "v", column_type, text) {
            let row = rows(format, &path).run().unwrap().remove(0);
            let (mut as_field, mut from_row) = (Vec::new(), Vec::new());
            macro_rules! read_as {
                ($($name:ident $(<$zone:ty>)?),*) => {$(
                    let named = |shown: String| trimmed(&format!("{} {shown}", stringify!($name)));
                    let field = shown::<$name $(<$zone>)?>(format, &path).run().ok();
                    as_field.extend(field.into_iter().flatten().map(named));
                    let got = row.get::<$name $(<$zone>)?>("v").ok();
                    from_row.extend(got.map(|value| named(format!("{value:?}"))));
                )*};
            }
            read_as!(bool, u8, i64, i128, f32, f64, Decimal, Colour);
            read_as!(NaiveDate, NaiveTime, NaiveDateTime, DateTime<Utc>);
            for (way, found) in [("a field", as_field), ("a row", from_row)] {
                if found != expected {
                    wrong.push(format!("{text} from {format:?} in {way}: {found:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_name_finds_the_same_column_in_every_format() {
    #[derive(Debug, Deserialize)]
    struct Person {
        größe_cm: Option<u8>,
    }
    pipeline! {
        fn heights(format: Format, path: &str) -> Vec<Option<u8>> {
            match format {
                Format::Csv | Format::Folder => read_csv::<Person>(path).map(|it| it.größe_cm).collect(),
                Format::Jsonl => read_jsonl::<Person>(path).map(|it| it.größe_cm).collect(),
                Format::Parquet => read_parquet::<Person>(path).map(|it| it.größe_cm).collect(),
            }
        }
    }
    let names = [("größe_cm", true), ("GRÖßE_CM", true), ("Größe (cm)", false), ("größeCm", false)];
    for (name, is_found) in names {
        let folder = Folder::new();
        for (format, path) in files(&folder, name, "bigint", "7") {
            let field = heights(format, &path).run();
            let got = rows(format, &path).run().unwrap()[0].get::<Option<u8>>("größe_cm");
            if is_found {
                assert_eq!((field.unwrap(), got.unwrap()), (vec![Some(7)], Some(7)), "{format:?}");
            } else {
                assert_fails(field, name);
                assert_fails(got, name);
            }
        }
    }
}

#[test]
fn a_declared_column_reads_a_csv_cell_as_a_field_would() {
    let folder = Folder::new();
    let output = folder.path("a.parquet");
    let convert = |cells: &str| {
        let input = folder.write("a.csv", &format!("n;price;day\n{cells}\n"));
        pipeline! {
            read_csv::<Row>(&input).decimal_comma().date_format("%d/%m/%Y")
                .write_parquet(&output)
                .column_type("n", "bigint").column_type("price", "double").column_type("day", "date");
        }
        .run()
    };
    convert("7;1,5;05/03/2024").unwrap();
    let row = rows(Format::Parquet, &output).run().unwrap().remove(0);
    assert_eq!(format!("{row:?}"), r#"{"n": 7, "price": 1.5, "day": 2024-03-05}"#);
    assert_fails(convert("7;1.500;05/03/2024"), "does not fit the column `price`");
    assert_fails(convert("1,23E+11;1;05/03/2024"), "does not fit the column `n`");
}

#[test]
fn an_output_with_no_rows_has_its_sources_columns_after_a_map_and_a_shuffle() {
    let folder = Folder::new();
    let [(_, csv), (_, jsonl), (_, parquet), _] = files(&folder, "v", "smallint", "7");
    let outputs = ["1.csv", "2.csv", "3.csv", "4.parquet"].map(|name| folder.path(name));
    pipeline! {
        read_csv::<Row>(&csv).filter(|_| false).map(|row| row).write_csv(&outputs[0]);
        read_jsonl::<Row>(&jsonl).filter(|_| false).distinct().write_csv(&outputs[1]);
        let none = read_parquet::<Row>(&parquet).filter(|_| false);
        let latest = none.key_by(|row| row.len()).reduce_by_key(|_, later| later).values();
        latest.write_csv(&outputs[2]);
        latest.write_parquet(&outputs[3]);
    }
    .run()
    .unwrap();
    for output in &outputs[..3] {
        assert_eq!(std::fs::read_to_string(output).unwrap(), "v\n", "{output}");
    }
    let file = SerializedFileReader::try_from(outputs[3].as_str()).unwrap();
    let column = file.metadata().file_metadata().schema_descr().column(0);
    assert_eq!((column.name(), column.converted_type()), ("v", ConvertedType::INT_16));
}
