//! Jobs that shuffle far more than they may hold. Each checks every row of its own result.

use flume_runtime::{Values, pipeline};

use crate::rows::{REPEATS, Rows, id_of, key_of};

/// How many results there were, and how many of them were right.
pub type Tally = (u64, u64);

fn tally(right: bool) -> Tally {
    (1, u64::from(right))
}

fn add(a: Tally, b: Tally) -> Tally {
    (a.0 + b.0, a.1 + b.1)
}

/// Whether the values are the rows that have the key numbered `id`, each once.
fn are_rows_of(rows: Rows, id: u64, values: Values<u64>) -> bool {
    let repeat = |n| if rows.id(n) == id { 1 << (n / rows.keys()) } else { 0 };
    values.len() as u64 == REPEATS && values.map(repeat).sum::<u64>() == (1 << REPEATS) - 1
}

/// Whether the values are exactly 0, 1, 2 and so on, `count` of them.
fn counts_up(values: Values<(u64, String)>, count: u64) -> bool {
    values.map(|(number, _)| number).eq(0..count)
}

pipeline!(
    pub fn count(rows: Rows) -> Option<Tally> {
        from_iter(rows.batches())
            .flat_map(|batch| batch)
            .map(|n| key_of(rows.id(n)))
            .count()
            .map(|(_, count)| tally(count == REPEATS))
            .reduce(add)
    }

    pub fn group(rows: Rows) -> Option<Tally> {
        from_iter(rows.batches())
            .flat_map(|batch| batch)
            .map(|n| (key_of(rows.id(n)), n))
            .group_by_key()
            .map(|(key, values)| tally(are_rows_of(rows, id_of(&key), values)))
            .reduce(add)
    }

    pub fn join(rows: Rows) -> Option<Tally> {
        let numbers = from_iter(rows.batches()).flat_map(|batch| batch);
        let facts = numbers.map(|n| (key_of(rows.id(n)), n));
        let names = numbers.filter(|n| *n < rows.keys()).map(|id| (key_of(id), id));
        facts.join(names).map(|(_, (n, id))| tally(rows.id(n) == id)).reduce(add)
    }

    /// The caller checks the order, in the file.
    pub fn sort(rows: Rows, output: &str) {
        from_iter(rows.batches())
            .flat_map(|batch| batch)
            .map(|n| key_of(rows.id(n)))
            .sort()
            .map(|key| id_of(&key))
            .write_lines(output);
    }

    /// One row emits all the others.
    pub fn fan_out(rows: Rows) -> Option<Tally> {
        from_iter([rows.count])
            .parallel_do(|count, emit| (0..count).for_each(|n| emit((n % rows.keys(), n))))
            .group_by_key()
            .map(|(key, values)| {
                tally(
                    values.len() as u64 == REPEATS
                        && values.map(|n| n % rows.keys()).all(|k| k == key),
                )
            })
            .reduce(add)
    }

    /// One key has all the rows, and they are sorted.
    pub fn hot_key(rows: Rows) -> Option<Tally> {
        from_iter(rows.batches())
            .flat_map(|batch| batch)
            .map(|n| ("hot", (rows.scrambled(n), key_of(n))))
            .group_by_key()
            .sort_values_by_key(|(number, _)| *number)
            .map(|(_, values)| tally(counts_up(values, rows.count)))
            .reduce(add)
    }
);
