//! Commits during which the server refuses one request, or all from some point on. With nothing
//! getting through, the job is as good as killed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flume_runtime::pipeline;

use crate::{child_argument, count, in_child, lines, new_root, proxy, read};

pipeline! {
    fn two_outputs(root: &str, version: u32) {
        let rows = from_iter([version, version + 1]);
        rows.write_lines(format!("{root}/parts/")).partition_by(|n| *n).overwrite();
        rows.write_lines(format!("{root}/one.txt"));
    }

    /// Two parts in the partition `n=0` and two in `n=1`.
    fn into_table(root: &str, first: u32, appends: bool) {
        let (rows, table) = (from_iter(first..first + 4), format!("{root}/"));
        if appends {
            rows.write_lines(&table).partition_by(|n| format!("n={}", n % 2)).shards(2).append();
        } else {
            rows.write_lines(&table).partition_by(|n| format!("n={}", n % 2)).shards(2).replace_partitions();
        }
    }
}

/// Runs the child while the requests that `refuses` picks get `status`. Gives its error, if it
/// failed, and the number of its requests.
fn refusing(
    argument: &str,
    status: u16,
    refuses: impl Fn(usize) -> bool + Send + 'static,
) -> (Option<String>, usize) {
    let seen = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&seen);
    let relay = proxy::start(move |_: &str| {
        refuses(counter.fetch_add(1, Ordering::SeqCst)).then(|| proxy::response(status, "", ""))
    });
    (in_child(argument, &[("AWS_ENDPOINT", &relay)]), seen.load(Ordering::SeqCst))
}

#[test]
fn a_refusal_at_any_request_leaves_whole_outputs() {
    if let Some(root) = child_argument() {
        return two_outputs(&root, 2).run().unwrap();
    }
    let with_old = || {
        let root = new_root();
        two_outputs(&root, 1).run().map(|()| root).unwrap()
    };
    let state = |root: &str| {
        let marker = count(&format!("{root}/parts/_SUCCESS"));
        (read(&format!("{root}/parts")), read(&format!("{root}/one.txt")), marker)
    };
    let [old, new] = ["1 2", "2 3"].map(|rows| (rows.to_owned(), rows.to_owned(), 1));

    let root = with_old();
    let (error, _) = refusing(&root, 503, |index| index % 9 == 4);
    assert!(error.is_none() && state(&root) == new, "a busy server is asked again");

    let mut refused_reads = 0;
    for at in 0..refusing(&with_old(), 403, |_| false).1 {
        let root = with_old();
        let (error, _) = refusing(&root, 403, move |index| index == at);
        assert_eq!(&state(&root), if error.is_some() { &old } else { &new }, "request {at}");

        let root = with_old();
        refusing(&root, 403, move |index| index >= at);
        match lines(&format!("{root}/parts")).run() {
            Ok(rows) => assert!([&old.0, &new.0].contains(&&rows.join(" ")), "request {at}"),
            Err(error) => refused_reads += usize::from(error.to_string().contains("_INCOMPLETE")),
        }
        two_outputs(&root, 2).run().unwrap();
        assert_eq!(state(&root), new);
    }
    assert!(refused_reads > 0);
}

#[test]
fn a_refusal_at_any_request_leaves_each_partition_old_or_new() {
    if let Some(argument) = child_argument() {
        let (appends, root) = argument.split_once(' ').unwrap();
        return into_table(root, 4, appends == "true").run().unwrap();
    }
    let state = |root: &str| [0, 1].map(|n| read(&format!("{root}/n={n}")));
    let old = ["0 2", "1 3"];
    for (appends, new) in [(false, ["4 6", "5 7"]), (true, ["0 2 4 6", "1 3 5 7"])] {
        let with_old = || {
            let root = new_root();
            into_table(&root, 0, true).run().unwrap();
            (format!("{appends} {root}"), root)
        };
        for at in 0..refusing(&with_old().0, 403, |_| false).1 {
            let (argument, root) = with_old();
            let (error, _) = refusing(&argument, 403, move |index| index == at);
            assert_eq!(state(&root), if error.is_some() { old } else { new }, "request {at}");

            let (argument, root) = with_old();
            refusing(&argument, 403, move |index| index >= at);
            let now = state(&root);
            assert!((0..2).all(|n| now[n] == old[n] || now[n] == new[n]), "request {at}: {now:?}");
            into_table(&root, 8, appends).run().unwrap();
            let kept = |n: usize| if appends { format!("{} ", now[n]) } else { String::new() };
            assert_eq!(state(&root), [kept(0) + "8 10", kept(1) + "9 11"], "request {at}");
        }
    }
}
