use flume_runtime::pipeline;

pipeline! {
    fn sums() -> u64 {
        from_iter([(1, [0.5_f32; 128])]).reduce_by_key(|a, b| std::array::from_fn(|i| a[i] + b[i])).len()
    }
}

fn main() {}
