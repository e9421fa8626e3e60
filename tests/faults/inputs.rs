//! Inputs that change in ways that their size and modification time do not show.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::{Duration, SystemTime};

use flume_runtime::{Options, pipeline};

use crate::folder::{Folder, assert_fails};

/// Writes in place, as `cp -p` does from a file that is years old.
fn write_with_old_time(path: &str, text: &str) {
    let changed = || fs::metadata(path).ok().map(|found| (found.ctime(), found.ctime_nsec()));
    let before = changed();
    // A file system's clock may tick only every few milliseconds.
    while changed() == before {
        fs::write(path, text).unwrap();
        let old = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
        fs::File::options().write(true).open(path).unwrap().set_modified(old).unwrap();
    }
}

pipeline! {
    fn distinct_sum(input: &str) -> u64 {
        read_lines(input).try_map(|line| line.parse::<u64>()).distinct().sum()
    }

    fn sum_twice(input: &str, between: &dyn Fn()) -> (u64, u64) {
        let lines = read_lines(input);
        let first = lines.try_map(|line| line.parse::<u64>()).sum();
        assert!(first > 0, "the first pass is over");
        between();
        (first, lines.try_map(|line| line.parse::<u64>()).filter(|n| *n <= first).sum())
    }
}

#[test]
fn a_checkpoint_is_not_used_for_an_input_that_was_rewritten_with_its_old_size_and_time() {
    let folder = Folder::new();
    let (input, other) = (folder.path("in.txt"), folder.path("other.txt"));
    let options = Options::new().checkpoint_dir(folder.path("saved"));
    let run = || {
        let outcome = distinct_sum(&input).run_with(&options).unwrap();
        (outcome.value, outcome.report.stages[0].runs)
    };
    write_with_old_time(&input, "1\n2\n");
    assert_eq!([run(), run()], [(3, 1), (3, 0)]);
    write_with_old_time(&input, "1\n5\n");
    assert_eq!(run(), (6, 1));
    write_with_old_time(&other, "1\n8\n");
    fs::rename(other, &input).unwrap();
    assert_eq!([run(), run()], [(9, 1), (9, 0)]);
}

#[test]
fn such_a_rewrite_during_a_run_fails_it() {
    let folder = Folder::new();
    let input = folder.path("in.txt");
    let with_middle = |middle: &str| ["1\n".repeat(20_000), "1\n".repeat(20_000)].join(middle);
    for split_size in ["1KB", "1MB"] {
        write_with_old_time(&input, &with_middle("1\n"));
        let rewrite = || write_with_old_time(&input, &with_middle("2\n"));
        let outcome = sum_twice(&input, &rewrite).run_with(&Options::new().split_size(split_size));
        assert_fails(outcome, "changed while the job ran");
    }
}

#[test]
fn a_new_link_or_mode_during_a_run_does_not() {
    let folder = Folder::new();
    let (input, link) = (folder.path("in.txt"), folder.path("link.txt"));
    write_with_old_time(&input, "1\n2\n");
    let changes: [&dyn Fn(); 3] =
        [&|| fs::hard_link(&input, &link).unwrap(), &|| fs::remove_file(&link).unwrap(), &|| {
            fs::set_permissions(&input, PermissionsExt::from_mode(0o400)).unwrap()
        }];
    for change in changes {
        assert_eq!(sum_twice(&input, change).run().unwrap(), (3, 3));
    }
}

#[test]
fn nor_does_an_append_to_several_partitions_of_the_table() {
    let folder = Folder::new();
    let table = folder.path("t/");
    let append = || {
        let job = pipeline! {
            from_iter([1, 2]).write_lines(&table).partition_by(|n| format!("n={n}")).append();
        };
        job.run().unwrap();
    };
    append();
    assert_eq!(sum_twice(&table, &append).run().unwrap(), (3, 3));
}
