//! The jobs of `benches/run reruns`: `reruns WORKLOAD INPUT OUTPUT`.

use std::path::Path;

use flume_runtime::agg::{Max, Sum};
use flume_runtime::{BoxError, pipeline};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
struct Order {
    id: u64,
    shop: String,
    email: String,
    cents: u64,
    note: String,
}

fn order(id: u64) -> Order {
    let random = &mut fastrand::Rng::with_seed(id);
    let words = ["Please", "leave", "at", "the", "DOOR", " ", "gift", "for", "a", "friend"];
    Order {
        id,
        shop: format!("shop-{}", random.u32(..1000)),
        email: format!(" Person{}@Example.com", random.u32(..)),
        cents: random.u64(..20_000),
        note: Vec::from_iter((0..random.u8(5..20)).map(|_| words[random.usize(..10)])).join(" "),
    }
}

fn tidy(order: Order) -> Order {
    let note = Vec::from_iter(order.note.split_whitespace()).join(" ").to_lowercase();
    Order { email: order.email.trim().to_lowercase(), note, ..order }
}

pipeline! {
    fn sample(output: &Path, orders: u64, files: usize) {
        from_iter(0..orders).map(order).write_jsonl(output).shards(files);
    }

    fn aggregate(input: &Path, output: &Path) {
        let sales = read_jsonl::<Order>(input).map(|order| (order.shop, (order.cents, order.id)));
        sales.group_by_key().aggregate_values((Sum, Max)).sort().write_jsonl(output);
    }

    fn clean(input: &Path, output: &Path) {
        read_jsonl::<Order>(input).filter(|order| order.cents >= 100).map(tidy).write_jsonl(output);
    }
}

fn main() -> Result<(), BoxError> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    Ok(match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["sample", to, orders, files] => sample(to.as_ref(), orders.parse()?, files.parse()?).run(),
        ["aggregate", input, output] => aggregate(input.as_ref(), output.as_ref()).run(),
        ["clean", input, output] => clean(input.as_ref(), output.as_ref()).run(),
        _ => {
            return Err(
                "usage: reruns aggregate|clean INPUT OUTPUT/, or sample OUTPUT/ ORDERS FILES"
                    .into(),
            );
        }
    }?)
}
