use flume_runtime::pipeline;

pipeline! {
    fn fallible_state(pattern: &str) -> u64 {
        from_iter([1]).map_init(|| pattern.parse::<u8>()?, |base, n| *base + n).len()
    }

    fn late_option() {
        let output = from_iter([1]).write_csv("out");
        output.no_header();
    }

    fn opaque_result() -> impl std::fmt::Debug {
        from_iter([1]).len()
    }

    fn closure_as_transform(input: &str) {
        let lines = |path: &str| read_lines(path).distinct();
        lines(input).write_lines("out");
    }

    fn pieces_of_a_temporary(input: &str) -> u64 {
        read_lines(input).flat_map(|line| line.to_lowercase().split(' ')).len()
    }

    fn unknown_with_two_results(input: &str) -> u64 {
        let (short, long) = read_lines(input).halve();
        short.len() + long.len()
    }

    impl Shelf {
        fn words(&self, lines: PCollection<String>) -> u64 {
            lines.len()
        }
    }
}

struct Shelf;

fn main() {}
