use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        let stop = from_iter([1]);
        from_iter([1, 2]).filter(|n| !stop.contains(n)).len()
    }
}

fn main() {}
