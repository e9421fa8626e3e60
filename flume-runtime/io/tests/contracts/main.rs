//! Uses stores and implements a table as another crate would.

mod store;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use flume_core::options::RunOptions;
use flume_core::stage::Run;
use flume_core::{Error, ErrorKind, Result};
use flume_io::Outputs;
use flume_io::sink::format::{FileFormat, Piece};
use flume_io::sink::request::Request;
use flume_io::sink::target::Target;
use flume_io::source::selection::Selection;
use flume_io::store::folder::find;
use flume_io::store::{IfExists, Upload};
use flume_io::table::{Listing, Reads, Search, Table, Transaction};

/// Each entry of its log names the one file that counts. Replaced files stay where they are.
#[derive(Clone)]
struct LogTable(PathBuf);

impl LogTable {
    fn entry(&self, version: usize) -> PathBuf {
        self.0.join(format!("log/{version}"))
    }

    fn log(&self) -> Vec<String> {
        (0..).map_while(|version| store::text(&self.entry(version))).collect()
    }
}

impl Table for LogTable {
    fn path(&self) -> &Path {
        &self.0
    }

    fn files(&self, _: Search<'_>) -> Result<Listing> {
        let file = self.log().pop().map(|path| find(path.as_ref())?.unwrap().into_file());
        Ok(Listing { files: Vec::from_iter(file.transpose()?), ..Listing::default() })
    }
}

struct Replacement {
    table: LogTable,
    upload: Option<Upload>,
    version: usize,
}

impl Transaction for Replacement {
    fn prepare(
        &mut self,
        target: &Target,
        added: Vec<Piece>,
        _: &mut Reads,
        _: bool,
    ) -> io::Result<()> {
        let path = self.table.0.join(format!("{}.{}", target.run, target.extension));
        self.upload = Some(flume_io::store::of(&path).stage(&added[0].path, &path)?);
        Ok(())
    }

    fn check(&mut self, _: &Target, reads: &mut Reads) -> Result<()> {
        self.version = self.table.log().len();
        match reads.changes_in(&self.table.0)?.len() {
            0 => Ok(()),
            count => Err(Error::new(ErrorKind::Conflict, format_args!("{count} files differ"))),
        }
    }

    fn publish(&mut self) -> io::Result<()> {
        flume_io::store::of(&self.table.0).complete(self.upload.as_ref().unwrap()).map(drop)
    }

    fn settle(&mut self) -> io::Result<()> {
        let path = self.upload.as_ref().unwrap().path.as_os_str().as_encoded_bytes();
        flume_io::store::of(&self.table.0).put(
            &self.table.entry(self.version),
            path,
            IfExists::Fail,
        )
    }

    fn roll_back(&mut self) -> io::Result<()> {
        flume_io::store::of(&self.table.0).delete(&[self.upload.take().unwrap().path])
    }
}

/// Its file holds this text, and no rows.
struct Constant(String);

impl FileFormat for Constant {
    fn extensions(&self) -> &'static [&'static str] {
        &["txt"]
    }

    fn finish(&self, pieces: Vec<Piece>) -> io::Result<Vec<Piece>> {
        Ok(pieces)
    }

    fn join(&self, _: &[Piece], path: &Path) -> io::Result<()> {
        fs::write(path, &self.0)
    }

    fn is_same_in_every_process(&self) -> bool {
        true
    }
}

/// A run that has read `table`, and whose commit will replace its text with that text and `more`.
fn extend(table: &LogTable, more: &str) -> Run {
    let run = Run::without_runner(RunOptions::default()).unwrap();
    let mut selection = Selection::of_tables(vec![Arc::new(table.clone())]);
    selection.allow_empty = true;
    let files = selection.resolve(&run).unwrap();
    let text = String::from_iter(files.iter().filter_map(|file| store::text(&file.path))) + more;
    let mut request = Request::new(&table.0.join(""));
    request.overwrites = true;
    let begun = request.open_by(&run, 0, Box::new(Constant(text)), &mut |_, write| {
        let table = LogTable(write.place.to_owned());
        Ok(Box::new(Replacement { table, upload: None, version: 0 }))
    });
    begun.unwrap();
    run
}

#[test]
fn a_table_with_a_log_is_read_committed_to_and_told_of_conflicts() {
    let folder = tempfile::tempdir().unwrap();
    let table = LogTable(folder.path().join("table"));
    let commit = |run: Run| run.attached::<Outputs>().commit();
    commit(extend(&table, "a")).unwrap();
    let (first, second) = (extend(&table, "b"), extend(&table, "c"));
    commit(first).unwrap();
    let conflict = commit(second).unwrap_err();
    assert_eq!(conflict.kind(), ErrorKind::Conflict);
    assert!(conflict.to_string().contains("2 files differ"), "{conflict}");
    commit(extend(&table, "c")).unwrap();
    let versions = table.log().into_iter().filter_map(|path| store::text(path.as_ref()));
    assert_eq!(Vec::from_iter(versions), ["a", "ab", "abc"]);
}

#[test]
fn the_disk_is_a_store() {
    store::check_contract(&tempfile::tempdir().unwrap().path().join("new"));
}
