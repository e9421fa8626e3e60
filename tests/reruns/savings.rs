//! The closure calls that do not happen, and what must not be reused.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use flume_runtime::__private::Choice;
use flume_runtime::{Options, Report, Row, pipeline};

use crate::job::{Fault, Kind, plant};
use crate::{Folder, assert_mentions, files_under};

fn files_reused(report: &Report) -> u64 {
    report.stages.iter().map(|stage| stage.files_reused).sum()
}

#[test]
fn only_new_and_changed_files_are_read() {
    for kind in Kind::ALL {
        let folder = Folder::new(kind);
        let calls = |threads| folder.check(0, &folder.options().threads(threads)).calls;
        folder.write("b", 0..100);
        folder.write("d", 100..1100);
        assert_eq!((calls(2), calls(1)), (1100, 0), "{kind:?}");
        folder.write("c", 2000..2010);
        assert_eq!(calls(3), 10, "{kind:?}");
        folder.write("b", 0..100);
        assert_eq!(calls(2), 100, "{kind:?}");
    }
}

#[test]
fn the_report_says_why_each_file_was_read() {
    let folder = Folder::new(Kind::Jsonl);
    ["a", "b", "c", "d"].iter().for_each(|name| folder.write(name, 0..10));
    folder.run(0, &folder.options());
    let before = folder.checkpoints().len();
    fs::remove_file(folder.input("a")).unwrap();
    folder.write("b", 5..9);
    folder.write("e", 0..3);
    let is_of_c = |path: &_| String::from_utf8_lossy(&fs::read(path).unwrap()).contains("c.jsonl");
    let of_c = folder.checkpoints().into_iter().find(is_of_c).unwrap();
    let mut bytes = fs::read(&of_c).unwrap();
    bytes[40] ^= 1;
    fs::write(of_c, bytes).unwrap();

    let report = folder.check(0, &folder.options()).report;
    let stage = report.stages.iter().find(|stage| stage.files_computed.len() > 1).unwrap();
    let expected = [
        ("b", "the input changed"),
        ("c", "its checkpoint is damaged"),
        ("e", "it has no checkpoint yet"),
    ];
    let expected =
        expected.map(|(name, why)| (folder.input(name).display().to_string(), why.to_owned()));
    assert_eq!((stage.files_reused, &stage.files_computed), (1, &BTreeMap::from(expected)));
    assert_mentions(&report, &["reused 1 of 4 files", "computed: the input changed (1 file: "]);
    assert_eq!(folder.checkpoints().len(), before);
    assert_mentions(folder.check(1, &folder.options()).report, &["`least` changed (4 files: "]);
}

#[test]
fn a_failure_late_in_one_large_file_keeps_the_rest() {
    for kind in [Kind::Jsonl, Kind::Csv, Kind::Parquet] {
        let folder = Folder::new(kind);
        folder.write("large", 0..10_000);
        plant(&folder.root, Fault::Error(9000));
        let options = folder.options().threads(1).split_size("1000");
        assert!(kind.run(&folder.root, "out", 0, &options).is_err());
        assert_eq!(files_under(&folder.root.join("out")).len(), 0);
        let resumed = folder.check(0, &folder.options().threads(3));
        assert!((1000..1500).contains(&resumed.calls), "{kind:?}: {}", resumed.calls);
        assert_mentions(resumed.report, &["% of it was saved"]);
    }
}

