//! The keys of JSON Lines. Any line may have one that the others lack, so all are read.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};

use flume_core::Result;
use serde_json::Value;

use super::contents;
use flume_io::store::access::InputFile;

#[derive(Default)]
struct Count {
    all: u64,
    objects: u64,
    has_value: bool,
    /// The length of the path of the object that it is in.
    parent: usize,
}

/// How often each path occurs, in lower case. The record's own is empty.
#[derive(Default)]
pub(super) struct Keys(HashMap<String, Count>);

impl Keys {
    /// Reads `file` until it ends or there are `enough`. A line that is no JSON has no keys.
    pub(super) fn add(&mut self, file: &InputFile, enough: impl Fn(&Self) -> bool) -> Result<()> {
        for line in BufReader::new(contents(file)?).split(b'\n') {
            let (line, known) = (line.map_err(|cause| file.unreadable(cause))?, self.0.len());
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            if let Ok(record) = serde_json::from_slice(line) {
                self.count(&mut String::new(), 0, &record);
            }
            if self.0.len() > known && enough(self) {
                break;
            }
        }
        Ok(())
    }

    fn count(&mut self, path: &mut String, parent: usize, value: &Value) {
        let count = match self.0.get_mut(path.as_str()) {
            Some(count) => count,
            None => self.0.entry(path.clone()).or_insert(Count { parent, ..Count::default() }),
        };
        count.all += 1;
        count.objects += u64::from(value.is_object());
        count.has_value |= !value.is_null();
        let own = path.len();
        match value {
            Value::Object(entries) => entries.iter().for_each(|(key, value)| {
                path.extend((own > 0).then_some('.'));
                path.extend(key.chars().flat_map(char::to_lowercase));
                self.count(path, own, value);
                path.truncate(own);
            }),
            Value::Array(entries) => entries.iter().filter(|it| it.is_object()).for_each(|value| {
                path.push_str("[]");
                self.count(path, own, value);
                path.truncate(own);
            }),
            _ => {}
        }
    }

    /// The paths that hold a value somewhere. Below the top, a key that some of its objects lack is
    /// taken for an entry of a map, which is no column.
    pub(super) fn columns(&self) -> impl Iterator<Item = String> {
        let is_column = |path: &str, own: &Count| {
            let is_field = own.parent == 0 || self.0[&path[..own.parent]].objects == own.all;
            own.has_value && is_field && !path.is_empty() && !path.ends_with("[]")
        };
        self.0.iter().filter(move |(path, own)| is_column(path, own)).map(|(path, _)| path.clone())
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.0.contains_key(&path.to_lowercase())
    }

    /// Whether there are objects that could have had `path`, and none has.
    pub(super) fn lacks(&self, path: &str) -> bool {
        let path = path.to_lowercase();
        let outer = path.rmatch_indices(['.', '[']).map(|(end, _)| &path[..end]).chain([""]);
        let nearest = outer.into_iter().find_map(|at| Some((at, self.0.get(at)?)));
        !self.has(&path) && nearest.is_some_and(|(at, count)| at.is_empty() || count.objects > 0)
    }
}
