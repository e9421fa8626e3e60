//! `examples/dedup` finds what its sample corpus plants.

#[path = "../examples/dedup/job.rs"]
mod job;
#[path = "../examples/dedup/minhash.rs"]
mod minhash;
#[path = "../examples/dedup/quality.rs"]
mod quality;
#[path = "../examples/dedup/sample.rs"]
mod sample;

use std::path::Path;

use flume_runtime::{Options, pipeline};
use quality::Flaw;
use serde_json::Value;

fn lines_in(folder: &Path) -> Vec<String> {
    pipeline! { read_lines(folder).sort().collect() }.run().unwrap()
}

#[test]
fn one_document_of_each_good_family_is_kept_whole_under_any_budget() {
    let folder = tempfile::tempdir().unwrap();
    let [corpus, roomy, tight] = ["corpus/", "roomy/", "tight/"].map(|n| folder.path().join(n));
    sample::write(&corpus, 200, 8).run().unwrap();

    let summary = job::dedup(&corpus, &roomy, 3).run().unwrap();
    let expected = job::Summary {
        read: 200 + 20 + 20 * sample::NEAR_COPIES,
        flawed: vec![(Flaw::TooShort, 20), (Flaw::FewLetters, 20)],
        exact_duplicates: 20,
        near_duplicates: 20 * sample::NEAR_COPIES,
        kept: 160,
    };
    assert_eq!(summary, expected);
    assert_eq!(std::fs::read_dir(&roomy).unwrap().count(), 3 + 1);

    let parse = |line: &String| serde_json::from_str::<Value>(line).unwrap();
    let [all, kept] =
        [&corpus, &roomy].map(|path| Vec::from_iter(lines_in(path).iter().map(parse)));
    assert!(kept.iter().all(|document| all.contains(document)));
    let mut families =
        Vec::from_iter(kept.iter().map(|d| d["metadata"]["family"].as_u64().unwrap()));
    families.sort_unstable();
    assert_eq!(families, Vec::from_iter((0..200).filter(|n| ![2, 3].contains(&(n % 10)))));

    let outcome = job::dedup(&corpus, &tight, 3)
        .run_with(&Options::new().threads(3).memory("200KB"))
        .unwrap();
    assert!(outcome.report.bytes_spilled() > 0);
    assert_eq!(lines_in(&tight), lines_in(&roomy));
}

#[test]
fn each_quality_rule_has_its_own_reason() {
    let prose = "the miller and the river carry water to this wheel\n";
    for (text, verdict) in [
        (prose.repeat(6), Ok(())),
        (String::new(), Err(Flaw::TooShort)),
        (prose.repeat(10_001), Err(Flaw::TooLong)),
        ("to be ".repeat(30), Err(Flaw::OddWordLength)),
        (prose.replace("the", "#the").repeat(6), Err(Flaw::ManySymbols)),
        (format!("-{prose}").repeat(6), Err(Flaw::ManyBullets)),
        (prose.replace('\n', "…\n").repeat(6), Err(Flaw::ManyEllipses)),
        ("the 1234 ".repeat(30), Err(Flaw::FewLetters)),
        ("wheel ".repeat(60), Err(Flaw::FewStopWords)),
    ] {
        assert_eq!(quality::check(&text), verdict);
    }
}
