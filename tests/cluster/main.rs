//! Runs jobs on the cluster of `cluster/test-cluster`, whose `env` this needs. With `--apart`
//! it runs other tests, on the separate hosts, and has to be started by `test-cluster run`.
//!
//! This binary is also the worker, so it has a `main` of its own. Arguments filter by name.

mod apart;
mod examples;
mod faults;
mod language;
mod own_formats;
mod planning;
mod refusals;
mod reruns;
mod settings;
mod stores;
mod support;
mod tables;

#[path = "../../examples/dedup"]
mod dedup {
    pub mod job;
    mod minhash;
    mod quality;
    pub mod sample;
}
#[path = "../../examples/k_means/job.rs"]
mod k_means;
#[path = "../../examples/lakehouse/job.rs"]
mod lakehouse;
#[path = "../../examples/pagerank/job.rs"]
mod pagerank;
#[path = "../../examples/reconcile/job.rs"]
mod reconcile;
#[path = "../../examples/sessions/job.rs"]
mod sessions;
#[path = "../../examples/site_data/job.rs"]
mod site_data;
#[path = "../../examples/tf_idf/job.rs"]
mod tf_idf;
#[path = "../../examples/warehouse/job.rs"]
mod warehouse;
#[path = "../s3/web_server.rs"]
#[allow(dead_code)]
mod web_server;
#[path = "../../examples/word_count/job.rs"]
mod word_count;

use std::process::ExitCode;
use std::time::Instant;

/// Lists test functions with their names.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] =
            &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}
use tests;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments == ["--without-init"] {
        return support::exit_code(refusals::count_to(3).run());
    }
    flume_runtime::init();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--count"] => support::exit_code(refusals::count_to(3).run()),
        ["--copy", from, to] => {
            support::exit_code(stores::copy(from, to).run_with(&support::spark()))
        }
        ["--hang", folder] => support::exit_code(faults::hang(folder.as_ref()).run()),
        _ => run_tests(&arguments),
    }
}

fn run_tests(arguments: &[String]) -> ExitCode {
    let filters: Vec<_> = arguments.iter().filter(|word| !word.starts_with('-')).collect();
    let (mut passed, mut failed) = (0, 0);
    let tests = if arguments.iter().any(|word| word == "--apart") {
        [examples::TESTS, tables::TESTS, reruns::TESTS, own_formats::TESTS, apart::TESTS].concat()
    } else {
        [
            refusals::TESTS,
            settings::TESTS,
            stores::TESTS,
            language::TESTS,
            planning::TESTS,
            faults::TESTS,
        ]
        .concat()
    };
    for (name, test) in tests {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(*filter)) {
            let started = Instant::now();
            let is_ok = std::panic::catch_unwind(test).is_ok();
            let verdict = if is_ok { "ok" } else { "FAILED" };
            println!("test {name} ... {verdict} in {} s", started.elapsed().as_secs());
            *(if is_ok { &mut passed } else { &mut failed }) += 1;
        }
    }
    println!("{passed} passed, {failed} failed");
    ExitCode::from(u8::from(failed > 0))
}
