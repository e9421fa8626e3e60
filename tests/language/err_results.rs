//! A job whose own result is an `Err` publishes nothing.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Mutex;

use flume_runtime::{BoxError, Sink, pipeline};

use crate::Folder;

fn at_most_one(rows: u64) -> io::Result<u64> {
    if rows > 1 { Err(io::Error::other("too many")) } else { Ok(rows) }
}

pipeline! {
    fn returns_early(rows: u64, output: &Path) -> Result<u64, String> {
        let numbers = from_iter(0..rows);
        numbers.write_lines(output);
        let count = numbers.len();
        if count > 1 {
            return Err("too many".to_owned());
        }
        Ok(count)
    }

    fn ends_in_a_call(rows: u64, output: &Path) -> io::Result<u64> {
        let numbers = from_iter(0..rows);
        numbers.write_lines(output);
        at_most_one(numbers.len())
    }

    fn generic<T>(rows: u64, output: &Path, judge: fn(u64) -> T) -> T {
        from_iter(0..rows).write_lines(output);
        judge(rows)
    }
}

#[test]
fn the_old_output_stays() {
    type Succeeds<'a> = &'a dyn Fn(u64, &Path) -> bool;
    let jobs: [Succeeds; 4] = [
        &|rows, output| returns_early(rows, output).run().unwrap().is_ok(),
        &|rows, output| ends_in_a_call(rows, output).run().unwrap().is_ok(),
        &|rows, output| generic(rows, output, at_most_one).run().unwrap().is_ok(),
        &|rows, output| {
            let job = pipeline! { from_iter(0..rows).write_lines(output); at_most_one(rows) };
            job.run().unwrap().is_ok()
        },
    ];
    for job in jobs {
        let folder = Folder::new();
        let output = folder.file("out.txt", "old\n");
        assert!(!job(2, &output));
        assert_eq!(folder.lines("out.txt"), ["old"]);
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
        assert!(job(1, &output));
        assert_eq!(folder.lines("out.txt"), ["0"]);
    }
}

struct Commits<'a>(&'a Mutex<u32>);

impl Sink for Commits<'_> {
    type Record<'r> = u64;
    type Batch = ();
    type Receipt = ();

    fn begin(&self) -> Result<(), BoxError> {
        Ok(())
    }
    fn write(&self, (): &mut (), _: &u64) -> Result<(), BoxError> {
        Ok(())
    }
    fn stage(&self, (): ()) -> Result<(), BoxError> {
        Ok(())
    }
    fn commit(&self, _: Vec<()>) -> Result<(), BoxError> {
        *self.0.lock().unwrap() += 1;
        Ok(())
    }
}

#[test]
fn a_users_sink_is_not_committed() {
    let commits = Mutex::new(0);
    for (rows, expected) in [(2, 0), (1, 1)] {
        let job = pipeline! { from_iter(0..rows).write(Commits(&commits)); at_most_one(rows) };
        assert_eq!(job.run().unwrap().is_ok(), expected == 1);
        assert_eq!(*commits.lock().unwrap(), expected);
    }
}
