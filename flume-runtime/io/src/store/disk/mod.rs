//! The local disk as a [`Store`], and the system calls by which folders on it are swapped.

pub(crate) mod files;
mod input;
pub(crate) mod mounts;
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), path = "linux.rs")]
pub(crate) mod system;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use self::files::sync_all;
use self::input::LocalFile;
use super::access::InputFile;
use super::folder::{Entry, EntryKind, Names};
use super::version::inode;
use super::{IfExists, OpenFile, Store, Upload};

const MAX_ATTEMPTS: usize = 10;

pub(super) struct Disk;

impl Store for Disk {
    fn find(&self, path: &Path) -> io::Result<Option<Entry>> {
        let found = fs::metadata(or_current(path));
        or_absent(found.map(|found| Some(Entry::new(path.to_owned(), kind(found.is_dir())))))
    }

    fn list(&self, folder: &Path, names: Names<'_>) -> io::Result<Vec<Entry>> {
        if let Names::Exactly(name) = names {
            return self.find(&folder.join(name)).map(Vec::from_iter);
        }
        let entry = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let (path, own) = (folder.join(entry.file_name()), entry.file_type()?);
            let kind = kind(own.is_dir() || own.is_symlink() && path.is_dir());
            Ok(Entry { is_special: !own.is_dir() && !own.is_file(), ..Entry::new(path, kind) })
        };
        // A commit swaps a folder for a new one and then empties the old, perhaps while it is listed.
        let identity = || fs::metadata(or_current(folder)).ok().as_ref().and_then(inode);
        for _ in 0..MAX_ATTEMPTS {
            let before = identity();
            let listed = fs::read_dir(or_current(folder)).and_then(|all| all.map(entry).collect());
            if identity() == before {
                return or_absent(listed);
            }
        }
        Err(io::Error::other("it is replaced each time that it is listed"))
    }

    fn open(&self, file: &InputFile) -> io::Result<Box<dyn OpenFile>> {
        Ok(Box::new(LocalFile::open(file)?))
    }

    fn stage(&self, source: &Path, path: &Path) -> io::Result<Upload> {
        let hidden = write_beside(path, File::open(source)?)?.keep()?;
        let name = hidden.file_name().unwrap_or_default().display().to_string();
        Ok(Upload { path: path.to_owned(), ids: vec![name] })
    }

    fn complete(&self, upload: &Upload) -> io::Result<Option<String>> {
        fs::rename(hidden_file(upload), &upload.path)?;
        sync_all([folder_of(&upload.path)]).map(|()| None)
    }

    fn abort(&self, upload: &Upload) -> io::Result<()> {
        self.delete(&[hidden_file(upload)])
    }

    fn put(&self, path: &Path, contents: &[u8], if_exists: IfExists) -> io::Result<()> {
        match if_exists {
            IfExists::Replace => write_beside(path, contents)?.persist(path)?,
            IfExists::Fail => write_beside(path, contents)?.persist_noclobber(path)?,
        }
        sync_all([folder_of(path)])
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.complete(&self.stage(from, to)?).map(drop)
    }

    fn delete(&self, paths: &[PathBuf]) -> io::Result<()> {
        paths.iter().try_for_each(|path| or_absent(fs::remove_file(path)))
    }
}

/// Writes a hidden file in the folder of `path`, and syncs it and the folders made for it.
fn write_beside(path: &Path, mut contents: impl Read) -> io::Result<TempPath> {
    let folder = folder_of(path);
    let missing = folder.ancestors().take_while(|at| !or_current(at).exists()).count();
    fs::create_dir_all(folder)?;
    let create = |path: &Path| File::create_new(path);
    let mut hidden = tempfile::Builder::new().prefix(".flume-upload-").make_in(folder, create)?;
    io::copy(&mut contents, hidden.as_file_mut())?;
    sync_all(folder.ancestors().skip(1).take(missing).map(or_current).chain([hidden.path()]))?;
    Ok(hidden.into_temp_path())
}

fn hidden_file(upload: &Upload) -> PathBuf {
    upload.path.with_file_name(upload.ids.concat())
}

fn kind(is_folder: bool) -> EntryKind {
    if is_folder { EntryKind::Folder } else { EntryKind::LocalFile }
}

fn folder_of(path: &Path) -> &Path {
    or_current(path.parent().unwrap_or(path))
}

pub(crate) fn or_current(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// A glob may be too long for a file's name, or have characters that Windows forbids in one.
fn or_absent<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    let absent = [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::InvalidFilename];
    outcome.or_else(|cause| absent.contains(&cause.kind()).then(T::default).ok_or(cause))
}
