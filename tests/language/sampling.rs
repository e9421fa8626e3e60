//! `sample` keeps its share wherever it stands, and the same rows whatever the threads.

use std::fmt::Debug;

use flume_runtime::{Job, JobBody, Options, pipeline};

/// It cannot be serialized, so it has no digest.
struct Opaque(u32);

/// Rows that have only three distinct values.
fn rows() -> impl Iterator<Item = u32> {
    (0..100_000).map(|n| n % 3)
}

pipeline! {
    fn tenth<T>(items: PCollection<T>) -> PCollection<T> {
        items.sample(0.1, 1)
    }

    fn less_minimum(numbers: PCollection<u32>) -> PCollection<u32> {
        let least = numbers.min().unwrap_or_default();
        numbers.map(|n| n - least)
    }

    fn tenth_less_minimum(numbers: PCollection<u32>) -> PCollection<u32> {
        tenth(less_minimum(numbers))
    }

    fn distinct(numbers: PCollection<u32>) -> PCollection<Opaque> {
        numbers.distinct().map(Opaque)
    }
}

fn on_any_threads<T: PartialEq + Debug, B: JobBody<T>>(job: impl Fn() -> Job<T, B>) -> T {
    let run = |threads| job().run_with(&Options::new().threads(threads)).unwrap().value;
    let first = run(1);
    assert_eq!([&run(2), &run(8)], [&first; 2]);
    first
}

#[test]
fn rows_that_no_shuffle_has_moved_are_chosen_by_position() {
    let direct = on_any_threads(|| pipeline! { from_iter(rows()).sample(0.1, 1).len() });
    assert!((9_700..10_300).contains(&direct), "{direct}");
    let others = [
        on_any_threads(|| pipeline! { use self::tenth; tenth(from_iter(rows())).len() }),
        on_any_threads(|| {
            pipeline! {
                let numbers = from_iter(rows());
                let most = numbers.max().unwrap_or_default();
                numbers.filter(|n| *n <= most).sample(0.1, 1).len()
            }
        }),
        on_any_threads(
            || pipeline! { use self::less_minimum; less_minimum(from_iter(rows())).sample(0.1, 1).len() },
        ),
        on_any_threads(
            || pipeline! { use self::tenth_less_minimum; tenth_less_minimum(from_iter(rows())).len() },
        ),
        on_any_threads(|| {
            pipeline! {
                let mut numbers = from_iter(rows());
                for _ in 0..2 {
                    numbers = numbers.map(|n| n / 2);
                }
                numbers.sample(0.1, 1).len()
            }
        }),
    ];
    assert_eq!(others, [direct; 5]);
}

#[test]
fn stored_rows_that_came_of_one_are_chosen_apart() {
    let kept = on_any_threads(|| {
        pipeline! {
            let numbers = from_iter([(); 2]).flat_map(|()| rows());
            let most = numbers.max().unwrap_or_default();
            numbers.filter(|n| *n <= most).sample(0.1, 1).len()
        }
    });
    assert!((19_500..20_500).contains(&kept), "{kept}");
}

#[test]
fn what_has_no_digest_goes_by_its_group() {
    let (groups, opaque, from_a_transform) = on_any_threads(|| {
        pipeline! {
            use self::distinct;
            let groups = from_iter(0..20_000_u32).key_by(|n| n % 10_000).group_by_key();
            (
                groups.sample(0.1, 1).keys().sort().collect(),
                groups.map(|(key, _)| Opaque(key)).sample(0.1, 1).map(|key| key.0).sort().collect(),
                distinct(from_iter(0..10_000)).sample(0.1, 1).map(|key| key.0).sort().collect(),
            )
        }
    });
    assert!((900..1_100).contains(&groups.len()), "{}", groups.len());
    assert_eq!([&opaque, &from_a_transform], [&groups; 2]);
}

pipeline! {
    fn in_bulk(lines: PCollection<&str>) -> PCollection<String> {
        lines.chunks(64).flat_map(|chunk| chunk)
    }
}

#[test]
fn a_sample_after_chunks_does_not_depend_on_where_they_end() {
    let folder = crate::Folder::new();
    let lines: Vec<_> = (0..5000).map(|n| n.to_string()).collect();
    let path = &folder.file("in", &lines.join("\n"));
    let expected = pipeline! { read_lines(path).sample(0.1, 1).collect() }.run().unwrap();
    assert!((400..600).contains(&expected.len()));
    for split in [1000, 3333, 1 << 20] {
        let job = pipeline! {
            use self::{in_bulk, tenth};
            let direct = read_lines(path).chunks(7).flat_map(|chunk| chunk).sample(0.1, 1).collect();
            let lines = in_bulk(read_lines(path));
            let count = lines.len();
            let stored = lines.filter(|_| count > 0).sample(0.1, 1).collect();
            [direct, tenth(lines).collect(), stored]
        };
        let found = job.run_with(&Options::new().threads(3).split_size(split)).unwrap().value;
        assert_eq!(found.each_ref(), [&expected; 3], "splits of {split}");

        let is_wanted = |line: &String| !line.ends_with('3');
        let job = pipeline! {
            let chunks = read_lines(path).chunks(7);
            let emitted = chunks.parallel_do(|chunk, emit| for line in chunk { emit(line) });
            [
                chunks.flat_map(|chunk| chunk).filter(is_wanted).sample(0.1, 1).collect(),
                emitted.filter(is_wanted).sample(0.1, 1).collect(),
            ]
        };
        let found = job.run_with(&Options::new().threads(3).split_size(split)).unwrap().value;
        let wanted: Vec<_> = expected.iter().filter(|line| is_wanted(line)).cloned().collect();
        assert_eq!(found.each_ref(), [&wanted; 2], "splits of {split}");
    }
}
