use flume_runtime::pipeline;

struct Order(u64);

pipeline! {
    fn job() -> u64 {
        let orders = from_iter([Order(1)]);
        let count = orders.len();
        orders.filter(|order| order.0 < count).len()
    }
}

fn main() {}
