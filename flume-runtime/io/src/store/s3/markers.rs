//! Empty objects by which a commit tells readers about the folder that they are in.

use std::collections::{HashMap, HashSet};

use super::bucket::Object;

/// The folder is being replaced whole, so its objects may be of two runs.
pub(crate) const INCOMPLETE: &str = "_INCOMPLETE";

/// Followed by a run's number: that run's parts do not count yet.
pub(crate) const ADDING: &str = "_ADDING-";

/// Followed by a run's number: only that run's parts count. It overrides [`ADDING`].
pub(crate) const REPLACING: &str = "_REPLACING-";

pub(crate) fn is_marker(name: &str) -> bool {
    name == INCOMPLETE || name.starts_with(ADDING) || name.starts_with(REPLACING)
}

/// Drops the objects that the markers among them say do not count.
pub(crate) fn committed(mut objects: Vec<Object>) -> Vec<Object> {
    fn split(object: &Object) -> (&str, &str) {
        object.key.rsplit_once('/').unwrap_or(("", &object.key))
    }
    let runs = |marker: &str| {
        let mut by_folder = HashMap::<String, HashSet<String>>::new();
        for (folder, name) in objects.iter().map(split) {
            if let Some(run) = name.strip_prefix(marker) {
                by_folder.entry(folder.to_owned()).or_default().insert(run.to_owned());
            }
        }
        by_folder
    };
    let (adding, replacing) = (runs(ADDING), runs(REPLACING));
    objects.retain(|object| {
        let (folder, name) = split(object);
        let is_of = |runs: &HashSet<String>| name.split(['-', '.']).any(|word| runs.contains(word));
        is_marker(name)
            || replacing.get(folder).map_or_else(|| !adding.get(folder).is_some_and(is_of), is_of)
    });
    objects
}
