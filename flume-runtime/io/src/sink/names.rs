//! The names of the files in a directory output.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

pub(crate) const SUCCESS: &str = "_SUCCESS";

/// A number that no other process or call will draw.
pub(crate) fn unique() -> u64 {
    RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now()))
}

/// A part that shares its folder with those of other runs has its `run` in its name.
pub(crate) fn part_name(index: u64, run: Option<u64>, extension: &str) -> String {
    match run {
        None => format!("part-{index:05}.{extension}"),
        Some(run) => format!("part-{index:05}-{run:016x}.{extension}"),
    }
}

/// On a disk, the last bit of an append's number says that its job did not read the table.
pub(crate) fn run_of_append(run: u64, has_read: bool) -> u64 {
    run & !1 | u64::from(!has_read)
}

pub(crate) fn is_appended_without_reading(part: &Path) -> bool {
    let parsed = part.file_name().and_then(|name| parse_part_name(name.to_str()?));
    parsed.is_some_and(|(_, run)| run.is_some_and(|run| run & 1 == 1))
}

/// For a part that a worker process names by itself. The names sort by `rank` and then `index`.
pub(crate) fn worker_part_name(rank: u64, index: usize, run: u64, extension: &str) -> String {
    let (stage, task) = (rank >> 32, rank as u32);
    format!("part-{stage:05}-{run:016x}-{task:06}-{index:05}.{extension}")
}

/// The number and the run of a part that Flume named. The parts of other tools give `None`.
pub(crate) fn parse_part_name(name: &str) -> Option<(u64, Option<u64>)> {
    let number = |digits: &str| digits.parse::<u64>().ok().filter(|_| digits.len() >= 5);
    let mut words = name.strip_prefix("part-")?.split_once('.')?.0.split('-');
    let index = number(words.next()?)?;
    let Some(run) = words.next() else { return Some((index, None)) };
    let run = parse_run(run)?;
    words.all(|word| number(word).is_some()).then_some((index, Some(run)))
}

pub(crate) fn parse_run(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 16)
}

/// Whether readers skip a folder, as they do `_temporary` but not `_day=5`.
pub(crate) fn is_hidden_folder(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

/// Joins two relative paths or keys, of which the first may be empty.
pub(crate) fn within(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// Undoes [`within`].
pub(crate) fn folder_and_name(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The folder within `directory` that holds `file`, if it is there.
pub(crate) fn folder_in(file: &Path, directory: &Path) -> Option<String> {
    relative(file, directory).map(|path| folder_and_name(&path).0.to_owned())
}

/// The path within `directory`, with slashes, if it is there.
pub(crate) fn relative(path: &Path, directory: &Path) -> Option<String> {
    let names = path.strip_prefix(directory).ok()?.iter().map(|name| name.to_string_lossy());
    Some(names.collect::<Vec<_>>().join("/"))
}
