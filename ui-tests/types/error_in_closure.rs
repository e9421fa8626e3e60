use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        from_iter(["a"]).filter(|word| word.len()).len()
    }
}

fn main() {}
