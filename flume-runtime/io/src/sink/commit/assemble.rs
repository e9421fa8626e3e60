//! Decides which pieces become which files.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::destination::part_name;
use crate::sink::pieces::Piece;
use crate::sink::target::{Format, Target};

/// Makes one file at `path` of all the pieces, of which there may be none.
pub(super) fn join(target: &Target, pieces: &[Piece], path: &Path) -> io::Result<()> {
    match (&target.format, pieces) {
        (_, [only]) => fs::rename(&only.path, path),
        (Format::Text { empty }, []) => fs::write(path, empty),
        (Format::Text { .. }, _) => concatenate(pieces, path),
        #[cfg(feature = "parquet")]
        (Format::Parquet(settings), _) => {
            crate::formats::parquet::write::join(settings, pieces, path)
        }
    }
}

fn concatenate(pieces: &[Piece], path: &Path) -> io::Result<()> {
    let mut joined = File::create_new(path)?;
    let mut first_header = None;
    for piece in pieces {
        let mut file = File::open(&piece.path)?;
        let mut header = vec![0; piece.body as usize];
        file.read_exact(&mut header)?;
        match &first_header {
            None => io::Write::write_all(&mut joined, first_header.insert(header))?,
            Some(first) if *first == header => {}
            Some(_) => return Err(io::Error::other("two tasks wrote different columns")),
        }
        if io::copy(&mut file, &mut joined)? != piece.len - piece.body {
            return Err(io::Error::other("a task's file is not as long as the task said"));
        }
        fs::remove_file(&piece.path)?;
    }
    Ok(())
}

/// The path of each piece within a directory output. Parts are numbered in each folder.
pub(super) fn part_paths(target: &Target, pieces: &[Piece]) -> Vec<String> {
    let mut counts = HashMap::new();
    let paths = pieces.iter().map(|Piece { folder, .. }| {
        let count = counts.entry(folder).or_insert(0);
        let name = part_name(*count, &target.extension);
        *count += 1;
        if folder.is_empty() { name } else { format!("{folder}/{name}") }
    });
    paths.collect()
}
