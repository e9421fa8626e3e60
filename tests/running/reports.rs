//! What a run says about itself.

use std::fmt::Debug;

use flume_runtime::{Options, Report, pipeline};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::{Folder, assert_mentions, parent_folder, word_count};

fn count_words(folder: &Folder, options: &Options) -> Report {
    word_count(&folder.path("in.txt"), &folder.path("out.csv"), 2).run_with(options).unwrap().report
}

fn rows(report: &Report, name: &str) -> (Option<u64>, Option<u64>) {
    let operator = report.operator(name).unwrap();
    (operator.rows_in, operator.rows_out)
}

#[test]
fn rows_are_exact_however_the_work_is_divided() {
    for options in [Options::new().threads(1), Options::new().threads(4).split_size(3)] {
        let report = count_words(&Folder::new(), &options);
        assert_eq!(rows(&report, "words"), (Some(3), Some(7)));
        assert_eq!(rows(&report, "long"), (Some(7), Some(5)));
        assert_eq!(rows(&report, "counts"), (Some(5), Some(3)));
        assert_eq!(report.stages[0].bytes_read, 19);
        assert!(report.bytes_shuffled() > 0);
        assert_eq!(report.bytes_spilled(), 0);
        assert_mentions(report, &["word_count: ", "filter `long`", "read_lines > counts"]);
    }
}

#[test]
fn the_rounds_of_a_loop_add_up() {
    let job = pipeline! {
        let mut numbers = from_iter(0..10_u64);
        for _ in 0..3 {
            let doubled = numbers.map(|n| n * 2);
            numbers = doubled;
        }
        numbers.sum()
    };
    let outcome = job.run_with(&Options::new()).unwrap();
    assert_eq!(outcome.value, 360);
    assert_eq!(rows(&outcome.report, "doubled"), (Some(30), Some(30)));
    assert!(outcome.report.stages.iter().any(|stage| stage.runs == 3));
}

#[test]
fn spills_are_counted() {
    let job = pipeline! { from_iter(0..50_000_u64).map(|n| (n, n)).group_by_key().len() };
    let outcome = job.run_with(&Options::new().threads(2).memory("100KB")).unwrap();
    assert_eq!(outcome.value, 50_000);
    assert!(outcome.report.bytes_spilled() > 100_000, "{}", outcome.report);
}

#[test]
fn a_json_file_holds_the_report() {
    let folder = Folder::new();
    let report = count_words(&folder, &Options::new().report(folder.path("new/run.json")));
    assert_eq!(folder.read("new/run.json").trim_end(), report.to_json());
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!((&json["format"], &json["operators"][2]["rows_out"]), (&1.into(), &5.into()));
}

#[test]
fn a_page_has_three_pictures_and_fetches_nothing() {
    let folder = Folder::new();
    count_words(&folder, &Options::new().report(folder.path("run.html")));
    let page = folder.read("run.html");
    assert_eq!(page.matches("role='img'").count(), 3);
    assert_mentions(&page, &["long = filter", ">5 out<", "MSCR 1 reduce"]);
    for fetch in ["<script", "<link", "src=", "href=", "@import", "://"] {
        assert!(!page.contains(fetch), "{fetch}");
    }
}

#[test]
fn a_failed_run_has_a_page_on_which_its_error_stays_text() {
    let folder = Folder::new();
    let job = pipeline! { from_iter(0..3).try_map(|_| Err::<u8, _>("<b>R&D</b>")).len() };
    job.run_with(&Options::new().report(folder.path("run.html"))).unwrap_err();
    assert_mentions(folder.read("run.html"), &["The job failed", "&lt;b&gt;R&amp;D&lt;/b&gt;"]);
}

struct PrintEvents;

impl Subscriber for PrintEvents {
    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event.record(&mut |field: &tracing::field::Field, value: &dyn Debug| {
            line += &format!("{field}={value:?} ");
        });
        println!("{line}");
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_run_emits_tracing_events() {
    if parent_folder().is_some() {
        tracing::subscriber::set_global_default(PrintEvents).unwrap();
        count_words(&Folder::new(), &Options::new());
        return;
    }
    let output = Folder::new().child("reports::a_run_emits_tracing_events").output().unwrap();
    let events =
        ["job started", "stage ended stage=\"read_lines > counts\"", "bytes_read=19", "job ended"];
    assert_mentions(String::from_utf8(output.stdout).unwrap(), &events);
}
