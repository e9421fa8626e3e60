//! The columns of rows that join a table, or replace what their job read.

use flume_runtime::{Row, pipeline};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::entries::{assert_refused, new_table};
use crate::folder::Folder;

#[derive(Clone, Serialize, Deserialize)]
struct Posting {
    credit: u32,
    debit: u32,
}

#[derive(Serialize, Deserialize)]
struct Id {
    day: String,
    id: u32,
}

pipeline! {
    fn post(table: &str) {
        from_iter([Posting { credit: 1, debit: 2 }]).write_csv(table).append();
    }

    fn append_csv(row: Value, table: &str) {
        from_iter([row]).write_csv(table).append();
    }
}

/// The text of the file that was appended last.
fn last(folder: &Folder) -> String {
    folder.contents().pop_last().unwrap().1
}

#[test]
fn appended_csv_takes_the_order_of_the_tables_columns() {
    for (old, new) in [
        ("debit,credit\n5,6\n", "debit,credit\n2,1\n"),
        ("\u{feff}\"debit\",\"credit\"\r\n5,6\r\n", "debit,credit\n2,1\n"),
        ("debit,note,credit\n", "debit,note,credit\n2,,1\n"),
        ("", "credit,debit\n1,2\n"),
    ] {
        let (folder, table) = new_table();
        folder.write("t/data_0.csv", old);
        post(&table).run().unwrap();
        assert_eq!(last(&folder), new);
    }
}

#[test]
fn appended_csv_with_other_columns_is_refused() {
    for (old, reason) in [
        ("debit\n5\n", ".allow_new_columns()"),
        ("debit,Credit\n5,6\n", "lack the table's column `Credit`"),
        ("debit;credit\n5;6\n", ".delimiter(..)"),
        ("5,6\n", ".no_header()"),
    ] {
        let (folder, table) = new_table();
        folder.write("t/data_0.csv", old);
        assert_refused(&folder, || post(&table).run(), &[reason]);
        let row = json!({"credit": 1, "debit": 2});
        assert_refused(&folder, || append_csv(row, &table).run(), &[reason]);
    }
    let (folder, table) = new_table();
    folder.write("t/data_0.csv", "debit\n5\n");
    let posting = Posting { credit: 1, debit: 2 };
    pipeline! { from_iter([posting]).write_csv(&table).append().allow_new_columns(); }
        .run()
        .unwrap();
    assert_eq!(last(&folder), "debit,credit\n2,1\n");
}

#[test]
fn csv_with_no_header_joins_only_a_table_that_has_none() {
    let add = |table: &str| pipeline! { from_iter([(1, 2)]).write_csv(table).append(); }.run();
    for (old, reason) in [("debit,credit\n5,6\n", "seems a header"), ("5,6,7\n", "has 3 columns")] {
        let (folder, table) = new_table();
        folder.write("t/data_0.csv", old);
        assert_refused(&folder, || add(&table), &[reason]);
    }
    let (folder, table) = new_table();
    (0..2).for_each(|_| add(&table).unwrap());
    assert_eq!((last(&folder), folder.names().len()), ("1,2\n".into(), 3));
}

#[test]
fn a_table_that_another_run_creates_with_other_columns_is_a_conflict() {
    let (folder, table) = new_table();
    let job = pipeline! {
        let rows = from_iter([(1, 2)]);
        rows.write_csv(&table).header(["debit", "credit"]).append();
        let count = rows.len();
        (0..count).for_each(|_| post(&table).run().unwrap());
    };
    assert_eq!(job.run().unwrap_err().kind(), flume_runtime::ErrorKind::Conflict);
    assert_eq!(last(&folder), "credit,debit\n1,2\n");
}

