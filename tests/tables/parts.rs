//! The number and the size of Parquet parts.

use std::fs;

use flume_runtime::{Options, pipeline};

use crate::folder::Folder;

pipeline! {
    fn read_back(input: &str) -> Vec<(u32, u64)> {
        read_parquet::<(u32, u64)>(input).collect()
    }
}

/// Rows that do not compress.
fn rows(count: u32) -> Vec<(u32, u64)> {
    (0..count).map(|n| (n, fastrand::Rng::with_seed(n.into()).u64(..))).collect()
}

fn parts(folder: &Folder) -> Vec<String> {
    folder
        .names()
        .iter()
        .filter(|name| name.contains("part-"))
        .map(|name| folder.path(name))
        .collect()
}

#[test]
fn shards_are_exactly_that_many_even_and_in_order() {
    for count in [0, 2, 20_000] {
        let (folder, rows) = (Folder::new(), rows(count));
        let output = folder.path("out/");
        let job = pipeline! { from_iter(rows.clone()).write_parquet(&output).shards(3); };
        job.run_with(&Options::new().threads(3)).unwrap();
        let parts: Vec<_> =
            parts(&folder).iter().map(|part| read_back(part).run().unwrap()).collect();
        assert!(parts.len() == 3 && parts.concat() == rows);
        assert!(
            parts.iter().all(|part| part.len().abs_diff(rows.len() / 3) <= 1 + rows.len() / 24)
        );
    }
}

#[test]
fn parts_end_near_their_greatest_size() {
    let (folder, rows) = (Folder::new(), rows(60_000));
    let output = folder.path("out/");
    let job = pipeline! { from_iter(rows.clone()).write_parquet(&output).max_file_size("200KB"); };
    job.run_with(&Options::new().threads(3)).unwrap();
    let sizes: Vec<_> =
        parts(&folder).iter().map(|part| fs::metadata(part).unwrap().len()).collect();
    let (last, full) = sizes.split_last().unwrap();
    assert!(
        *last <= 205_000 && full.iter().all(|size| (120_000..=205_000).contains(size)),
        "{sizes:?}"
    );
    assert!(read_back(&output).run().unwrap() == rows);
}
