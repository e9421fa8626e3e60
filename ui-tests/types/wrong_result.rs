use flume_runtime::pipeline;

pipeline! {
    fn job() -> u8 {
        from_iter([1_u8]).max()
    }
}

fn main() {}
