//! Which table a path is in, and where that table's hidden files go.

use std::path::{Path, PathBuf};

use crate::sink::names::SUCCESS;

/// The hidden names of a table whose own name is as long as this have a checksum instead.
pub(super) const LONG_NAME: usize = 200;

pub(in crate::sink::commit) fn is_partition(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='))
}

/// The table that `folder` is, or of which it is a `key=value` partition.
pub(in crate::sink::commit) fn table_of(folder: &Path) -> &Path {
    folder.ancestors().find(|path| !is_partition(path)).unwrap_or(folder)
}

pub(in crate::sink::commit) fn is_output(folder: &Path) -> bool {
    folder.join(SUCCESS).exists()
}

/// [`table_of`] the folder, and then the output of which that is a folder, as `.partition_by(..)`
/// makes them.
pub(in crate::sink::commit) fn tables_around(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let own = table_of(folder);
    let outer = own.parent().filter(|parent| is_output(parent)).map(table_of);
    [Some(own), outer].into_iter().flatten().map(Path::to_owned)
}

/// A hidden path beside `table`, and the one inside it for runs that cannot write beside it.
pub(super) fn hidden(table: &Path, prefix: &str) -> [PathBuf; 2] {
    let inside = table.join(prefix);
    let Some(name) = table.file_name() else { return [inside.clone(), inside] };
    let name = match name.len() {
        ..LONG_NAME => name.display().to_string(),
        _ => format!("{:0LONG_NAME$x}", crc32fast::hash(name.as_encoded_bytes())),
    };
    [table.with_file_name(format!("{prefix}-{name}")), inside]
}
