//! The work that pruning saves.

use std::fs::{self, File};

use flume_runtime::{Counter, pipeline};
use parquet::file::metadata::ParquetMetaDataReader;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::options;
use crate::orders::{Order, Orders, ROWS};

#[test]
fn the_pages_of_an_unread_column_are_never_looked_at() {
    let orders = Orders::new();
    let path = &orders.parquet;
    let footer = ParquetMetaDataReader::new().parse_and_finish(&File::open(path).unwrap()).unwrap();
    let mut bytes = fs::read(path).unwrap();
    for chunk in footer.row_groups().iter().flat_map(|group| &group.columns()[1..]) {
        let (start, len) = chunk.byte_range();
        bytes[start as usize..][..len as usize].fill(0xff);
    }
    fs::write(path, bytes).unwrap();
    let sum = |prunes| {
        let job = pipeline!(read_parquet::<Order>(path).map(|order| order.id).sum());
        job.run_with(&options(prunes)).ok().map(|outcome| outcome.value)
    };
    assert_eq!([sum(true), sum(false)], [Some((0..ROWS).sum()), None]);
}

#[test]
fn a_shuffle_leaves_out_what_only_the_stage_before_it_reads() {
    let orders = Orders::new();
    let [narrow, whole] = [true, false].map(|prunes| {
        let job = pipeline! {
            read_parquet::<Order>(&orders.parquet)
                .filter(|order| order.size() > 0)
                .map(|order| (order.shop, (1, order)))
                .group_by_key()
                .flat_map(|(_, orders)| orders.map(|(one, order)| one + order.id))
                .sum()
        };
        let outcome = job.run_with(&options(prunes)).unwrap();
        assert_eq!(outcome.value, (1..=ROWS).sum::<u64>());
        outcome.report.stages[0].bytes_shuffled
    });
    assert!(narrow * 3 < whole * 2, "{narrow} and {whole}");
}

static NOTES: Counter = Counter::new("notes");

/// Counts the notes that were built, as it goes through a shuffle.
#[derive(PartialEq, Deserialize)]
struct Watched {
    id: u64,
    note: String,
}

impl Serialize for Watched {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        NOTES.add(u64::from(!self.note.is_empty()));
        let mut fields = serializer.serialize_struct("Watched", 2)?;
        fields.serialize_field("id", &self.id)?;
        fields.serialize_field("note", &self.note)?;
        fields.end()
    }
}

#[test]
fn text_formats_build_no_string_that_nothing_reads() {
    let orders = Orders::new();
    let [narrow, whole] = [true, false].map(|prunes| {
        let job = pipeline! {
            let both = flatten([read_csv::<Watched>(&orders.csv), read_jsonl::<Watched>(&orders.jsonl)]);
            both.reshuffle().map(|it| it.id).sum()
        };
        let outcome = job.run_with(&options(prunes)).unwrap();
        assert_eq!(outcome.value, 2 * (0..ROWS).sum::<u64>());
        outcome.report.counter("notes")
    });
    assert!(narrow == 0 && whole >= 2 * ROWS, "{narrow} and {whole}");
}
