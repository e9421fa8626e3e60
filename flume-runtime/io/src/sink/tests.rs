//! What `pipeline!` cannot arrange: tasks in separate processes, some of them run twice.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Sink;
use crate::generated::*;
use crate::sink::Outputs;
use crate::sink::Written;
use flume_core::BoxError;
use flume_core::options::RunOptions;
use flume_core::stage::{Context, Failure, Run, TaskQueue, Worker};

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
    context.attached::<Written>().take_manifest().unwrap()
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

fn write_csv_twice(path: &Path) {
    run_twice(
        |run| CsvSink::new(path).header(["task", "row"]).open(run, 0, None),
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
    write_csv_twice(&folder.path().join("one.csv"));
    assert_eq!(read("one.csv"), "task,row\n0,0\n0,1\n1,0\n1,1\n2,0\n2,1\n");

    write_csv_twice(&folder.path().join("parts/"));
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

#[cfg(feature = "parquet")]
#[test]
fn parquet_tasks_that_saw_different_columns_make_one_file() {
    use crate::generated::Parquet;
    use flume_core::types::Witness;

    type Row = (u64, Option<Vec<(String, Option<Vec<bool>>)>>);
    let rows: [Row; 3] = [
        (0, None),
        (1, Some(vec![("a".into(), None), ("b".into(), Some(vec![]))])),
        (2, Some(vec![("c".into(), Some(vec![true, false]))])),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.parquet");
    run_twice(
        |run| ParquetSink::new(&path).open(run, 0, Witness::<Row>::NEW),
        |sink, w, task| {
            let mut out = sink.writer(w, false);
            out.write(w, &rows[task as usize]);
            out.finish(w);
        },
    );

    let (run, queue) = (start(), TaskQueue::new(0..1));
    let source = Parquet::new(&path).open(&run, 0, Witness::<Row>::NEW);
    let source = source.map_err(Failure::into_error).unwrap();
    let w = &Worker::new(&run.context, &queue, &[], &[]);
    let mut reader = source.reader(w);
    assert!(reader.next_task(w) && reader.fill(w));
    assert_eq!(std::iter::from_fn(|| reader.next(w)).collect::<Vec<Row>>(), rows);
}
