//! A struct that borrows crosses a shuffle without an allocation for each record.

use std::fmt::Write;
use std::path::Path;

use flume_runtime::{Options, Outcome, Result, pipeline};
use serde::{Deserialize, Serialize};

use crate::heap::{alone, measure};
use crate::{ample, tiny};

const ROWS: usize = 20_000;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Page<'a> {
    id: usize,
    title: &'a str,
}

impl Page<'_> {
    fn is_intact(self) -> bool {
        self.title.strip_prefix("page ").and_then(|digits| digits.parse().ok()) == Some(self.id)
    }
}

pipeline! {
    fn join(path: &Path) -> u64 {
        let pages = read_csv::<Page>(path).map(|page| (page.id, page));
        let next = read_csv::<Page>(path).map(|page| ((page.id + 1) % ROWS, page));
        pages.left_join(next).filter(|(_, (a, b))| a.is_intact() && b.is_some_and(Page::is_intact)).len()
    }

    fn sort(path: &Path) -> u64 {
        let last = read_csv::<Page>(path).sort_by_key(|page| page.title).take(ROWS - 1);
        last.filter(|page| page.is_intact() && page.id != 9_999).len()
    }

    fn sort_by(path: &Path) -> u64 {
        let last = read_csv::<Page>(path).sort_by(|a, b| a.title.cmp(b.title)).take(ROWS - 1);
        last.filter(|page| page.is_intact() && page.id != 9_999).len()
    }

    fn reshuffle(path: &Path) -> u64 {
        read_csv::<Page>(path).reshuffle().filter(|page| page.is_intact()).len()
    }

    fn distinct_by_key(path: &Path) -> u64 {
        let twice = read_csv::<Page>(path).flat_map(|page| [page, page]);
        twice.distinct_by_key(|page| page.title).filter(|page| page.is_intact()).len()
    }
}

type Job = fn(&Path, &Options) -> Result<Outcome<u64>>;

#[test]
fn a_struct_that_borrows_is_never_copied_to_the_heap() {
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut text) = (folder.path().join("pages.csv"), String::from("id,title\n"));
        (0..ROWS).for_each(|id| writeln!(text, "{id},page {id}").unwrap());
        std::fs::write(&path, text).unwrap();

        let jobs: [(&str, Job, usize); 5] = [
            ("join", |path, options| join(path).run_with(options), ROWS),
            ("sort", |path, options| sort(path).run_with(options), ROWS - 1),
            ("sort_by", |path, options| sort_by(path).run_with(options), ROWS - 1),
            ("reshuffle", |path, options| reshuffle(path).run_with(options), ROWS),
            ("distinct_by_key", |path, options| distinct_by_key(path).run_with(options), ROWS),
        ];
        for (name, run, expected) in jobs {
            let (outcome, usage) = measure(|| run(&path, &ample().threads(1)).unwrap());
            assert_eq!(outcome.value, expected as u64, "{name}");
            assert!(usage.allocations < ROWS / 2, "{name}: {} allocations", usage.allocations);
            assert_eq!(run(&path, &tiny()).unwrap().value, expected as u64, "{name}, spilled");
        }
    });
}
