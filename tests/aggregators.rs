//! Every aggregator, over whole collections and over groups.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter::repeat_n;
use std::time::Duration;

use flume_runtime::agg::*;
use flume_runtime::{ErrorKind, Options, pipeline};
use rust_decimal::Decimal;

/// One thread, several, and several with so little memory that accumulators are spilled.
fn settings() -> [Options; 3] {
    [Options::new().threads(1), Options::new().threads(4), Options::new().threads(3).memory("64KB")]
}

/// The numbers below 10,007, out of order.
fn scrambled() -> Vec<i64> {
    (0..10_007).map(|i| i * 7919 % 10_007).collect()
}

#[test]
fn a_tuple_of_aggregators_summarizes_each_group() {
    let mut groups = BTreeMap::<i64, Vec<i64>>::new();
    scrambled().into_iter().for_each(|n| groups.entry(n % 700).or_default().push(n));
    let summarize = |(key, mut values): (i64, Vec<i64>)| {
        values.sort_by(|a, b| b.cmp(a));
        let (sum, count) = (values.iter().sum::<i64>(), values.len());
        let (mean, range) = (sum as f64 / count as f64, (values[count - 1], values[0]));
        (key, (sum, count as u64, mean, range, values[..3].to_vec()))
    };
    let expected: HashMap<_, _> = groups.into_iter().map(summarize).collect();
    for options in settings() {
        let job = pipeline! {
            from_iter(scrambled())
                .map(|n| (n % 700, (n, (), n, (n, n), n)))
                .group_by_key()
                .aggregate_values((Sum, Count, Mean, (Min, Max), Top(3)))
                .collect_map()
        };
        assert_eq!(job.run_with(&options).unwrap().value, expected);
    }
}

#[test]
fn types_are_inferred_from_bare_literals() {
    let job = pipeline! {
        from_iter([(1, 0.5), (4, 2.0)]).map(|(a, b)| (a, b, a, b)).aggregate((Sum, Sum, Mean, Max))
    };
    assert_eq!(job.run().unwrap(), (5, 2.5, 2.5, 2.0));
}

#[test]
fn keys_choose_among_values_that_have_no_order() {
    let job = pipeline! {
        from_iter(["ccc", "a", "dddd", "bb"])
            .map(|word| (word, word, word))
            .aggregate((MinBy(|w| w.len()), MaxBy(|w| w.len() as f64), TopBy(2, |w| -(w.len() as i32))))
    };
    assert_eq!(job.run().unwrap(), ("a".into(), "dddd".into(), vec!["a".into(), "bb".into()]));
}

#[test]
fn floats_rank_in_total_order() {
    let job = pipeline! {
        from_iter([0.0, f64::NAN, -0.0, f64::INFINITY, 1.0])
            .map(|x| (x, x, x))
            .aggregate((Min, Max, Top(usize::MAX)))
    };
    assert_eq!(format!("{:?}", job.run().unwrap()), "(-0.0, NaN, [NaN, inf, 1.0, 0.0, -0.0])");
}

#[test]
fn only_a_total_that_overflows_is_an_error() {
    let rising_then_falling = || [i8::MAX; 5000].into_iter().chain([-i8::MAX; 5000]).chain([-7]);
    for options in settings() {
        let job = pipeline! { from_iter(rising_then_falling()).sum() };
        assert_eq!(job.run_with(&options).unwrap().value, -7);
    }
    let job = pipeline! { from_iter([i128::MIN, -1, 1]).sum() };
    assert_eq!(job.run().unwrap(), i128::MIN);

    let whole = pipeline! { from_iter([200_u8, 56]).sum() }.run().unwrap_err();
    let keyed = pipeline! {
        from_iter([(1, (-100_i8, ())), (1, (-29, ()))]).group_by_key().aggregate_values((Sum, Count)).len()
    };
    for (error, name) in [(whole, "`u8`"), (keyed.run().unwrap_err(), "`i8`")] {
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Data);
        assert!(message.contains(name) && message.contains("aggregators.rs:"), "{message}");
    }
}

#[test]
fn anything_that_adds_can_be_summed() {
    let job = pipeline! { from_iter(1..=4).map(Duration::from_millis).sum() };
    assert_eq!(job.run().unwrap(), Duration::from_millis(10));
}

#[test]
fn an_empty_collection_has_a_summary_or_a_clear_error() {
    let job = pipeline! {
        from_iter(0..0_u32)
            .map(|n| (n, n, n, n, n, n))
            .aggregate((Sum, Count, Mean, Top(2), ApproxDistinct, ApproxQuantiles([0.5])))
    };
    assert_eq!(format!("{:?}", job.run().unwrap()), "(0, 0, NaN, [], 0, [NaN])");
    let error = pipeline! { from_iter(0..0_u32).aggregate(Min) }.run().unwrap_err();
    assert!(error.to_string().contains("`.min()` gives an `Option`"), "{error}");
}

#[test]
fn fold_builds_any_accumulator() {
    for options in settings() {
        let job = pipeline! {
            from_iter(scrambled())
                .map(|n| (n % 2, n % 6))
                .group_by_key()
                .aggregate_values(fold(BTreeSet::new(), |mut seen, n| { seen.insert(n); seen }, |a, b| &a | &b))
                .collect_map()
        };
        let expected = HashMap::from([(0, [0, 2, 4].into()), (1, [1, 3, 5].into())]);
        assert_eq!(job.run_with(&options).unwrap().value, expected);
    }
}

