//! A temporary directory that tests fill and inspect.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.0.path().canonicalize().unwrap().display())
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        let path = self.path(name);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file with its text, and every empty folder with a `/` after it.
    pub fn contents(&self) -> BTreeMap<String, String> {
        let (mut found, mut folders) = (BTreeMap::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            let entries: Vec<_> = fs::read_dir(self.path(&folder)).unwrap().flatten().collect();
            if entries.is_empty() && !folder.is_empty() {
                found.insert(folder.clone(), String::new());
            }
            for entry in entries {
                let name = format!("{folder}{}", entry.file_name().display());
                match fs::read(entry.path()) {
                    Ok(bytes) => drop(found.insert(name, String::from_utf8_lossy(&bytes).into())),
                    Err(_) => folders.push(name + "/"),
                }
            }
        }
        found
    }

    pub fn names(&self) -> Vec<String> {
        self.contents().into_keys().collect()
    }
}

/// Checks that a job failed with a message that has `part` in it.
#[track_caller]
pub fn assert_fails<T>(outcome: flume_runtime::Result<T>, part: &str) {
    let message = outcome.err().expect("the job should fail").to_string();
    assert!(message.contains(part), "{message}");
}
