use flume_runtime::pipeline;

#[derive(PartialEq, Eq, Hash)]
struct Order;

pipeline! {
    fn job() -> u64 {
        from_iter([Order]).count().len()
    }
}

fn main() {}
