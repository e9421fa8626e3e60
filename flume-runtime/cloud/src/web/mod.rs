//! The files of web servers, as a [`Store`] that can only be read.
//!
//! `object_store`'s own client is for WebDAV, and needs ranges, `HEAD` and a length. Here every
//! request is a `GET`, which is also all that a presigned address allows.

mod download;
mod ranges;
mod request;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use flume_core::lock;
use flume_io::store::access::InputFile;
use flume_io::store::folder::{Entry, EntryKind, Names, Object};
use flume_io::store::{IfExists, OpenFile, Store, Upload};
use reqwest::StatusCode;

use self::download::{Download, VERSION_PREFIX};
use self::request::{Address, header};
use crate::input::{OpenObject, REPLACED};
use crate::runtime::{Outcome, failure};

const READ_ONLY: &str = "a web address can only be read";
const NO_FOLDERS: &str = "a web server has no folders or globs; give the address of each file";

pub(crate) struct Web;

fn read_only<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, READ_ONLY))
}

/// Asks for one byte, and takes the whole file unless the answer shows that ranges are safe.
async fn probe(address: &Address, path: &Path) -> Outcome<Option<Entry>> {
    let entry = |len, version: &str| {
        let object = Object { len, tag: Some(version.to_owned()), modified: 0 };
        Entry::new(path.to_owned(), EntryKind::Object(object))
    };
    let mut response = address.get(Some([0, 0])).await?;
    if response.status() == StatusCode::NOT_FOUND {
        let is_pattern = address.path().contains(['*', '[']) || address.path().contains("%7B");
        return if is_pattern { Err(failure(NO_FOLDERS)) } else { Ok(None) };
    }
    let is_page = header(&response, "content-type").is_some_and(|it| it.starts_with("text/html"));
    if is_page && response.url().path().ends_with('/') {
        return Err(failure(NO_FOLDERS));
    }
    if let Some(((_, len), version)) =
        ranges::start_and_len(&response).zip(ranges::version(&response))
    {
        return Ok(Some(entry(len, version)));
    }
    if response.status() != StatusCode::OK {
        response = address.get(None).await?;
    }
    let download = Download::of(response).await?;
    Ok(Some(entry(download.len, &download.version).with_download(Arc::new(download))))
}

/// The copy that was made when `file` was listed. A worker process makes its own, and keeps the last
/// for its next splits.
fn download_of(file: &InputFile, version: &str) -> io::Result<Arc<Download>> {
    static LAST: Mutex<Option<Arc<Download>>> = Mutex::new(None);
    if let Some(listed) = file.download.clone().and_then(|it| it.downcast().ok()) {
        return Ok(listed);
    }
    let mut last = lock(&LAST);
    last.take_if(|download| download.version != version);
    if let Some(download) = &*last {
        return Ok(Arc::clone(download));
    }
    let address = Address::of(&file.path)?;
    let download = address.run(|| async { Download::of(address.get(None).await?).await })?;
    if download.version != version {
        return Err(io::Error::other(REPLACED));
    }
    Ok(Arc::clone(last.insert(download.into())))
}

impl Store for Web {
    fn find(&self, path: &Path) -> io::Result<Option<Entry>> {
        let address = Address::of(path)?;
        address.run(|| probe(&address, path))
    }

    fn list(&self, _: &Path, _: Names<'_>) -> io::Result<Vec<Entry>> {
        Err(io::Error::new(io::ErrorKind::Unsupported, format!("{READ_ONLY}, and {NO_FOLDERS}")))
    }

    fn open(&self, file: &InputFile) -> io::Result<Box<dyn OpenFile>> {
        let (version, len) = (file.version.clone().ok_or(io::ErrorKind::InvalidInput)?, file.len);
        if version.starts_with(VERSION_PREFIX) {
            let download = download_of(file, &version)?;
            return Ok(OpenObject::boxed(len, move |range| download.read(range.start, range.end)));
        }
        let address = Address::of(&file.path)?;
        Ok(OpenObject::boxed(len, move |range| {
            address.run(|| ranges::fetch(&address, &version, len, range.clone()))
        }))
    }

    fn stage(&self, _: &Path, _: &Path) -> io::Result<Upload> {
        read_only()
    }

    fn complete(&self, _: &Upload) -> io::Result<Option<String>> {
        read_only()
    }

    fn abort(&self, _: &Upload) -> io::Result<()> {
        read_only()
    }

    fn put(&self, _: &Path, _: &[u8], _: IfExists) -> io::Result<()> {
        read_only()
    }

    fn copy(&self, _: &Path, _: &Path) -> io::Result<()> {
        read_only()
    }

    fn delete(&self, _: &[PathBuf]) -> io::Result<()> {
        read_only()
    }
}
