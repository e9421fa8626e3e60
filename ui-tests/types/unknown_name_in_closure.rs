use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        from_iter([1_u8]).parallel_do(|n, emit| emit(n)).map(|n| n + offset).len()
    }
}

fn main() {}
