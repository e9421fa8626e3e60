use flume_runtime::pipeline;

pipeline! {
    fn counted(input: &str) -> u64 {
        read_lines(input).count()
    }

    fn mapped() -> Vec<u8> {
        from_iter([1]).map(|n| n + 1)
    }
}

fn main() {}
