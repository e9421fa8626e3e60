//! Failures that the job lives to report.

use std::collections::BTreeSet;

use flume_runtime::{ErrorKind, pipeline};

use crate::folder::{Folder, assert_fails};
use crate::trap::{Fault, Trap};
use crate::{new_outputs, with_old_outputs, write_outputs};

#[test]
fn an_error_at_any_write_sync_or_rename_leaves_the_old_outputs_and_nothing_else() {
    let new = new_outputs(6);
    for can_exchange in [true, false] {
        let mut failed = BTreeSet::new();
        for index in 0.. {
            let folder = with_old_outputs();
            let (root, old) = (folder.path(""), folder.contents());
            let trap = Trap::set(&root, Some((index, Fault::Error(libc::ENOSPC))), can_exchange);
            let outcome = write_outputs(&root, 6);
            let Some(&call) = trap.release().get(index) else { break };
            let Err(error) = outcome else {
                assert_eq!(call, "mkdir", "only making a folder that exists may fail unnoticed");
                assert_eq!(folder.contents(), new);
                continue;
            };
            assert_eq!(error.kind(), ErrorKind::Io, "{error}");
            assert!(
                error.to_string().contains(&root) && error.to_string().contains("No space"),
                "{error}"
            );
            assert_eq!(folder.contents(), old, "after {call}, call {index}");
            failed.insert(call);
        }
        assert!(["mkdir", "write", "sync", "rename"].iter().all(|call| failed.contains(call)));
        assert_eq!(failed.contains("exchange"), can_exchange);
    }
}

#[test]
fn every_output_is_on_the_disk_before_the_first_is_shown() {
    let folder = with_old_outputs();
    let trap = Trap::set(&folder.path(""), None, true);
    write_outputs(&folder.path(""), 6).unwrap();
    let calls = trap.release();
    let (before, after) =
        calls.split_at(calls.iter().position(|&call| call == "exchange").unwrap());
    // Five files of records, two markers, two directories and two folders.
    assert_eq!(before.iter().filter(|&&call| call == "sync").count(), 11);
    assert!(!after.contains(&"write") && after.last() == Some(&"sync"));
}

#[test]
fn a_panic_on_the_last_record_names_its_line_and_leaves_the_old_outputs() {
    let folder = with_old_outputs();
    let (old, file, parts) = (folder.contents(), folder.path("a.csv"), folder.path("parts/"));
    let line = line!() + 4;
    let job = pipeline! {
        let numbers = from_iter(0..200_000);
        numbers.write_csv(&file);
        numbers.map(|n| if n < 199_999 { n } else { panic!("too large") }).write_lines(&parts);
    };
    let error = job.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    for part in ["map", &format!("errors.rs:{line}"), "too large"] {
        assert!(error.to_string().contains(part), "{error}");
    }
    assert_eq!(folder.contents(), old);
}

#[test]
fn an_error_after_the_last_stage_publishes_nothing() {
    let folder = Folder::new();
    let output = folder.path("deep/er/out.txt");
    let job = pipeline! {
        let numbers = from_iter(0..300);
        numbers.write_lines(&output);
        let count = numbers.len();
        let small = u8::try_from(count)?;
        small
    };
    assert_fails(job.run(), "out of range");
    assert!(folder.names().is_empty());
}
