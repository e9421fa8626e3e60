use flume_runtime::pipeline;

struct Order(u64);

pipeline! {
    fn job() -> usize {
        from_iter([Order(1)]).top(1).len()
    }
}

fn main() {}
