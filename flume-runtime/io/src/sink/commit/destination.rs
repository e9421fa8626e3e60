//! Where an output really goes, and whether what is there may be replaced.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use crate::sink::target::Layout;

pub(super) const SUCCESS: &str = "_SUCCESS";

pub(super) fn part_name(index: usize, extension: &str) -> String {
    format!("part-{index:05}.{extension}")
}

pub(super) fn is_part_name(name: &str) -> bool {
    let number = name.strip_prefix("part-").and_then(|rest| rest.split_once('.'));
    number
        .is_some_and(|(digits, _)| digits.len() >= 5 && digits.bytes().all(|b| b.is_ascii_digit()))
}

/// The absolute path with no links or dots in it, whether or not it exists.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    if crate::store::s3::split(path).is_some() {
        return Ok(path.to_owned());
    }
    // Collecting drops a final slash, behind which a link would not be seen as one.
    let path: PathBuf = std::path::absolute(path)?.components().collect();
    match path.canonicalize() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let Some(parent) = path.parent() else { return Err(cause) };
            let mut resolved = resolve(parent)?;
            match path.components().next_back() {
                Some(Component::Normal(name)) => match fs::read_link(resolved.join(name)) {
                    Ok(link) => return resolve(&resolved.join(link)),
                    Err(_) => resolved.push(name),
                },
                _ => drop(resolved.pop()),
            }
            Ok(resolved)
        }
        found => found,
    }
}

/// Refuses to replace anything but a file, or a directory that holds only an earlier output.
pub(super) fn check(place: &Path, layout: Layout) -> io::Result<()> {
    let found = match fs::metadata(place) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
        found => found?,
    };
    let reason = match layout {
        Layout::File if found.is_file() => return Ok(()),
        Layout::File if found.is_dir() => {
            "it is a directory; end the path in `/` to write part files, or name a file".to_owned()
        }
        Layout::File => "it is not a regular file, so it cannot be replaced".to_owned(),
        _ if !found.is_dir() => "it is a file, and a path that ends in `/` is a directory".into(),
        _ if is_pinned(place, &found) => {
            "a mount point or the working directory cannot be replaced; name a folder in it".into()
        }
        _ => match foreign_entry(place, true)? {
            None => return Ok(()),
            Some(entry) => foreign(entry.strip_prefix(place).unwrap_or(&entry).display()),
        },
    };
    Err(io::Error::other(reason))
}

pub(super) fn foreign(entry: impl std::fmt::Display) -> String {
    format!(
        "it holds {entry}, which is no part of an earlier output; name a new or empty directory"
    )
}

fn foreign_entry(directory: &Path, is_top: bool) -> io::Result<Option<PathBuf>> {
    let mut is_empty = true;
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        is_empty = false;
        let (kind, name) = (entry.file_type()?, entry.file_name());
        if kind.is_dir() {
            if let Some(found) = foreign_entry(&entry.path(), false)? {
                return Ok(Some(found));
            }
        } else if !kind.is_file()
            || !(name.to_str().is_some_and(is_part_name) || is_top && name == SUCCESS)
        {
            return Ok(Some(entry.path()));
        }
    }
    Ok((is_empty && !is_top).then(|| directory.to_owned()))
}

fn is_pinned(directory: &Path, found: &fs::Metadata) -> bool {
    let is_mount = |parent: &Path| fs::metadata(parent).is_ok_and(|p| device(&p) != device(found));
    directory.parent().is_none_or(is_mount)
        || std::env::current_dir().is_ok_and(|working| working.starts_with(directory))
}

#[cfg(unix)]
fn device(metadata: &fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::dev(metadata)
}

#[cfg(not(unix))]
fn device(_: &fs::Metadata) -> u64 {
    0
}
