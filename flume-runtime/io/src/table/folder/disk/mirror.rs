//! Makes many additions to a table appear in one step.
//!
//! The lowest folder that holds them all is mirrored with hard links, the additions are moved into
//! the mirror, and the mirror is exchanged for the folder. No old file is copied or changed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::sink::names::is_hidden_folder;
use crate::store::disk::files::{copy_access, must_stay_in_place, sync_all};
use crate::store::disk::mounts::is_in_lower_layer;
use crate::store::disk::system::has_access_list;
use crate::table::sharing::journal::Change;

/// The one change that does all the `additions`, or `None` if their folder cannot be mirrored.
pub(super) fn combine(additions: &[Change], work: &Path) -> io::Result<Option<Change>> {
    let holds_all = |folder: &&Path| additions.iter().all(|new| new.place.starts_with(folder));
    let Some(folder) = additions[0].place.ancestors().find(holds_all) else { return Ok(None) };
    let (mirror, mut made) = (work.join("mirror"), Vec::new());
    if must_stay_in_place(folder)
        || is_in_lower_layer(folder, work)
        || link_tree(folder, &mirror, &mut made).is_err()
    {
        return Ok(None);
    }
    for addition in additions {
        let path = addition.place.strip_prefix(folder).expect("the folder holds them all");
        fs::rename(addition.new.as_ref().expect("an append removes nothing"), mirror.join(path))?;
    }
    sync_all(made)?;
    Ok(Some(Change { new: Some(mirror), place: folder.to_owned() }))
}

/// After the swap, keeps what another program added to the folder while it was being mirrored.
pub(super) fn keep_added_meanwhile(old: &Path, place: &Path) {
    let _ = link_tree(old, place, &mut Vec::new());
}

/// Links all that is below `from` and missing below `to`, and adds the new folders to `made`.
/// It fails if the mirror would differ from the original in who may use it, or where it leads.
fn link_tree(from: &Path, to: &Path, made: &mut Vec<PathBuf>) -> io::Result<()> {
    let is_new = !to.exists();
    if is_new {
        fs::create_dir(to)?;
        made.push(to.to_owned());
    }
    if has_access_list(from)? || has_access_list(to)? || must_stay_in_place(from) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, name) = (entry.file_type()?, entry.file_name());
        // A hidden folder is where another writer is at work.
        if kind.is_symlink() || kind.is_dir() && is_hidden_folder(&name.to_string_lossy()) {
            return Err(io::ErrorKind::Unsupported.into());
        } else if kind.is_dir() {
            link_tree(&entry.path(), &to.join(name), made)?;
        } else if is_new || !to.join(&name).exists() {
            fs::hard_link(entry.path(), to.join(name))?;
        }
    }
    if is_new { copy_access(&fs::metadata(from)?, to) } else { Ok(()) }
}
