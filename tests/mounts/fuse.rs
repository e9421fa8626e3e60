//! Two FUSE mounts of one folder stand for two machines: neither sees the other's locks.

use flume_runtime::pipeline;

use crate::folder::Folder;
use crate::{in_namespace, read, run_in, this_test, write};

fn mount_twice(folder: &Folder) {
    run_in(folder, "mkdir server a b");
    for machine in ["a", "b"] {
        run_in(folder, &format!("bindfs -o attr_timeout=0,entry_timeout=0 server {machine}"));
    }
}

fn stagings(folder: &Folder) -> usize {
    run_in(folder, "ls -A server").lines().filter(|name| name.starts_with(".flume-staging")).count()
}

#[test]
fn a_run_leaves_nothing() {
    in_namespace(|folder| {
        mount_twice(folder);
        for first in [0, 2] {
            for (output, how) in [
                ("a/one.txt", "plain"),
                ("a/parts/", "plain"),
                ("a/table/", "append"),
                ("a/table/", "replace_partitions"),
            ] {
                write(&folder.path(output), how, first).run().unwrap();
                assert_eq!(stagings(folder), 0, "{output} {how}");
            }
        }
        let output = folder.path("a/one.txt");
        let failing =
            pipeline! { from_iter(["x"]).try_map(str::parse::<u8>).write_lines(&output); };
        assert!(failing.run().is_err());
        assert_eq!(run_in(folder, "ls -A server"), "one.txt\nparts\ntable\n");
        assert_eq!(read(&folder.path("server")), "2 2 2 3 3 3");
    });
}

#[test]
fn a_live_run_is_not_swept_from_anywhere() {
    in_namespace(|folder| {
        mount_twice(folder);
        for machine in ["a", "server"] {
            let output = folder.path(&format!("{machine}/live.txt"));
            let write_beside = |n: u32| {
                let others = ["a/x.txt", "b/x.txt", "server/x.txt"].map(|name| folder.path(name));
                others.iter().try_for_each(|other| write(other, "plain", 0).run()).map(|()| n)
            };
            pipeline! { from_iter([7]).try_map(write_beside).write_lines(&output); }.run().unwrap();
            assert_eq!((folder.read("server/live.txt"), stagings(folder)), ("7\n".into(), 0));
        }
    });
}

#[test]
fn a_killed_run_is_swept_at_once_from_its_own_mount_and_after_a_day_from_another() {
    if let Ok(output) = std::env::var("KILLED_WHILE_WRITING") {
        let job =
            pipeline! { from_iter([1]).inspect(|_| std::process::exit(9)).write_lines(&output); };
        return job.run().unwrap();
    }
    in_namespace(|folder| {
        mount_twice(folder);
        let kill = || {
            let mut killed = this_test("env");
            killed.env("KILLED_WHILE_WRITING", folder.path("a/killed.txt"));
            assert_eq!(killed.output().unwrap().status.code(), Some(9));
        };
        let left_after = |machine: &str| {
            write(&folder.path(&format!("{machine}/x.txt")), "plain", 0).run().unwrap();
            stagings(folder)
        };
        kill();
        assert_eq!([left_after("b"), left_after("a")], [1, 0]);
        kill();
        run_in(folder, "find server -name lock -exec touch --date=-25hours {} +");
        assert_eq!(left_after("b"), 0);
    });
}
