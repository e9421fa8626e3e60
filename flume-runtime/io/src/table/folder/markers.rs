//! Lists the entries of a folder that count. An object store cannot swap a folder, so a commit puts
//! empty objects in it that tell readers which of the others to take.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::store;
use crate::store::folder::{Entry, Names};

/// The folder is being replaced whole. Old and new parts have the same names, so none of them count.
pub(super) const INCOMPLETE: &str = "_INCOMPLETE";

/// Followed by a run's number: that run's parts do not count yet.
pub(super) const ADDING: &str = "_ADDING-";

/// Followed by a run's number: only that run's parts count. It overrides [`ADDING`].
pub(super) const REPLACING: &str = "_REPLACING-";

/// What follows `marker` in the name of `entry`, if that is such a marker.
pub(super) fn marked<'e>(entry: &'e Entry, marker: &str) -> Option<&'e str> {
    entry.object().and_then(|_| entry.path.file_name()?.to_str()?.strip_prefix(marker))
}

pub(super) fn is_incomplete(entry: &Entry) -> bool {
    marked(entry, INCOMPLETE) == Some("")
}

pub(super) fn is_marker(entry: &Entry) -> bool {
    is_incomplete(entry) || marked(entry, ADDING).or(marked(entry, REPLACING)).is_some()
}

/// The entries of `folder`, without the objects that its markers hide.
pub(super) fn entries(folder: &Path, names: Names<'_>) -> io::Result<Vec<Entry>> {
    let store = store::of(folder);
    let mut entries = store.list(folder, names)?;
    if !names.start().is_empty() && entries.iter().any(|entry| entry.object().is_some()) {
        entries.retain(|entry| !is_marker(entry));
        entries.extend(store.list(folder, Names::StartingWith("_"))?.into_iter().filter(is_marker));
    }
    let hidden = hidden_among(&entries);
    entries.retain(|entry| hidden.is_empty() || !hidden.contains(&entry.path));
    Ok(entries)
}

/// The paths of the objects that the markers among `entries` hide.
pub(super) fn hidden_among(entries: &[Entry]) -> HashSet<PathBuf> {
    let [adding, replacing] = [ADDING, REPLACING].map(|marker| {
        let mut runs = HashMap::<_, HashSet<_>>::new();
        for (entry, run) in entries.iter().filter_map(|it| Some((it, marked(it, marker)?))) {
            runs.entry(entry.path.parent()).or_default().insert(run);
        }
        runs
    });
    let is_hidden = |entry: &&Entry| {
        let (folder, name) = (entry.path.parent(), entry.name());
        let is_of = |runs: &HashSet<&str>| name.split(['-', '.']).any(|word| runs.contains(word));
        replacing.get(&folder).map_or_else(|| adding.get(&folder).is_some_and(is_of), |r| !is_of(r))
    };
    let objects = entries.iter().filter(|entry| entry.object().is_some() && !is_marker(entry));
    objects.filter(is_hidden).map(|entry| entry.path.clone()).collect()
}
