//! Tasks that hand their files over through the store, as a cluster's worker processes do.

use std::sync::Arc;

use flume_io::{Outputs, Written};
use flume_runtime::__private::{Collector, CsvSink, Failure, Run, TaskQueue, Worker};

use crate::{count, new_root, read};

fn start() -> Run {
    Run::without_runner(Default::default()).unwrap()
}

/// Runs the tasks 1 and 0 twice each, and commits their second attempts.
fn write_from_workers(sink: CsvSink) {
    let run = start();
    let sink = sink.header(["n"]).open(&run, 0, None).map_err(Failure::into_error).unwrap();
    let attempt = |task: u64, row: u64| {
        let (context, queue) = (Arc::clone(&start().context), TaskQueue::new(0..1));
        let worker = Worker::new(&context, &queue, &[], &[]);
        worker.next_task();
        let mut writer = sink.writer(&worker, true);
        writer.write(&worker, &(row,));
        writer.end_task(&worker);
        writer.finish(&worker);
        context.attached::<Written>().take_manifest(task).unwrap()
    };
    for task in [1, 0] {
        attempt(task, 9);
        run.attached::<Outputs>().accept(task, &attempt(task, task)).unwrap();
    }
    run.attached::<Outputs>().commit().unwrap();
}

#[test]
fn only_the_accepted_attempts_of_workers_are_published() {
    flume_runtime::init();
    let root = new_root();
    let (file, parts) = (format!("{root}/one.csv"), format!("{root}/parts/"));
    write_from_workers(CsvSink::new(&file));
    assert_eq!(read(&file), "n 0 1");
    write_from_workers(CsvSink::new(&parts));
    assert_eq!(read(&parts), "n 0 n 1");
    assert_eq!(count(&format!("{root}/.flume-staging")), 0);
}
