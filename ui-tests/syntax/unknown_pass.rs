use flume_runtime::pipeline;

pipeline! {
    #[plan(skip(fusion))]
    fn job() -> u64 {
        from_iter([1]).len()
    }
}

fn main() {}
