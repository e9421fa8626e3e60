//! A write to a table, from its finished files to its commit.
//!
//! The write counts as having run at its commit. So each try looks at the latest version, makes sure
//! that the job would read the same from it, and chooses there what to remove.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use flume_core::stage::Context;
use flume_core::{Error, ErrorKind, Result};
use flume_io::sink::format::Piece;
use flume_io::sink::target::Target;
use flume_io::table::{Changes, NewFiles, Reads, Transaction, Write};
use flume_parquet::table::{Declared, Settings};
use serde_json::json;

use super::added::now;
use super::commit::{Commit, Outcome};
use super::features;
use super::merge::{Merge, Tools};
use super::new_rows::NewRows;
use super::operation::Operation;
use crate::actions::{DataFile, Metadata, PartitionValues};
use crate::kernel::{Snapshot, Wanted};
use crate::schema::Schema;
use crate::seen::Seen;
use crate::table::EXTENSION;
use crate::values::partition_value;

/// Each try that fails was overtaken by a commit that succeeded.
const MOST_TRIES: usize = 200;
/// How many commits there are between checkpoints, unless the table says otherwise.
const CHECKPOINT_INTERVAL: u64 = 10;

pub(super) const NEEDS_A_MODE: &str = "the table has rows; say what becomes of them with \
    `.append()`, `.overwrite()`, `.replace_where(..)`, `.replace_partitions()` or `.upsert_by(..)`";

/// What a sink has been asked to do.
#[derive(Clone)]
pub(super) struct Intent {
    pub(super) operation: Operation,
    pub(super) partition_columns: Vec<String>,
    pub(super) transaction: Option<(String, i64)>,
    pub(super) seen: Arc<Seen>,
    pub(super) settings: Settings,
}

/// The commit that would follow one version of the table.
struct Plan {
    table: Option<Snapshot>,
    /// The number that the job's transaction has there.
    number: Option<i64>,
    commit: Commit,
}

pub(super) struct DeltaTransaction {
    root: PathBuf,
    intent: Intent,
    context: Arc<Context>,
    files: NewFiles,
    rows: NewRows,
    merge: Option<Merge>,
    plan: Option<Plan>,
    /// When the plan was committed.
    made_at: Option<i64>,
}

fn conflict(what: &str) -> Error {
    let message = format_args!("another run has {what}; nothing was written, so run the job again");
    Error::new(ErrorKind::Conflict, message)
}

fn refusal(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Config, reason)
}

impl DeltaTransaction {
    pub(super) fn begin(intent: Intent, target: &mut Target, mut write: Write<'_>) -> Result<Self> {
        EXTENSION.clone_into(&mut target.extension);
        let are_rows = !matches!(intent.operation, Operation::Delete(_));
        let files =
            NewFiles::begin(target, &mut write, are_rows).map_err(|it| target.io_error(it))?;
        let (root, context) = (write.place.to_owned(), Arc::clone(write.context));
        Ok(Self {
            root,
            intent,
            context,
            files,
            rows: NewRows::default(),
            merge: None,
            plan: None,
            made_at: None,
        })
    }

    /// Makes the plan one for the latest version.
    fn catch_up(&mut self) -> Result<()> {
        let table = Snapshot::latest(&self.root)?;
        let identity = |table: &Option<Snapshot>| {
            table.as_ref().map(|it| (it.version, it.metadata.id.clone()))
        };
        if self.plan.as_ref().is_some_and(|plan| identity(&plan.table) == identity(&table)) {
            return Ok(());
        }
        let (asked, mut commit) = (self.intent.transaction.clone(), Commit::default());
        let number = table.as_ref().zip(asked.as_ref()).map(|(it, (name, _))| it.transaction(name));
        let number = number.transpose()?.flatten();
        if asked.is_none_or(|(_, asked)| number < Some(asked)) {
            self.refuse_conflicts(table.as_ref())?;
            commit = self.commit_after(table.as_ref())?;
        }
        self.plan = Some(Plan { table, number, commit });
        Ok(())
    }

    fn refuse_conflicts(&self, now: Option<&Snapshot>) -> Result<()> {
        let Intent { seen, partition_columns, operation, .. } = &self.intent;
        let Some(now) = now else {
            return if seen.snapshot.is_some() {
                Err(conflict("deleted the table"))
            } else {
                Ok(())
            };
        };
        let has = |columns: &[Declared], partition_columns: &[String]| {
            now.columns == columns && now.metadata.partition_columns == partition_columns
        };
        let is_as_seen =
            seen.snapshot.as_ref().map(|it| has(&it.columns, &it.metadata.partition_columns));
        // Another run of the same job may have been first to make the same change.
        let is_as_meant =
            has(&self.rows.columns, partition_columns) && (is_as_seen.is_none() || !seen.is_read());
        if is_as_seen != Some(true) && !is_as_meant && !self.rows.columns.is_empty() {
            return Err(conflict("given the table other columns"));
        }
        if seen.snapshot.as_ref().is_some_and(|seen| seen.metadata.id != now.metadata.id) {
            return Err(conflict("made a new table in its place"));
        }
        if !seen.reads_hold_in(now)? {
            return Err(conflict("changed rows that the job read"));
        }
        features::check(now, operation).map_err(refusal)
    }

