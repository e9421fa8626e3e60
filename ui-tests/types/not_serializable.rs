use flume_runtime::pipeline;

struct Order;

pipeline! {
    fn job() -> u64 {
        from_iter([(1_u8, Order)]).group_by_key().len()
    }
}

fn main() {}
