use flume_runtime::pipeline;

pipeline! {
    fn lengths(words: PCollection<&str>) -> PCollection<usize> {
        words.map(str::len)
    }

    fn job() -> u64 {
        lengths(from_iter([1_u8])).len()
    }
}

fn main() {}
