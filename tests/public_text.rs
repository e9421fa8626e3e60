//! Reads other people's text and CSV files, from the directory that `FLUME_PUBLIC_DATA` names.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use flume_runtime::{Options, pipeline};

fn public(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("FLUME_PUBLIC_DATA").expect("FLUME_PUBLIC_DATA is set")).join(name)
}

pipeline! {
    fn word_counts(path: &Path) -> HashMap<String, u64> {
        read_lines(path).flat_map(|line| line.split_whitespace()).count().collect_map()
    }

    fn rows(path: &Path) -> Vec<BTreeMap<String, String>> {
        read_csv::<BTreeMap<String, String>>(path).collect()
    }
}

#[test]
fn word_counts_are_the_published_ones() {
    for options in [Options::new(), Options::new().split_size(101)] {
        let count = |name| word_counts(&public(name)).run_with(&options).unwrap().value;
        let shakes = count("text/shakes.txt");
        assert_eq!(["the", "and", "I", "of"].map(|word| shakes[word]), [528, 375, 314, 314]);
        let dickens = count("text/dickens.txt");
        assert_eq!((dickens.values().sum::<u64>(), dickens["the"]), (215_977, 10_832));
    }
}

#[test]
fn csv_spectrum_reads_as_its_json_at_every_split_size() {
    let files = std::fs::read_dir(public("csv-spectrum")).unwrap().map(|file| file.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.extension().is_some_and(|e| e == "csv")).collect();
    assert!(!files.is_empty());
    for path in files {
        let json = std::fs::read(path.with_extension("json")).unwrap();
        let expected: Vec<BTreeMap<String, String>> = serde_json::from_slice(&json).unwrap();
        for split in 1..=path.metadata().unwrap().len() {
            let rows = rows(&path).run_with(&Options::new().split_size(split)).unwrap().value;
            assert_eq!(rows, expected, "{} at split size {split}", path.display());
        }
    }
}
