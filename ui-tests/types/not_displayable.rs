use flume_runtime::pipeline;

pipeline! {
    fn job() {
        from_iter([(1_u8, 2_u8)]).write_lines("out.txt");
    }
}

fn main() {}
