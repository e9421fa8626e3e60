//! `kill -9`, and the run after it.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::time::Instant;

use flume_runtime::pipeline;

use crate::folder::Folder;
use crate::trap::{Fault, Trap};
use crate::{OUTPUTS, child, child_argument, new_outputs, with_old_outputs, write_outputs};

type Contents = BTreeMap<String, String>;

/// Checks that each output is wholly old or wholly new, and that a rerun leaves only new ones.
fn assert_recovers(folder: &Folder, count: u32, new: &Contents) {
    let (old, now) = (with_old_outputs().contents(), folder.contents());
    for output in OUTPUTS {
        let of = |all: &Contents| {
            all.clone().into_iter().filter(|(name, _)| name.starts_with(output)).collect::<Vec<_>>()
        };
        assert!(of(&now) == of(&old) || of(&now) == of(new), "{output} is partial");
    }
    write_outputs(&folder.path(""), count).unwrap();
    assert!(folder.contents() == *new, "{:?}", folder.names());
}

#[test]
fn a_kill_at_any_call_leaves_no_partial_output() {
    if let Some(argument) = child_argument() {
        let [index, can_exchange, root] = argument.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!()
        };
        let _trap =
            Trap::set(root, Some((index.parse().unwrap(), Fault::Kill)), can_exchange == "true");
        return write_outputs(root, 6).unwrap();
    }
    let new = new_outputs(6);
    for can_exchange in [true, false] {
        let kills = (0..).take_while(|index| {
            let folder = with_old_outputs();
            let status =
                child(&format!("{index} {can_exchange} {}", folder.path(""))).status().unwrap();
            if !can_exchange {
                // A directory that was set aside comes back with any run that writes beside it.
                let beside = folder.path("beside.txt");
                pipeline! { from_iter([1]).write_lines(&beside); }.run().unwrap();
                std::fs::remove_file(beside).unwrap();
            }
            assert_recovers(&folder, 6, &new);
            assert!(status.success() || status.signal() == Some(libc::SIGKILL));
            !status.success()
        });
        assert!(kills.count() > 30);
    }
}

#[test]
fn a_kill_at_a_random_moment_leaves_no_partial_output() {
    const COUNT: u32 = 20_000;
    if let Some(root) = child_argument() {
        return write_outputs(&root, COUNT).unwrap();
    }
    let (new, started) = (new_outputs(COUNT), Instant::now());
    assert!(child(&with_old_outputs().path("")).status().unwrap().success());
    let (whole_run, mut random) = (started.elapsed(), fastrand::Rng::with_seed(9));
    for _ in 0..15 {
        let folder = with_old_outputs();
        let mut process = child(&folder.path("")).spawn().unwrap();
        std::thread::sleep(whole_run.mul_f64(random.f64()));
        process.kill().unwrap();
        process.wait().unwrap();
        assert_recovers(&folder, COUNT, &new);
    }
}

#[test]
fn a_live_run_is_not_swept() {
    if let Some(root) = child_argument() {
        return write_outputs(&root, 1).unwrap();
    }
    let folder = Folder::new();
    let (output, mut other) = (folder.path("live.txt"), child(&folder.path("")));
    let other = std::sync::Mutex::new(&mut other);
    let job = pipeline! {
        from_iter([()]).map(|()| other.lock().unwrap().status().unwrap().success()).write_lines(&output);
    };
    job.run().unwrap();
    assert_eq!(folder.read("live.txt"), "true\n");
}
