//! What the examples' `main` functions share.

#![allow(dead_code, reason = "no example uses all of it")]

use std::path::{Path, PathBuf};

use flume_runtime::{BoxError, CancelHandle, Options};

/// The options in the environment. Ctrl-C cancels the job, which then cleans up after itself.
pub fn options() -> Result<Options, BoxError> {
    let handle = CancelHandle::new();
    let options = Options::from_env()?.cancel_handle(&handle);
    ctrlc::set_handler(move || handle.cancel())?;
    Ok(options)
}

/// A path in this repository, whatever the working directory.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The paths on the command line, and after them the remaining `defaults`.
pub fn paths<const N: usize>(usage: &str, defaults: [&str; N]) -> [PathBuf; N] {
    let given: Vec<_> = std::env::args_os().skip(1).collect();
    if given.len() > N || given.iter().any(|path| path.as_encoded_bytes().starts_with(b"-")) {
        eprintln!("usage: {usage}\nQuote a glob, so that it arrives as one argument.");
        std::process::exit(2);
    }
    let mut given = given.into_iter();
    defaults.map(|default| given.next().map_or_else(|| in_repository(default), PathBuf::from))
}
