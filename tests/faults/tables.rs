//! Failures and kills while a run replaces partitions or appends.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;

use flume_runtime::{Options, pipeline};

use crate::folder::Folder;
use crate::trap::{Fault, Trap};
use crate::{child, child_argument};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Partitions,
    Named,
    Append,
}

pipeline! {
    /// Two parts for an old partition, for a new one beside it, and for one in a new folder.
    fn write_into(root: &str, mode: Mode) {
        let rows = from_iter([("a", 1, 7), ("a", 1, 8), ("a", 3, 7), ("a", 3, 8), ("b", 1, 7), ("b", 1, 8), ("c", 1, 7), ("c", 1, 8)]);
        let (table, names, columns) = (format!("{root}t/"), ["k", "day", "n"], ["k", "day"]);
        if mode == Mode::Append {
            rows.write_csv(&table).header(names).partition_by_columns(columns).shards(2).append();
        } else if mode == Mode::Named {
            rows.write_csv(&table).header(names).partition_by_columns(columns).shards(2).replace_where("day", 1..=3);
        } else {
            rows.write_csv(&table).header(names).partition_by_columns(columns).shards(2).replace_partitions();
        }
    }
}

fn run(root: &str, mode: Mode) -> flume_runtime::Result<()> {
    write_into(root, mode).run_with(&Options::new().threads(1)).map(drop)
}

fn with_old_table() -> Folder {
    let folder = Folder::new();
    for partition in ["k=a/day=1", "k=a/day=2", "k=b/day=1"] {
        folder.write(&format!("t/{partition}/data_0.csv"), "n\n0\n");
    }
    folder
}

/// The rows of each partition.
type Partitions = BTreeMap<String, String>;

fn partitions(folder: &Folder) -> Partitions {
    let mut partitions = Partitions::new();
    for (name, text) in folder.contents().iter().filter(|(name, _)| name.starts_with("t/")) {
        let partition = name.rsplit_once('/').unwrap().0.to_owned();
        partitions.entry(partition).or_default().extend(text.lines().skip(1));
    }
    partitions
}

fn old_and_new(mode: Mode) -> (Partitions, Partitions) {
    let folder = with_old_table();
    let old = partitions(&folder);
    run(&folder.path(""), mode).unwrap();
    let new = partitions(&folder);
    let expected = match mode {
        Mode::Partitions => "78 0 78 78 78",
        Mode::Named => "78 78 78 78",
        Mode::Append => "078 0 78 078 78",
    };
    assert_eq!(Vec::from_iter(new.values().cloned()).join(" "), expected);
    (old, new)
}

const CASES: [(Mode, bool); 6] = [
    (Mode::Partitions, true),
    (Mode::Partitions, false),
    (Mode::Named, true),
    (Mode::Named, false),
    (Mode::Append, true),
    (Mode::Append, false),
];

#[test]
fn an_error_at_any_call_leaves_the_table_as_it_was() {
    for (mode, can_exchange) in CASES {
        let (new, mut failures) = (old_and_new(mode).1, 0);
        for index in 0.. {
            let folder = with_old_table();
            let (root, old) = (folder.path(""), folder.contents());
            let trap = Trap::set(&root, Some((index, Fault::Error(libc::ENOSPC))), can_exchange);
            let outcome = run(&root, mode);
            let Some(&call) = trap.release().get(index) else { break };
            if outcome.is_ok() {
                assert_eq!(partitions(&folder), new, "after {call}, call {index}");
                assert!(folder.names().iter().all(|name| name.starts_with("t/k=")));
            } else {
                assert_eq!(folder.contents(), old, "after {call}, call {index}");
                failures += 1;
            }
        }
        assert!(failures > 30);
    }
}

/// The rows that a job finds.
fn rows(folder: &Folder) -> Vec<String> {
    let table = folder.path("t/");
    let job = pipeline! { read_lines(&table).filter(|line| *line != "n").collect() };
    job.run().unwrap()
}

#[test]
fn a_kill_at_any_call_leaves_all_of_a_commit_or_none() {
    if let Some(argument) = child_argument() {
        let [index, case, root] = argument.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!() };
        let (mode, can_exchange) = CASES[case.parse::<usize>().unwrap()];
        let _trap = Trap::set(root, Some((index.parse().unwrap(), Fault::Kill)), can_exchange);
        return run(root, mode).unwrap();
    }
    for (case, (mode, can_exchange)) in CASES.into_iter().enumerate() {
        let (old, new) = old_and_new(mode);
        let kills = (0..).take_while(|index| {
            let folder = with_old_table();
            let status = child(&format!("{index} {case} {}", folder.path(""))).status().unwrap();
            assert!(status.success() || status.signal() == Some(libc::SIGKILL));
            // Other tools know of no journal, and find each partition whole.
            let now = partitions(&folder);
            let is_whole = |name| [old.get(name), new.get(name)].contains(&now.get(name));
            assert!(!can_exchange || old.keys().chain(new.keys()).all(is_whole), "call {index}");
            assert!(!can_exchange || mode != Mode::Append || now == old || now == new);
            // A reader undoes what was half done, and so does any run that writes beside the table.
            let read = (index % 2 == 0).then(|| rows(&folder).concat());
            let beside = folder.path("beside.txt");
            pipeline! { from_iter([1]).write_lines(&beside); }.run().unwrap();
            std::fs::remove_file(beside).unwrap();
            let now = partitions(&folder);
            assert!(now == old || now == new, "call {index}: {now:?}");
            assert!(read.is_none_or(|read| read == String::from_iter(now.values().cloned())));
            if mode != Mode::Append || now == old {
                run(&folder.path(""), mode).unwrap();
                assert_eq!(partitions(&folder), new);
                assert!(folder.names().iter().all(|name| name.starts_with("t/k=")));
            }
            !status.success()
        });
        assert!(kills.count() > 30);
    }
}
