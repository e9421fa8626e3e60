//! What closures and operators read of a record.

use std::path::Path;

use flume_runtime::pipeline;

use crate::leaves;
use crate::orders::{Order, Orders};

fn size_of(order: &Order) -> usize {
    order.size()
}

#[test]
fn a_closure_reads_the_fields_that_it_names() {
    let orders = Orders::new();
    let path = &orders.parquet;
    leaves!(
        "code day price",
        read_parquet::<Order>(path)
            .filter(|order| order.shop != 2)
            .map(|Order { id, note, .. }| format!("{id} {}", note.to_uppercase()))
            .collect()
    );
    leaves!(
        "id note price shop",
        read_parquet(path)
            .try_map(|order: Order| {
                let alias = &order;
                let Some(code) = &alias.code else { return Ok(order.day.to_string()) };
                Ok(code[1..].parse::<u8>()?.to_string())
            })
            .collect()
    );
    leaves!("code day id note price shop", read_parquet::<Order>(path).map(|_| 1).collect());
}

#[test]
fn a_method_a_function_a_macro_and_a_struct_update_read_every_field() {
    let orders = Orders::new();
    let path = &orders.parquet;
    leaves!("", read_parquet::<Order>(path).map(|order| order.size()).collect());
    leaves!("", read_parquet::<Order>(path).map_ref(size_of).collect());
    leaves!("", read_parquet::<Order>(path).map(|order| format!("{order:?}")).collect());
    leaves!(
        "",
        read_parquet::<Order>(path)
            .map(|order| Order { id: 0, ..order })
            .map(|order| order.note)
            .collect()
    );
    leaves!(
        "",
        read_parquet::<Order>(path)
            .map(|order| {
                macro_rules! note {
                    () => {
                        order.note
                    };
                }
                (order.id, note!())
            })
            .collect()
    );
}

#[test]
fn a_name_that_a_macro_shadows_is_still_read() {
    macro_rules! shadowing {
        ($path:ident, $outer:ident, $read:expr) => {
            pipeline! {
                read_parquet::<Order>($path)
                    .map(|$outer| {
                        let order = $outer.id;
                        (order, $read)
                    })
                    .collect()
            }
        };
    }
    let orders = Orders::new();
    let path = &orders.parquet;
    let unread = crate::pruned(|it| shadowing!(path, order, order.shop).run_with(it).unwrap());
    assert_eq!(unread, "");
}

#[test]
fn fields_are_followed_through_joins_groups_and_sorts() {
    let orders = Orders::new();
    let path = &orders.parquet;
    leaves!("day price", {
        let orders = read_parquet::<Order>(path);
        orders
            .key_by(|order| order.id)
            .left_join(orders.key_by(|order| order.shop))
            .map(|(_, (left, right))| (left.note, right.and_then(|right| right.code)))
            .collect()
    });
    leaves!(
        "code id note",
        read_parquet::<Order>(path)
            .key_by(|order| order.shop)
            .group_by_key()
            .map_values(|orders| {
                let mut orders: Vec<Order> = orders.collect();
                orders.sort_by_key(|order| order.day);
                orders.windows(2).map(|pair| pair[1].price - pair[0].price).max()
            })
            .collect()
    );
    leaves!(
        "code id price",
        read_parquet::<Order>(path)
            .key_by(|order| order.shop)
            .reduce_by_key(|a, b| if a.day > b.day { a } else { b })
            .parallel_do(|(_, order), emit| emit(order))
            .sort_by_key(|order| order.shop)
            .map(|order| order.note)
            .collect()
    );
}

#[test]
fn a_record_that_a_loop_carries_or_a_sample_draws_by_stays_whole() {
    let orders = Orders::new();
    let path = &orders.parquet;
    leaves!("", {
        let mut orders = read_parquet::<Order>(path).filter(|order| order.id > 3);
        for round in 0..2 {
            orders = orders.filter(|order| order.shop != round);
        }
        orders.map(|order| order.note).collect()
    });
    leaves!(
        "",
        read_parquet::<Order>(path).reshuffle().map(|order| order.id).sample(0.5, 7).collect()
    );
}

pipeline! {
    fn narrow(path: &Path) -> Vec<usize> {
        let keyed = read_parquet::<Order>(path).key_by(|order| order.shop);
        keyed.group_by_key().flat_map(|(_, orders)| orders.map(|order| order.note.len())).collect()
    }

    fn whole(path: &Path) -> Vec<usize> {
        read_parquet::<Order>(path).map(|order| order.size()).collect()
    }

    #[plan(skip(prune_fields))]
    fn unpruned(path: &Path) -> Vec<u64> {
        read_parquet::<Order>(path).map(|order| order.id).collect()
    }
}

#[test]
fn the_plan_says_what_is_needed_and_which_use_keeps_a_record_whole() {
    let orders = Orders::new();
    let plan = narrow(&orders.parquet).plan().to_string();
    assert!(plan.contains("needs only `shop`, `note`"), "{plan}");
    assert!(plan.contains("needs only `note` of `Order`"), "{plan}");
    let plan = whole(&orders.parquet).plan().to_string();
    assert!(plan.contains("needs every field, for `.size(..)` on line"), "{plan}");
    let outcome = unpruned(&orders.parquet).run_with(&crate::options(true)).unwrap();
    assert_eq!(crate::unread(&outcome.report), "");
}
