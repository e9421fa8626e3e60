//! `examples/lakehouse`. The expected rows were worked out from its sample files, not by Flume.

#[path = "../../examples/lakehouse/job.rs"]
mod job;

use flume_runtime::{Options, pipeline};

use self::job::{Order, Summary, run_day};
use crate::folder::Folder;

#[test]
fn three_days_are_taken_in_and_running_one_again_changes_nothing() {
    let (folder, sample) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/lakehouse"));
    let run = |day: &str| {
        let days = run_day(
            sample.as_ref(),
            day.parse().unwrap(),
            folder.path("").as_ref(),
            &Options::new(),
        );
        let show = |Summary { placed, orders, revenue }| format!("{placed} {orders} {revenue:.2}");
        Vec::from_iter(days.unwrap().into_iter().map(show))
    };
    for (day, expected) in [
        ("2024-05-01", &["2024-05-01 3 63.75"][..]),
        ("2024-05-02", &["2024-05-01 2 25.00", "2024-05-02 1 60.00"]),
        ("2024-05-03", &["2024-05-01 2 25.00", "2024-05-02 1 55.00", "2024-05-03 1 14.75"]),
    ] {
        assert_eq!(run(day), expected);
        let before = folder.contents();
        assert_eq!(run(day), expected);
        run("2024-05-01");
        assert!(folder.contents() == before);
    }
    let orders = pipeline! { read_delta::<Order>(folder.path("orders")).map(|it| format!("{} {}", it.id, it.status)).sort().collect() };
    assert_eq!(
        orders.run().unwrap(),
        ["1 shipped", "3 cancelled", "5 paid", "6 placed", "7 placed"]
    );
    assert_eq!(pipeline! { read_delta::<Summary>(folder.path("summary")).len() }.run().unwrap(), 3);
}
