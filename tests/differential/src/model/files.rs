//! Sources and sinks of sales.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{PCollection, from_iter};
use crate::files;
use crate::sale::{Cells, Label, Sale};

#[derive(Clone)]
pub struct Row(Value);

impl Row {
    pub fn set(&mut self, name: &str, value: impl Serialize) -> serde_json::Result<()> {
        self.0[name] = serde_json::to_value(value)?;
        Ok(())
    }
}

impl Cells for Row {
    fn column<T: DeserializeOwned>(&self, name: &str) -> T {
        T::deserialize(&self.0[name]).expect("a row has a sale's columns")
    }
}

impl From<Sale> for Row {
    fn from(sale: Sale) -> Self {
        Self(serde_json::to_value(sale).expect("a sale serializes"))
    }
}

impl From<Row> for Sale {
    fn from(row: Row) -> Self {
        Self::of(&row)
    }
}

impl From<Sale> for Label<'static> {
    fn from(Sale { id, name, day, .. }: Sale) -> Self {
        Self { name: name.leak(), day, id }
    }
}

/// The extension of the path says which format it is.
fn read<T: From<Sale>>(path: PathBuf) -> PCollection<T> {
    from_iter(files::read(&path).expect("the input is sound").into_iter().map(T::from))
}

/// The options of a sink, which change where rows lie and not which there are.
pub struct Layout;

impl Layout {
    pub fn partition_by_columns(self, _: [&str; 1]) {}

    pub fn shards(self, _: usize) {}
}

macro_rules! formats {
    ($($read:ident $write:ident),*) => {$(
        pub fn $read<T: From<Sale>>(path: PathBuf) -> PCollection<T> {
            read(path)
        }

        impl<T: Clone + Into<Sale>> PCollection<T> {
            pub fn $write(self, path: String) -> Layout {
                let (path, sales) = (Path::new(path.trim_end_matches('/')), self.map(T::into));
                files::write(path, sales.0).expect("the folder exists");
                Layout
            }
        }
    )*};
}
formats!(read_csv write_csv, read_jsonl write_jsonl, read_parquet write_parquet);
