//! The model's reads and writes, as jobs.

use std::path::PathBuf;

use flume_runtime::{Options, Result, pipeline};
use serde::{Deserialize, Serialize};

use crate::model::{Change, Layout, Mode, Rows, Scope, Visit, Write};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Format {
    Csv,
    JsonLines,
    #[cfg(feature = "parquet")]
    Parquet,
    #[cfg(feature = "delta")]
    Delta,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    /// The folder that holds it, and nothing else.
    pub parent: PathBuf,
    pub format: Format,
    /// How many of `day` and `shop` are partition columns.
    pub levels: usize,
    /// Whether the file system can swap two names in one step.
    pub can_exchange: bool,
}

/// Is called when all is read and written, and only the commit is left.
pub type BeforeCommit<'a> = &'a (dyn Fn() -> std::io::Result<()> + Sync);

impl Scope {
    /// The paths to read, and the day to filter by.
    fn in_table(self, table: &str) -> (Vec<String>, Option<u32>) {
        match self {
            Self::Nothing => (Vec::new(), None),
            Self::All => (vec![table.to_owned()], None),
            Self::DayByFilter(day) => (vec![table.to_owned()], Some(day)),
            Self::DayByPath(day) => (vec![format!("{table}day={day}/*")], None),
        }
    }
}

macro_rules! jobs {
    ($module:ident, $read:ident, $write:ident $(, $mode:ident => $by:ident($key:expr))*) => {
        mod $module {
            use super::*;

            pipeline! {
                pub fn read(table: &str, scope: Scope) -> Rows {
                    let (path, day) = scope.in_table(table);
                    let rows = match day {
                        Some(day) => $read::<Visit>(&path).allow_empty().filter(|row| row.day == day),
                        None => $read::<Visit>(&path).allow_empty(),
                    };
                    rows.collect()
                }

                pub fn write(table: &str, columns: &[&str], run: &Write, pause: BeforeCommit<'_>) {
                    // In a transform, the filter would not keep the other days from being listed.
                    let ((path, day), change) = (run.scope.in_table(table), run.change);
                    let old = match day {
                        Some(day) => $read::<Visit>(&path).allow_empty().filter(|row| row.day == day),
                        None => $read::<Visit>(&path).allow_empty(),
                    };
                    let known = old.filter(|_| change == Change::SkipKnownUsers).map(|row| row.user);
                    let new = from_iter(run.new_rows.clone()).key_by(|row| row.user).anti_join(known);
                    let rows = flatten([old.filter_map(|row| change.apply(row)), new.values()]);
                    match &run.mode {
                        Mode::Plain => {
                            rows.$write(table).partition_by_columns(columns);
                        }
                        Mode::Append => {
                            rows.$write(table).partition_by_columns(columns).append();
                        }
                        Mode::ReplacePartitions => {
                            rows.$write(table).partition_by_columns(columns).replace_partitions();
                        }
                        Mode::ReplaceDays(days) => {
                            rows.$write(table).partition_by_columns(columns).replace_where("day", days);
                        }
                        $(Mode::$mode => {
                            rows.$write(table).partition_by_columns(columns).$by($key);
                        })*
                        _ => {
                            rows.$write(table).partition_by_columns(columns).overwrite();
                        }
                    }
                    // Using a value makes this statement wait for the stage that writes.
                    Some(rows.len()).map_or(Ok(()), |_| pause())?;
                }
            }
        }
    };
}

jobs!(csv, read_csv, write_csv);
jobs!(json_lines, read_jsonl, write_jsonl);
#[cfg(feature = "parquet")]
jobs!(parquet, read_parquet, write_parquet);
#[cfg(feature = "delta")]
jobs!(delta, read_delta, write_delta, Upsert => upsert_by(["shop", "user"]), Delete => delete_by(["user"]));

impl Table {
    fn path(&self) -> String {
        format!("{}/visits/", self.parent.display())
    }

    pub fn layout(&self) -> Layout {
        Layout { levels: self.levels, has_log: format!("{:?}", self.format) == "Delta" }
    }

    pub fn read(&self, scope: Scope) -> Result<Rows> {
        let (path, options) = (self.path(), options());
        let mut rows = match self.format {
            Format::Csv => csv::read(&path, scope).run_with(&options),
            Format::JsonLines => json_lines::read(&path, scope).run_with(&options),
            #[cfg(feature = "parquet")]
            Format::Parquet => parquet::read(&path, scope).run_with(&options),
            #[cfg(feature = "delta")]
            Format::Delta => delta::read(&path, scope).run_with(&options),
        }?
        .value;
        rows.sort();
        Ok(rows)
    }

    pub fn write(&self, run: &Write, pause: BeforeCommit<'_>) -> Result<()> {
        let (path, options, columns) = (self.path(), options(), &["day", "shop"][..self.levels]);
        match self.format {
            Format::Csv => csv::write(&path, columns, run, pause).run_with(&options),
            Format::JsonLines => json_lines::write(&path, columns, run, pause).run_with(&options),
            #[cfg(feature = "parquet")]
            Format::Parquet => parquet::write(&path, columns, run, pause).run_with(&options),
            #[cfg(feature = "delta")]
            Format::Delta => delta::write(&path, columns, run, pause).run_with(&options),
        }
        .map(drop)
    }
}

fn options() -> Options {
    Options::new().threads(1).memory("64MB")
}
