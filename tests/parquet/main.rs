//! Parquet, written and read through `pipeline!`.

#[path = "../outputs/folder.rs"]
#[allow(dead_code)]
mod folder;
#[path = "../memory/heap.rs"]
#[allow(dead_code)]
mod heap;
mod records;

use std::fs;

use chrono::{DateTime, NaiveDateTime, Utc};
use flume_runtime::{Options, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::folder::{Folder, assert_fails};
use crate::records::{Order, order};

pipeline! {
    fn write_orders(ids: &str, output: &str, compression: &str) {
        read_lines(ids).map(|id| order(id.parse().unwrap())).write_parquet(output).compress(compression);
    }

    fn read_orders(input: &str) -> Vec<Order> {
        read_parquet::<Order>(input).collect()
    }
}

fn ids(folder: &Folder, count: u64) -> String {
    folder.write("ids.txt", &(0..count).map(|id| format!("{id}\n")).collect::<String>())
}

/// A file of the rows.
macro_rules! file_of {
    ($folder:expr, $rows:expr $(, $($options:tt)*)?) => {{
        let (rows, path) = ($rows, $folder.path("rows.parquet"));
        let written = pipeline! { from_iter(rows).write_parquet(&path)$($($options)*)?; }.run();
        written.map(|()| path)
    }};
}

// These come after the macro, which they use.
mod footers;
mod foreign;
mod formats_agree;
mod inputs;
mod layouts;
mod memory;
mod schemas;

#[test]
fn every_kind_of_column_reads_back_equal_however_it_is_batched() {
    let folder = Folder::new();
    let (ids, expected) = (ids(&folder, 5000), (0..5000).map(order).collect::<Vec<_>>());
    for (split_size, name, compression) in [
        (1 << 20, "a.parquet", "snappy"),
        (4000, "b.parquet", "zstd"),
        (12_000, "c.parquet", "gzip"),
        (150, "parts/", "none"),
    ] {
        let options = Options::new().threads(3).split_size(split_size);
        write_orders(&ids, &folder.path(name), compression).run_with(&options).unwrap();
        assert!(read_orders(&folder.path(name)).run().unwrap() == expected, "{name}");
    }
}

#[test]
fn an_empty_file_reads_back_empty() {
    let folder = Folder::new();
    write_orders(&ids(&folder, 0), &folder.path("a.parquet"), "snappy").run().unwrap();
    assert_eq!(read_orders(&folder.path("a.parquet")).run().unwrap(), []);
}

#[test]
fn a_record_may_borrow_and_take_some_columns_in_any_case() {
    #[derive(Deserialize)]
    struct Narrow<'a> {
        #[serde(rename = "Price")]
        price: f64,
        day: &'a str,
        #[serde(alias = "status")]
        state: &'a str,
        absent: Option<u8>,
    }
    let folder = Folder::new();
    let rows = [order(1), order(2000)];
    let path = file_of!(folder, rows.clone()).unwrap();
    let read = pipeline! { read_parquet::<Narrow>(&path).map(|r| (r.price, r.day, r.state, r.absent)).collect() };
    let expected = rows.map(|o| {
        (o.price.to_string().parse().unwrap(), o.day.to_string(), format!("{:?}", o.status), None)
    });
    assert_eq!(read.run().unwrap(), expected);
}

#[test]
fn a_column_that_the_record_lacks_is_not_read() {
    #[derive(Deserialize)]
    struct Second {
        second: u32,
    }
    let folder = Folder::new();
    let path = file_of!(folder, [(1, 2), (3, 4)], .header(["first", "second"])).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes[4..24].fill(0xff);
    fs::write(&path, bytes).unwrap();
    assert_eq!(
        pipeline! { read_parquet::<Second>(&path).map(|r| r.second).sum() }.run().unwrap(),
        6
    );
    assert_fails(pipeline! { read_parquet::<(u32, u32)>(&path).len() }.run(), "rows.parquet");
}

