//! Folders named `key=value`, and tables that keep a log.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use flume_runtime::Row;

use super::*;

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Sale {
    region: Option<String>,
    id: u8,
    day: NaiveDate,
}

fn sale(id: u8, region: Option<&str>, day: u32) -> Sale {
    let day = NaiveDate::from_ymd_opt(2024, 3, day).unwrap();
    Sale { id, region: region.map(str::to_owned), day }
}

/// One table in CSV and in JSON Lines.
fn tables() -> Folder {
    Folder::of(&[
        ("csv/day=2024-03-01/region=%22a%2Fb+c/p.csv", b"id\n1\n"),
        ("csv/day=2024-03-02/region=__HIVE_DEFAULT_PARTITION__/p.csv", b"x;ID\n0;2\n0;3\n"),
        ("csv/day=2024-03-03/region=own/p.csv", b"id,region\n4,own\n"),
        ("json/day=2024-03-01/region=%22a%2Fb+c/p.jsonl", br#"{"id":1,"x":{"day":0}}"#),
        ("json/day=2024-03-02/region=__HIVE_DEFAULT_PARTITION__/p", b"{\"id\":2}\n{\"id\":3 }"),
        ("json/day=2024-03-03/region=own/p.jsonl", br#"{"region":"own","id":4}"#),
    ])
}

fn sales() -> Vec<Sale> {
    vec![sale(1, Some("\"a/b+c"), 1), sale(2, None, 2), sale(3, None, 2), sale(4, Some("own"), 3)]
}

#[test]
fn folders_are_columns_where_the_file_has_none() {
    for end in ["", "/*/*/p*", "/day=2024-03-0{1,2,3}"] {
        let rows = tables().read(&format!("csv{end}"), |path, o| csv_rows(path).run_with(o));
        assert_eq!(rows, Ok(sales()), "{end}");
        let rows = tables().read(&format!("json{end}"), |path, options| {
            pipeline! { read_jsonl::<Sale>(path).collect() }.run_with(options)
        });
        assert_eq!(rows, Ok(sales()), "{end}");
    }
}

#[test]
fn a_row_has_the_columns_of_its_folders_last() {
    let (csv, json) = tables()
        .read("", |path, options| {
            let (csv, json) = (path.join("csv"), path.join("json"));
            pipeline! { (read_csv::<Row>(&csv).collect(), read_jsonl::<Row>(&json).collect()) }
                .run_with(options)
        })
        .unwrap();
    assert!(csv[0].names().eq(["id", "day", "region"]));
    assert!(json[3].names().eq(["region", "id", "day"]));
    for rows in [csv, json] {
        let sale = |row: &Row| Sale {
            region: row.get("region").unwrap(),
            id: row.get("id").unwrap(),
            day: row.get("day").unwrap(),
        };
        assert_eq!(rows.iter().map(sale).collect::<Vec<_>>(), sales());
    }
}

#[test]
fn the_folders_of_the_path_itself_fill_a_struct_and_are_no_columns_of_a_row() {
    for path in ["csv/day=2024-03-01", "csv/day=2024-03-01/*"] {
        assert_eq!(
            tables().read(path, |path, o| csv_rows(path).run_with(o)),
            Ok(vec![sales().remove(0)])
        );
    }
    let rows = tables().read("csv/day=2024-03-01", |path, o| csv_rows::<Row>(path).run_with(o));
    assert!(rows.unwrap()[0].names().eq(["id", "region"]));
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Visit {
    #[serde(alias = "_day")]
    day: u8,
    city: String,
    #[serde(default)]
    note: Option<String>,
}

fn visits(files: &[(&str, &[u8])]) -> Result<Vec<(u8, String)>, String> {
    let rows = Folder::of(files).read("", |path, o| csv_rows::<Visit>(path).run_with(o))?;
    Ok(rows.into_iter().map(|visit| (visit.day, visit.city)).collect())
}

#[test]
fn a_partition_may_start_with_an_underscore_and_must_fit_its_field() {
    let rows = visits(&[("_day=5/p", b"city\na\n"), ("_temporary/day=6/p", b"city\nb\n")]);
    assert_eq!(rows, Ok(vec![(5, "a".to_owned())]));
    assert_error(visits(&[("day=x/p", b"city\na\n")]), &["day=x/p:2", "folder for `day`", "u8"]);
}

#[test]
fn maps_and_tuples_take_no_folders_and_flattened_structs_do() {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Dated {
        day: u8,
        #[serde(flatten)]
        town: Town,
    }
    let folder = Folder::of(&[("day=5/p", b"city,people\n7a,1\n")]);
    let map = folder.read("", |path, o| csv_rows::<BTreeMap<String, String>>(path).run_with(o));
    assert_eq!(map.unwrap()[0].len(), 2);
    let dated = folder.read("", |path, o| csv_rows(path).run_with(o));
    assert_eq!(dated, Ok(vec![Dated { day: 5, town: town("7a", 1) }]));
}

#[test]
fn a_file_with_no_header_holds_the_fields_that_its_folders_do_not() {
    let read = |path, second: &[u8]| {
        Folder::of(&[("day=5/a", b"x,note\n"), ("day=6/b", second)]).read(path, |path, options| {
            pipeline! { read_csv::<Visit>(path).no_header().map(|v| (v.day, v.city)).collect() }
                .run_with(options)
        })
    };
    assert_eq!(read("", b"6,y,\n"), Ok(vec![(5, "x".to_owned()), (6, "y".to_owned())]));
    assert_error(read("", b"7,y,\n"), &["day=6/b:1", "its folder says \"6\""]);
    assert_eq!(read("day=6", b"7,y,\n"), Ok(vec![(7, "y".to_owned())]));
}

#[test]
fn a_table_with_a_log_is_refused_unless_its_files_are_named() {
    let folder = Folder::of(&[
        ("delta/_delta_log/0.json", b"{}"),
        ("delta/day=1/p.csv", b"a"),
        ("ice/metadata/00001-a.metadata.json", b"{}"),
        ("ice/data/day=1/p.csv", b"b"),
        ("stream/_spark_metadata/0", b"v1"),
        ("stream/day=1/p.csv", b"d"),
        ("hudi/2024/01/.hoodie_partition_metadata", b""),
        ("hudi/2024/01/p.csv", b"e"),
        ("plain/metadata/about.json", b"c"),
    ]);
    let lines =
        |path| folder.read(path, |path, o| pipeline! { read_lines(path).collect() }.run_with(o));
    for path in ["delta", "delta/*", "delta/day=1", "delta/day=*", "d*"] {
        assert_error(lines(path), &["delta is a Delta Lake table"]);
    }
    for path in ["ice", "ice/data", "ice/data/day=1"] {
        assert_error(lines(path), &["ice is an Apache Iceberg table"]);
    }
    for path in ["stream", "stream/day=1"] {
        assert_error(lines(path), &["stream is a Spark streaming table", "export it"]);
    }
    assert_error(lines("hudi/2024"), &["is an Apache Hudi table"]);
    assert_eq!(lines("{delta,ice}/**/*.csv").unwrap(), ["a", "b"]);
    assert_eq!(lines("plain").unwrap(), ["c"]);
    let files = folder.read("delta", |path, o| pipeline! { read_files(path).len() }.run_with(o));
    assert_eq!(files, Ok(1));
}
