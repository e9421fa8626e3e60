//! A full `take` ends an endless input, on either side of a transform's edge.

use flume_runtime::pipeline;

/// Stands for an endless source, but fails a test that would otherwise hang.
fn naturals() -> impl Iterator<Item = u64> {
    (0..).inspect(|n| assert!(*n < 5_000_000, "the input was never ended"))
}

pipeline! {
    fn first<T>(items: PCollection<T>, n: usize) -> PCollection<T> {
        items.take(n)
    }

    fn evens(numbers: PCollection<u64>) -> PCollection<u64> {
        numbers.filter(|n| n % 2 == 0)
    }

    fn first_evens(numbers: PCollection<u64>) -> PCollection<u64> {
        first(evens(numbers), 3)
    }

    fn endless() -> PCollection<u64> {
        from_iter(naturals())
    }

    fn fanned_out(numbers: PCollection<u64>) -> PCollection<u64> {
        numbers.flat_map(|_| naturals())
    }

    fn first_and_count(numbers: PCollection<u64>) -> (PCollection<u64>, u64) {
        (numbers.take(1), numbers.len())
    }

    fn every_way(limit: Option<usize>) -> [Vec<u64>; 6] {
        let mut in_an_arm = from_iter(naturals());
        if let Some(limit) = limit {
            in_an_arm = in_an_arm.take(limit);
        }
        [
            first(from_iter(naturals()), 3).collect(),
            evens(from_iter(naturals())).take(3).collect(),
            first_evens(from_iter(naturals())).collect(),
            first(endless(), 3).collect(),
            fanned_out(from_iter([0])).take(3).collect(),
            in_an_arm.collect(),
        ]
    }

    fn beside_other_readers() -> (u64, u64, u64, u64) {
        let (one, all) = first_and_count(from_iter(0..100_000));
        let even = evens(from_iter(0..100_000));
        (one.len(), all, even.take(1).len(), even.len())
    }
}

#[test]
fn a_full_take_ends_the_input() {
    let (all, even) = ([0, 1, 2], [0, 2, 4]);
    assert_eq!(every_way(Some(3)).run().unwrap(), [all, even, even, all, all, all]);
}

#[test]
fn another_reader_still_gets_every_row() {
    assert_eq!(beside_other_readers().run().unwrap(), (1, 100_000, 1, 50_000));
}

pipeline! {
    fn some_after_counting(numbers: PCollection<u64>) -> PCollection<u64> {
        let count = numbers.len();
        numbers.map(|n| n + count).take(3)
    }

    fn stored_inside_an_arm(on: bool) -> u64 {
        let numbers = if on {
            some_after_counting(from_iter(0..10).map(|n| n * 2)).take(2)
        } else {
            from_iter(0..5)
        };
        numbers.sum()
    }
}

#[test]
fn a_take_in_an_arm_that_is_not_taken_is_not_asked_whether_it_is_full() {
    assert_eq!(stored_inside_an_arm(false).run().unwrap(), 10);
    assert_eq!(stored_inside_an_arm(true).run().unwrap(), 10 + 12);
}
