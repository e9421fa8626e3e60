use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        from_iter(["a"]).map(|word| word.lenght()).count().len()
    }
}

fn main() {}
