use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        from_iter([1_u8]).reduce_by_key(|a, b| a + b).len()
    }
}

fn main() {}
