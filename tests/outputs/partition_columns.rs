//! `.partition_by_columns(..)`: Hive's layout.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use flume_runtime::{Row, pipeline};
use serde::{Deserialize, Serialize};

use crate::folder::{Folder, assert_fails};

/// The files that a sink makes of the rows, less `_SUCCESS`.
macro_rules! files {
    ($rows:expr, $sink:ident $($options:tt)*) => {{
        let folder = Folder::new();
        let (rows, path) = ($rows, folder.path("t/"));
        pipeline! { from_iter(rows).$sink(&path)$($options)*; }.run().map(|()| {
            let mut files = folder.contents();
            assert_eq!(files.remove("t/_SUCCESS").as_deref(), Some(""));
            Vec::from_iter(files.into_iter().map(|(name, text)| format!("{name}: {text}")))
        })
    }};
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    day: NaiveDate,
    id: u32,
    region: Option<String>,
}

fn sale(id: u32, region: Option<&str>) -> Sale {
    Sale { day: "2024-05-01".parse().unwrap(), id, region: region.map(Into::into) }
}

#[test]
fn the_columns_name_the_folders_and_are_left_out_of_the_files() {
    let rows = || [sale(1, Some("north")), sale(2, None), sale(3, Some("north"))];
    assert_eq!(
        files!(rows(), write_csv.partition_by_columns(["region", "day"])).unwrap(),
        [
            "t/region=__HIVE_DEFAULT_PARTITION__/day=2024-05-01/part-00000.csv: id\n2\n",
            "t/region=north/day=2024-05-01/part-00000.csv: id\n1\n3\n",
        ]
    );
    assert_eq!(
        files!(rows(), write_jsonl.partition_by_columns(["id", "day"])).unwrap()[0],
        "t/id=1/day=2024-05-01/part-00000.jsonl: {\"region\":\"north\"}\n"
    );
    assert!(
        files!(Vec::<Sale>::new(), write_csv.partition_by_columns(["day"])).unwrap().is_empty()
    );
}

#[test]
fn any_text_names_one_folder_and_reads_back_equal() {
    let texts =
        ["a/b", "..", "a=b", "50%2F", "New York", "Zürich\n", "__HIVE_DEFAULT_PARTITION__", "#*?"];
    let rows: Vec<_> = (0..).zip(texts).map(|(id, text)| sale(id, Some(text))).collect();
    let folder = Folder::new();
    let table = folder.path("t/");
    let job =
        pipeline! { from_iter(rows.clone()).write_csv(&table).partition_by_columns(["region"]); };
    job.run().unwrap();
    assert!(folder.names().iter().all(|name| name == "t/_SUCCESS" || name.split('/').count() == 3));
    let back = pipeline! { read_csv::<Sale>(&table).sort_by_key(|sale| sale.id).collect() };
    assert_eq!(back.run().unwrap(), rows);
}

#[test]
fn empty_text_and_times_are_spelled_as_spark_reads_them() {
    let noon = NaiveDate::default().and_hms_opt(12, 0, 0).unwrap();
    let written = files!(
        [("", noon, 1)],
        write_csv.header(["k", "at", "n"]).partition_by_columns(["k", "at"])
    );
    let name = "t/k=__HIVE_DEFAULT_PARTITION__/at=1970-01-01 12%3A00%3A00/part-00000.csv";
    assert_eq!(written.unwrap(), [format!("{name}: n\n1\n")]);
    let written = files!([1], write_lines.partition_by(|_| "k=".to_owned()));
    assert_eq!(written.unwrap(), ["t/k=__HIVE_DEFAULT_PARTITION__/part-00000.txt: 1\n"]);
}

#[test]
fn a_header_names_the_columns_of_nested_tuples() {
    let rows = [((7, "a"), (true, (1.5, 'x')))];
    let names = ["day", "k", "on", "size", "c"];
    assert_eq!(
        files!(rows, write_csv.header(names).partition_by_columns(["size", "day"])).unwrap(),
        ["t/size=1.5/day=7/part-00000.csv: k,on,c\na,true,x\n"]
    );
}

#[test]
fn maps_flattened_structs_and_rows_have_columns_too() {
    #[derive(Serialize)]
    struct Tagged {
        tag: u8,
        #[serde(flatten)]
        sale: Sale,
    }
    let tagged = [Tagged { tag: 9, sale: sale(1, None) }];
    assert_eq!(
        files!(tagged, write_csv.partition_by_columns(["day"])).unwrap(),
        ["t/day=2024-05-01/part-00000.csv: tag,id,region\n9,1,\n"]
    );
    let expected = ["t/b=2/part-00000.jsonl: {\"a\":1}\n"];
    let map = BTreeMap::from([("a", 1), ("b", 2)]);
    assert_eq!(files!([map], write_jsonl.partition_by_columns(["b"])).unwrap(), expected);
    let mut row = Row::new();
    row.set("a", 1).and_then(|()| row.set("b", 2)).unwrap();
    assert_eq!(files!([row], write_jsonl.partition_by_columns(["b"])).unwrap(), expected);
}

#[test]
fn what_cannot_name_a_folder_is_refused() {
    let one = || [sale(1, None)];
    assert_fails(files!(one(), write_csv.partition_by_columns(["date"])), "no column `date`");
    assert_fails(files!(one(), write_csv.partition_by_columns(["id", "id"])), "repeated name");
    assert_fails(
        files!(one(), write_csv.partition_by_columns(["id", "day", "region"])),
        "no column for",
    );
    assert_fails(
        files!([(1, 2)], write_csv.partition_by_columns(["a"])),
        "a tuple with `.header(..)`",
    );
    assert_fails(
        files!([(1, 2)], write_csv.header(["b", "c"]).partition_by_columns(["a"])),
        "`a` too",
    );
    assert_fails(
        files!([(1, 2, 3)], write_csv.header(["a", "b"]).partition_by_columns(["a"])),
        "has 3",
    );
    let lists = [BTreeMap::from([("a", vec![1]), ("b", vec![])])];
    assert_fails(
        files!(lists, write_jsonl.partition_by_columns(["a"])),
        "`a` cannot name a folder",
    );
    let long = [sale(1, Some(&"x".repeat(250)))];
    assert_fails(files!(long, write_csv.partition_by_columns(["region"])), "over 255 bytes");
}
