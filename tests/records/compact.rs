//! Structs cross shuffles without their field names, and dates and decimals without text.

use chrono::NaiveDate;
use flume_runtime::__private::Choice;
use flume_runtime::{Options, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    order_number: u32,
    ordered_on: NaiveDate,
    total_price: Decimal,
    delivered_on: Option<NaiveDate>,
}

fn order(n: u32) -> Order {
    let day = NaiveDate::from_yo_opt(2024, n % 366 + 1).unwrap();
    let (total_price, delivered_on) =
        (Decimal::new(n.into(), 2), n.is_multiple_of(2).then_some(day));
    Order { order_number: n, ordered_on: day, total_price, delivered_on }
}

#[test]
fn positions_save_bytes_and_change_nothing() {
    let bytes_shuffled = |by_position| {
        let job = pipeline! {
            from_iter(0..2_000).map(order).reshuffle().collect()
        };
        let options = Options::new().force(Choice::PositionalEncoding, by_position);
        let mut outcome = job.run_with(&options).unwrap();
        outcome.value.sort_by_key(|order| order.order_number);
        assert_eq!(outcome.value, (0..2_000).map(order).collect::<Vec<_>>());
        outcome.report.bytes_shuffled()
    };
    let (compact, named) = (bytes_shuffled(true), bytes_shuffled(false));
    assert!(compact <= 2_000 * 28 && named > 2 * compact, "{compact} and {named}");
}
