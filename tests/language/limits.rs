//! What the macro accepts, rustc compiles.

/// A job that applies each step ten times.
macro_rules! tenfold {
    ($($step:expr),*) => {
        flume_runtime::pipeline! {
            from_iter(0..3_u64)
                $(.flat_map($step).flat_map($step).flat_map($step).flat_map($step).flat_map($step)
                .flat_map($step).flat_map($step).flat_map($step).flat_map($step).flat_map($step))*
                .sum()
        }
    };
}

#[test]
fn a_stage_may_nest_a_hundred_fan_outs() {
    fn next(n: u64) -> [u64; 1] {
        [n + 1]
    }
    let job = tenfold!(next, next, next, next, next, next, next, next, next, next);
    assert_eq!(job.run().unwrap(), 303);
}
