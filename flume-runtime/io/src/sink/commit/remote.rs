//! Publishes an object or a directory of them on S3, which has no rename.
//!
//! A file is a multipart upload, which appears whole when it is completed. A directory's parts
//! wait under hidden keys and are copied into place between two markers. Copies of the old
//! objects wait there too, for a rollback.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Publish;
use super::assemble::{join, part_paths};
use super::destination::{SUCCESS, foreign, is_part_name};
use super::staging::Stagings;
use crate::sink::pieces::{Piece, unique};
use crate::sink::target::{Layout, Target};
use crate::store::s3::{self, Bucket, INCOMPLETE, Object, Upload};

const STAGING: &str = ".flume-staging";

/// S3 has no lock that ends with its holder, so only age tells leftovers from a live run's objects.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// The largest object that S3 copies in one request.
const LARGEST_COPY: u64 = 5 << 30;

pub(super) struct RemoteOutput {
    bucket: Bucket,
    key: String,
    layout: Layout,
    staging: String,
    temp_dir: PathBuf,
    upload: Option<Upload>,
    /// Hidden keys, each with the key that it is to be copied to.
    new: Vec<(String, String)>,
    /// The old objects' keys, each with its hidden copy's unless it is too large for one.
    old: Vec<(String, Option<String>)>,
    has_begun: bool,
}

fn within(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

impl RemoteOutput {
    /// Also gives the `s3://` folder for what worker processes write.
    pub(super) fn new(
        bucket_name: &str,
        key: &str,
        layout: Layout,
        temp_dir: &Path,
    ) -> io::Result<(Self, PathBuf)> {
        let (bucket, key) = (Bucket::named(bucket_name)?, key.trim_matches('/'));
        let folder = match layout {
            Layout::File if key.is_empty() => return Err(io::Error::other("it names no object")),
            Layout::File => key.rsplit_once('/').map_or("", |(folder, _)| folder),
            _ => key,
        };
        let stagings = within(folder, STAGING);
        sweep(&bucket, &stagings)?;
        let staging = format!("{stagings}/{:016x}", unique());
        let url = format!("s3://{bucket_name}/{staging}").into();
        let (key, temp_dir) = (key.to_owned(), temp_dir.to_owned());
        let output = Self {
            bucket,
            key,
            layout,
            staging,
            temp_dir,
            upload: None,
            new: vec![],
            old: vec![],
            has_begun: false,
        };
        output.replaced()?;
        // A job that may not write here should learn it now.
        output.bucket.put_empty(&within(&output.staging, "started"))?;
        Ok((output, url))
    }

    /// The objects that this output replaces, if it may.
    fn replaced(&self) -> io::Result<Vec<Object>> {
        if self.layout == Layout::File {
            return Ok(self.bucket.find(&self.key)?.into_iter().collect());
        }
        let mut objects = self.bucket.list(&self.key)?;
        let start = within(&self.key, "").len();
        objects.retain(|object| !object.key[start..].starts_with(STAGING));
        for path in objects.iter().map(|object| &object.key[start..]) {
            if path != SUCCESS
                && path != INCOMPLETE
                && !path.rsplit('/').next().is_some_and(is_part_name)
            {
                return Err(io::Error::other(foreign(path)));
            }
        }
        Ok(objects)
    }

    fn prepare_file(
        &mut self,
        target: &Target,
        mut pieces: Vec<Piece>,
        scratch: &Path,
    ) -> io::Result<()> {
        for (index, piece) in pieces.iter_mut().enumerate() {
            if let Some((_, key)) = s3::split(&piece.path) {
                let local = scratch.join(index.to_string());
                self.bucket.download(key, piece.len, &local)?;
                piece.path = local;
            }
        }
        let whole = scratch.join("whole");
        join(target, &pieces, &whole)?;
        self.upload = Some(self.bucket.send(&whole, &self.key)?);
        Ok(())
    }

    fn prepare_directory(
        &mut self,
        target: &Target,
        mut pieces: Vec<Piece>,
        scratch: &Path,
    ) -> io::Result<()> {
        if pieces.is_empty() && self.layout == Layout::Directory {
            let path = scratch.join("empty");
            join(target, &[], &path)?;
            pieces.push(Piece { folder: String::new(), path, body: 0, len: 0 });
        }
        send_pieces(&target.staging, &mut pieces)?;
        for (piece, path) in pieces.iter().zip(part_paths(target, &pieces)) {
            let (_, hidden) = s3::split(&piece.path).ok_or(io::ErrorKind::InvalidInput)?;
            self.new.push((hidden.to_owned(), within(&self.key, &path)));
        }
        Ok(())
    }

    /// Copies `parts` into the directory and removes the `others`. Meanwhile it has no
    /// `_SUCCESS`, and a marker that our readers refuse.
    fn replace_parts<'k>(
        &self,
        parts: &[(&'k str, &'k str)],
        others: impl Iterator<Item = &'k str>,
        marker: Option<&str>,
    ) -> io::Result<()> {
        let [success, incomplete] = [SUCCESS, INCOMPLETE].map(|name| within(&self.key, name));
        self.bucket.put_empty(&incomplete)?;
        self.bucket.delete([&success])?;
        let parts =
            || parts.iter().copied().filter(|&(_, key)| key != success && key != incomplete);
        self.bucket.copy(parts())?;
        let kept: BTreeSet<_> = parts().map(|(_, key)| key).chain([incomplete.as_str()]).collect();
        self.bucket.delete(others.filter(|key| !kept.contains(key)))?;
        match marker {
            Some(INCOMPLETE) => return Ok(()),
            Some(_) => self.bucket.put_empty(&success)?,
            None => {}
        }
        self.bucket.delete([incomplete])
    }
}

