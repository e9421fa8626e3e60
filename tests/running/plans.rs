//! The plan's renderings, and options from the environment.

use flume_runtime::{ErrorKind, Options, Plan};

use crate::{Folder, assert_mentions, parent_folder, word_count};

fn plan() -> Plan {
    word_count("missing".as_ref(), "never written".as_ref(), 2).plan()
}

#[test]
fn a_plan_shows_the_users_names_without_running() {
    let plan = plan();
    assert_eq!((plan.mscr_count(), plan.shuffle_count()), (1, 1));
    assert_mentions(&plan, &["word_count", "main.rs", "> filter `long`, line", "combiner lifted"]);
    assert_mentions(plan.to_dot(), &["digraph", "MSCR 1", "long = filter", "op0 -> op1;"]);
    assert_mentions(plan.to_mermaid(), &["flowchart TD", "long = filter", "op0 --> op1"]);
    let json: serde_json::Value = serde_json::from_str(&plan.to_json()).unwrap();
    assert_eq!(json["operators"][2]["name"], "long");
}

#[test]
fn a_job_is_quiet_unless_the_environment_asks_for_its_plan() {
    if let Some(folder) = parent_folder() {
        assert_eq!(
            word_count(&folder.join("in.txt"), &folder.join("out.csv"), 2).run().unwrap(),
            3
        );
        return;
    }
    let (folder, plan) = (Folder::new(), plan());
    let formats = [
        ("", String::new()),
        ("text", plan.to_string()),
        ("json", plan.to_json()),
        ("dot", plan.to_dot()),
        ("mermaid", plan.to_mermaid()),
    ];
    for (format, expected) in formats {
        let mut child =
            folder.child("plans::a_job_is_quiet_unless_the_environment_asks_for_its_plan");
        let output = child.env("FLUME_EXPLAIN", format).output().unwrap();
        assert!(output.status.success());
        assert_eq!(String::from_utf8(output.stderr).unwrap().trim_end(), expected.trim_end());
    }
}

#[test]
fn a_bad_setting_fails_the_run_before_any_work() {
    let folder = Folder::new();
    let bad = [
        (Options::new().threads(0), "FLUME_THREADS"),
        (Options::new().memory("lots"), "FLUME_MEMORY"),
        (Options::new().report(folder.path("in.txt/run.html")), "FLUME_REPORT"),
        (Options::new().checkpoint_dir(folder.path("in.txt")), "FLUME_CHECKPOINT_DIR"),
    ];
    for (options, name) in bad {
        let (input, output) = (folder.path("in.txt"), folder.path("out.csv"));
        let error = word_count(&input, &output, 2).run_with(&options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_mentions(error, &[name]);
        assert_eq!(folder.names(), ["in.txt"]);
    }
}
