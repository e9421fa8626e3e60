//! Runs each example's job on its sample data. No expected answer comes from Flume.

#[path = "../examples/k_means/job.rs"]
mod k_means;
#[path = "../examples/pagerank/job.rs"]
mod pagerank;
#[path = "../examples/reconcile/job.rs"]
mod reconcile;
#[path = "../examples/sessions/job.rs"]
mod sessions;
#[path = "../examples/site_data/job.rs"]
mod site_data;
#[path = "../examples/tf_idf/job.rs"]
mod tf_idf;
#[path = "../examples/word_count/job.rs"]
mod word_count;

use std::fs;
use std::path::{Path, PathBuf};

use flume_runtime::Options;

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data").join(name)
}

/// Calls `check` with a path to write to, on one thread and then on many small splits.
fn each_setting(check: impl Fn(&Options, &Path)) {
    for options in [Options::new().threads(1), Options::new().threads(4).split_size(16)] {
        let directory = tempfile::tempdir().unwrap();
        check(&options, &directory.path().join("output.csv"));
    }
}

fn lines(path: &Path) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    text.trim_start_matches('\u{feff}').lines().map(String::from).collect()
}

/// The header, and then the rows in order.
fn sorted_lines(path: &Path) -> Vec<String> {
    let mut lines = lines(path);
    lines[1..].sort();
    lines
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-8, "found {found}, expected {expected}");
}

#[test]
fn word_count_agrees_with_wc_and_uniq() {
    each_setting(|options, _| {
        let inputs = [data("notes")];
        let job = word_count::word_count(&inputs, 4);
        assert_eq!(job.plan().mscr_count(), 1);
        let summary = job.run_with(options).unwrap().value;

        assert_eq!((summary.words, summary.distinct), (42, 21));
        let expected = [("flour", 3), ("river", 3), ("float", 1), ("flume", 1)];
        assert_eq!(summary.most_frequent, expected.map(|(word, n)| (word.to_owned(), n)));
    });
}

#[test]
fn site_data_merges_four_inputs_in_two_mscrs() {
    each_setting(|options, profiles| {
        let (input, owners) = (data("sites"), profiles.with_file_name("owners.csv"));
        let job = site_data::site_data(&input, &owners, profiles);
        assert_eq!(job.plan().mscr_count(), 2);
        assert_eq!(job.run_with(options).unwrap().value, 4);

        assert_eq!(
            lines(&owners),
            ["host,owner", "books.example,Ada", "maps.example,Grace", "quiet.example,Edsger"]
        );
        assert_eq!(
            sorted_lines(profiles),
            [
                "host,owner,visits,seconds,most_linked_page",
                "books.example,Ada,2,60,https://books.example/new",
                "maps.example,Grace,3,130,https://maps.example/lima",
                "news.example,,1,12,",
                "quiet.example,Edsger,0,0,",
            ]
        );
    });
}

#[test]
fn tf_idf_finds_the_term_that_only_one_document_repeats() {
    each_setting(|options, output| {
        let best = tf_idf::tf_idf(&data("notes"), output).run_with(options).unwrap().value;

        // Each term is in one of three documents, three times.
        let expected = [
            ("flume.txt", "logs", 13.0),
            ("mill.txt", "flour", 14.0),
            ("river.txt", "river", 15.0),
        ];
        assert_eq!(best.len(), expected.len());
        for ((document, (term, score)), (file, wanted, length)) in best.iter().zip(expected) {
            assert!(document.ends_with(file), "{document}");
            assert_eq!(term, wanted);
            assert_close(*score, 3.0 / length * 3_f64.ln());
        }

        let rows = lines(output);
        assert_eq!(rows.len(), 1 + 10 + 9 + 9);
        let score = |start: &str| -> f64 {
            rows.iter().find_map(|row| row.split_once(start)).unwrap().1.parse().unwrap()
        };
        assert_close(score("river.txt,the,"), 0.0);
        assert_close(score("mill.txt,is,"), 2.0 / 14.0 * 1.5_f64.ln());
    });
}

#[test]
fn sessions_end_at_a_pause_longer_than_the_gap() {
    each_setting(|options, output| {
        let input = data("clicks.csv");
        let outcome = sessions::sessions(&input, output, 1800).run_with(options).unwrap();

        assert_eq!(outcome.value, (5, 564.0));
        // Ana pauses for exactly 1800 seconds, and then for 1801.
        assert_eq!(
            sorted_lines(output),
            [
                "user,start,end,clicks",
                "ana,1700000000,1700001920,3",
                "ana,1700003721,1700003781,2",
                "bo,1700000060,1700000300,2",
                "bo,1700020000,1700020600,2",
                "cy,1700009000,1700009000,1",
            ]
        );
    });
}

#[test]
fn pagerank_reaches_the_stationary_distribution() {
    // From solving the chain's linear equations in exact fractions.
    let expected = [
        ("home", 0.280_765_868),
        ("docs", 0.224_335_086),
        ("blog", 0.138_495_443),
        ("guide", 0.127_204_635),
        ("about", 0.111_412_553),
        ("licence", 0.085_924_193),
        ("archive", 0.031_862_223),
    ];
    each_setting(|options, output| {
        let input = data("links.csv");
        let ranks = pagerank::pagerank(&input, output, 1e-9).run_with(options).unwrap().value;

        assert_eq!(ranks.len(), expected.len());
        for ((page, rank), (wanted_page, wanted_rank)) in ranks.iter().zip(expected) {
            assert_eq!(page, wanted_page);
            assert_close(*rank, wanted_rank);
        }
        assert_eq!(lines(output).len(), 1 + expected.len());
    });
}

#[test]
fn k_means_separates_clusters_from_a_poor_start() {
    each_setting(|options, output| {
        let centres = k_means::k_means(&data("points.csv"), output, 3).run_with(options).unwrap();

        let expected = [(1.25, 1.75), (8.25, 1.25), (8.75, 8.75)];
        assert_eq!(centres.value, expected.map(|(x, y)| k_means::Point { x, y }));
        let rows = lines(output);
        let clusters: String = rows[1..].iter().filter_map(|row| row.rsplit(',').next()).collect();
        assert_eq!(clusters, "002002221111");
    });
}

#[test]
fn reconcile_lists_each_difference_and_the_unreadable_row() {
    each_setting(|options, output| {
        let (invoices, payments) = (data("invoices.csv"), data("payments.csv"));
        let job = reconcile::reconcile(&invoices, &payments, output);
        let summary = job.run_with(options).unwrap().value;

        assert_eq!((summary.settled, summary.differences), (3, 4));
        let [reject] = &summary.unreadable[..] else { panic!("{:?}", summary.unreadable) };
        assert_eq!((reject.line, reject.text.as_str()), (8, "12.03.;INV-105;pending"));
        assert_eq!(
            lines(output),
            [
                "invoice,problem,billed_cents,paid_cents",
                "INV-103,overpaid,1999,2000",
                "INV-104,underpaid,30000,25000",
                "INV-105,unpaid,4210,",
                "INV-990,no such invoice,,1500",
            ]
        );
    });
}
