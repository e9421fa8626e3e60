//! The files that generated programs read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use flume_runtime::BoxError;

use crate::files::{self, FORMATS};
use crate::functions::{numbers, scramble};
use crate::sale::Sale;

static FOLDER: OnceLock<PathBuf> = OnceLock::new();
static EDITION: AtomicU64 = AtomicU64::new(u64::MAX);

/// The path of `words`, or of an input that is named for its size: `60` holds so many numbers, and
/// `file60.csv` and the partitioned `table60.parquet` so many sales.
pub fn input(name: &str) -> PathBuf {
    FOLDER.get().expect("the inputs have been written").join(name)
}

pub(crate) fn keep_in(folder: &Path) {
    FOLDER.get_or_init(|| folder.to_owned());
}

/// Each edition has other contents. The lines keep their modification time, as after `cp -p`.
pub(crate) fn write(edition: u64) -> Result<(), BoxError> {
    if EDITION.swap(edition, Relaxed) == edition {
        return Ok(());
    }
    let put = |name: &str, text: String| {
        fs::write(input(name), text)?;
        File::options().write(true).open(input(name))?.set_modified(SystemTime::UNIX_EPOCH)
    };
    let line = |n: u64| format!("w{} {} é{}\n", n % 7, scramble(n + edition) % 40, n % 3);
    put("words", (0..40).map(line).collect())?;
    for count in [0, 1, 9, 30, 60, 200, 2500] {
        let lines = numbers(count, edition).into_iter().map(|n| format!("{n}\n"));
        put(&count.to_string(), lines.collect())?;
    }
    for count in [0, 9, 60, 300] {
        // Ids that mostly rise give each row group a narrow range.
        let sale = |index| Sale::new(index + scramble(index + edition) % 5);
        let sales = Vec::from_iter((0..count).map(sale));
        for format in FORMATS {
            files::write(&input(&format!("file{count}.{format}")), &sales)?;
            let table = input(&format!("table{count}.{format}"));
            _ = fs::remove_dir_all(&table);
            files::write_by_day(&table, &sales)?;
        }
    }
    Ok(())
}
