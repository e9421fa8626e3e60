//! Where a path really leads, and which table it is in.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use crate::sink::names::SUCCESS;
use crate::store::disk::or_current;
use crate::store::location::{Location, is_web, shown};

pub(crate) fn is_partition(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='))
}

/// The table that `folder` is, or of which it is a `key=value` partition.
pub(crate) fn table_of(folder: &Path) -> &Path {
    folder.ancestors().find(|path| !is_partition(path)).unwrap_or(folder)
}

pub(crate) fn is_output(folder: &Path) -> bool {
    folder.join(SUCCESS).exists()
}

/// [`table_of`] the folder, and then the output of which that is a folder, as `.partition_by(..)`
/// makes them.
pub(crate) fn tables_around(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let own = table_of(folder);
    let outer = own.parent().filter(|parent| is_output(parent)).map(table_of);
    [Some(own), outer].into_iter().flatten().map(Path::to_owned)
}

/// The start of `pattern` that is no glob.
pub(crate) fn base_of(pattern: &Path) -> &Path {
    let is_plain =
        |path: &&Path| !path.to_string_lossy().contains(['*', '?', '[', '{']) || path.exists();
    or_current(pattern.ancestors().find(is_plain).unwrap_or(pattern))
}

/// Finds where paths lead, and asks the system once for each folder.
#[derive(Default)]
pub(crate) struct Places(HashMap<PathBuf, Vec<PathBuf>>);

impl Places {
    /// A partition that is a link to elsewhere is both there and in its table.
    pub(crate) fn of_folder(&mut self, folder: &Path) -> &[PathBuf] {
        self.0.entry(folder.to_owned()).or_insert_with(|| {
            let table = table_of(folder);
            let below = folder.components().skip(table.components().count());
            let in_table =
                resolve(or_current(table)).map(|table| table.components().chain(below).collect());
            let mut places: Vec<_> = [resolve(folder), in_table].into_iter().flatten().collect();
            places.dedup();
            places
        })
    }

    pub(crate) fn of_file(&mut self, file: &Path) -> Vec<PathBuf> {
        let Some((folder, name)) = file.parent().zip(file.file_name()) else { return Vec::new() };
        if !Location::is_local(file) {
            return Vec::from_iter(resolve(file));
        }
        let mut places: Vec<_> = self.of_folder(folder).iter().map(|at| at.join(name)).collect();
        places.extend(file.is_symlink().then(|| resolve(file).ok()).flatten());
        places
    }
}

/// One spelling for all that name the same place, whether or not it exists.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    match Location::of(path).map_err(io::Error::other)? {
        Location::Local => resolve_local(path),
        Location::Standard => Ok(path.to_owned()),
        Location::Remote { .. } if is_web(path) => Ok(shown(path).into_owned()),
        Location::Remote { scheme, store, bucket, key } => {
            let bucket = store.usual_bucket_name(bucket);
            Ok(format!("{}://{bucket}/{}", scheme.names[0], key.trim_matches('/')).into())
        }
    }
}

/// The absolute path with no links or dots in it.
fn resolve_local(path: &Path) -> io::Result<PathBuf> {
    // Collecting drops a final slash, behind which a link would not be seen as one.
    let path: PathBuf = std::path::absolute(path)?.components().collect();
    match path.canonicalize() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let Some(parent) = path.parent() else { return Err(cause) };
            let mut resolved = resolve_local(parent)?;
            match path.components().next_back() {
                Some(Component::Normal(name)) => match fs::read_link(resolved.join(name)) {
                    Ok(link) => return resolve_local(&resolved.join(link)),
                    Err(_) => resolved.push(name),
                },
                _ => drop(resolved.pop()),
            }
            Ok(resolved)
        }
        found => found,
    }
}