#[test]
fn many_small_files_share_checkpoints_and_parts() {
    pipeline! {
        fn copy(input: &Path, output: &Path) { read_lines(input).write_lines(output); }
    }
    let folder = Folder::new(Kind::Jsonl);
    let (input, output) = (folder.root.join("in"), folder.root.join("out/"));
    let write = |n: u32| fs::write(input.join(format!("{n:05}")), format!("{n}\n")).unwrap();
    let run = || files_reused(&copy(&input, &output).run_with(&folder.options()).unwrap().report);
    (0..2500).map(|n| 2 * n).for_each(write);
    assert_eq!((run(), folder.checkpoints().len()), (0, 834));
    write(9000);
    assert_eq!(run(), 2500);
    write(1);
    assert_eq!(run(), 2498);
    let mut expected = Vec::from_iter((0..2500).map(|n| 2 * n).chain([1, 9000]));
    expected.sort();
    let expected: String = expected.iter().map(|n| format!("{n}\n")).collect();
    assert_eq!(fs::read_to_string(output.join("part-00000.txt")).unwrap(), expected);
}

#[cfg(unix)]
#[test]
fn a_part_is_written_once_and_never_shared_by_two_outputs() {
    use std::os::unix::fs::MetadataExt;
    pipeline! {
        fn copy(input: &Path, output: &Path) { read_lines(input).write_lines(output); }
    }
    let folder = Folder::new(Kind::Jsonl);
    let (input, options) =
        (folder.input("a"), folder.options().force(Choice::LinkSavedParts, true));
    fs::write(&input, "one\n").unwrap();
    let [output, moved] = ["out.txt", "moved.txt"].map(|name| folder.root.join(name));
    let run = || files_reused(&copy(&input, &output).run_with(&options).unwrap().report);
    assert_eq!((run(), output.metadata().unwrap().nlink()), (0, 2));
    fs::rename(&output, &moved).unwrap();
    assert_eq!((run(), output.metadata().unwrap().nlink()), (1, 1));
    fs::write(&moved, "two\n").unwrap();
    assert_eq!((run(), fs::read_to_string(&output).unwrap()), (0, "one\n".to_owned()));
}

#[test]
fn what_depends_on_other_files_or_on_the_output_is_not_reused() {
    pipeline! {
        fn drawn(input: &Path) -> Vec<String> { read_lines(input).reshuffle().sample(0.5, 1).sort().collect() }
        fn half(lines: PCollection<String>) -> PCollection<String> { lines.sample(0.5, 1) }
        fn drawn_inside(input: &Path) -> Vec<String> { half(read_lines(input).map(|it| it.to_owned())).collect() }
        fn few(lines: PCollection<String>) -> PCollection<String> { lines.take(60) }
        fn first(input: &Path, output: &Path) { few(read_lines(input).map(|it| it.to_owned())).write_lines(output); }
        fn maps(input: &Path, output: &Path, delimiter: u8) {
            let pairs = read_jsonl::<Row>(input);
            pairs.write_csv(output).delimiter(delimiter);
        }
    }
    let folder = Folder::new(Kind::Jsonl);
    let (input, output) = (folder.root.join("in"), folder.root.join("out.txt"));
    let write = |name: &str, keys: [&str; 2]| {
        let line = |n| format!("{{\"{}\":\"{name}\",\"{}\":{n}}}\n", keys[0], keys[1]);
        fs::write(folder.input(name), String::from_iter((0..50).map(line))).unwrap();
    };
    let answers = |options: Options, delimiter| {
        let options = &options.threads(1);
        let written = |outcome: flume_runtime::Result<_>| {
            outcome.map(|_| fs::read_to_string(&output).unwrap()).map_err(|it| it.to_string())
        };
        (
            drawn(&input).run_with(options).unwrap().value,
            drawn_inside(&input).run_with(options).unwrap().value,
            written(first(&input, &output).run_with(options)),
            written(maps(&input, &output, delimiter).run_with(options)),
        )
    };
    let check = |delimiter| {
        assert_eq!(answers(folder.options(), delimiter), answers(Options::new(), delimiter));
    };
    write("c", ["x", "y"]);
    write("d", ["y", "x"]);
    check(b',');
    check(b';');
    write("a", ["y", "x"]);
    check(b';');
    fs::remove_file(folder.input("a")).unwrap();
    check(b';');
    fs::remove_file(folder.input("c")).unwrap();
    check(b';');
    write("e", ["y", "z"]);
    check(b';');
}

