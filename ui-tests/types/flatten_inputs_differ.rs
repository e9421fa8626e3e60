use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        flatten([from_iter([1_u8]), from_iter(['a'])]).len()
    }
}

fn main() {}
