use flume_runtime::pipeline;

pipeline! {
    fn job() {
        from_iter([(1, 2)]).group_by_key().write_csv("out.csv");
    }
}

fn main() {}