impl Publish for RemoteOutput {
    fn prepare(&mut self, target: &Target, pieces: Vec<Piece>) -> io::Result<()> {
        let mut stagings = Stagings::default();
        let scratch = stagings.private_within(&self.temp_dir)?;
        match self.layout {
            Layout::File => self.prepare_file(target, pieces, &scratch)?,
            _ => self.prepare_directory(target, pieces, &scratch)?,
        }
        for (index, Object { key, size, .. }) in self.replaced()?.into_iter().enumerate() {
            self.old.push((
                key,
                (size <= LARGEST_COPY).then(|| format!("{}/old-{index}", self.staging)),
            ));
        }
        self.bucket.copy(self.old.iter().filter_map(|(key, copy)| Some((&**key, copy.as_deref()?))))
    }

    fn publish(&mut self) -> io::Result<()> {
        self.has_begun = true;
        if let Some(upload) = &self.upload {
            return self.bucket.complete(upload).map(|()| self.upload = None);
        }
        let parts: Vec<_> = self.new.iter().map(|(hidden, key)| (&**hidden, &**key)).collect();
        self.replace_parts(&parts, self.old.iter().map(|(key, _)| &**key), Some(SUCCESS))
    }

    fn roll_back(&mut self) -> io::Result<()> {
        if !self.has_begun {
            return Ok(());
        }
        let copies = self.old.iter().map(|(key, copy)| Some((copy.as_deref()?, &**key)));
        let too_large = || io::Error::other("the old object was too large to keep a copy of");
        let copies = copies.collect::<Option<Vec<_>>>().ok_or_else(too_large)?;
        let had = |marker: &&str| self.old.iter().any(|(key, _)| *key == within(&self.key, marker));
        match self.layout {
            Layout::File if copies.is_empty() => self.bucket.delete([&self.key]),
            Layout::File => self.bucket.copy(copies.into_iter()),
            _ => {
                let marker = [INCOMPLETE, SUCCESS].into_iter().find(had);
                self.replace_parts(&copies, self.new.iter().map(|(_, key)| &**key), marker)
            }
        }
    }
}

impl Drop for RemoteOutput {
    fn drop(&mut self) {
        self.upload.iter().for_each(|upload| self.bucket.abort(upload));
        if let Ok(hidden) = self.bucket.list(&self.staging) {
            let _ = self.bucket.delete(hidden.into_iter().map(|object| object.key));
        }
    }
}

/// Moves the pieces that are on this machine to the `s3://` folder `staging`.
pub(crate) fn send_pieces(staging: &Path, pieces: &mut [Piece]) -> io::Result<()> {
    let (bucket, folder) = s3::split(staging).ok_or(io::ErrorKind::InvalidInput)?;
    let (attempt, mut files) = (unique(), Vec::new());
    for (index, piece) in pieces.iter_mut().filter(|p| s3::split(&p.path).is_none()).enumerate() {
        let key = format!("{folder}/{attempt:016x}-{index}");
        files
            .push((std::mem::replace(&mut piece.path, format!("s3://{bucket}/{key}").into()), key));
    }
    Bucket::named(bucket)?.put_files(files)
}

fn sweep(bucket: &Bucket, stagings: &str) -> io::Result<()> {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let cutoff = since_1970.saturating_sub(ABANDONED_AFTER).as_secs().cast_signed();
    let hidden = bucket.list(stagings)?;
    let run = |object: &Object| object.key.rsplit_once('/').map(|(run, _)| run.to_owned());
    let live: BTreeSet<_> = hidden.iter().filter(|o| o.modified > cutoff).map(run).collect();
    bucket.delete(hidden.iter().filter(|object| !live.contains(&run(object))).map(|o| &o.key))
}
