//! Twelve jobs as people first write them, with no thought for speed.

use std::path::Path;

use chrono::Datelike;
use flume_runtime::agg::{CountDistinct, Median};
use flume_runtime::{Row, pipeline};

use crate::order_tables::{LineItem, Order};
use crate::tables::{Basket, Event, Sale, User};

pipeline!(
    pub fn keyed_sum(data: &Path, out: &Path) {
        read_parquet::<LineItem>(data.join("lineitem.parquet"))
            .map(|item| (item.l_shipmode, item.l_extendedprice))
            .reduce_by_key(|a, b| a + b)
            .write_csv(out.join("keyed_sum.csv"))
            .header(["mode", "price"]);
    }

    pub fn join_sum(data: &Path, out: &Path) {
        let orders = read_parquet::<Order>(data.join("orders.parquet"));
        read_parquet::<LineItem>(data.join("lineitem.parquet"))
            .key_by(|item| item.l_orderkey)
            .join(orders.key_by(|order| order.o_orderkey))
            .map(|(_, (item, order))| (order.o_orderpriority, item.l_extendedprice))
            .reduce_by_key(|a, b| a + b)
            .write_csv(out.join("join_sum.csv"))
            .header(["priority", "price"]);
    }

    pub fn substring(data: &Path, out: &Path) {
        read_parquet::<LineItem>(data.join("lineitem.parquet"))
            .filter(|item| item.l_comment.contains("special"))
            .map(|item| item.l_returnflag)
            .count()
            .write_csv(out.join("substring.csv"))
            .header(["flag", "count"]);
    }

    pub fn latest(data: &Path, out: &Path) {
        read_parquet::<Sale>(data.join("sales.parquet"))
            .key_by(|sale| sale.customer)
            .reduce_by_key(|a, b| if (a.day, a.id) > (b.day, b.id) { a } else { b })
            .values()
            .write_parquet(out.join("latest.parquet"));
    }

    pub fn row_filter(data: &Path, out: &Path) {
        read_parquet::<Row>(data.join("lineitem.parquet"))
            .filter(|row| row.get::<&str>("l_returnflag").is_ok_and(|flag| flag == "N"))
            .write_parquet(out.join("row_filter.parquet"));
    }

    pub fn left_join(data: &Path, out: &Path) {
        let users = read_parquet::<User>(data.join("users.parquet"));
        read_parquet::<Event>(data.join("events.parquet"))
            .key_by(|event| event.user.clone())
            .left_join(users.key_by(|user| user.user.clone()))
            .map(|(_, (event, user))| {
                (user.map_or("unknown".to_owned(), |user| user.country), event.bytes)
            })
            .reduce_by_key(|a, b| a + b)
            .write_csv(out.join("left_join.csv"))
            .header(["country", "bytes"]);
    }

    pub fn partitions(data: &Path, out: &Path) {
        read_parquet::<LineItem>(data.join("lineitem.parquet"))
            .write_parquet(out.join("partitions/"))
            .partition_by(|item| {
                format!("month={}", item.l_shipdate.year() * 100 + item.l_shipdate.month() as i32)
            });
    }

    pub fn nested(data: &Path, out: &Path) {
        read_parquet::<Basket>(data.join("baskets.parquet"))
            .flat_map(|basket| basket.items)
            .map(|item| (item.product, f64::from(item.quantity) * item.amount))
            .reduce_by_key(|a, b| a + b)
            .write_csv(out.join("nested.csv"))
            .header(["product", "total"]);
    }

    pub fn median(data: &Path, out: &Path) {
        read_parquet::<Sale>(data.join("sales.parquet"))
            .map(|sale| (sale.customer, sale.amount))
            .group_by_key()
            .aggregate_values(Median)
            .write_csv(out.join("median.csv"))
            .header(["customer", "median"]);
    }

    pub fn csv_count(data: &Path, out: &Path) {
        read_csv::<LineItem>(data.join("lineitem.csv"))
            .filter(|item| item.l_commitdate < item.l_receiptdate)
            .map(|item| item.l_shipmode)
            .count()
            .write_csv(out.join("csv_count.csv"))
            .header(["mode", "count"]);
    }

    pub fn gaps(data: &Path, out: &Path) {
        read_parquet::<Event>(data.join("events.parquet"))
            .key_by(|event| event.user.clone())
            .group_by_key()
            .map_values(|events| {
                let mut events: Vec<Event> = events.collect();
                events.sort_by_key(|event| event.ts);
                events.windows(2).map(|pair| pair[1].ts - pair[0].ts).max().unwrap_or(0)
            })
            .write_csv(out.join("gaps.csv"))
            .header(["user", "longest"]);
    }

    pub fn distinct_users(data: &Path, out: &Path) {
        read_parquet::<Event>(data.join("events.parquet"))
            .map(|event| (event.url, event.user))
            .group_by_key()
            .aggregate_values(CountDistinct)
            .write_csv(out.join("distinct_users.csv"))
            .header(["url", "users"]);
    }
);
