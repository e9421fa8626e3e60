//! `.shards(n)`: cuts each folder's chunks into `n` runs of about the same number of rows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use super::format::{Piece, concatenate};
use flume_core::parallel::try_each;

/// Parts end only where chunks do, so a part is made of at least this many if it has the rows.
const CHUNKS_IN_A_SHARD: u64 = 16;

/// The most rows that a folder's next chunk may have. The total is not known until the end, so
/// chunks start at one row and grow with the rows so far.
pub(super) fn chunk_rows(rows_so_far: u64, shards: u64) -> u64 {
    if shards == 1 { u64::MAX } else { (rows_so_far / shards / CHUNKS_IN_A_SHARD).max(1) }
}

/// Replaces unfinished pieces by `shards` others for each folder, in `scratch`. Order is kept.
pub(crate) fn recut(
    pieces: Vec<Piece>,
    shards: u64,
    scratch: &Path,
    threads: usize,
) -> io::Result<Vec<Piece>> {
    let mut by_folder = BTreeMap::<_, Vec<Piece>>::new();
    pieces.into_iter().for_each(|p| by_folder.entry(p.folder.clone()).or_default().push(p));
    let mut cut = Vec::new();
    for (folder, mut pieces) in by_folder {
        if shards == 1 && pieces.len() == 1 {
            cut.append(&mut pieces);
            continue;
        }
        let (header, first) = (pieces[0].header()?, cut.len());
        cut.extend((first..first + shards as usize).map(|index| Piece {
            folder: folder.clone(),
            path: scratch.join(format!("shard-{index}")),
            header_len: header.len() as u64,
            ..Piece::default()
        }));
        let divided = divide(&pieces, shards).into_iter().zip(&mut cut[first..]);
        try_each(divided, threads, |(ranges, shard)| {
            let ranges = ranges.into_iter().map(|(index, range)| (&pieces[index], range));
            shard.len = concatenate(&header, ranges, &shard.path)?;
            io::Result::Ok(())
        })?;
        try_each(&pieces, threads, |piece| fs::remove_file(&piece.path))?;
    }
    Ok(cut)
}

/// For each shard, the indexes of the pieces that it takes bytes from, and those bytes.
fn divide(pieces: &[Piece], shards: u64) -> Vec<Vec<(usize, Range<u64>)>> {
    let total: u64 = pieces.iter().flat_map(|piece| &piece.chunks).map(|&(_, rows)| rows).sum();
    let (mut divided, mut rows_before) =
        (vec![Vec::<(usize, Range<u64>)>::new(); shards as usize], 0);
    for (index, piece) in pieces.iter().enumerate() {
        let mut start = piece.header_len;
        for &(len, rows) in &piece.chunks {
            let middle = u128::from(rows_before + rows / 2);
            let ranges = &mut divided[(middle * u128::from(shards) / u128::from(total)) as usize];
            match ranges.last_mut() {
                Some((last, range)) if *last == index => range.end += len,
                _ => ranges.push((index, start..start + len)),
            }
            (start, rows_before) = (start + len, rows_before + rows);
        }
    }
    divided
}
