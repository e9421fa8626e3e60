use flume_runtime::pipeline;

pipeline! {
    fn misspelt(input: &str) -> u64 {
        read_lines(input).flatmap(|line| line.split(' ')).len()
    }

    fn from_spark(input: &str) -> u64 {
        let lines = read_lines(input);
        lines.union(lines).len()
    }

    fn from_beam(input: &str) {
        read_lines(input).map(str::len).write_to_text("out");
    }

    fn from_iterator(input: &str) -> u64 {
        read_lines(input).fold(0, |n, _| n + 1)
    }

    fn misspelt_source(input: &str) -> u64 {
        read_line(input).len()
    }

    fn misspelt_option(input: &str) {
        read_lines(input).write_csv("out").headers(["line"]);
    }
}

fn main() {
    let _: u64 = misspelt("in").run().unwrap();
}
