//! `examples/profile`.

#[path = "../../examples/profile/job.rs"]
mod job;

use super::*;

fn summary(columns: Vec<(String, job::Profile)>) -> Vec<String> {
    let line = |(name, column): &(String, job::Profile)| {
        format!("{name} {} {} {} {:?}", column.rows, column.nulls, column.distinct, column.range())
    };
    columns.iter().map(line).collect()
}

#[test]
fn each_column_of_a_csv_table_is_profiled() {
    let folder = Folder::of(&[
        ("day=2/p.csv", b"n;code;gap\n10;9;\n9;x;\n"),
        ("day=10/p.csv", b"n,code,gap\n-1.5,10,\n,x,\n9,x,\n"),
    ]);
    let expected = [
        r#"n 5 1 3 Some(("-1.5", "10"))"#,
        r#"code 5 0 3 Some(("10", "x"))"#,
        "gap 5 5 0 None",
        r#"day 5 0 2 Some(("2", "10"))"#,
    ];
    assert_eq!(summary(job::profile_csv(&folder.join("")).run().unwrap()), expected);
}

#[cfg(feature = "parquet")]
#[test]
fn each_column_of_a_parquet_file_is_profiled() {
    let folder = Folder::of(&[]);
    let path = folder.join("in.parquet");
    let rows =
        [(Some(2.5), vec![1]), (None, vec![1]), (Some(f64::NAN), vec![]), (Some(11.0), vec![1])];
    pipeline! { from_iter(rows).write_parquet(&path).header(["x", "list"]); }.run().unwrap();
    let expected = [r#"x 4 1 3 Some(("2.5", "11"))"#, r#"list 4 0 2 Some(("[1]", "[]"))"#];
    assert_eq!(summary(job::profile_parquet(&path).run().unwrap()), expected);
}
