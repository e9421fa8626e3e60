use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        from_iter([(1_u8, 'a')]).join(from_iter([("1", 'b')])).len()
    }
}

fn main() {}
