//! The files that generated programs read.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use crate::functions::{numbers, scramble};

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// The path of `words`, or of a file that is named for how many numbers it holds.
pub fn input(name: &str) -> PathBuf {
    FOLDER.get().expect("the inputs have been written").join(name)
}

pub(crate) fn keep_in(folder: &Path) {
    FOLDER.get_or_init(|| folder.to_owned());
}

/// Each edition has other contents and another modification time.
pub(crate) fn write(edition: u64) -> io::Result<()> {
    let put = |name: &str, text: String| {
        fs::write(input(name), text)?;
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(edition);
        File::options().write(true).open(input(name))?.set_modified(time)
    };
    let line = |n: u64| format!("w{} {} é{}\n", n % 7, scramble(n + edition) % 40, n % 3);
    put("words", (0..40).map(line).collect())?;
    for count in [0, 1, 9, 30, 60, 200, 2500] {
        let lines = numbers(count, edition).into_iter().map(|n| format!("{n}\n"));
        put(&count.to_string(), lines.collect())?;
    }
    Ok(())
}
