//! Which folders of a table a write is about.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::sink::named_partitions::NamedPartitions;
use crate::sink::names::{folder_in, relative};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Extent {
    All,
    Folders(BTreeSet<String>),
    Named(NamedPartitions),
}

impl Extent {
    /// Whether all that is in `folder` is in it.
    fn contains(&self, folder: &str) -> bool {
        match self {
            Self::All => true,
            Self::Folders(folders) => {
                let ends = folder.match_indices('/').map(|(end, _)| end).chain([0, folder.len()]);
                ends.into_iter().any(|end| folders.contains(&folder[..end]))
            }
            Self::Named(named) => named.contains(folder),
        }
    }

    /// Whether some of what may be in `folder` is in it.
    fn touches(&self, folder: &str) -> bool {
        match self {
            Self::All => true,
            Self::Folders(folders) => {
                self.contains(folder)
                    || folders.iter().any(|own| Path::new(own).starts_with(folder))
            }
            Self::Named(named) => named.may_be_in(folder),
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folders(folders), other) | (other, Self::Folders(folders)) => {
                folders.iter().any(|folder| other.touches(folder))
            }
            (Self::Named(one), Self::Named(other)) => one.overlaps(other),
            _ => true,
        }
    }
}

/// What one output does to the file or the directory at `place`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WriteScope {
    pub(crate) place: PathBuf,
    pub(crate) extent: Extent,
    pub(crate) is_append: bool,
}

impl WriteScope {
    pub(crate) fn replaces(&self, file: &Path) -> bool {
        let folder = folder_in(file, &self.place);
        !self.is_append && folder.is_some_and(|folder| self.extent.contains(&folder))
    }

    /// Whether the result depends on which of the two comes first.
    pub(crate) fn clashes(&self, other: &Self) -> bool {
        let below = |outer: &Self, inner: &Self| {
            relative(&inner.place, &outer.place).is_some_and(|path| outer.extent.touches(&path))
        };
        !(self.is_append && other.is_append)
            && match self.place == other.place {
                true => self.extent.overlaps(&other.extent),
                false => below(self, other) || below(other, self),
            }
    }
}