#[test]
fn sketches_are_close_after_crossing_a_shuffle() {
    for options in settings() {
        let job = pipeline! {
            from_iter(0..60_000_u32)
                .map(|n| (n % 2, (n % 40_000, n)))
                .group_by_key()
                .aggregate_values((ApproxDistinct, ApproxQuantiles([0.0, 0.5, 0.99, 1.0])))
                .collect_map()
        };
        let (distinct, quantiles) = &job.run_with(&options).unwrap().value[&0];
        assert!(distinct.abs_diff(20_000) < 500, "{distinct}");
        assert_eq!((quantiles[0], quantiles[3]), (0.0, 59_998.0));
        assert!((quantiles[1] - 30_000.0).abs() < 600.0, "{quantiles:?}");
        assert!((quantiles[2] - 59_400.0).abs() < 100.0, "{quantiles:?}");
    }
}

#[test]
fn a_rank_outside_zero_to_one_is_refused() {
    let error = pipeline! { from_iter(0..9).aggregate(ApproxQuantiles([95.0])) }.run().unwrap_err();
    assert!(error.to_string().contains("ranks from 0 to 1, not [95.0]"), "{error}");
}

#[test]
fn a_repeated_key_fails_collect_map() {
    let error = pipeline! { from_iter([(1, 'a'), (1, 'b')]).collect_map() }.run().unwrap_err();
    assert!(error.to_string().contains("a key is repeated"), "{error}");
}

#[test]
fn a_sum_of_f32_is_as_exact_as_an_f32_can_be() {
    let exact = (1e6 * f64::from(19.99_f32)) as f32;
    let job = pipeline! {
        let prices = from_iter(0..1_000_000).map(|_| 19.99_f32);
        (prices.sum(), prices.map(|price| ((), price)).group_by_key().aggregate_values(Sum).collect())
    };
    assert_eq!(job.run().unwrap(), (exact, vec![((), exact)]));
}

#[test]
fn skip_none_aggregates_what_is_there() {
    for options in settings() {
        let job = pipeline! {
            from_iter(0..3_000_u32)
                .map(|n| (n % 3, (n % 3 != 0 && n < 12).then_some(n)))
                .map_values(|n| (n, n, n))
                .group_by_key()
                .aggregate_values((SkipNone(Mean), SkipNone(Max), SkipNone(Count)))
                .collect_map()
        };
        let expected = HashMap::from([
            (0, (None, None, None)),
            (1, (Some(5.5), Some(10), Some(4))),
            (2, (Some(6.5), Some(11), Some(4))),
        ]);
        assert_eq!(job.run_with(&options).unwrap().value, expected);
    }
}

#[test]
fn variance_is_the_samples_and_survives_a_large_offset() {
    let exact = 10_007.0 * 10_008.0 / 12.0;
    for options in settings() {
        let job = pipeline! {
            from_iter(scrambled()).map(|n| (n as f64 + 1e12, n)).aggregate((Variance, StdDev))
        };
        let (variance, deviation) = job.run_with(&options).unwrap().value;
        assert!((variance / exact - 1.0).abs() < 1e-6, "{variance}");
        assert!((deviation / f64::sqrt(exact) - 1.0).abs() < 1e-12, "{deviation}");
    }
    for count in 0..2 {
        assert!(pipeline! { from_iter(0..count).aggregate(Variance) }.run().unwrap().is_nan());
    }
}

#[test]
fn a_sum_of_decimals_is_exact_or_refused() {
    let decimal = |text: &str| Decimal::from_str_exact(text).unwrap();
    let [a, b] = ["50000000000.000000000000000001", "50000000000.000000000000000002"].map(decimal);
    for options in settings() {
        let whole = pipeline! { from_iter([a, b]).sum() }.run_with(&options).unwrap_err();
        let keyed =
            pipeline! { from_iter([(1, a), (1, b)]).group_by_key().aggregate_values(Sum).len() };
        for error in [whole, keyed.run_with(&options).unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::Data);
            assert!(error.to_string().contains("round_dp"), "{error}");
        }

        // Only the total has to fit, and a mean needs not even that.
        let rising_then_falling = || repeat_n(b, 3000).chain(repeat_n(-a, 3000));
        let job = pipeline! {
            let sums = from_iter(rising_then_falling()).map(|n| ((), n)).group_by_key().aggregate_values(Sum);
            (from_iter(rising_then_falling()).sum(), sums.collect(), from_iter(repeat_n(a, 3000)).aggregate(Mean))
        };
        let total = decimal("0.000000000000003");
        assert_eq!(job.run_with(&options).unwrap().value, (total, vec![((), total)], a));
    }
    let whole = decimal("50000000000.000000000000000000");
    assert_eq!(
        pipeline! { from_iter([whole, whole]).sum() }.run().unwrap(),
        decimal("100000000000")
    );
    assert!(pipeline! { from_iter([Decimal::MAX, Decimal::ONE]).sum() }.run().is_err());
}

#[test]
fn the_mean_of_decimals_is_a_decimal() {
    let job = pipeline! {
        from_iter([10, 20, 45]).map(|cents| ((), Decimal::new(cents, 2))).group_by_key().aggregate_values(Mean).collect()
    };
    assert_eq!(job.run().unwrap(), [((), Decimal::new(25, 2))]);
    let job = pipeline! { from_iter(0..0).map(|cents| Decimal::new(cents, 2)).aggregate(Mean) };
    assert!(job.run().unwrap_err().to_string().contains("SkipNone(Mean)"));
}
