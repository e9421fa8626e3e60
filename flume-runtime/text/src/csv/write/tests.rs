//! What `pipeline!` cannot arrange: tasks in separate processes, some of them run twice.

use std::fs;
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::CsvSink;
use flume_core::BoxError;
use flume_core::options::RunOptions;
use flume_core::stage::{Collector, Context, Failure, Run, TaskQueue, Worker};
use flume_io::Outputs;
use flume_io::Sink;
use flume_io::Written;
use flume_io::generated::*;

fn start() -> Run {
    Run::without_runner(RunOptions::default()).unwrap()
}

/// Runs `task` as a worker process would, on a shipped copy of `sink`, and gives its manifest.
fn attempt<S: Serialize + DeserializeOwned>(sink: &S, task: impl Fn(&S, &Worker<'_>)) -> Vec<u8> {
    let shipped: S = serde_json::from_slice(&serde_json::to_vec(sink).unwrap()).unwrap();
    let (context, queue): (Arc<Context>, _) = (Arc::clone(&start().context), TaskQueue::new(0..1));
    let worker = Worker::new(&context, &queue, &[], &[]);
    worker.next_task();
    task(&shipped, &worker);
    drop(worker);
    context.take_error().unwrap();
    context.attached::<Written>().take_manifest(0).unwrap()
}

/// Runs tasks 2, 0 and 1 twice each, accepts the second attempts, and commits.
fn run_twice<S: Serialize + DeserializeOwned>(
    open: impl FnOnce(&Run) -> Result<S, Failure>,
    task: impl Fn(&S, &Worker<'_>, u64),
) {
    let run = start();
    let sink = open(&run).map_err(Failure::into_error).unwrap();
    for index in [2, 0, 1] {
        attempt(&sink, |sink, w| task(sink, w, index));
        run.attached::<Outputs>()
            .accept(index, &attempt(&sink, |sink, w| task(sink, w, index)))
            .unwrap();
    }
    run.attached::<Outputs>().commit().unwrap();
}

fn write_csv_twice(sink: impl Fn() -> CsvSink) {
    run_twice(
        |run| sink().header(["task", "row"]).open(run, 0, None),
        |sink, w, task| {
            let mut out = sink.writer(w, true);
            (0..2).for_each(|row| out.write(w, &(task, row)));
            out.end_task(w);
            out.finish(w);
        },
    );
}

#[test]
fn a_task_that_is_run_twice_gives_each_row_once() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    write_csv_twice(|| CsvSink::new(&folder.path().join("one.csv")));
    assert_eq!(read("one.csv"), "task,row\n0,0\n0,1\n1,0\n1,1\n2,0\n2,1\n");

    write_csv_twice(|| CsvSink::new(&folder.path().join("parts/")));
    assert_eq!(read("parts/part-00002.csv"), "task,row\n2,0\n2,1\n");
    assert_eq!(fs::read_dir(folder.path().join("parts")).unwrap().count(), 4);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn a_custom_sink_commits_one_attempt_at_each_task_in_order() {
    static COMMITTED: Mutex<Vec<u64>> = Mutex::new(Vec::new());
    #[derive(Serialize, Deserialize)]
    struct Total;
    impl Sink for Total {
        type Record<'r> = u64;
        type Batch = u64;
        type Receipt = u64;

        fn begin(&self) -> Result<u64, BoxError> {
            Ok(0)
        }
        fn write(&self, total: &mut u64, record: &u64) -> Result<(), BoxError> {
            *total += record;
            Ok(())
        }
        fn stage(&self, total: u64) -> Result<u64, BoxError> {
            Ok(total)
        }
        fn commit(&self, totals: Vec<u64>) -> Result<(), BoxError> {
            COMMITTED.lock().unwrap().extend(totals);
            Ok(())
        }
    }
    run_twice(
        |run| CustomSink::new(Total).open(run.sinks(), 0),
        |sink, w, task| {
            let mut out = sink.writer(w, false);
            [task, 10].iter().for_each(|record| out.write(w, record));
            out.finish(w);
        },
    );
    assert_eq!(*COMMITTED.lock().unwrap(), [10, 11, 12]);
}

#[test]
fn shards_are_cut_across_the_tasks_of_worker_processes() {
    let folder = tempfile::tempdir().unwrap();
    write_csv_twice(|| CsvSink::new(&folder.path().join("parts/")).shards(2));
    let read = |name| fs::read_to_string(folder.path().join("parts").join(name)).unwrap();
    assert_eq!(read("part-00000.csv"), "task,row\n0,0\n0,1\n1,0\n");
    assert_eq!(read("part-00001.csv"), "task,row\n1,1\n2,0\n2,1\n");
}

#[test]
fn worker_processes_write_into_the_folders_that_a_table_has() {
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("t/");
    fs::create_dir_all(table.join("task=%31")).unwrap();
    fs::write(table.join("task=%31/data_0.csv"), "row\n9\n").unwrap();
    let sink = || CsvSink::new(&table).partition_by_columns(["task"]);
    write_csv_twice(|| sink().replace_partitions());
    write_csv_twice(|| sink().append());
    let texts = fs::read_dir(table.join("task=%31")).unwrap().flatten();
    let texts: Vec<_> = texts.map(|part| fs::read_to_string(part.path()).unwrap()).collect();
    assert_eq!(texts, ["row\n0\n1\n"; 2]);
    assert_eq!(fs::read_dir(&table).unwrap().count(), 3);
}

#[cfg(unix)]
#[test]
fn worker_processes_send_a_stream_its_records_through_the_driver() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&writer));
    write_csv_twice(|| CsvSink::new(&path));
    drop(writer);
    assert_eq!(
        std::io::read_to_string(&mut reader).unwrap(),
        "task,row\n0,0\n0,1\n1,0\n1,1\n2,0\n2,1\n"
    );
}
