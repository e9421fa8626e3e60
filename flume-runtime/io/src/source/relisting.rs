//! Lists a source's files again, for a commit that must know whether they have changed.

use std::path::PathBuf;

use flume_core::Result;

use super::listing::Search;
use super::partition::may_match;
use crate::filter::Predicate;
use crate::sink::Input;
use crate::store::access::InputFile;
use crate::store::partition::PartitionColumn;

pub(super) struct Relisting {
    pub(super) patterns: Vec<PathBuf>,
    pub(super) predicate: Predicate,
    pub(super) has_pruned: bool,
}

impl Input for Relisting {
    fn patterns(&self) -> &[PathBuf] {
        &self.patterns
    }

    fn list_again(&self) -> Result<Vec<InputFile>> {
        let may_match = &|partition: &[PartitionColumn]| may_match(&self.predicate, partition);
        let (search, mut files) =
            (Search { may_match, refuses_tables: false, enough: usize::MAX }, Vec::new());
        for pattern in &self.patterns {
            files.extend(search.list(pattern)?.files);
        }
        Ok(files)
    }

    fn may_read(&self, partition: &[PartitionColumn]) -> bool {
        may_match(&self.predicate, partition)
    }

    fn has_pruned(&self) -> bool {
        self.has_pruned
    }

    fn key(&self) -> String {
        format!("{:?} {:?}", self.patterns, self.predicate)
    }
}
