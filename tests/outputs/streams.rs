//! Standard output and pipes.

use std::fs::{self, File};
use std::io::Read;
use std::process::{Command, Stdio};

use flume_runtime::pipeline;

use crate::folder::{Folder, assert_fails};

pipeline! {
    fn numbers(count: u32, fails: bool, output: &str) {
        let numbers = from_iter(0..count);
        numbers.write_csv(output).header(["n"]);
        let written = numbers.len();
        if fails && written > 0 {
            Err("the job failed")?;
        }
    }
}

/// A process that runs the calling test again, to write `count` numbers to `output`.
fn child(count: u32, fails: bool, output: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command.env("STREAMS_CHILD", format!("{count} {fails} {output}"));
    command
}

/// Exits, so that the test harness prints nothing after the job has.
fn serve_as_child() {
    if let Ok(argument) = std::env::var("STREAMS_CHILD") {
        let [count, fails, output] = argument.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!()
        };
        let outcome = numbers(count.parse().unwrap(), fails == "true", output).run();
        std::process::exit(outcome.is_err().into());
    }
}

#[test]
fn standard_output_that_is_redirected_to_a_log_keeps_its_earlier_lines() {
    serve_as_child();
    let folder = Folder::new();
    std::os::unix::fs::symlink("/dev/stdout", folder.path("link")).unwrap();
    for output in ["-", "/dev/stdout", "/dev/fd/1", &folder.path("link")] {
        let log = File::options().append(true).open(folder.write("log", "earlier\n")).unwrap();
        assert!(child(2, false, output).stdout(log).status().unwrap().success());
        let text = folder.read("log");
        assert!(text.starts_with("earlier\n") && text.ends_with("n\n0\n1\n"), "{output}: {text}");
    }
}

#[test]
fn a_job_that_fails_prints_no_record() {
    serve_as_child();
    let output = child(100_000, true, "-").output().unwrap();
    assert!(
        !output.status.success() && !String::from_utf8_lossy(&output.stdout).contains("n\n0\n")
    );
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    serve_as_child();
    let mut process = child(100_000, false, "-").stdout(Stdio::piped()).spawn().unwrap();
    process.stdout.take().unwrap().read_exact(&mut [0; 1000]).unwrap();
    assert!(process.wait().unwrap().success());
}

#[test]
fn a_named_pipe_gets_the_records_and_stays_a_pipe() {
    let folder = Folder::new();
    let pipe = folder.path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let text = std::thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read_to_string(&pipe).unwrap());
        numbers(2, false, &pipe).run().unwrap();
        reader.join().unwrap()
    });
    assert_eq!(text, "n\n0\n1\n");
    assert!(std::os::unix::fs::FileTypeExt::is_fifo(&fs::metadata(&pipe).unwrap().file_type()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_stream_that_cannot_be_written_rolls_the_files_back() {
    let folder = Folder::new();
    let file = folder.write("out.txt", "old");
    let job = pipeline! {
        let numbers = from_iter(0..3);
        numbers.write_lines(&file);
        numbers.write_lines("/dev/full");
    };
    assert_fails(job.run(), "No space left");
    assert_eq!(folder.read("out.txt"), "old");
}
