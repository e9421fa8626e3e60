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
}

fn main() {}
