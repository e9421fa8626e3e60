//! Keeps the files that join a table in its columns and their order, since many readers go by
//! position.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use flume_core::Result;
use flume_core::stage::Run;
use serde::{Deserialize, Serialize};

use super::columns::{Columns, Header};
use crate::stored::{CSV_EXTENSIONS, FirstRows, is_name};
use flume_io::sink::columns::{ColumnSet, Required, columns_changed, new_column, renamed_column};
use flume_io::sink::request::Request;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TableHeader {
    /// The first row of the table's files. It is empty if the sink joins no table.
    first: Vec<String>,
    #[serde(with = "flume_core::digest::incidental")]
    second: Vec<String>,
    required: Required,
    partition_columns: Vec<String>,
    allows_new: bool,
    allows_missing: bool,
}

/// The rows of the widest of `files`, which has the columns that were added last.
fn widest(files: &[PathBuf], delimiter: u8, encoding: Option<&str>) -> Result<FirstRows> {
    let rows = files.iter().map(|file| FirstRows::at(file, delimiter, encoding));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    Ok(rows.into_iter().max_by_key(|rows| rows.first.len()).unwrap_or_default())
}

fn is_data(row: &[String]) -> bool {
    !row.iter().all(|cell| is_name(cell))
}

impl TableHeader {
    /// Also has the commit look again, since another run may create or change the table meanwhile.
    pub(super) fn open(
        request: &mut Request,
        run: &Run,
        delimiter: u8,
        encoding: Option<&str>,
    ) -> Result<Self> {
        let FirstRows { first, second } =
            request.look_at_table(CSV_EXTENSIONS, |files| widest(files, delimiter, encoding))?;
        let required = request.required_columns(run)?;
        let (before, encoding) = (first.clone(), encoding.map(str::to_owned));
        request.column_check = Some(Arc::new(move |table, new| {
            let now = widest(table, delimiter, encoding.as_deref())?.first;
            if now.is_empty() || now == before {
                return Ok(());
            }
            let own = widest(&new[..1], delimiter, encoding.as_deref())?.first;
            let are_unheaded = own.len() == now.len() && is_data(&own) && is_data(&now);
            if own == now || own.is_empty() || are_unheaded {
                Ok(())
            } else {
                Err(columns_changed())
            }
        }));
        Ok(Self {
            first,
            second,
            required,
            partition_columns: request.partition_columns().to_vec(),
            allows_new: request.allows_new_columns,
            allows_missing: request.allows_missing_columns,
        })
    }

    /// Refuses what the record's type already shows. A field of it may turn out to be several columns.
    pub(super) fn check_declared(&self, names: &[String]) -> Result<(), String> {
        if names.is_empty() {
            return Ok(());
        }
        self.required.check(names)?;
        let table = ColumnSet::of(self.first.iter().chain(&self.partition_columns).cloned());
        let is_new = |name: &&String| !table.has(name) && !self.required.names.contains(*name);
        match names.iter().find(is_new).filter(|_| !self.first.is_empty()) {
            None => Ok(()),
            Some(added) => self.check_added(added, names),
        }
    }

    fn check_added(&self, added: &str, names: &[String]) -> Result<(), String> {
        let own = ColumnSet::of(names.iter().cloned());
        if !self.first.iter().any(|name| own.has(name)) {
            return Err(format!(
                "the table's files start with the cells {:?}, and the new header has none of them; \
                 give the table's column names and `.delimiter(..)`, or `.no_header()` if it has none",
                self.first
            ));
        }
        let is_gone = |name: &&String| !own.has(name) && !self.partition_columns.contains(name);
        match self.first.iter().find(is_gone) {
            Some(gone) if !(self.allows_new && self.allows_missing) => {
                Err(renamed_column(gone, added))
            }
            _ if self.allows_new => Ok(()),
            _ => Err(new_column(added)),
        }
    }

    /// The header of the new files, given the record's `own`: the table's, and then what is new.
    pub(super) fn heading(&self, own: &[String]) -> Result<Vec<String>, String> {
        if !own.is_empty() {
            self.required.check(own)?;
        }
        if own.is_empty() || self.first.is_empty() || own == self.first {
            return Ok(own.to_vec());
        }
        let known: BTreeSet<_> = self.first.iter().collect();
        if let Some(name) = self.partition_columns.iter().find(|name| known.contains(name)) {
            return Err(format!(
                "the table's files have the column `{name}` too, which `.partition_by_columns(..)` \
                 leaves out; name the folders with `.partition_by(..)`"
            ));
        }
        if known.len() < self.first.len() || BTreeSet::from_iter(own).len() < own.len() {
            return Err(format!(
                "a name is repeated, so the header must be the table's, {:?}",
                self.first
            ));
        }
        let added: Vec<_> = own.iter().filter(|name| !known.contains(name)).collect();
        if let Some(name) = added.iter().find(|name| !self.required.names.contains(**name)) {
            self.check_added(name, own)?;
        }
        Ok(self.first.iter().chain(added).cloned().collect())
    }

    /// Checks the `cells` of a record that is written with no header.
    pub(super) fn check_unheaded(
        &self,
        columns: &Columns,
        header: &Header,
        cells: &[&[u8]],
    ) -> Result<(), String> {
        let (width, old) = (cells.len(), self.required.width);
        if width < old && !columns.has_list() {
            return Err(format!(
                "the rows that the job read and would replace have {old} columns, and the new rows \
                 {width}; carry them all along, or add `.allow_missing_columns()`"
            ));
        }
        if self.first.is_empty() {
            return Ok(());
        }
        let names = columns.heading(&Header::Fields);
        let own: Vec<_> =
            cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
        let has_number = |row: &[String]| {
            let is_number =
                |cell: &&String| !is_name(cell) && cell.contains(|c: char| c.is_ascii_digit());
            row.iter().any(|cell| is_number(&cell))
        };
        // Rows that are all text look like a header, so there the job has to say which it is.
        let is_headed = names.iter().any(|name| self.first.contains(name))
            || !is_data(&self.first)
                && (has_number(&own)
                    || has_number(&self.second)
                    || matches!(header, Header::Fields));
        if is_headed {
            return Err(format!(
                "the table's files start with what seems a header, {:?}, and the new ones would \
                 have none; name the columns, as with `.header(..)`, or add `.no_header()` if all \
                 its rows are text",
                self.first
            ));
        }
        let table = self.first.len();
        if !columns.has_list() && (width < table || width > table && !self.allows_new) {
            return Err(format!(
                "the table has {table} columns and the new rows {width}; give them the table's \
                 columns and `.delimiter(..)`, or for more at the end add `.allow_new_columns()`"
            ));
        }
        Ok(())
    }
}