#[test]
fn tuples_are_flat_and_a_record_need_only_serialize() {
    #[derive(Serialize)]
    struct Inner {
        wide: i128,
    }
    type Flat = (String, u64, Option<(u8, bool)>, (i128,));
    #[derive(Deserialize)]
    struct Last {
        column3: (i128,),
    }
    let folder = Folder::new();
    let wide = -(1_i128 << 100);
    let path = file_of!(folder, [(("a", u64::MAX), (Some((1_u8, true)), Inner { wide }))]).unwrap();
    let read = pipeline! { read_parquet::<Last>(&path).map(|row| row.column3.0).collect() };
    assert_eq!(read.run().unwrap(), [wide]);

    let rows: [Flat; 2] =
        [("a".into(), u64::MAX, None, (wide,)), ("b".into(), 0, Some((1, true)), (0,))];
    let path = file_of!(folder, rows.clone()).unwrap();
    assert_eq!(pipeline! { read_parquet::<Flat>(&path).collect() }.run().unwrap(), rows);
    assert_fails(
        pipeline! { read_parquet::<(String, u64)>(&path).len() }.run(),
        "only 2 of the columns",
    );
}

#[test]
fn nanoseconds_are_kept_and_distant_years_too() {
    let folder = Folder::new();
    let at = |text: &str| text.parse::<NaiveDateTime>().unwrap();
    let (fine, distant) = (at("2024-02-29T01:02:03.000000004"), at("9999-12-31T00:00:00"));
    for rows in [vec![at("1969-12-31T23:59:59.5"), fine], vec![distant]] {
        let path = file_of!(folder, rows.clone()).unwrap();
        assert_eq!(
            pipeline! { read_parquet::<NaiveDateTime>(&path).collect() }.run().unwrap(),
            rows
        );
        assert_fails(
            pipeline! { read_parquet::<DateTime<Utc>>(&path).len() }.run(),
            "no time zone",
        );
        assert_fails(pipeline! { read_parquet::<i64>(&path).len() }.run(), "expected i64");
    }
    assert_fails(file_of!(folder, [fine, distant]), "1678 to 2261");
}

#[test]
fn values_that_one_column_cannot_hold_are_refused() {
    let folder = Folder::new();
    let mixed = [serde_json::json!({"a": 1}), serde_json::json!({"a": "b"})];
    assert_fails(file_of!(folder, mixed), "`a` has values of different types");
    assert_fails(file_of!(folder, [Decimal::MAX, Decimal::new(1, 28)]), "over 38 digits");
    assert_fails(file_of!(folder, [(1, 2)], .header(["a"])), "names 1 columns");
    assert_fails(
        file_of!(folder, ["2016-12-31T23:59:60".parse::<NaiveDateTime>().unwrap()]),
        "cannot hold",
    );
    assert!(folder.names().is_empty());
}

#[test]
fn a_row_that_does_not_fit_fails_the_job_or_is_rejected() {
    #[derive(Deserialize)]
    struct Small {
        n: u8,
    }
    #[derive(Deserialize)]
    #[allow(dead_code)]
    struct Other {
        n: Option<i32>,
        m: u8,
    }
    let folder = Folder::new();
    let path = file_of!(folder, [Some(1), None, Some(300), Some(4)], .header(["n"])).unwrap();
    assert_fails(
        pipeline! { read_parquet::<Small>(&path).len() }.run(),
        "rows.parquet:2: column `n`: found null",
    );
    let job = pipeline! {
        let (rows, rejects) = read_parquet::<Small>(&path).with_rejects();
        let kept = rows.map(|row| row.n).collect();
        let rejected = rejects.map(|reject| (reject.line, reject.text)).collect();
        (kept, rejected)
    };
    let rejected = vec![(2, r#"{"n":null}"#.to_owned()), (3, r#"{"n":300}"#.to_owned())];
    assert_eq!(job.run().unwrap(), (vec![1, 4], rejected));
    assert_fails(
        pipeline! { read_parquet::<Other>(&path).len() }.run(),
        "no column `m`; the columns are n",
    );
}

#[test]
fn a_damaged_file_is_an_error_that_names_it() {
    let folder = Folder::new();
    let path = file_of!(folder, (1995..2005).map(order)).unwrap();
    let (whole, mut random) = (fs::read(&path).unwrap(), fastrand::Rng::with_seed(3));
    for bytes in [&b""[..], b"id,name\n1,a\n2,b\n", &whole[..whole.len() - 1]] {
        fs::write(&path, bytes).unwrap();
        assert_fails(read_orders(&path).run(), "rows.parquet as Parquet");
    }
    // Pages have no checksum, so a changed byte may also read as another value.
    for _ in 0..300 {
        let mut bytes = whole.clone();
        bytes[random.usize(..whole.len())] = random.u8(..);
        fs::write(&path, bytes).unwrap();
        if let Err(error) = read_orders(&path).run_with(&Options::new().threads(1)) {
            assert!(error.to_string().contains("rows.parquet"), "{error}");
        }
    }
}