    fn commit_after(&mut self, table: Option<&Snapshot>) -> Result<Commit> {
        let Intent { operation, transaction, seen, .. } = &self.intent;
        // With no table and no rows, there may be nothing to tell the columns by.
        if self.rows.columns.is_empty() {
            return Ok(Commit::default());
        }
        let schema = self.rows.schema_after(table, operation)?;
        let has_own_times = |it: &&Snapshot| {
            it.protocol.lists("inCommitTimestamp")
                && it.metadata.is_on("delta.enableInCommitTimestamps")
        };
        let mut commit = Commit {
            version: table.map_or(0, |table| table.version + 1),
            operation: operation.in_history(),
            is_blind_append: matches!(operation, Operation::Append) && !seen.is_read(),
            follows: table.filter(has_own_times).map(Snapshot::time).transpose()?,
            protocol: table.is_none().then(|| features::protocol_for(&schema)),
            metadata: self.metadata_after(table, &schema)?,
            transaction: transaction.clone(),
            ..Commit::default()
        };
        (commit.removed, commit.added) = match (operation.key(), table) {
            (Some(_), _) => self.merge_into(table)?,
            (None, Some(table)) => (self.replaced_in(table)?, Vec::new()),
            (None, None) => Default::default(),
        };
        commit.added.extend_from_slice(&self.rows.added);
        Ok(commit)
    }

    /// `None` if it stays as it is.
    fn metadata_after(
        &self,
        table: Option<&Snapshot>,
        schema: &Schema,
    ) -> Result<Option<Metadata>> {
        let (schema_string, partition_columns) =
            (schema.to_text(), self.intent.partition_columns.clone());
        let Some(table) = table else {
            return Ok(Some(Metadata {
                id: uuid::Uuid::new_v4().to_string(),
                name: None,
                description: None,
                format: json!({ "provider": "parquet", "options": {} }),
                schema_string,
                partition_columns,
                created_time: Some(now()),
                configuration: Default::default(),
            }));
        };
        if table.schema == *schema && table.metadata.partition_columns == partition_columns {
            return Ok(None);
        }
        features::check_new_schema(&table.protocol, schema).map_err(refusal)?;
        Ok(Some(Metadata { schema_string, partition_columns, ..table.metadata.clone() }))
    }

    fn merge_into(&mut self, table: Option<&Snapshot>) -> Result<(Vec<DataFile>, Vec<DataFile>)> {
        let Self { intent, rows, context, files, merge, .. } = self;
        let key =
            &rows.key(intent.operation.key().unwrap_or_default(), &intent.partition_columns)?;
        let tools = &Tools { key, columns: &rows.columns, settings: &intent.settings, context };
        let are_unique = matches!(intent.operation, Operation::Upsert(_));
        let begun = merge.take().map_or_else(|| Merge::new(tools, &rows.files, are_unique), Ok)?;
        merge.insert(begun).apply(table, tools, files)
    }

    /// The files of `table` that the write's mode covers.
    fn replaced_in(&self, table: &Snapshot) -> Result<Vec<DataFile>> {
        let Intent { operation, seen, .. } = &self.intent;
        if matches!(operation, Operation::Append) {
            return Ok(Vec::new());
        }
        let (mut files, _) = table.files(Wanted::All, true)?;
        let columns = table.partition_columns();
        // Tools spell one value in several ways. One that cannot be read is like no other.
        let respell = |column: &Declared, text: Option<&str>| {
            partition_value(text, column.leaf().unwrap_or_default()).unwrap_or(text.map(Into::into))
        };
        let partition = |values: &PartitionValues| {
            let value =
                |it: &&Declared| respell(it, values.get(&it.name).and_then(Option::as_deref));
            PartitionValues::from_iter(columns.iter().map(|it| (it.name.clone(), value(it))))
        };
        match operation {
            Operation::Create if files.is_empty() => {}
            Operation::Create
                if seen.snapshot.as_ref().is_some_and(|it| it.version == table.version) =>
            {
                return Err(refusal(NEEDS_A_MODE));
            }
            Operation::Create => return Err(conflict("given the table rows")),
            Operation::ReplacePartitions => {
                let new: HashSet<_> =
                    self.rows.added.iter().map(|it| &it.partition_values).collect();
                if let Some(read) = seen
                    .partitions_read()
                    .iter()
                    .map(partition)
                    .filter(|it| !new.contains(it))
                    .min()
                {
                    let level = |(name, value): (String, Option<String>)| {
                        format!("{name}={}", value.unwrap_or("null".into()))
                    };
                    return Err(refusal(format_args!(
                        "the job read the partition {} and has no rows for it; say which partitions go \
                         with `.replace_where(..)` or `.overwrite()`",
                        Vec::from_iter(read.into_iter().map(level)).join("/")
                    )));
                }
                files.retain(|file| new.contains(&partition(&file.partition_values)));
            }
            Operation::ReplaceWhere(named) => {
                for column in &columns {
                    let Some(values) = named.values().get(&column.name) else { continue };
                    let leaf = column.leaf().unwrap_or_default();
                    let values = values.iter().map(|text| partition_value(Some(text), leaf));
                    let values = values.collect::<Result<HashSet<_>, _>>().map_err(refusal)?;
                    files.retain(|file| {
                        values.contains(&partition(&file.partition_values)[&column.name])
                    });
                }
            }
            _ => {}
        }
        Ok(files)
    }

