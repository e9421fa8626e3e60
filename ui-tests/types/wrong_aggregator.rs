use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        from_iter([(1_u8, "a")]).group_by_key().aggregate_values(flume_runtime::agg::Mean).len()
    }
}

fn main() {}
