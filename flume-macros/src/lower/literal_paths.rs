//! Refuses a literal path that a sink and anything else both use.

use std::path::{Path, PathBuf};

use syn::LitStr;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Reads,
    Replaces,
    /// Has a mode, which lets the job read it too.
    Updates,
}

/// Each path, what is done to it, and its line.
#[derive(Default)]
pub struct LiteralPaths(Vec<(PathBuf, Access, usize)>);

impl LiteralPaths {
    /// An `Err` says which earlier use is in the way.
    pub fn note(&mut self, literal: &LitStr, access: Access) -> Result<(), String> {
        use Access::{Reads, Replaces, Updates};
        let text = literal.value();
        if text == "-" || text.starts_with("/dev/") {
            return Ok(());
        }
        let path: PathBuf = Path::new(text.trim_start_matches("./")).components().collect();
        for &(_, earlier, line) in self.0.iter().filter(|(other, ..)| *other == path) {
            return Err(match (earlier, access) {
                (Reads, Reads | Updates) | (Updates, Reads) => continue,
                (Replaces | Updates, Replaces | Updates) => format!(
                    "line {line} writes {text:?} too; give each sink its own path, or `flatten` the collections into one"
                ),
                (Replaces, Reads) => format!(
                    "line {line} writes {text:?}, but outputs appear only when the job has finished; use the collection itself"
                ),
                (Reads, Replaces) => format!(
                    "line {line} reads {text:?}, and a job cannot replace its own input; write to another path, or add `.overwrite()`"
                ),
            });
        }
        self.0.push((path, access, literal.span().start().line));
        Ok(())
    }
}
