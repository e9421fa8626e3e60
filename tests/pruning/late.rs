//! A filter sees a row before the fields that it does not read are built.

use flume_runtime::__private::Choice;
use flume_runtime::{Counter, Options, pipeline};
use serde::Deserialize;

use crate::allocations::{NOTE_SIZE, allocations_of};
use crate::orders::{Order, Orders, ROWS};

static CALLS: Counter = Counter::new("calls");

fn options(is_late: bool) -> Options {
    Options::new().threads(2).force(Choice::BuildLate, is_late)
}

#[test]
fn the_filter_runs_once_for_each_row_and_those_that_pass_are_whole() {
    let orders = Orders::new();
    let [late, early] = [true, false].map(|is_late| {
        let job = pipeline! {
            read_parquet::<Order>(&orders.parquet)
                .filter(|order| {
                    CALLS.add(1);
                    order.id.is_power_of_two()
                })
                .map(|order| format!("{order:?}"))
                .collect()
        };
        let outcome = job.run_with(&options(is_late)).unwrap();
        assert_eq!(outcome.report.counter("calls"), ROWS);
        assert_eq!(outcome.report.operators[1].rows_in, Some(ROWS));
        outcome.value
    });
    assert_eq!((late.len(), &late), (9, &early));
}

#[test]
fn a_null_and_bad_text_are_found_in_a_row_that_fails_the_filter() {
    #[derive(Debug, Deserialize)]
    #[expect(dead_code, reason = "only `Debug` reads `code`")]
    struct Coded {
        id: u64,
        code: String,
    }
    let orders = Orders::new();
    let path = &orders.parquet;
    let [late, early] = [true, false].map(|is_late| {
        let job = pipeline! {
            read_parquet::<Coded>(path)
                .filter(|it| it.id.pow(2) == 1)
                .map(|it| format!("{it:?}"))
                .len()
        };
        job.run_with(&options(is_late).threads(1)).map(drop).unwrap_err().to_string()
    });
    assert!(late == early && late.contains("code"), "{late}\n{early}");

    let mut bytes = std::fs::read(path).unwrap();
    let at = bytes.windows(8).position(|text| text == b"on order").unwrap();
    bytes[at] = 0xff;
    std::fs::write(path, bytes).unwrap();
    let [late, early] = [true, false].map(|is_late| {
        let job = pipeline! {
            read_parquet::<Order>(path).filter(|it| it.id.pow(2) > ROWS.pow(2)).map(|it| it.size()).len()
        };
        job.run_with(&options(is_late)).is_ok()
    });
    assert!(!late && !early);
}

#[test]
fn no_string_is_made_for_a_row_that_fails_the_filter() {
    let orders = Orders::new();
    let path = &orders.folder.path().join("long.parquet");
    let job = pipeline! {
        read_parquet::<Order>(&orders.parquet)
            .map(|order| Order { note: "n".repeat(NOTE_SIZE), ..order })
            .write_parquet(path);
    };
    job.run().unwrap();
    let made = [options(true), Options::new(), options(false)].map(|options| {
        let before = allocations_of(NOTE_SIZE);
        let job = pipeline! {
            read_parquet::<Order>(path).filter(|it| it.id.is_power_of_two()).map(|it| it.size()).len()
        };
        assert_eq!(job.run_with(&options).unwrap().value, 9);
        allocations_of(NOTE_SIZE) - before
    });
    // A buffer may have the same size by chance.
    assert!(made[0] < 20 && made[1] < 20 && made[2] >= ROWS, "{made:?}");
}
