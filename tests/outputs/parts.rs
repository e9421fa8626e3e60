//! `.shards(n)` and `.max_file_size(..)`.

use flume_runtime::{Options, pipeline};

use crate::folder::{Folder, assert_fails};

pipeline! {
    fn sharded(count: u32, shards: usize, output: &str) {
        from_iter(0..count).write_csv(output).header(["n"]).shards(shards);
    }

    fn limited(count: u32, size: &str, output: &str) {
        from_iter(0..count).write_csv(output).header(["n"]).max_file_size(size);
    }
}

/// The numbers in each part, in the order of the parts' names.
fn parts(folder: &Folder) -> Vec<Vec<u32>> {
    let files = folder.contents().into_iter().filter(|(name, _)| name.contains("part-"));
    let numbers = |text: &str| text.lines().map(|line| line.parse().unwrap()).collect();
    files.map(|(_, text)| numbers(text.strip_prefix("n\n").unwrap())).collect()
}

#[test]
fn shards_are_exactly_that_many_even_and_in_order() {
    for (count, shards) in [(0, 3), (2, 5), (10, 4), (9, 1), (1000, 7), (100_000, 3)] {
        let folder = Folder::new();
        sharded(count, shards, &folder.path("out/")).run_with(&Options::new().threads(3)).unwrap();
        let parts = parts(&folder);
        assert_eq!(parts.len(), shards);
        assert!(parts.concat().into_iter().eq(0..count));
        let even = count as usize / shards;
        assert!(parts.iter().all(|part| part.len().abs_diff(even) <= 1 + even / 8), "{count} rows");
    }
}

#[test]
fn each_partition_has_its_shards_and_an_empty_one_is_a_valid_file() {
    let folder = Folder::new();
    let output = folder.path("out/");
    let job = pipeline! {
        from_iter(0..4).write_lines(&output).partition_by(|n| *n == 0).shards(2).compress("gzip");
    };
    job.run().unwrap();
    let parts = ["false/part-00000", "false/part-00001", "true/part-00000", "true/part-00001"];
    assert_eq!(folder.names()[1..], parts.map(|part| format!("out/{part}.txt.gz")));
    assert!(folder.contents().values().skip(1).all(|bytes| bytes.starts_with('\x1f')));
    assert_eq!(pipeline! { read_lines(&output).collect() }.run().unwrap(), ["1", "2", "3", "0"]);
}

#[test]
fn parts_end_near_their_greatest_size_and_never_past_it() {
    let folder = Folder::new();
    limited(100_000, "50KB", &folder.path("out/")).run_with(&Options::new().threads(3)).unwrap();
    assert!(parts(&folder).concat().into_iter().eq(0..100_000));
    let sizes: Vec<_> = folder.contents().values().skip(1).map(String::len).collect();
    let (last, full) = sizes.split_last().unwrap();
    assert!(
        *last <= 50_000 && full.iter().all(|size| (37_000..=50_000).contains(size)),
        "{sizes:?}"
    );

    limited(2, "1", &folder.path("out/")).run().unwrap();
    assert_eq!(parts(&folder), [[0], [1]]);
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    let folder = Folder::new();
    let output = folder.path("out/");
    assert_fails(sharded(1, 0, &output).run(), "must be from 1 to");
    assert_fails(sharded(1, usize::MAX, &output).run(), "must be from 1 to");
    assert_fails(sharded(1, 2, &folder.path("out.csv")).run(), "end the path in `/`");
    assert_fails(limited(1, "big", &output).run(), "a size above zero");
    let both = pipeline! { from_iter([1]).write_lines(&output).shards(2).max_file_size(100); };
    assert_fails(both.run(), "choose one");
    assert!(folder.names().is_empty());
}
