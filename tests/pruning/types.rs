//! What a record's type can do that no closure shows.

use std::ops::Deref;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use flume_runtime::pipeline;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::leaves;
use crate::orders::{Orders, ROWS};

static DROPPED_NOTES: AtomicUsize = AtomicUsize::new(0);

#[derive(Deserialize)]
struct Dropping {
    id: u64,
    note: String,
}

impl Drop for Dropping {
    fn drop(&mut self) {
        // A record that was made up, or that has a placeholder, would spoil the count.
        DROPPED_NOTES.fetch_add(if self.note.contains("order") { 1 } else { 1000 }, Relaxed);
    }
}

#[derive(Deserialize)]
struct Wrapped(#[expect(dead_code, reason = "only its `Drop` reads it")] Dropping);

pipeline! {
    fn count<T: DeserializeOwned>(path: &Path) -> u64 {
        read_parquet::<T>(path).len()
    }
}

#[test]
fn a_drop_sees_every_field_also_behind_a_newtype_or_a_type_parameter() {
    let orders = Orders::new();
    let path = &orders.parquet;
    let job = pipeline! {
        read_parquet::<Dropping>(path).map(|it| it.id).sum() + read_parquet::<Wrapped>(path).len()
    };
    assert_eq!(
        job.run().unwrap() + count::<Dropping>(path).run().unwrap(),
        (0..ROWS).sum::<u64>() + 2 * ROWS
    );
    assert_eq!(DROPPED_NOTES.load(Relaxed) as u64, 3 * ROWS);
}

#[test]
fn a_deref_may_read_any_field() {
    #[derive(Deserialize)]
    struct Shop {
        id: u64,
        shop: u64,
    }
    struct Size {
        large: bool,
    }
    impl Deref for Shop {
        type Target = Size;

        fn deref(&self) -> &Size {
            if self.shop > 3 { &Size { large: true } } else { &Size { large: false } }
        }
    }
    let orders = Orders::new();
    leaves!("", read_parquet::<Shop>(&orders.parquet).map(|it| (it.id, it.large)).collect());
}

#[test]
fn a_renamed_field_keeps_its_own_column_and_a_parser_still_runs() {
    fn length<'de, D: Deserializer<'de>>(text: D) -> Result<usize, D::Error> {
        String::deserialize(text).map(|text| text.len())
    }
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "unread fields are the point")]
    struct Swapped<'a> {
        #[serde(rename = "shop")]
        id: u64,
        #[serde(rename = "id")]
        shop: u64,
        #[serde(skip)]
        note: String,
        code: Option<&'a str>,
    }
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "unread fields are the point")]
    struct Parsed {
        id: u64,
        shop: u64,
        #[serde(deserialize_with = "length")]
        note: usize,
        code: Option<String>,
    }
    let orders = Orders::new();
    let path = &orders.parquet;
    leaves!("code id", read_parquet::<Swapped>(path).map(|it| (it.id, it.note)).collect());
    // No record can be made up without the parser, so nothing tells `id` from `shop`.
    leaves!("code", read_parquet::<Parsed>(path).map(|it| (it.id, it.note)).collect());
}

#[test]
fn a_packed_struct_compiles() {
    #[derive(Clone, Copy, Deserialize)]
    #[repr(C, packed)]
    struct Packed {
        shop: u8,
        id: u64,
    }
    let orders = Orders::new();
    leaves!("shop", read_parquet::<Packed>(&orders.parquet).map(|it| it.id).collect());
    let job = flume_runtime::pipeline! {
        let late = read_parquet::<Packed>(&orders.parquet).filter(|it| it.id > 5);
        late.map(|it| (it.id, it.shop)).semi_join(from_iter([3, 9])).collect()
    };
    assert_eq!(job.run().unwrap(), [(9, 2)]);
}

#[test]
fn a_record_that_could_not_be_shuffled_with_a_placeholder_stays_whole() {
    #[derive(Serialize, Deserialize)]
    struct Sparse {
        id: u64,
        #[serde(skip_serializing_if = "String::is_empty")]
        note: String,
    }
    let orders = Orders::new();
    leaves!(
        "",
        read_parquet::<Sparse>(&orders.parquet)
            .key_by(|it| it.id % 2)
            .group_by_key()
            .flat_map(|(_, all)| all)
            .reshuffle()
            .map(|it| it.id)
            .collect()
    );
}

#[test]
fn a_nested_struct_is_read_in_part() {
    #[derive(Serialize, Deserialize)]
    struct Address {
        street: String,
        city: String,
    }
    #[derive(Serialize, Deserialize)]
    struct Parcel {
        id: u64,
        from: Address,
        to: Address,
    }
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("parcels.parquet");
    let address = |n: u64| Address { street: format!("street {n}"), city: format!("city {n}") };
    let parcels = (0..50).map(|id| Parcel { id, from: address(id), to: address(id * 3) });
    pipeline! { from_iter(parcels).write_parquet(path); }.run().unwrap();
    leaves!(
        "from.city id to.street",
        read_parquet::<Parcel>(path).reshuffle().map(|it| (it.from.street, it.to.city)).collect()
    );
}
