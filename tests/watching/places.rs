//! A panic or an error names its record.

use std::path::Path;

use flume_runtime::__private::Choice;
use flume_runtime::{ErrorKind, Options, pipeline};
use serde::{Deserialize, Serialize};

use crate::{assert_mentions, numbers};

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct NotDebug {
    id: u64,
}

pipeline! {
    /// Fails at the number 777, in the step named `at`.
    fn fail(input: &Path, at: &str) -> u64 {
        let check = |step: &str, n: u64| assert!(step != at || n != 777, "in {step}");
        let read = read_lines(input).map(|line| line.parse::<u64>().unwrap());
        let read = read.inspect(|&n| check("read", n));
        let twice = read.flat_map(|n| [(n, n), (n, n)]).reduce_by_key(|a, b| {
            check("reduce", b);
            a.max(b)
        });
        let groups = twice.inspect(|&(n, _)| check("combined", n));
        let groups = groups.map(|(id, n)| ((NotDebug { id }, Some('x')), n)).group_by_key();
        let long = groups.map(|((key, _), _)| {
            check("group", key.id);
            (format!("{:é<150}", key.id), key.id)
        });
        let joined = long.join(from_iter([(format!("{:é<150}", 777), ())]));
        let checked = joined.try_map(|(_, (n, ()))| {
            check("join", n);
            if at == "error" { Err("refused") } else { Ok(n) }
        });
        checked.len()
    }
}

#[test]
fn a_panic_names_its_line_or_its_key() {
    let folder = tempfile::tempdir().unwrap();
    let input = numbers(folder.path(), 2000);
    let long = format!("key \"777{}...", "é".repeat(96));
    let places = [
        ("read", "numbers.txt:777"),
        ("reduce", "key 777"),
        ("combined", "key 777"),
        ("group", r#"key ({"id":777}, Some('x'))"#),
        ("join", &long),
    ];
    // Forced, the join is streamed and values are combined only after the shuffle.
    for is_forced in [false, true] {
        let options = Options::new().threads(if is_forced { 1 } else { 3 }).split_size(500);
        let options = options.force(Choice::BroadcastJoin, is_forced);
        let options = options.force(Choice::GiveUpCombining, is_forced);
        for (step, place) in places {
            let error = fail(&input, step).run_with(&options).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Panic);
            assert_mentions(error, &[file!(), &format!("{place}: panicked: in {step}")]);
        }
        let error = fail(&input, "error").run_with(&options).unwrap_err();
        assert_mentions(error, &[&format!("{long}: refused")]);
        let report = fail(&input, "").run_with(&options).unwrap().report;
        assert_eq!(report.to_string().contains("streamed the larger side"), is_forced, "{report}");
        assert_eq!(report.operator("joined").unwrap().rows_by_side, [Some(2000), Some(1)]);
        assert_mentions(report, &["took rows: 2,000 on the left, 1 on the right"]);
    }
}
