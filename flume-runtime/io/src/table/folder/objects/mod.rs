//! Publishes on an object store, which has no rename.
//!
//! Every file is staged at its final path, and appears whole when it is completed. Markers tell
//! Flume's readers about a directory whose uploads are only partly completed.

mod partitions;
pub(in crate::table) mod uploads;
mod whole;

use std::io;
use std::path::Path;

use self::partitions::PartitionWrite;
use self::uploads::Uploads;
use self::whole::{DirectoryWrite, FileWrite};
use super::publisher::Publisher;
use crate::sink::target::{Mode, OutputKind, PieceLocation, Target};

/// Also tells `target` where its pieces wait.
pub(super) fn publisher(target: &mut Target, place: &Path) -> io::Result<Box<dyn Publisher>> {
    let folder = match target.kind {
        // Above a bucket there is only the scheme.
        OutputKind::File => place.parent().filter(|folder| folder.iter().count() > 1),
        _ => Some(place),
    };
    let folder = folder.ok_or_else(|| io::Error::other("it names no object"))?;
    let uploads = Uploads::start(place, folder, target.run)?;
    let (place, staging) = (place.to_owned(), uploads.staging.clone());
    target.piece_location = PieceLocation::Store { place, staging };
    Ok(match (target.kind, target.mode) {
        (OutputKind::File, _) => Box::new(FileWrite { uploads, copies: None }),
        (_, Mode::Plain | Mode::Overwrite) => Box::new(DirectoryWrite::new(uploads)),
        (_, mode) => Box::new(PartitionWrite::new(uploads, mode, target.run)),
    })
}
