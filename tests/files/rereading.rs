//! An input that a job reads twice is the same both times, or the job fails.

use std::fs;

use super::*;

/// Reads `name`, lets `change` at it, and reads it again.
fn read_around(
    name: &str,
    bytes: &[u8],
    change: impl Fn(&Path) + Sync,
) -> Result<Vec<String>, String> {
    let folder = Folder::of(&[(name, bytes)]);
    let path = folder.join(name);
    let job = pipeline! {
        let lines = read_lines(&path);
        let count = lines.len();
        change(&path);
        lines.map(|line| format!("{line}/{count}")).collect()
    };
    job.run().map_err(|error| error.to_string())
}

#[test]
fn an_input_that_is_replaced_between_two_reads_is_an_error() {
    for (name, bytes) in [("in", b"a\nb\n".to_vec()), ("in.gz", gzip("a\nb\n"))] {
        let renamed = read_around(name, &bytes, |path| {
            let (new, time) = (path.with_file_name("new"), path.metadata().unwrap().modified());
            fs::write(&new, &bytes).unwrap();
            fs::File::options()
                .write(true)
                .open(&new)
                .unwrap()
                .set_modified(time.unwrap())
                .unwrap();
            fs::rename(new, path).unwrap();
        });
        assert_error(renamed, &[name, "replaced"]);
        let longer = read_around(name, &bytes, |path| fs::write(path, "x\n".repeat(50)).unwrap());
        assert_error(longer, &[name, "changed"]);
        assert_error(read_around(name, &bytes, |path| fs::write(path, "x").unwrap()), &["shrank"]);
    }
}

#[test]
fn a_log_that_grows_is_read_as_it_was_listed() {
    for (name, bytes) in [("in", b"a\nb\n".to_vec()), ("in.gz", gzip("a\nb\n"))] {
        let append = |path: &Path| {
            fs::File::options().append(true).open(path).unwrap().write_all(&bytes).unwrap();
        };
        assert_eq!(read_around(name, &bytes, append).unwrap(), ["a/2", "b/2"]);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_that_is_read_twice_is_an_error() {
    use std::os::fd::AsRawFd;
    let check = |job: &dyn Fn(&Path) -> Result<u64>| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"a\n").unwrap();
        drop(writer);
        let outcome = job(Path::new(&format!("/dev/fd/{}", reader.as_raw_fd())));
        assert_error(outcome.map_err(|error| error.to_string()), &["twice", "pipe"]);
    };
    check(&|path| pipeline! { read_files(path).len() + read_lines(path).len() }.run());
    check(&|path| {
        let job = pipeline! {
            let mut total = 0;
            for _ in 0..2 {
                total += read_lines(path).len();
            }
            total
        };
        job.run()
    });
}

/// Runs itself as a child whose standard input is a pipe.
#[test]
fn a_dash_is_standard_input() {
    use std::process::{Command, Stdio};
    if std::env::var_os("FLUME_TEST_STDIN").is_some() {
        assert_eq!(csv_rows::<Town>(Path::new("-")).run().unwrap(), [town("a", 1)]);
        return;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "rereading::a_dash_is_standard_input"]).env("FLUME_TEST_STDIN", "1");
    let mut child = child.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"city,people\na,1\n").unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(output.contains("1 passed"), "{output}");
}
