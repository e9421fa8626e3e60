use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        let offset = std::rc::Rc::new(1);
        from_iter((0..3).map(move |n| n + *offset)).len()
    }
}

fn main() {}
