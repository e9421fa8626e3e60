use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        from_iter([(1, 2)]).combine_values(|a, b| a + b).len()
    }
}

fn main() {}
