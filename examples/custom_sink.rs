//! A sink of your own: adds a log's errors to an archive, where built-in sinks would replace it.
//!
//!     cargo run --example custom_sink -- 'logs/*.log' archive

use std::fs;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use flume_runtime::{BoxError, Sink, pipeline};
use tempfile::NamedTempFile;

/// A directory that gains files with each run that succeeds.
pub struct Archive {
    pub directory: PathBuf,
}

impl Sink for Archive {
    type Record<'r> = &'r str;
    type Batch = BufWriter<NamedTempFile>;
    type Receipt = PathBuf;

    /// The file's name starts with a dot, so sources skip it. Dropping the batch deletes it.
    fn begin(&self) -> Result<Self::Batch, BoxError> {
        fs::create_dir_all(&self.directory)?;
        Ok(BufWriter::new(NamedTempFile::with_prefix_in(".batch-", &self.directory)?))
    }

    fn write(&self, batch: &mut Self::Batch, line: &&str) -> Result<(), BoxError> {
        Ok(writeln!(batch, "{line}")?)
    }

    fn stage(&self, batch: Self::Batch) -> Result<PathBuf, BoxError> {
        let (file, path) = batch.into_inner()?.keep()?;
        file.sync_all()?;
        Ok(path)
    }

    fn commit(&self, hidden: Vec<PathBuf>) -> Result<(), BoxError> {
        let names = (0..).map(|number| self.directory.join(format!("batch-{number:06}.log")));
        for (path, name) in hidden.iter().zip(names.filter(|name| !name.exists())) {
            fs::rename(path, name)?;
        }
        Ok(())
    }

    fn abort(&self, hidden: Vec<PathBuf>) {
        for path in hidden {
            let _ = fs::remove_file(path);
        }
    }
}

pipeline!(
    /// Adds the lines that start with `ERROR` to `archive`.
    pub fn archive_errors(logs: &str, archive: Archive) {
        read_lines(logs).filter(|line| line.starts_with("ERROR")).write(archive);
    }
);

fn main() -> Result<(), BoxError> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [logs, directory] = arguments.as_slice() else {
        return Err("usage: custom_sink LOGS ARCHIVE_DIRECTORY".into());
    };
    Ok(archive_errors(logs, Archive { directory: directory.into() }).run()?)
}
