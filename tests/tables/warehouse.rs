//! `examples/warehouse`. The expected rows were worked out from its sample files, not by Flume.

#[path = "../../examples/warehouse/job.rs"]
mod job;

use std::fs;
use std::path::Path;

use flume_runtime::pipeline;

use self::job::{Sale, daily_sales};
use crate::folder::{Folder, assert_fails};

fn rows(table: &str) -> Vec<String> {
    let show = |Sale { day, order, segment, category, region, amount, rank }| {
        let names = [segment, category, region].map(|name| name.unwrap_or("?".into())).join(" ");
        format!("{day} #{order} {names} {amount} {rank}")
    };
    let sales = pipeline! { read_parquet::<Sale>(table).sort_by_key(|sale| sale.order).collect() };
    sales.run().unwrap().into_iter().map(show).collect()
}

#[test]
fn three_days_are_written_and_then_one_is_written_again() {
    let (folder, sample) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/warehouse"));
    let orders = [1, 2, 3].map(|day| format!("orders/day=2024-05-0{day}/data_0.csv"));
    let small = ["customers", "prices", "products", "stores"].map(|name| format!("{name}.csv"));
    for name in orders.iter().chain(&small) {
        folder
            .write(&format!("in/{name}"), &fs::read_to_string(format!("{sample}/{name}")).unwrap());
    }
    folder.write("in/orders/day=2023-01-01/data_0.csv", "a file that no run may open\n\"");
    let (source, table) = (folder.path("in"), folder.path("sales"));
    let run =
        |day: &str| daily_sales(Path::new(&source), day.parse().unwrap(), Path::new(&table)).run();

    assert_eq!(["2024-05-01", "2024-05-02", "2024-05-03"].map(|day| run(day).unwrap()), [3, 3, 2]);
    let mut expected = vec![
        "2024-05-01 #1 retail flour north 10.00 1",
        "2024-05-01 #2 trade yeast south 40.00 1",
        "2024-05-01 #3 retail yeast north 6.00 2",
        "2024-05-02 #4 trade flour south 50.00 1",
        "2024-05-02 #5 retail flour north 5.25 3",
        "2024-05-02 #6 retail yeast south 8.00 1",
        "2024-05-03 #7 retail yeast south 13.93 1",
        "2024-05-03 #8 ? flour north 15.75 1",
    ];
    assert_eq!(rows(&table), expected);

    let correct = |order: &str| {
        let text = format!("order,at,customer,product,store,quantity\n{order}\n");
        folder.write(&format!("in/{}", orders[1]), &text);
        run("2024-05-02")
    };
    assert_fails(correct("5,2024-05-02 12:00:00,1,99,100,3"), "order 5 has no price");
    assert_eq!(rows(&table), expected);
    assert_eq!(correct("5,2024-05-02 12:00:00,1,10,100,3").unwrap(), 1);
    expected.splice(3..6, ["2024-05-02 #5 retail flour north 15.75 1"]);
    assert_eq!(rows(&table), expected);
}
