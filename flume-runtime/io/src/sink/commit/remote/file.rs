//! One object, which its upload replaces in a single step.

use std::io;

use super::{Steps, Uploads};

#[derive(Default)]
pub(super) struct RemoteFile {
    /// The old object's key with its copy's, if there is an old object. `None` if it is too large.
    copies: Option<Vec<(String, String)>>,
}

impl Steps for RemoteFile {
    fn prepare(&mut self, uploads: &Uploads, _: bool) -> io::Result<()> {
        self.copies = uploads.back_up(uploads.bucket.find(&uploads.place.key)?.as_slice())?;
        Ok(())
    }

    fn publish(&mut self, uploads: &mut Uploads) -> io::Result<()> {
        uploads.complete(|_| true)
    }

    fn settle(&mut self, _: &mut Uploads) -> io::Result<()> {
        Ok(())
    }

    fn roll_back(&mut self, uploads: &Uploads) -> io::Result<()> {
        match self.copies.as_deref() {
            None => Err(io::Error::other("the old object was too large to keep a copy of")),
            Some([]) => uploads.bucket.delete(uploads.keys()),
            Some(copies) => uploads.restore(copies),
        }
    }
}
