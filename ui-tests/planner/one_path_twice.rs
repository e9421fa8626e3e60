use flume_runtime::pipeline;

pipeline! {
    fn two_sinks() {
        from_iter([1]).write_lines("out.txt");
        from_iter([2]).write_lines("./out.txt");
    }

    fn own_input() {
        read_lines("data.txt").write_lines("data.txt");
    }
}

fn main() {}
