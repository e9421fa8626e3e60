use flume_runtime::pipeline;

pipeline! {
    use flume_runtime::agg::{Mean, Sum};

    fn second_does_not_fit() -> (u8, f64) {
        from_iter([(1_u8, "a")]).aggregate((Sum, Mean))
    }

    fn mean_of_options() -> f64 {
        from_iter([Some(1.0_f64)]).aggregate(Mean)
    }
}

fn main() {}
