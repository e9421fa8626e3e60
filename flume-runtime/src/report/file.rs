//! The file that `FLUME_REPORT` names.

use std::io::{self, Write};
use std::path::Path;

use super::Report;
use crate::options::ReportFormat;
use crate::{Error, ErrorKind, Options, Result};

/// Refuses a path that cannot be written, before the job does any work.
pub(crate) fn check_path(options: &Options) -> Result<()> {
    let Some((path, _)) = &options.report else { return Ok(()) };
    probe(path).map_err(|cause| {
        let setting = "FLUME_REPORT (`Options::report`)";
        Error::new(
            ErrorKind::Config,
            format!("{setting}: cannot write {}: {cause}", path.display()),
        )
    })
}

fn probe(path: &Path) -> io::Result<()> {
    if path.exists() {
        return std::fs::File::options().append(true).open(path).map(drop);
    }
    let folder = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    tempfile::tempfile_in(folder).map(drop)
}

/// The job's outputs are in place by now, so a failure here does not fail it.
pub(crate) fn write_file(options: &Options, report: &Report) {
    let Some((path, format)) = &options.report else { return };
    let text = match format {
        ReportFormat::Json => report.to_json() + "\n",
        ReportFormat::Html => report.to_html(),
    };
    if let Err(cause) = std::fs::write(path, text) {
        tell(&format!("warning: cannot write {}: {cause}", path.display()));
    }
}

/// Like `eprintln!`, which would panic if stderr were closed.
pub(crate) fn tell(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}
