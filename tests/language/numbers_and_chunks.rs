//! `chunks`, `enumerate` and `try_map_init`.

use std::error::Error;
use std::fmt::Write;
use std::num::ParseIntError;
use std::path::Path;
use std::time::Duration;

use flume_runtime::{ErrorKind, Job, JobBody, Options, pipeline};

use crate::{Folder, sorted};

const ROWS: u64 = 50_000;

fn on_threads<T>(job: Job<T, impl JobBody<T>>) -> T {
    job.run_with(&Options::new().threads(4).split_size(4096)).unwrap().value
}

fn numbers(folder: &Folder) -> std::path::PathBuf {
    let mut text = String::new();
    (0..ROWS).for_each(|n| writeln!(text, "{n}").unwrap());
    folder.file("numbers", &text)
}

pipeline! {
    fn batches<T: 'static>(items: PCollection<T>, size: usize) -> PCollection<Vec<T>> {
        items.chunks(size)
    }

    fn batches_of_batches(lines: PCollection<&str>) -> PCollection<Vec<Vec<String>>> {
        batches(lines.chunks(3), 2)
    }

    fn numbered<T>(items: PCollection<T>) -> PCollection<(u64, T)> {
        items.enumerate()
    }

    fn chunked(input: &Path, output: &Path, on: bool) -> (Vec<Vec<String>>, [Vec<String>; 2]) {
        let lines = read_lines(input);
        lines.chunks(7).flat_map(|chunk| chunk).write_lines(output);
        let in_an_arm = if on { lines.chunks(5).flat_map(|chunk| chunk) } else { lines.map(str::to_owned) };
        let nested = batches_of_batches(lines).chunks(4).flat_map(|chunk| chunk.concat().concat());
        (lines.chunks(64).collect(), [in_an_arm.collect(), nested.collect()])
    }

    #[plan(skip(fuse, sink_flattens))]
    fn unfused_chunks() -> u64 {
        let all = from_iter(0..1000_u64);
        flatten([all, all.map(|n| n * 2)]).chunks(7).map(|chunk| chunk.iter().sum::<u64>()).sum()
    }

    fn parsed(prefix: &str, cells: &[&str]) -> Vec<u32> {
        from_iter(cells)
            .try_map_init(|| prefix.parse::<u32>(), |base, cell| Ok(*base + cell.parse::<u32>()?))
            .collect()
    }
}

#[test]
fn chunks_keep_every_record_in_order() {
    let folder = Folder::new();
    let (input, output) = (numbers(&folder), folder.path("output.txt"));
    let (chunks, others) = on_threads(chunked(&input, &output, true));
    let text = std::fs::read_to_string(input).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(chunks.concat(), lines);
    assert_eq!(others, [lines.clone(), lines]);
    assert_eq!(std::fs::read_to_string(output).unwrap(), text);

    assert!(chunks.iter().all(|chunk| (1..=64).contains(&chunk.len())));
    let short = chunks.iter().filter(|chunk| chunk.len() < 64).count();
    assert!(short <= text.len().div_ceil(4096), "{short} are short");
}

#[test]
fn chunks_follow_flattens_shuffles_and_takes() {
    let (merged, grouped, taken) = on_threads(pipeline! {
        let all = from_iter(0..1000_u64);
        let merged = flatten([all, all.map(|n| n * 2)]).chunks(7).chunks(3);
        (
            merged.flat_map(|chunk| chunk.concat()).sum(),
            all.distinct().chunks(usize::MAX).flat_map(|chunk| chunk).len(),
            from_iter(0..).take(5).chunks(2).collect(),
        )
    });
    assert_eq!((merged, grouped), (1_498_500, 1000));
    assert_eq!(taken, [vec![0, 1], vec![2, 3], vec![4]]);
    assert_eq!(on_threads(unfused_chunks()), merged);
}

#[test]
fn slow_work_on_an_iterator_still_gets_full_chunks() {
    let sizes = on_threads(pipeline! {
        let slow = from_iter(0..50).chunks(16).inspect(|_| std::thread::sleep(Duration::from_millis(5)));
        slow.map(|chunk| chunk.len()).collect()
    });
    assert_eq!(sizes, [16, 16, 16, 2]);
}

#[test]
fn a_chunk_of_nothing_is_refused() {
    let error = pipeline! { from_iter(0..5).chunks(0).len() }.run().unwrap_err();
    assert!(error.to_string().contains("`chunks` takes a size of 1 or more"), "{error}");
}

#[test]
fn numbers_follow_the_order() {
    let folder = Folder::new();
    let input = numbers(&folder);
    let (read, descending) = on_threads(pipeline! {
        use self::numbered;
        let numbers = read_lines(&input).try_map(|line| line.parse::<u64>());
        let evens = numbers.filter(|n| n % 2 == 0).enumerate();
        (evens.collect(), numbered(numbers.sort_by(|a, b| b.cmp(a))).collect())
    });
    assert!(read.into_iter().eq((0..ROWS / 2).map(|n| (n, n * 2))));
    assert!(descending.into_iter().eq((0..ROWS).map(|n| (n, ROWS - 1 - n))));
}

#[test]
fn numbers_have_no_gaps_and_every_reader_sees_the_same() {
    let (first, second) = on_threads(pipeline! {
        let numbered = flatten([from_iter(0..ROWS).distinct(), from_iter(ROWS..2 * ROWS)]).enumerate();
        let count = numbered.len();
        (numbered.collect(), numbered.filter(|(number, _)| *number < count).collect())
    });
    let first = sorted(first);
    assert!(first.iter().map(|(number, _)| *number).eq(0..2 * ROWS));
    assert_eq!(first, sorted(second));
}

#[test]
fn each_round_numbers_from_zero() {
    let last = on_threads(pipeline! {
        let mut rows = from_iter([7_u64, 8, 9]);
        for _ in 0..3 {
            rows = rows.enumerate().map(|(number, n)| number + n);
        }
        rows.collect()
    });
    assert_eq!(last, [7, 11, 15]);
}

#[test]
fn either_closure_of_try_map_init_fails_the_job() {
    assert_eq!(parsed("10", &["1", "2"]).run().unwrap(), [11, 12]);
    for error in
        [parsed("ten", &["1"]).run().unwrap_err(), parsed("10", &["one"]).run().unwrap_err()]
    {
        assert_eq!(error.kind(), ErrorKind::User);
        assert!(error.to_string().contains("try_map_init at "), "{error}");
        assert!(error.source().unwrap().is::<ParseIntError>());
    }
}
