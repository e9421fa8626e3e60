//! What a store's folders hold.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use flume_core::Result;

use super::access::{Download, InputFile, unreadable};

/// A file or a folder.
pub struct Entry {
    /// It starts with the path that was listed, as that was spelled.
    pub path: PathBuf,
    /// Which of the two it is. A link counts as what it leads to.
    pub kind: EntryKind,
    /// Whether a listing found a link, a pipe or a device.
    pub(crate) is_special: bool,
    pub(super) download: Option<Download>,
}

/// What an [`Entry`] is.
pub enum EntryKind {
    /// On an object store, what the keys of some objects start with.
    Folder,
    /// Its size is not asked for until it is wanted.
    LocalFile,
    /// A file of an object store.
    Object(Object),
}

/// What an object store says of a file.
pub struct Object {
    /// Its size in bytes.
    pub len: u64,
    /// Changes when its bytes do.
    pub tag: Option<String>,
    /// Seconds since 1970.
    pub modified: i64,
}

/// The entries that a caller needs. It may be given others too.
#[derive(Clone, Copy)]
pub enum Names<'a> {
    /// Those whose names start with this.
    StartingWith(&'a str),
    /// The one of this name.
    Exactly(&'a str),
    /// All. In place of a folder, a store may give all the files below it.
    AtAnyDepth,
}

impl<'a> Names<'a> {
    /// Every entry of the folder itself.
    pub const ALL: Self = Self::StartingWith("");

    /// What all these names start with.
    pub fn start(self) -> &'a str {
        match self {
            Self::StartingWith(start) | Self::Exactly(start) => start,
            Self::AtAnyDepth => "",
        }
    }
}

impl Entry {
    /// A plain file or folder.
    pub fn new(path: PathBuf, kind: EntryKind) -> Self {
        Self { path, kind, is_special: false, download: None }
    }

    /// Keeps the copy that a store had to make to learn a file's size and version.
    #[must_use]
    pub fn with_download(self, download: Download) -> Self {
        Self { download: Some(download), ..self }
    }

    /// The last step of its path.
    pub fn name(&self) -> Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    /// Whether it may hold other entries.
    pub fn is_folder(&self) -> bool {
        matches!(self.kind, EntryKind::Folder)
    }

    pub(crate) fn object(&self) -> Option<&Object> {
        if let EntryKind::Object(object) = &self.kind { Some(object) } else { None }
    }

    /// The file, to be read at the version that it has now.
    pub fn into_file(self) -> Result<InputFile> {
        if let EntryKind::Object(Object { len, tag, modified }) = self.kind {
            let mut file =
                InputFile::new(self.path, len, tag.or_else(|| Some(modified.to_string())));
            file.download = self.download;
            return Ok(file);
        }
        let metadata = fs::metadata(&self.path).map_err(|cause| unreadable(&self.path, cause))?;
        InputFile::local(self.path, &metadata)
    }
}

/// What is at `path`, if anything.
pub fn find(path: &Path) -> Result<Option<Entry>> {
    super::of(path).find(path).map_err(|cause| unreadable(path, cause))
}
