//! Errors, panics and cancelling.

use std::path::Path;

use flume_runtime::{CancelHandle, ErrorKind, Options, pipeline};

use crate::{Folder, assert_mentions, word_count};

#[test]
fn a_panic_names_its_operator_and_keeps_the_old_output() {
    let folder = Folder::new();
    let (input, output) = (folder.path("in.txt"), folder.path("out.txt"));
    std::fs::write(&output, "old").unwrap();
    let line = line!() + 2;
    let job = pipeline! {
        let checked = read_lines(&input).inspect(|line| assert!(*line != "I to", "the last line"));
        checked.map(|line| line.len()).write_lines(&output);
    };
    let error = job.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    let place = format!("{}:{line}", file!());
    let expected = format!("at {place}: {}:3: panicked: the last line", input.display());
    assert_eq!(error.to_string(), format!("inspect `checked` {expected}"));
    assert_eq!(folder.read("out.txt"), "old");
    assert_eq!(folder.names(), ["in.txt", "out.txt"]);
}

#[test]
fn a_records_error_names_its_operator_file_and_line() {
    let folder = Folder::new();
    let input = folder.path("numbers.txt");
    std::fs::write(&input, "1\n2\nthree\n4\n").unwrap();
    let job = pipeline! { read_lines(&input).try_map(|line| line.parse::<u32>()).sum() };
    let error = job.run_with(&Options::new().split_size(2)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::User);
    assert_mentions(error, &["try_map at ", "numbers.txt:3: invalid digit"]);
}

#[test]
fn a_plain_statement_that_panics_or_fails_publishes_nothing() {
    pipeline! {
        fn job(output: &Path, divisor: &str) -> u64 {
            let numbers = from_iter(0..10_u64);
            numbers.write_lines(output);
            let count = numbers.len();
            count / divisor.parse::<u64>()?
        }
    }
    let folder = Folder::new();
    for (divisor, kind, cause) in
        [("0", ErrorKind::Panic, "by zero"), ("x", ErrorKind::User, "digit")]
    {
        let error = job(&folder.path("out.txt"), divisor).run().unwrap_err();
        assert_eq!(error.kind(), kind);
        assert_mentions(error, &[cause]);
        assert_eq!(folder.names(), ["in.txt"]);
    }
}

#[test]
fn the_first_error_stops_workers_on_an_endless_input() {
    let job = pipeline! {
        from_iter(0_u64..).try_map(|n| if n == 50_000 { Err("enough") } else { Ok(n % 9) }).count().len()
    };
    assert_mentions(job.run_with(&Options::new().threads(8)).unwrap_err(), &["enough"]);
}

#[test]
fn cancelling_stops_an_endless_job_and_cleans_up() {
    let (folder, handle) = (Folder::new(), CancelHandle::new());
    let output = folder.path("out.txt");
    std::fs::write(&output, "old").unwrap();
    let job = pipeline! {
        let numbers = from_iter(0_u64..).inspect(|&n| if n == 50_000 { handle.cancel() });
        numbers.write_lines(&output);
        numbers.sort().len()
    };
    let options = Options::new().threads(4).memory("100KB").temp_dir(folder.path(""));
    let error = job.run_with(&options.cancel_handle(&handle)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    assert_eq!(folder.read("out.txt"), "old");
    assert_eq!(folder.names(), ["in.txt", "out.txt"]);
}

#[test]
fn cancelling_stops_a_record_that_never_stops_emitting() {
    let handle = CancelHandle::new();
    let job = pipeline! {
        from_iter([0_u64]).flat_map(|start| start..).inspect(|&n| if n == 9 { handle.cancel() }).len()
    };
    let error = job.run_with(&Options::new().cancel_handle(&handle)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
}

#[test]
fn cancelling_after_the_last_stage_still_publishes_nothing() {
    let (folder, handle) = (Folder::new(), CancelHandle::new());
    let output = folder.path("out.txt");
    let job = pipeline! {
        let numbers = from_iter(0..10);
        numbers.write_lines(&output);
        let count = numbers.len();
        (count, if count == 10 { handle.cancel() })
    };
    let error = job.run_with(&Options::new().cancel_handle(&handle)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    assert_eq!(folder.names(), ["in.txt"]);
}

#[test]
fn a_cancelled_handle_stops_later_runs() {
    let (folder, handle) = (Folder::new(), CancelHandle::new());
    handle.cancel();
    let (input, output) = (folder.path("in.txt"), folder.path("out.csv"));
    let result = word_count(&input, &output, 2).run_with(&Options::new().cancel_handle(&handle));
    assert_eq!(result.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn many_more_threads_than_tasks_finish_a_long_loop() {
    let job = pipeline! {
        let mut counts = from_iter(0..40_u64).map(|n| (n, 1_u64));
        for _ in 0..50 {
            counts = counts.map(|(key, n)| (key / 2, n)).reduce_by_key(|a, b| a + b);
        }
        counts.collect()
    };
    assert_eq!(job.run_with(&Options::new().threads(64)).unwrap().value, [(0, 40)]);
}

#[test]
fn the_error_of_a_try_map_is_the_source_of_the_jobs() {
    use std::error::Error as _;
    use std::num::{ParseFloatError, ParseIntError};

    #[derive(Debug)]
    struct Refused<T>(T);
    impl<T: std::fmt::Debug> std::fmt::Display for Refused<T> {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "{:?} is refused", self.0)
        }
    }
    impl<T: std::fmt::Debug> std::error::Error for Refused<T> {}

    pipeline! {
        fn mixed(word: &str) -> u64 {
            let checked = from_iter([word]).try_map(|word| {
                let number: f64 = word.parse()?;
                if number < 0.0 { Err(Refused(number)) } else { Ok(number) }
            });
            checked.len()
        }
    }
    assert!(mixed("x").run().unwrap_err().source().unwrap().is::<ParseFloatError>());
    let error = mixed("-2").run().unwrap_err();
    assert_eq!(error.source().unwrap().downcast_ref::<Refused<f64>>().unwrap().0, -2.0);
    let error = pipeline! { from_iter(["x"]).try_map(str::parse::<u8>).len() }.run().unwrap_err();
    assert!(error.source().unwrap().is::<ParseIntError>());

    let folder = Folder::new();
    let input = folder.path("in.txt");
    let job =
        pipeline! { read_lines(&input).try_map(|line| Err::<u8, _>(line.escape_debug())).len() };
    let error = job.run().unwrap_err();
    assert!(error.source().is_none(), "the line that it borrowed is gone");
    assert_mentions(error, &["try_map"]);
}
