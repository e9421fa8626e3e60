use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        let mut total = 0;
        from_iter([1]).inspect(|n| total += n).len()
    }
}

fn main() {}
