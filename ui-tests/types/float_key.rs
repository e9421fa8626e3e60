use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        from_iter([(0.5_f64, 1_u8)]).group_by_key().len()
    }
}

fn main() {}
