//! One entry of the log: what it says, how it is put in place, and the entry that undoes it.

use std::io::{self, Read};
use std::path::Path;

use flume_io::store::folder::find;
use flume_io::store::{self, IfExists};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::added::now;
use crate::actions::{DataFile, Metadata, Protocol, commit_path};

#[derive(Default)]
pub(super) struct Commit {
    pub(super) version: u64,
    /// Its name and mode in the table's history.
    pub(super) operation: (&'static str, Option<&'static str>),
    /// Whether it adds rows whatever the table has, so that other writers need not mind it.
    pub(super) is_blind_append: bool,
    /// The time of the commit before, if the table keeps its times in its commits.
    pub(super) follows: Option<i64>,
    pub(super) protocol: Option<Protocol>,
    pub(super) metadata: Option<Metadata>,
    pub(super) transaction: Option<(String, i64)>,
    pub(super) removed: Vec<DataFile>,
    pub(super) added: Vec<DataFile>,
}

/// How a try at a commit ended.
pub(super) enum Outcome {
    /// With the time that it gave itself.
    Made(i64),
    /// Another commit has its version.
    Overtaken,
    /// It is not there, but a request that is still under way may yet put it there.
    Failed(io::Error),
}

impl Commit {
    pub(super) fn changes_nothing(&self) -> bool {
        self.metadata.is_none()
            && self.transaction.is_none()
            && self.removed.is_empty()
            && self.added.is_empty()
    }

    fn lines(&self, time: i64) -> Vec<u8> {
        let mut lines = Vec::new();
        let mut line = |name: &str, action: Json| {
            serde_json::to_writer(&mut lines, &json!({ name: action })).expect("it is plain data");
            lines.push(b'\n');
        };
        let (operation, mode) = self.operation;
        let mut info = json!({
            "timestamp": time,
            "operation": operation,
            "operationParameters": mode.map_or(json!({}), |mode| json!({ "mode": mode })),
            "isolationLevel": "Serializable",
            "isBlindAppend": self.is_blind_append,
            "engineInfo": concat!("Flume/", env!("CARGO_PKG_VERSION")),
            // It makes these bytes unlike those of any other commit.
            "txnId": uuid::Uuid::new_v4().to_string(),
        });
        if self.follows.is_some() {
            info["inCommitTimestamp"] = time.into();
        }
        line("commitInfo", info);
        self.protocol.iter().for_each(|protocol| line("protocol", to_json(protocol)));
        self.metadata.iter().for_each(|metadata| line("metaData", to_json(metadata)));
        if let Some((name, number)) = &self.transaction {
            line("txn", json!({ "appId": name, "version": number, "lastUpdated": time }));
        }
        for file in &self.removed {
            let mut action = json!({
                "path": file.path,
                "deletionTimestamp": time,
                "dataChange": true,
                "extendedFileMetadata": true,
                "partitionValues": file.partition_values,
                "size": file.size,
            });
            file.deletion_vector
                .iter()
                .for_each(|vector| action["deletionVector"] = to_json(vector));
            line("remove", action);
        }
        for file in &self.added {
            let mut action = to_json(file);
            action["dataChange"] = true.into();
            line("add", action);
        }
        lines
    }

    /// A write that fails may have succeeded, with its reply lost. So the bytes that are there decide.
    pub(super) fn put(&self, root: &Path) -> Outcome {
        let time = self.follows.map_or(now(), |before| now().max(before + 1));
        let (path, lines) = (commit_path(root, self.version), self.lines(time));
        let Err(cause) = store::of(&path).put(&path, &lines, IfExists::Fail) else {
            return Outcome::Made(time);
        };
        match is_at(&path, &lines) {
            Some(true) => Outcome::Made(time),
            Some(false) => Outcome::Overtaken,
            None => Outcome::Failed(cause),
        }
    }

    /// The next commit, which takes back this one, made at `time`. It is given the `metadata` and the
    /// `number` of the transaction from before.
    pub(super) fn undoing(
        &self,
        time: i64,
        metadata: Option<&Metadata>,
        number: Option<i64>,
    ) -> Self {
        Self {
            version: self.version + 1,
            operation: ("RESTORE", None),
            follows: self.follows.map(|_| time),
            metadata: metadata.filter(|_| self.metadata.is_some()).cloned(),
            // A transaction cannot be removed, but no job has a number below zero.
            transaction: self.transaction.clone().map(|(name, _)| (name, number.unwrap_or(-1))),
            removed: self.added.clone(),
            added: self.removed.clone(),
            ..Self::default()
        }
    }
}

fn to_json(value: &impl Serialize) -> Json {
    serde_json::to_value(value).expect("it is plain data")
}

/// `None` if no file can be read at `path`.
fn is_at(path: &Path, bytes: &[u8]) -> Option<bool> {
    let file = find(path).ok()??.into_file().ok()?;
    let mut found = Vec::new();
    if file.len == bytes.len() as u64 {
        file.stream().ok()?.read_to_end(&mut found).ok()?;
    }
    Some(found == bytes)
}
