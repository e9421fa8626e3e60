use flume_runtime::pipeline;

pipeline! {
    fn after_a_sink(input: &str) {
        read_lines(input).write_lines("out").line_ends(true);
    }

    fn after_a_source(input: &str) -> u64 {
        read_lines(input).trim().len()
    }
}

fn main() {}
