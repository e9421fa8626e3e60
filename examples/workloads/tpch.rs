//! TPC-H queries 1 and 3. Their dates are ISO 8601 text, which orders as the dates do.

use std::path::Path;

use flume_runtime::agg::{Count, Mean, Sum};
use flume_runtime::pipeline;
use serde::Deserialize;

#[derive(Deserialize)]
struct PricedItem<'a> {
    l_quantity: f64,
    l_extendedprice: f64,
    l_discount: f64,
    l_tax: f64,
    l_returnflag: &'a str,
    l_linestatus: &'a str,
    l_shipdate: &'a str,
}

#[derive(Deserialize)]
struct OrderedItem<'a> {
    l_orderkey: u64,
    l_extendedprice: f64,
    l_discount: f64,
    l_shipdate: &'a str,
}

#[derive(Deserialize)]
struct Order<'a> {
    o_orderkey: u64,
    o_custkey: u32,
    o_orderdate: &'a str,
    o_shippriority: i32,
}

#[derive(Deserialize)]
struct Customer<'a> {
    c_custkey: u32,
    c_mktsegment: &'a str,
}

pipeline!(
    pub fn q1(data: &Path, out: &Path) {
        read_csv::<PricedItem>(data.join("lineitem.csv"))
            .filter(|item| item.l_shipdate <= "1998-09-02")
            .map(|item| {
                let (quantity, price) = (item.l_quantity, item.l_extendedprice);
                let discounted = price * (1.0 - item.l_discount);
                let charge = discounted * (1.0 + item.l_tax);
                let key = (item.l_returnflag, item.l_linestatus);
                (key, ((), quantity, price, discounted, charge, quantity, price, item.l_discount))
            })
            .group_by_key()
            .aggregate_values((Count, Sum, Sum, Sum, Sum, Mean, Mean, Mean))
            .write_csv(out.join("tpch_q1.csv"))
            .header([
                "l_returnflag",
                "l_linestatus",
                "count_order",
                "sum_qty",
                "sum_base_price",
                "sum_disc_price",
                "sum_charge",
                "avg_qty",
                "avg_price",
                "avg_disc",
            ]);
    }

    pub fn q3(data: &Path, out: &Path) {
        let day = "1995-03-15";
        let builders = read_csv::<Customer>(data.join("customer.csv"))
            .filter(|customer| customer.c_mktsegment == "BUILDING")
            .map(|customer| customer.c_custkey);
        let orders = read_csv::<Order>(data.join("orders.csv"))
            .filter(|order| order.o_orderdate < day)
            .map(|o| (o.o_custkey, (o.o_orderkey, (o.o_orderdate, o.o_shippriority))))
            .semi_join(builders)
            .values();
        let best = read_csv::<OrderedItem>(data.join("lineitem.csv"))
            .filter(|item| item.l_shipdate > day)
            .map(|item| (item.l_orderkey, item.l_extendedprice * (1.0 - item.l_discount)))
            .join(orders)
            .map(|(order, (revenue, (date, priority)))| ((order, date, priority), revenue))
            .reduce_by_key(|a, b| a + b)
            .top_by(10, |((order_a, date_a, _), a), ((order_b, date_b, _), b)| {
                a.total_cmp(b).then_with(|| (date_b, order_b).cmp(&(date_a, order_a)))
            });
        from_iter(best).write_csv(out.join("tpch_q3.csv")).header([
            "l_orderkey",
            "o_orderdate",
            "o_shippriority",
            "revenue",
        ]);
    }
);
