//! `.replace_partitions()` and `.append()`.

use flume_runtime::{Options, pipeline};

use crate::entries::*;
use crate::folder::assert_fails;

pipeline! {
    fn append_lines(numbers: std::ops::Range<u32>, output: &str) {
        from_iter(numbers).write_lines(output).append().shards(2);
    }
}

#[test]
fn only_the_partitions_that_get_rows_are_replaced() {
    let (folder, table) = new_table();
    replace(&[], &table).run().unwrap();
    assert!(folder.names().is_empty());
    replace(&[("1", 10), ("2", 20)], &table).run().unwrap();
    append(&[("2", 21)], &table).run().unwrap();
    replace(&[("2", 22), ("3", 30)], &table).run().unwrap();
    replace(&[], &table).run().unwrap();
    assert_eq!(rows(&table), "1:10 2:22 3:30");
    let parts =
        ["_SUCCESS", "day=1/part-00000.csv", "day=2/part-00000.csv", "day=3/part-00000.csv"];
    assert_eq!(folder.names(), parts.map(|name| format!("t/{name}")));
}

#[test]
fn appended_rows_come_after_the_old_ones_and_overwrite_replaces_them_all() {
    let (folder, table) = new_table();
    rebuild(&[("1", 10), ("2", 20)], &table).run().unwrap();
    for n in 1..4 {
        append(&[("1", 10 + n), ("3", 30 + n)], &table).run().unwrap();
    }
    let before = folder.contents();
    append(&[], &table).run().unwrap();
    assert_eq!(folder.contents(), before);
    assert_eq!(rows(&table), "1:10 1:11 1:12 1:13 2:20 3:31 3:32 3:33");
    overwrite(&[("4", 40)], &table).run().unwrap();
    assert_eq!(folder.names(), ["t/_SUCCESS", "t/day=4/part-00000.csv"]);
}

#[test]
fn a_job_may_read_the_table_that_it_writes_into() {
    let (_folder, table) = new_table();
    rebuild(&[("1", 10), ("2", 20)], &table).run().unwrap();
    let double = pipeline! {
        let second = read_csv::<Entry>(&table).filter(|entry| entry.day == "2");
        let doubled = second.map(|entry| Entry { n: entry.n * 2, ..entry });
        doubled.write_csv(&table).partition_by_columns(["day"]).replace_partitions();
    };
    double.run().unwrap();
    let repeat = pipeline! { read_csv::<Entry>(&table).write_csv(&table).partition_by_columns(["day"]).append(); };
    repeat.run().unwrap();
    assert_eq!(rows(&table), "1:10 1:10 2:40 2:40");
}

#[test]
fn a_partition_that_another_tool_spelled_its_own_way_is_the_one_replaced() {
    let (folder, table) = new_table();
    folder.write("t/day=New%20York/data_0.csv", "n\n1\n");
    folder.write("t/day=New%20York/.data_0.csv.crc", "");
    folder.write("t/day=/part-0.csv", "n\n2\n");
    folder.write("t/README.md", "kept");
    replace(&[("New York", 3), ("", 4)], &table).run().unwrap();
    let names = ["t/README.md", "t/day=/part-00000.csv", "t/day=New%20York/part-00000.csv"];
    assert_eq!(folder.names(), names);
    assert_eq!([folder.read(names[1]), folder.read(names[2])], ["n\n4\n", "n\n3\n"]);
}

#[test]
fn a_table_that_the_new_rows_would_damage_is_refused() {
    for (file, reason) in [
        ("t/region=a/day=1/part-0.csv", "the table is partitioned by region, day"),
        ("t/part-0.csv", "the table is not partitioned, and the new rows are partitioned by day"),
        ("t/day=2/data_0.parquet", "a table's files have one format"),
        ("t/_delta_log/0.json", "a Delta table"),
        ("t/day=01/data_0.csv", "go to day=1, and the table has day=01"),
    ] {
        let (folder, table) = new_table();
        folder.write(file, "n\n1\n");
        assert_fails(replace(&[("1", 10)], &table).run(), reason);
        assert_eq!(folder.names(), [file]);
    }
    let (folder, table) = new_table();
    rebuild(&[("1", 10)], &table).run().unwrap();
    folder.write("t/day=1/notes.txt", "mine");
    assert_fails(replace(&[("1", 11)], &table).run(), "would delete day=1/notes.txt");
    assert_fails(append_lines(0..1, &folder.path("t.txt")).run(), "end the path in `/`");
    let whole = pipeline! { from_iter([1]).write_csv(&table).replace_partitions(); };
    assert_fails(whole.run(), "needs `.partition_by_columns(..)`");
}

