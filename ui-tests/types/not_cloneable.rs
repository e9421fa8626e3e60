use flume_runtime::pipeline;

struct Order(u64);

pipeline! {
    fn job() -> u64 {
        let orders = from_iter([Order(1)]);
        orders.map(|order| order.0).sum() + orders.map(|order| order.0 * 2).sum()
    }
}

fn main() {}
