use std::collections::VecDeque;
use std::path::Path;

use flume_runtime::agg::{Count, SkipNone, Sum};
use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Sale {
    pub id: u64,
    pub city: String,
    pub shop: u32,
    /// In seconds.
    pub time: i64,
    pub coupon: Option<u32>,
    pub cents: Option<i64>,
}

pipeline! {
    pub fn lag_and_lead(sales: PCollection<Sale>) -> PCollection<(u64, Option<i64>, Option<i64>)> {
        let shops = sales.map(|s| (s.shop, (s.time, s.id, s.cents))).group_by_key().sort_values();
        shops.parallel_do(|(_, rows), emit| {
            let (mut rows, mut previous) = (rows.peekable(), None);
            while let Some((_, id, cents)) = rows.next() {
                emit((id, previous, rows.peek().and_then(|next| next.2)));
                previous = cents;
            }
        })
    }
}

pipeline! {
    pub fn moving_average(sales: PCollection<Sale>) -> PCollection<(u64, Option<f64>)> {
        let shops = sales.map(|s| (s.shop, (s.time, s.id, s.cents))).group_by_key().sort_values();
        shops.parallel_do(|(_, rows), emit| {
            let mut last = VecDeque::new();
            for (_, id, cents) in rows {
                last.push_front(cents);
                last.truncate(3);
                let (sum, n) = last.iter().flatten().fold((0, 0), |(sum, n), c| (sum + c, n + 1));
                emit((id, (n > 0).then(|| sum as f64 / f64::from(n))));
            }
        })
    }
}

pipeline! {
    pub fn rollup(sales: PCollection<Sale>) -> PTable<(Option<String>, Option<u32>), (u64, Option<i64>)> {
        sales
            .flat_map(|s| {
                let levels = [(Some(s.city.clone()), Some(s.shop)), (Some(s.city), None), (None, None)];
                levels.map(|level| (level, ((), s.cents)))
            })
            .group_by_key()
            .aggregate_values((Count, SkipNone(Sum)))
    }
}

pipeline! {
    pub fn fixed_windows(sales: PCollection<Sale>) -> PTable<(u32, i64), u64> {
        sales.map(|s| (s.shop, s.time - s.time.rem_euclid(60))).count()
    }
}

pipeline! {
    pub fn sliding_windows(sales: PCollection<Sale>) -> PTable<(u32, i64), u64> {
        let (width, step) = (300, 120);
        let windows = sales.parallel_do(|s, emit| {
            let mut start = s.time - s.time.rem_euclid(step);
            while s.time < start + width {
                emit((s.shop, start));
                start -= step;
            }
        });
        windows.count()
    }
}

pipeline! {
    pub fn sessions(sales: PCollection<Sale>) -> PTable<u32, (i64, i64, u64)> {
        let shops = sales.map(|s| (s.shop, s.time)).group_by_key().sort_values();
        shops.parallel_do(|(shop, times), emit| {
            let mut times = times.peekable();
            while let Some(first) = times.next() {
                let (mut last, mut count) = (first, 1);
                while let Some(time) = times.next_if(|time| time - last <= 60) {
                    (last, count) = (time, count + 1);
                }
                emit((shop, (first, last, count)));
            }
        })
    }
}

pipeline! {
    pub fn as_of(sales: PCollection<Sale>, rates: PTable<u32, (i64, u32)>) -> PTable<u64, Option<u32>> {
        let sales = sales.map(|s| (s.shop, (s.time, Some(s.id), None::<u32>)));
        let rates = rates.map_values(|(time, rate)| (time, None::<u64>, Some(rate)));
        flatten([sales, rates]).group_by_key().sort_values().parallel_do(|(_, timeline), emit| {
            let mut latest = None;
            for (_, id, rate) in timeline {
                match id {
                    Some(id) => emit((id, latest)),
                    None => latest = rate,
                }
            }
        })
    }
}

pipeline! {
    pub fn range_join(sales: PCollection<Sale>, offers: PTable<u32, (u32, i64, i64)>) -> PTable<u64, u32> {
        let width = 600;
        let offers = offers.flat_map(|(shop, (offer, start, stop))| {
            let buckets = start.div_euclid(width)..=stop.div_euclid(width);
            buckets.map(move |bucket| ((shop, bucket), (offer, start, stop)))
        });
        let pairs = sales.map(|s| ((s.shop, s.time.div_euclid(width)), (s.id, s.time))).join(offers).values();
        pairs.filter_map(|((id, time), (offer, start, stop))| (start..stop).contains(&time).then_some((id, offer)))
    }
}

pipeline! {
    pub fn discounts(sales: PCollection<Sale>, coupons: PTable<Option<u32>, u32>) -> PTable<u64, Option<u32>> {
        let coupons = coupons.filter(|(code, _)| code.is_some());
        sales.map(|s| (s.coupon, s.id)).left_join(coupons).values()
    }
}

pipeline! {
    pub fn gate(input: &Path, good: &Path, rejects: &Path, most_bad: f64) -> bool {
        let sales = read_csv::<Sale>(input);
        let checked = sales.map(|sale| match sale.cents {
            None => Err((sale.id, "no amount")),
            Some(..0) => Err((sale.id, "negative amount")),
            Some(_) => Ok(sale),
        });
        let (passed, failed) = checked.split_results();
        failed.write_csv(rejects).header(["id", "reason"]);
        let is_good = failed.len() as f64 <= most_bad * sales.len() as f64;
        if is_good {
            passed.write_csv(good);
        }
        is_good
    }
}
