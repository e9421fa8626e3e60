use std::path::Path;

use chrono::{DateTime, Datelike, NaiveDate, Utc};
use flume_runtime::agg::{Count, Sum};
use flume_runtime::{Options, Result, pipeline};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

/// An order as of one change to it. The feed has every change, and the table the latest.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub id: i64,
    pub user: String,
    pub placed: NaiveDate,
    pub status: String,
    pub amount: Decimal,
    pub changed: DateTime<Utc>,
}

#[derive(Deserialize)]
struct Request {
    user: String,
    asked: NaiveDate,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub placed: NaiveDate,
    pub orders: u64,
    pub revenue: Decimal,
}

pipeline! {
    fn take_changes(source: &Path, day: NaiveDate, table: &Path) {
        let forgotten = read_csv::<Request>(source.join("forget.csv")).filter(|it| it.asked < day);
        let latest = read_jsonl::<Order>(source.join(format!("changes/{day}.jsonl")))
            // A late change must not bring back a user who is gone.
            .key_by(|order| order.user.clone())
            .anti_join(forgotten.map(|request| request.user))
            .map(|(_, order)| (order.id, order))
            .reduce_by_key(|one, other| if other.changed > one.changed { other } else { one });
        let known = read_delta::<Order>(table).allow_empty().map(|order| (order.id, order.changed));
        latest
            .left_join(known)
            .filter_map(|(_, (order, known))| (Some(order.changed) > known).then_some(order))
            .write_delta(table)
            .partition_by_columns(["placed"])
            .column_type("amount", "decimal(12,2)")
            .upsert_by(["id"])
            .transaction("changes", day.num_days_from_ce());
    }

    fn forget(source: &Path, day: NaiveDate, table: &Path) {
        let due = read_csv::<Request>(source.join("forget.csv")).filter(|it| it.asked <= day);
        due.map(|request| request.user).write_delta(table).delete_by(["user"]);
    }

    fn summarize(table: &Path, day: NaiveDate, summary: &Path) -> Vec<Summary> {
        let days = read_delta::<Order>(table)
            .filter(|order| order.status != "cancelled")
            .map(|order| (order.placed, (order.id, order.amount)))
            .group_by_key()
            .aggregate_values((Count, Sum))
            .map(|(placed, (orders, revenue))| Summary { placed, orders, revenue });
        days.write_delta(summary).overwrite().transaction("summary", day.num_days_from_ce());
        days.sort_by_key(|day| day.placed).collect()
    }
}

/// Each step reads what the one before committed, so they are three jobs.
pub fn run_day(
    source: &Path,
    day: NaiveDate,
    lake: &Path,
    options: &Options,
) -> Result<Vec<Summary>> {
    let orders = lake.join("orders");
    take_changes(source, day, &orders).run_with(options)?;
    forget(source, day, &orders).run_with(options)?;
    Ok(summarize(&orders, day, &lake.join("summary")).run_with(options)?.value)
}
