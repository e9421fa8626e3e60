//! New data is open to nobody whom the old output was closed to, during a run or after it.

#![allow(unsafe_code)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use flume_runtime::{BoxError, Options, Sink, pipeline};

use crate::folder::Folder;
use crate::{child, child_argument};

const SECRET: &str = "the-secret";

fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

/// Keeps others out of all that is `depth` levels below `path`.
fn close(path: &Path, depth: usize) {
    match depth {
        0 => set_mode(path, mode(path) & 0o700),
        _ => fs::read_dir(path)
            .into_iter()
            .flatten()
            .for_each(|entry| close(&entry.unwrap().path(), depth - 1)),
    }
}

/// The files with the secret that anyone but the owner can get to from `folder`.
fn exposed(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && mode(&path) & 0o011 != 0 {
            found.extend(exposed(&path));
        } else if path.is_file() && mode(&path) & 0o044 != 0 {
            let has_secret = String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(SECRET);
            found.extend(has_secret.then_some(path));
        }
    }
    found
}

/// Runs the calling test in a process whose umask hides nothing.
fn with_open_umask(test: impl FnOnce()) {
    if child_argument().is_none() {
        return assert!(child("").status().unwrap().success());
    }
    // SAFETY: the call takes no pointer.
    unsafe { libc::umask(0) };
    test();
}

/// Looks at the disk in the middle of the commit, when the old output has been moved away.
struct Witness<'a>(&'a (dyn Fn() + Sync));

impl Sink for Witness<'_> {
    type Record<'r> = String;
    type Batch = ();
    type Receipt = ();

    fn begin(&self) -> Result<(), BoxError> {
        Ok(())
    }

    fn write(&self, (): &mut (), _: &String) -> Result<(), BoxError> {
        Ok(())
    }

    fn stage(&self, (): ()) -> Result<(), BoxError> {
        Ok(())
    }

    fn commit(&self, _: Vec<()>) -> Result<(), BoxError> {
        self.0();
        Ok(())
    }
}

pipeline! {
    fn write_secrets(output: &str, how: &str, keys: u32, look: &(dyn Fn() + Sync)) {
        let rows = from_iter(0..3000).map(|n| format!("{}{SECRET}{n:0100}", n % keys)).sort();
        if how == "plain" {
            rows.write_lines(output);
        } else if how == "partitioned" {
            rows.write_lines(output).partition_by(|row| format!("k={}", &row[..1]));
        } else if how == "append" {
            rows.write_lines(output).partition_by(|row| format!("k={}", &row[..1])).append();
        } else {
            rows.write_lines(output).partition_by(|row| format!("k={}", &row[..1])).replace_partitions();
        }
        if rows.len() > 0 {
            look();
        }
        rows.write(Witness(look));
    }
}

#[test]
fn a_private_output_stays_private_however_it_is_written() {
    // Each with how far below the output the closed files or folders are.
    let mut cases = vec![("out", "plain", 0), ("out/", "plain", 0), ("out/", "plain", 1)];
    for how in ["partitioned", "append", "replace_partitions"] {
        cases.extend([0, 1, 2].map(|depth| ("out/", how, depth)));
    }
    with_open_umask(|| {
        for (output, how, depth) in cases {
            let folder = Folder::new();
            let (root, output) = (PathBuf::from(folder.path("")), folder.path(output));
            write_secrets(&output, how, 2, &|| ()).run().unwrap();
            assert!(!exposed(&root).is_empty(), "a new output has the usual mode");
            close(output.as_ref(), depth);
            let seen = Mutex::new(Vec::new());
            let look = || seen.lock().unwrap().push(exposed(&root));
            let options = Options::new().threads(2).memory(64_u64 << 10).temp_dir(&root);
            let options = options.checkpoint_dir(root.join("saved"));
            // The third key makes a partition that has no old one to take after.
            write_secrets(&output, how, 3, &look).run_with(&options).unwrap();
            look();
            assert_eq!(*seen.lock().unwrap(), vec![Vec::<PathBuf>::new(); 3], "{how} {depth}");
        }
    });
}

#[test]
fn records_that_wait_for_a_stream_are_private() {
    with_open_umask(|| {
        let folder = Folder::new();
        let (root, seen) = (PathBuf::from(folder.path("")), Mutex::new(Vec::new()));
        let is_waiting = || folder.contents().values().any(|text| text.contains(SECRET));
        let look = || seen.lock().unwrap().push((is_waiting(), exposed(&root)));
        let options = Options::new().temp_dir(&root);
        write_secrets("/dev/null", "plain", 1, &look).run_with(&options).unwrap();
        assert_eq!(seen.lock().unwrap()[1], (true, vec![]));
    });
}

#[test]
fn what_joins_an_open_table_has_the_usual_mode() {
    with_open_umask(|| {
        let folder = Folder::new();
        write_secrets(&folder.path("t/"), "append", 2, &|| ()).run().unwrap();
        set_mode(folder.path("t/k=0"), 0o700);
        write_secrets(&folder.path("t/"), "replace_partitions", 3, &|| ()).run().unwrap();
        let modes = ["t", "t/k=0", "t/k=1", "t/k=2", "t/k=2/part-00000.txt"];
        assert_eq!(modes.map(|name| mode(folder.path(name))), [0o777, 0o700, 0o777, 0o777, 0o666]);
    });
}
