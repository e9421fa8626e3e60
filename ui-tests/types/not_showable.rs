use flume_runtime::pipeline;

struct Order;

pipeline! {
    fn job() {
        from_iter([Order]).show(1);
    }
}

fn main() {}
