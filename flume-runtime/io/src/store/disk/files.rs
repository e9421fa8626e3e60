//! Syncs local files, and tells where they are and who may use them.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::Path;

use super::mounts;
pub(crate) use crate::store::version::identity;
use flume_core::parallel::try_each;

const SYNC_THREADS: usize = 16;

/// Waits until these files and directories are on the disk.
pub(crate) fn sync_all(paths: impl IntoIterator<Item: AsRef<Path> + Send>) -> io::Result<()> {
    let paths = Vec::from_iter(paths);
    let threads = if paths.len() <= SYNC_THREADS { 1 } else { SYNC_THREADS };
    try_each(paths, threads, |path| sync(path.as_ref()))
}

fn sync(path: &Path) -> io::Result<()> {
    if cfg!(windows) && path.is_dir() {
        return Ok(());
    }
    match File::options().read(true).write(cfg!(windows)).open(path)?.sync_all() {
        // Some network file systems cannot sync a directory.
        Err(cause) if is_unsupported(&cause) && path.is_dir() => Ok(()),
        synced => synced,
    }
}

pub(crate) fn is_unsupported(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
}

pub(crate) fn is_mount_point(directory: &Path) -> bool {
    let device = |path: &Path| fs::metadata(path).ok().map(|found| identity(&found).0);
    let differs = |parent: &Path| device(directory).is_some_and(|own| Some(own) != device(parent));
    directory.parent().is_none_or(differs) || mounts::is_mounted(directory)
}

/// Whether a directory is a mount point or holds the working directory.
pub(crate) fn must_stay_in_place(directory: &Path) -> bool {
    is_mount_point(directory)
        || std::env::current_dir().is_ok_and(|working| working.starts_with(directory))
}

/// Makes directories that only their owner may enter. Unlike a later change of mode, this keeps
/// what they pass on from their parents: the group and the default access list.
#[cfg_attr(not(unix), allow(unused_mut))]
pub(crate) fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// Lets only its owner into a directory, and lets the owner change it.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(crate) fn make_private(directory: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(directory, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Gives `path` the owner, group and mode that `model` describes.
pub(crate) fn copy_access(model: &fs::Metadata, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        std::os::unix::fs::chown(path, Some(model.uid()), Some(model.gid()))?;
    }
    fs::set_permissions(path, model.permissions())
}

/// The attribute that names the users and groups that may use a file, beyond those of its mode.
#[cfg(unix)]
pub(crate) const OWN_ACCESS_LIST: &str = "system.posix_acl_access";
/// The list that a directory gives to what is created in it.
#[cfg(unix)]
pub(crate) const DEFAULT_ACCESS_LIST: &str = "system.posix_acl_default";
