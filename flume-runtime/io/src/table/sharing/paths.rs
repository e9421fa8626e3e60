//! Where a table's hidden files go.

use std::path::{Path, PathBuf};

/// The hidden names of a table whose own name is as long as this have a checksum instead.
pub(super) const LONG_NAME: usize = 200;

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
