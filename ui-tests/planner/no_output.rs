use flume_runtime::pipeline;

pipeline! {
    fn job() {
        let _numbers = from_iter([1]);
    }
}

fn main() {}
