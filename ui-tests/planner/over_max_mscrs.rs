use flume_runtime::pipeline;

pipeline! {
    #[plan(max_mscrs = 1)]
    fn job() -> u64 {
        from_iter([1]).count().values().count().len()
    }
}

fn main() {}
