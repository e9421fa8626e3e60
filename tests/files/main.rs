//! Reading files: every case runs at every split size.

mod csv_dialects;
mod csv_faults;
mod csv_forms;
mod csv_headers;
mod csv_types;
mod exports;
mod iterators;
mod json;
mod lines;
#[path = "../../.ci/outside/numbers.rs"]
mod numbers;
mod partitions;
mod paths;
mod profile;
mod pruning;
mod rereading;
mod spellings;

use std::fmt::Debug;
use std::io::Write;
use std::path::{Path, PathBuf};

use flume_runtime::{Options, Outcome, Result, pipeline};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A temporary directory of inputs.
struct Folder(tempfile::TempDir);

impl Folder {
    fn of(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, bytes) in files {
            std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            std::fs::write(folder.join(name), bytes).unwrap();
        }
        folder
    }

    fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// What `run` gives for `pattern`, which must not depend on the split size. An error has the
    /// directory's name taken out.
    fn read<T: Debug + PartialEq>(
        &self,
        pattern: &str,
        run: impl Fn(&Path, &Options) -> Result<Outcome<T>>,
    ) -> Result<T, String> {
        let files = std::fs::read_dir(self.0.path()).unwrap();
        let sizes = files.map(|file| file.unwrap().metadata().unwrap());
        let total: u64 = sizes.filter(|file| file.is_file()).map(|file| file.len()).sum();
        let read = |options: &Options| {
            let value = run(&self.join(pattern), options).map(|outcome| outcome.value);
            value.map_err(|error| error.to_string().replace(self.join("").to_str().unwrap(), ""))
        };
        let options = Options::new().threads(3);
        let expected = read(&options);
        let splits: Vec<u64> = match total {
            0..300 => (1..=total + 1).collect(),
            _ => [700, 61, 7, 2].map(|parts| total / parts + 1).into(),
        };
        for split in splits {
            assert_eq!(read(&options.clone().split_size(split)), expected, "split size {split}");
        }
        expected
    }
}

/// Reads one file, given its name, its contents and a job over `path`.
macro_rules! read {
    ($name:expr, $bytes:expr, |$path:ident| $($job:tt)*) => {
        $crate::Folder::of(&[($name, AsRef::<[u8]>::as_ref(&$bytes))])
            .read($name, |$path, options| flume_runtime::pipeline! { $($job)* }.run_with(options))
    };
}
use read;

pipeline! {
    fn csv_rows<T: Serialize + DeserializeOwned + Send + 'static>(path: &Path) -> Vec<T> {
        read_csv::<T>(path).collect()
    }
}

/// The rows of `in.csv`, with no options.
fn csv<T>(bytes: impl AsRef<[u8]>) -> Result<Vec<T>, String>
where
    T: Serialize + DeserializeOwned + Debug + PartialEq + Send + 'static,
{
    Folder::of(&[("in.csv", bytes.as_ref())])
        .read("in.csv", |path, options| csv_rows(path).run_with(options))
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Town {
    city: String,
    people: u32,
}

fn town(city: &str, people: u32) -> Town {
    Town { city: city.to_owned(), people }
}

#[track_caller]
fn assert_error<T: Debug>(result: Result<T, String>, parts: &[&str]) {
    let message = result.unwrap_err();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}\nlacks one of {parts:?}");
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    member.write_all(text.as_ref()).unwrap();
    member.finish().unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
