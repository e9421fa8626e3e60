use flume_runtime::pipeline;

pipeline! {
    fn unfinished(input: &str) -> u64 {
        read_lines(input).
    }

    fn no_arguments_yet(input: &str) -> u64 {
        read_lines(input).len
    }

    fn sound() -> u64 {
        from_iter([1]).len()
    }
}

fn main() {
    let _: [u64; 3] = [unfinished("in").run().unwrap(), no_arguments_yet("in").run().unwrap(), sound().run().unwrap()];
}
