//! One sink's write to a table.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flume_core::Result;
use flume_core::stage::Context;

use super::reads::Reads;
use crate::sink::format::Piece;
use crate::sink::request::Request;
use crate::sink::staging::Stagings;
use crate::sink::target::Target;

/// What a table is told when a write begins.
pub struct Write<'a> {
    /// The sink's options.
    pub request: &'a Request,
    /// The table's path without links or dots, by which [`Reads`] knows it.
    pub place: &'a Path,
    /// What the names of the format's files may end in.
    pub extensions: &'static [&'static str],
    /// What the job has read so far.
    pub reads: &'a mut Reads,
    /// The run's hidden folders on a disk.
    pub stagings: &'a mut Stagings,
    /// The run's options.
    pub context: &'a Arc<Context>,
}

/// What a commit would do, by paths that start as the sink's does. A partition's ends in `/`.
#[derive(Default)]
pub struct Changes {
    /// The files and partitions that the table lacks.
    pub added: BTreeSet<String>,
    /// Those that it has, and that get other contents.
    pub replaced: BTreeSet<String>,
    /// Those that it would no longer have.
    pub deleted: BTreeSet<String>,
}

/// Adds a sink's files to a table, and removes those that the sink's mode replaces.
///
/// Once the job has succeeded, each step is taken for all its outputs before the next: `prepare`,
/// `check`, `publish`, the commits of custom sinks, and `settle`. If one fails, what has been
/// published is rolled back. An [`io::Error`] that wraps a `flume_core::Error` keeps that one's kind.
///
/// A dry run takes `prepare`, `check` and `preview`, with no locks, and drops the transaction.
pub trait Transaction: Send {
    /// The folders on a disk that the commit locks from `check` on, the table's own first. The
    /// commit itself then refuses conflicts in them, for all of the job's outputs together.
    fn locks(&self) -> &[PathBuf] {
        &[]
    }

    /// Whether `publish` may still meet a conflict, and is hard to undo. It then follows the others.
    fn publishes_last(&self) -> bool {
        false
    }

    /// How many files it adds and their size, if those are not the ones that it was given.
    fn written(&self) -> Option<(usize, u64)> {
        None
    }

    /// Says why the job may not both write here and read what it does. It is asked whenever a source
    /// that is opened after the sink reads in the table.
    fn check_inputs(&self, _reads: &mut Reads) -> Result<(), String> {
        Ok(())
    }

    /// Takes the finished files, and does all that can be done without showing them. If
    /// `is_awaited`, a custom sink or a stream follows, which must find them in place and may fail.
    fn prepare(
        &mut self,
        target: &Target,
        added: Vec<Piece>,
        reads: &mut Reads,
        is_awaited: bool,
    ) -> io::Result<()>;

    /// Looks at the table as it is now, refuses a conflict or a loss, and chooses what to remove.
    fn check(&mut self, target: &Target, reads: &mut Reads) -> Result<()>;

    /// Says what `publish` and `settle` would do, and does none of it.
    fn preview(&self, _target: &Target) -> io::Result<Changes> {
        Err(io::Error::other("this kind of table has no dry run"))
    }

    /// Shows the change, as far as it can be undone.
    fn publish(&mut self) -> io::Result<()>;

    /// Does what cannot be undone.
    fn settle(&mut self) -> io::Result<()>;

    /// Undoes `publish`, however far it got. It fails if `settle` has made that impossible.
    fn roll_back(&mut self) -> io::Result<()>;
}