    fn commit(&self) -> &Commit {
        &self.plan.as_ref().expect("it has been prepared").commit
    }

    fn keep_files(&mut self) {
        let names = Vec::from_iter(self.commit().added.iter().filter_map(DataFile::name));
        names.iter().for_each(|name| self.files.keep(name));
    }
}

impl Transaction for DeltaTransaction {
    fn publishes_last(&self) -> bool {
        true
    }

    fn written(&self) -> Option<(usize, u64)> {
        let added = &self.plan.as_ref()?.commit.added;
        Some((added.len(), added.iter().map(|file| file.size).sum()))
    }

    fn prepare(&mut self, _: &Target, added: Vec<Piece>, _: &mut Reads, _: bool) -> io::Result<()> {
        let Intent { operation, partition_columns, seen, settings, .. } = &self.intent;
        let table = seen.snapshot.as_deref();
        let rows =
            NewRows::take(added, &mut self.files, settings, table, operation, partition_columns);
        self.rows = rows.map_err(io::Error::other)?;
        self.catch_up().map_err(io::Error::other)
    }

    fn check(&mut self, target: &Target, _: &mut Reads) -> Result<()> {
        self.catch_up().map_err(|error| target.blame(error))
    }

    fn preview(&self, target: &Target) -> io::Result<Changes> {
        let shown =
            |file: &DataFile| file.name().map_or(file.path.clone(), |name| target.show(&name));
        let Commit { added, removed, .. } = self.commit();
        let [added, deleted] = [added, removed].map(|files| files.iter().map(shown).collect());
        Ok(Changes { added, deleted, ..Changes::default() })
    }

    fn publish(&mut self) -> io::Result<()> {
        for _ in 0..MOST_TRIES {
            if self.commit().changes_nothing() {
                return Ok(());
            }
            match self.commit().put(&self.root) {
                Outcome::Overtaken => self.catch_up().map_err(io::Error::other)?,
                Outcome::Made(time) => {
                    self.keep_files();
                    self.made_at = Some(time);
                    return Ok(());
                }
                Outcome::Failed(cause) => {
                    self.keep_files();
                    let version = self.commit().version;
                    return Err(io::Error::other(format!(
                        "{cause}; version {version} may or may not have been committed, which a \
                         job with `.transaction(..)` need not know to run again"
                    )));
                }
            }
        }
        Err(io::Error::other(conflict(&format!("been first to commit {MOST_TRIES} times"))))
    }

    /// The commit stands without a checkpoint, which only saves its readers time.
    fn settle(&mut self) -> io::Result<()> {
        let Some(Plan { table: Some(table), commit, .. }) = self.made_at.and(self.plan.as_ref())
        else {
            return Ok(());
        };
        let said =
            table.metadata.property("delta.checkpointInterval").and_then(|it| it.parse().ok());
        let write = || match Snapshot::latest(&self.root)? {
            Some(latest) => latest.write_checkpoint(),
            None => Ok(()),
        };
        if commit.version.is_multiple_of(said.unwrap_or(CHECKPOINT_INTERVAL))
            && let Err(error) = write()
        {
            tracing::warn!("{} got no checkpoint: {error}", self.root.display());
        }
        Ok(())
    }

    /// A log never forgets, so this is one more commit.
    fn roll_back(&mut self) -> io::Result<()> {
        let Some((time, Plan { table, number, commit })) =
            self.made_at.take().zip(self.plan.as_ref())
        else {
            return Ok(());
        };
        match commit.undoing(time, table.as_ref().map(|it| &it.metadata), *number).put(&self.root) {
            Outcome::Made(_) => Ok(()),
            Outcome::Overtaken => Err(io::Error::other("another run has committed since")),
            Outcome::Failed(cause) => Err(cause),
        }
    }
}