#[test]
fn a_value_that_the_table_spells_another_way_does_not_get_a_second_folder() {
    for (theirs, ours) in [
        ("2024-01-01%2001%3A02%3A03.000000", "2024-01-01 01:02:03"),
        ("2024-01-01%2001%3A02%3A03.5", "2024-01-01 01:02:03.500"),
        ("2024-01-01%2003%3A02%3A03%2B02", "2024-01-01T01:02:03Z"),
        ("2024-01-01%2001%3A02%3A03.000000+00%3A00", "2024-01-01T01:02:03Z"),
        ("2024-01-01%2000%3A00%3A00", "2024-01-01"),
        ("01%3A02%3A03.000000", "01:02:03"),
        ("1e-07", "1e-7"),
    ] {
        let (folder, table) = new_table();
        folder.write(&format!("t/day={theirs}/data_0.csv"), "n\n1\n");
        assert_fails(replace(&[(ours, 2)], &table).run(), "would keep its old rows");
        replace(&[("2024-01-01 01:02:04", 3)], &table).run().unwrap();
    }
}

#[test]
fn a_table_in_which_one_partition_was_written_by_itself_can_be_rebuilt() {
    let (folder, table) = new_table();
    rebuild(&[("1", 10)], &table).run().unwrap();
    let day = folder.path("t/day=3/");
    pipeline! { from_iter([30]).write_csv(&day).header(["n"]); }.run().unwrap();
    assert_eq!(rows(&table), "1:10 3:30");
    rebuild(&[("1", 11), ("3", 31)], &table).run().unwrap();
    assert_eq!(folder.names(), ["t/_SUCCESS", "t/day=1/part-00000.csv", "t/day=3/part-00000.csv"]);
}

#[test]
fn runs_that_append_or_replace_different_partitions_at_once_lose_nothing() {
    let (folder, table) = new_table();
    let (lines, options) = (folder.path("lines/"), Options::new().threads(1));
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let (table, lines, options) = (&table, &lines, &options);
            scope.spawn(move || {
                for n in writer * 8..writer * 8 + 8 {
                    append(&[("a", n), ("b", n)], table).run_with(options).unwrap();
                    replace(&[(&writer.to_string(), n)], table).run_with(options).unwrap();
                    append_lines(2 * n..2 * n + 2, lines).run_with(options).unwrap();
                }
            });
        }
    });
    let mut found: Vec<_> = rows(&table).split(' ').map(str::to_owned).collect();
    let appended = (0..32).flat_map(|n| [format!("a:{n}"), format!("b:{n}")]);
    let mut expected: Vec<_> =
        appended.chain(["0:7", "1:15", "2:23", "3:31"].map(Into::into)).collect();
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
    let numbers =
        pipeline! { read_lines(&lines).try_map(|line| line.parse::<u32>()).sort().collect() };
    assert!(numbers.run().unwrap().into_iter().eq(0..64));
    assert!(folder.names().iter().all(|name| !name.contains(".flume")));
}

#[cfg(unix)]
#[test]
fn an_append_leaves_old_files_and_the_modes_of_folders_as_they_were() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let (folder, table) = new_table();
    rebuild(&[("1", 10), ("2", 20)], &table).run().unwrap();
    let (day, part) = (folder.path("t/day=2"), folder.path("t/day=2/part-00000.csv"));
    std::fs::set_permissions(&day, PermissionsExt::from_mode(0o2750)).unwrap();
    let state = || {
        let [day, part] = [&day, &part].map(|path| std::fs::metadata(path).unwrap());
        (day.mode(), part.ino(), part.nlink(), part.modified().unwrap())
    };
    let before = state();
    append(&[("1", 11), ("3", 30)], &table).run().unwrap();
    assert_eq!(state(), before);
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_is_an_error_that_leaves_nothing() {
    use std::os::unix::fs::PermissionsExt;
    for read_only in ["t", "t/day=1"] {
        let (folder, table) = new_table();
        rebuild(&[("1", 10)], &table).run().unwrap();
        let set_mode = |mode| {
            std::fs::set_permissions(folder.path(read_only), PermissionsExt::from_mode(mode))
        };
        let (before, new) = (folder.contents(), &[("1", 11)]);
        set_mode(0o555).unwrap();
        assert_fails(rebuild(new, &table).run(), "is read-only");
        assert_fails(replace(new, &table).run(), "is read-only");
        assert_fails(append(new, &table).run(), "is read-only");
        set_mode(0o755).unwrap();
        assert_eq!(folder.contents(), before);
    }
}
