use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        let mut x = from_iter([1_u8]);
        for _ in 0..2 {
            x = x.map(|n| n.to_string());
        }
        x.len()
    }
}

fn main() {}