/// Rewrites a table through a struct that lacks its `email`, and through a `Row`.
macro_rules! rewrite_test {
    ($name:ident, $read:ident, $write:ident) => {
        #[test]
        fn $name() {
            let (folder, table) = new_table();
            let users = [json!({"day": "mon", "email": null, "id": 1}), json!({"day": "mon", "email": "a@b", "id": 2})];
            pipeline! { from_iter(users).$write(&table).partition_by_columns(["day"]); }.run().unwrap();
            let advice = ["`email`", ".allow_missing_columns()"];
            let narrow = pipeline! {
                $read::<Id>(&table).$write(&table).partition_by_columns(["day"]).replace_partitions();
            };
            assert_refused(&folder, || narrow.run(), &advice);
            let without = |column: &str| {
                let remove = |mut row: Row| {
                    row.remove(column);
                    row
                };
                pipeline! { $read::<Row>(&table).map(&remove).$write(&table).overwrite(); }.run()
            };
            assert_refused(&folder, || without("email"), &advice);
            assert_refused(&folder, || without("day"), &["`day`"]);
            without("nothing").unwrap();
            pipeline! { $read::<Id>(&table).$write(&table).overwrite().allow_missing_columns(); }.run().unwrap();
            let rows = pipeline! { $read::<Value>(&table).collect() }.run().unwrap();
            assert!(rows.len() == 2 && rows.iter().all(|row| row.as_object().unwrap().len() == 2), "{rows:?}");
        }
    };
}
rewrite_test!(a_rewrite_of_csv_keeps_every_column, read_csv, write_csv);
rewrite_test!(a_rewrite_of_json_keeps_every_column, read_jsonl, write_jsonl);
#[cfg(feature = "parquet")]
rewrite_test!(a_rewrite_of_parquet_keeps_every_column, read_parquet, write_parquet);

#[test]
fn a_rewrite_of_json_keeps_the_fields_of_inner_objects() {
    let folder = Folder::new();
    let file =
        folder.write("a.jsonl", "{\"a\":{\"b\":1,\"c\":2,\"x\":0}}\n{\"a\":{\"b\":1,\"c\":2}}\n");
    let without = |key: &str| {
        let remove = |mut row: Value| {
            row["a"].as_object_mut().unwrap().remove(key);
            row
        };
        pipeline! { read_jsonl::<Value>(&file).map(&remove).write_jsonl(&file).overwrite(); }.run()
    };
    assert_refused(&folder, || without("c"), &["`a.c`"]);
    without("x").unwrap();
}

#[cfg(feature = "parquet")]
mod parquet {
    use super::*;

    pipeline! {
        fn append(row: Value, table: &str) {
            from_iter([row]).write_parquet(table).append();
        }
    }

    #[test]
    fn a_new_column_needs_its_option() {
        let (folder, table) = new_table();
        append(json!({"debit": 1}), &table).run().unwrap();
        let (wider, advice) = (json!({"debit": 2, "credit": 3}), ".allow_new_columns()");
        let row = json!({"debit": 2, "credit": 3});
        assert_refused(&folder, || append(row.clone(), &table).run(), &["`credit`", advice]);
        pipeline! { from_iter([row]).write_parquet(&table).append().allow_new_columns(); }
            .run()
            .unwrap();
        append(wider, &table).run().unwrap();
        let credits =
            pipeline! { read_parquet::<Value>(&table).map(|row| row["credit"].as_u64()).collect() };
        assert_eq!(credits.run().unwrap(), [None, Some(3), Some(3)]);
    }

    #[test]
    fn a_field_of_an_inner_struct_is_a_column_too() {
        #[derive(Clone, Serialize, Deserialize)]
        struct Outer<T> {
            at: T,
        }
        #[derive(Clone, Serialize, Deserialize)]
        struct Debit {
            debit: u32,
        }
        let (folder, narrow, wide) = (Folder::new(), "narrow/", "wide/");
        let [narrow, wide] = [narrow, wide].map(|name| folder.path(name));
        let post = |table: &str| {
            let row = Outer { at: Posting { credit: 1, debit: 2 } };
            pipeline! { from_iter([row]).write_parquet(table).append(); }.run()
        };
        let narrow_into = |table: &str| {
            pipeline! { read_parquet::<Outer<Debit>>(&wide).write_parquet(table).overwrite(); }
                .run()
        };
        post(&wide).and_then(|()| narrow_into(&narrow)).unwrap();
        assert_refused(
            &folder,
            || narrow_into(&wide),
            &["`at.credit`", ".allow_missing_columns()"],
        );
        assert_refused(&folder, || post(&narrow), &["`at.credit`", ".allow_new_columns()"]);
    }

    #[test]
    fn a_summary_file_is_not_left_stale() {
        let (folder, table) = new_table();
        append(json!({"n": 1}), &folder.path("t/k=a/")).run().unwrap();
        for output in ["t/k=a/", "t/k=b/"] {
            folder.write("t/_metadata", "lists the parts");
            folder.write("t/_common_metadata", "has the schema");
            append(json!({"n": 2}), &folder.path(output)).run().unwrap();
            assert!(!folder.names().contains(&"t/_metadata".to_owned()));
            assert_eq!(folder.read("t/_common_metadata"), "has the schema");
        }
        assert_eq!(pipeline! { read_parquet::<Row>(&table).len() }.run().unwrap(), 3);
    }
}
