//! Azure's Blob Storage, where it differs from the other services with buckets.

mod blocks;
mod container;
mod settings;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flume_core::parallel::try_each;
use flume_io::store::access::InputFile;
use flume_io::store::folder::{Entry, EntryKind, Names};
use flume_io::store::location::child;
use flume_io::store::{IfExists, OpenFile, Store, StoreSettings, Upload};

use self::container::Container;
use self::settings::Address;
pub(crate) use self::settings::VARIABLES;
use crate::buckets::service::{DELETIONS, Provider, Service, key_of};

/// How often a copy that the server has not finished is asked after.
const COPY_POLL: Duration = Duration::from_millis(500);

pub(crate) struct Azure(Service<Container>);

pub(crate) static STORE: Azure = Azure(Service::new(Provider {
    connect: Container::connect,
    share: |_| Ok(()),
    keys_per_deletion: 1,
}));

/// Hadoop's driver marks a folder with an empty blob of the same name.
fn may_mark_a_folder(entry: &Entry) -> bool {
    matches!(&entry.kind, EntryKind::Object(blob) if blob.len == 0)
}

/// Listings give tags without the quotes that other answers have.
fn quote_tag(entry: &mut Entry) {
    if let EntryKind::Object(blob) = &mut entry.kind {
        blob.tag = blob.tag.as_ref().map(|tag| format!("\"{}\"", tag.trim_matches('"')));
    }
}

impl Store for Azure {
    fn find(&self, path: &Path) -> io::Result<Option<Entry>> {
        let entry = self.0.find(path)?;
        if entry.as_ref().is_some_and(may_mark_a_folder)
            && !self.0.list(path, Names::ALL)?.is_empty()
        {
            return Ok(Some(Entry::new(path.to_owned(), EntryKind::Folder)));
        }
        Ok(entry)
    }

    fn list(&self, folder: &Path, names: Names<'_>) -> io::Result<Vec<Entry>> {
        let mut entries = self.0.list(folder, names)?;
        // The library leaves out the blob whose whole name is the prefix.
        if !names.start().is_empty() {
            entries.extend(self.0.find_object(&child(folder, names.start()))?);
        }
        let folders = entries.iter().filter(|entry| entry.is_folder());
        let folders: HashSet<_> = folders.map(|entry| entry.path.clone()).collect();
        entries.retain(|entry| !may_mark_a_folder(entry) || !folders.contains(&entry.path));
        entries.iter_mut().for_each(quote_tag);
        Ok(entries)
    }

    fn open(&self, file: &InputFile) -> io::Result<Box<dyn OpenFile>> {
        self.0.open(file)
    }

    fn stage(&self, source: &Path, path: &Path) -> io::Result<Upload> {
        let ids = self.0.bucket_of(path)?.stage_blocks(source, &key_of(path)?)?;
        Ok(Upload { path: path.to_owned(), ids })
    }

    fn complete(&self, Upload { path, ids }: &Upload) -> io::Result<Option<String>> {
        self.0.bucket_of(path)?.commit_blocks(&key_of(path)?, ids)
    }

    /// No request discards blocks and spares their blob. See [`blocks`].
    fn abort(&self, _: &Upload) -> io::Result<()> {
        Ok(())
    }

    fn put(&self, path: &Path, contents: &[u8], if_exists: IfExists) -> io::Result<()> {
        self.0.put(path, contents, if_exists)
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.0.copy(from, to)?;
        let (container, key) = (self.0.bucket_of(to)?, key_of(to)?);
        while !container.request(|| container.quick.is_copied(&key))? {
            std::thread::sleep(COPY_POLL);
        }
        Ok(())
    }

    fn delete(&self, paths: &[PathBuf]) -> io::Result<()> {
        try_each(paths, DELETIONS, |path| {
            let (container, key) = (self.0.bucket_of(path)?, key_of(path)?);
            container.request(|| container.quick.delete_blob(&key))
        })
    }

    fn usual_bucket_name(&self, bucket: &str) -> String {
        Address::usual_name(&StoreSettings::current(), bucket)
    }
}
