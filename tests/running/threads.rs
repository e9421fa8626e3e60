//! Jobs among the program's own threads.

use std::sync::{Barrier, mpsc};

use flume_runtime::{Options, pipeline};
use rayon::prelude::*;

#[test]
fn many_jobs_run_from_a_parallel_iterator() {
    let count = |limit: u64| pipeline! { from_iter(0..limit % 10).len() }.run().unwrap();
    assert_eq!((0..1000_u64).into_par_iter().map(count).sum::<u64>(), 4500);
}

#[test]
fn a_closure_may_wait_for_work_that_it_gave_to_rayon() {
    fn doubled_elsewhere(number: u64) -> u64 {
        let (sender, receiver) = mpsc::channel();
        rayon::spawn(move || sender.send(2 * number).unwrap());
        receiver.recv().unwrap()
    }
    let job = pipeline! { from_iter(0..100).map(doubled_elsewhere).sum() };
    assert_eq!(job.run_with(&Options::new().threads(1)).unwrap().value, 9900);
}

#[test]
fn every_thread_is_started_if_there_is_work_for_it() {
    let all_are_here = Barrier::new(6);
    let job = pipeline! { from_iter(0..6).inspect(|_| _ = all_are_here.wait()).len() };
    assert_eq!(job.run_with(&Options::new().threads(6)).unwrap().value, 6);
}
