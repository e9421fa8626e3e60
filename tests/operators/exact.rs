//! `CountDistinct`, `Median` and `Quantiles`.

use flume_runtime::agg::{CountDistinct, Median, Quantiles, SkipNone};
use flume_runtime::{Options, pipeline};
use rust_decimal::Decimal;

use crate::settings;

type Summary = (u64, f64, Option<Vec<f64>>);

pipeline! {
    fn of_floats(values: &[f64], rank: f64) -> (u64, f64, Vec<f64>) {
        let thrice = from_iter(values.to_vec()).map(|x| (x, x, x));
        thrice.aggregate((CountDistinct, Median, Quantiles([0.0, 0.37, rank])))
    }

    fn by_key(rows: u64, keys: u64, values: u64) -> Vec<(u64, Summary)> {
        let rows = from_iter(0..rows).map(|n| (n % keys, n / keys % values, (n / keys % values).to_string()));
        rows.map_ref(|(key, n, text)| (*key, (text.as_str(), *n, (key % 2 == 0).then(|| Decimal::new(*n as i64, 1)))))
            .group_by_key()
            .aggregate_values((CountDistinct, Median, SkipNone(Quantiles([1.0]))))
            .sort_by_key(|(key, _)| *key)
            .collect()
    }
}

#[test]
fn floats_are_interpolated_as_duckdb_does() {
    let run = |values: &[f64], rank| of_floats(values, rank).run().map(|it| format!("{it:?}"));
    let values = [0.1, 0.1, 0.7, 1e3 / 7.0, 2.3, 9.9];
    assert_eq!(run(&values, 0.99).unwrap(), "(5, 1.5, [0.1, 0.61, 136.20928571428576])");
    let odd = [-f64::NAN, 0.0, -0.0, f64::NAN, 4.0];
    assert_eq!(run(&odd, 1.0).unwrap(), "(3, 4.0, [0.0, 1.92, NaN])");
    assert_eq!(run(&[], 0.5).unwrap(), "(0, NaN, [NaN, NaN, NaN])");
    assert!(run(&values, 1.5).unwrap_err().to_string().contains("ranks from 0 to 1"));
}

#[test]
fn many_groups_spill_and_repeated_values_take_no_room() {
    for (keys, values) in [(2_000, 10), (1, 100)] {
        let summary = |key: u64| {
            let last = (values - 1) as f64;
            (key, (values, last / 2.0, key.is_multiple_of(2).then(|| vec![last / 10.0])))
        };
        for options in settings() {
            let outcome = by_key(20_000, keys, values).run_with(&options).unwrap();
            assert_eq!(outcome.value, Vec::from_iter((0..keys).map(summary)));
        }
    }
}

#[test]
fn a_group_past_the_budget_names_the_approximate_aggregator() {
    let options = Options::new().threads(2).memory(1 << 20);
    let error = by_key(30_000, 1, u64::MAX).run_with(&options).unwrap_err().to_string();
    assert!(
        error.contains("`CountDistinct`") && error.contains("`agg::ApproxDistinct`"),
        "{error}"
    );
    let values = Vec::from_iter((0..30_000).map(f64::from));
    let error = of_floats(&values, 1.0).run_with(&options).unwrap_err().to_string();
    assert!(error.contains("`agg::ApproxQuantiles"), "{error}");
}
