use flume_runtime::pipeline;

pipeline! {
    fn json(input: &str) -> u64 {
        read_json_lines::<u8>(input).len()
    }

    fn greatest_of_each_key() -> u64 {
        from_iter([(1, 2)]).max_per_key().len()
    }

    fn greatest_few_of_each_key() -> u64 {
        from_iter([(1, 2)]).top_per_key(2).len()
    }

    fn greatest_by_comparison() -> Option<f64> {
        from_iter([1.0]).max_by(|a, b| a.total_cmp(b))
    }

    fn in_both() -> u64 {
        from_iter([1]).intersection(from_iter([2])).len()
    }

    fn without_heading(input: &str) -> u64 {
        read_lines(input).skip(1).len()
    }

    fn analytics(input: &str) {
        read_lines(input).window_into(60);
        read_lines(input).median();
        read_lines(input).apply(words);
        read_lines(input).drop_duplicates(|line| line.len());
        read_lines(input).write_bytes("out");
    }
}

fn main() {}
