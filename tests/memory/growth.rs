//! Work grows in step with the number of columns, and with the rounds of a loop.

use std::path::{Path, PathBuf};

use flume_runtime::{Options, Row, pipeline};

use crate::heap::{alone, measure};

/// Checks that `work` allocates about as much for each unit of either size.
#[track_caller]
fn assert_linear(sizes: [usize; 2], work: impl Fn(usize)) {
    let [small, large] = sizes.map(|size| {
        let ((), usage) = measure(|| work(size));
        [usage.allocations, usage.allocated].map(|count| count as f64 / size as f64)
    });
    assert!(large[0] < 1.5 * small[0] && large[1] < 1.5 * small[1], "{small:?} and then {large:?}");
}

fn one_thread() -> Options {
    Options::new().threads(1)
}

/// A file whose cells count up from 0, under the names `c0`, `c1` and so on.
fn wide_csv(folder: &Path, columns: usize, rows: usize) -> PathBuf {
    let line = |cell: &dyn Fn(usize) -> String| {
        (0..columns).map(cell).collect::<Vec<_>>().join(",") + "\n"
    };
    let lines = (0..rows).map(|row| line(&|at| (row * columns + at).to_string()));
    let path = folder.join(format!("{columns}.csv"));
    std::fs::write(&path, line(&|at| format!("c{at}")) + &lines.collect::<String>()).unwrap();
    path
}

#[test]
fn a_round_of_a_flatten_loop_costs_the_same_however_many_came_before() {
    pipeline! {
        fn gather(rounds: usize) -> usize {
            let mut all = from_iter([0]);
            for round in 1..=rounds {
                all = flatten([all, from_iter([round])]);
            }
            all.sum()
        }
    }
    alone(|| {
        assert_linear([500, 4000], |rounds| {
            assert_eq!(
                gather(rounds).run_with(&one_thread()).unwrap().value,
                rounds * (rounds + 1) / 2
            );
        });
    });
}

#[test]
fn changing_every_column_of_a_row_is_linear() {
    fn convert(mut row: Row) -> flume_runtime::Result<Row> {
        for at in 0..row.len() {
            let name = format!("c{at}");
            let value: u64 = row.get(&name)?;
            row.set(&name, value)?;
            row.set(&format!("double{at}"), 2 * value)?;
            if at % 2 == 1 {
                row.remove(&name);
            }
        }
        Ok(row)
    }
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        for sizes in [[20, 200], [200, 2000]] {
            assert_linear(sizes, |columns| {
                let input = wide_csv(folder.path(), columns, 20);
                let job = pipeline! { read_csv::<Row>(&input).try_map(convert).collect() };
                let last = job.run_with(&one_thread()).unwrap().value.pop().unwrap();
                assert_eq!(
                    (last.names().len(), last.names().nth(1)),
                    (columns * 3 / 2, Some("c2"))
                );
                assert_eq!(last.get::<usize>("double1").unwrap(), 2 * (19 * columns + 1));
            });
        }
    });
}

#[cfg(feature = "parquet")]
mod parquet {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn writing_and_reading_are_linear_in_the_columns() {
        alone(|| {
            let folder = tempfile::tempdir().unwrap();
            let [rows, maps] =
                ["rows.parquet", "maps.parquet"].map(|name| folder.path().join(name));
            // A small budget is where a batch has least room beside its columns.
            for options in [one_thread(), Options::new().threads(8).memory("32MB")] {
                assert_linear([200, 2000], |columns| {
                    let input = wide_csv(folder.path(), columns, 12);
                    pipeline! { read_csv::<Row>(&input).write_parquet(&rows); }
                        .run_with(&options)
                        .unwrap();
                    let copy = pipeline! { read_parquet::<HashMap<String, String>>(&rows).write_parquet(&maps); };
                    copy.run_with(&options).unwrap();
                    let job = pipeline! { read_parquet::<Row>(&maps).try_map(|row| row.get::<String>("c7")).collect() };
                    let expected = (0..12).map(|row| (row * columns + 7).to_string());
                    assert!(job.run_with(&options).unwrap().value.into_iter().eq(expected));
                });
            }
        });
    }

    #[test]
    fn many_threads_write_wide_rows_within_the_budget() {
        const BUDGET: usize = 32 << 20;
        const ROWS: usize = 150;
        alone(|| {
            let folder = tempfile::tempdir().unwrap();
            let (input, output) =
                (wide_csv(folder.path(), 2000, ROWS), folder.path().join("a.parquet"));
            let options = Options::new().threads(64).memory(BUDGET as u64);
            for is_ordered in [true, false] {
                let job = pipeline! {
                    if is_ordered {
                        read_csv::<Row>(&input).write_parquet(&output);
                    } else {
                        flatten([read_csv::<Row>(&input), from_iter(None::<Row>)]).write_parquet(&output);
                    }
                };
                let (_, usage) = measure(|| job.run_with(&options).unwrap());
                assert!(usage.peak < BUDGET * 3 / 2, "{}", usage.peak);

                let job = pipeline! { read_parquet::<Row>(&output).map(|row| row.get::<&str>("c1999").unwrap().parse::<usize>().unwrap()).collect() };
                let mut last_cells: Vec<usize> = job.run().unwrap();
                if !is_ordered {
                    last_cells.sort_unstable();
                }
                assert!(last_cells.into_iter().eq((0..ROWS).map(|row| row * 2000 + 1999)));
            }
        });
    }
}
