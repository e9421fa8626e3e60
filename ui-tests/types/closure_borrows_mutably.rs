use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        let mut seen = std::collections::HashSet::new();
        from_iter([1_u8]).filter(|n| seen.insert(*n)).len()
    }
}

fn main() {}