#[test]
fn the_first_file_orders_the_columns_though_a_later_one_is_quicker() {
    pipeline! {
        fn copy(input: &Path, output: &Path) {
            let slow = |row: &Row| row.names().next() == Some("x");
            let rows = read_jsonl::<Row>(input).inspect(|row| sleep(Duration::from_millis(100 * u64::from(slow(row)))));
            rows.write_csv(output);
        }
    }
    let folder = Folder::new(Kind::Jsonl);
    let (input, output) = (folder.root.join("in"), folder.root.join("out.csv"));
    fs::write(folder.input("b"), r#"{"y":1,"x":2}"#).unwrap();
    copy(&input, &output).run_with(&folder.options()).unwrap();
    fs::write(folder.input("a"), r#"{"x":3,"y":4}"#).unwrap();
    copy(&input, &output).run_with(&folder.options()).unwrap();
    assert_eq!(fs::read_to_string(output).unwrap(), "x,y\n3,4\n2,1\n");
}

#[test]
fn each_round_of_a_loop_counts_its_own_files() {
    pipeline! {
        fn rounds(input: &Path) -> u64 {
            let mut total = 0;
            for round in 0..2 {
                let lines = read_lines(input).filter(|line| line.len() > round).len();
                total += lines;
            }
            total
        }
    }
    let folder = Folder::new(Kind::Jsonl);
    ["a", "b"].iter().for_each(|name| folder.write(name, 0..10));
    for reused in [0, 4] {
        let outcome = rounds(&folder.root.join("in")).run_with(&folder.options()).unwrap();
        assert_eq!((outcome.value, files_reused(&outcome.report)), (40, reused));
    }
}

#[test]
fn a_join_that_saves_nothing_still_streams() {
    pipeline! {
        fn matches(rows: u64) -> u64 {
            from_iter(0..rows).map(|n| (n % 100, n)).join(from_iter([(1_u64, 1)])).len()
        }
    }
    let folder = Folder::new(Kind::Jsonl);
    let options = folder.options().force(Choice::BroadcastJoin, true).threads(1);
    let outcome = matches(200_000).run_with(&options).unwrap();
    assert_eq!(outcome.value, 2000);
    assert!(outcome.report.bytes_shuffled() < 1000, "{}", outcome.report);
}

#[test]
fn a_folder_that_takes_nothing_costs_only_the_saving() {
    pipeline! {
        fn count(input: &Path, saved: &Path) -> u64 {
            read_lines(input).inspect(|_| _ = fs::remove_dir_all(saved)).distinct().len()
        }
    }
    let folder = Folder::new(Kind::Jsonl);
    folder.write("a", 0..10);
    let (input, saved) = (folder.root.join("in"), folder.root.join("saved"));
    let outcome = count(&input, &saved).run_with(&folder.options()).unwrap();
    assert_eq!(outcome.value, 10);
    assert_mentions(outcome.report, &["no checkpoint kept: cannot write in"]);
}

#[test]
fn a_checkpoint_of_an_earlier_format_is_computed_again_and_removed() {
    pipeline! {
        fn count(input: &Path) -> u64 { read_lines(input).len() }
    }
    let folder = Folder::new(Kind::Jsonl);
    folder.write("a", 0..10);
    let run = || count(&folder.input("a")).run_with(&folder.options()).unwrap();
    run();
    for format in ["1.1", "2.2", "3.2"] {
        let new = folder.checkpoints().remove(0);
        let old = new.with_file_name("0-0-0.flume-checkpoint");
        fs::write(&old, format!("\"flume checkpoint {format}\"\n{{\"recipe\":[]}}\n")).unwrap();
        fs::remove_file(&new).unwrap();
        let outcome = run();
        assert_eq!((outcome.value, folder.checkpoints()), (10, vec![new]));
        assert_mentions(outcome.report, &["in another format"]);
    }
}
