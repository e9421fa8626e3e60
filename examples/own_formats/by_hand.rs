//! The same jobs with rayon, streaming so that they hold about as little as Flume does.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::hash::{BuildHasherDefault, Hasher};
use std::io::{self, BufRead, BufReader, BufWriter};
use std::path::Path;

use rayon::prelude::*;

use crate::SHARDS;
use crate::data::{kmers, read_record, write_record};

const BUFFER: usize = 128 << 10;

/// One multiplication, as the quick hashers of crates take for a number.
#[derive(Default)]
struct Folded(u64);

impl Hasher for Folded {
    fn write(&mut self, _: &[u8]) {
        unreachable!("the keys are numbers");
    }

    fn write_u64(&mut self, key: u64) {
        let product = u128::from(key) * 0x9E37_79B9_7F4A_7C15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

type Counts = HashMap<u64, u64, BuildHasherDefault<Folded>>;

pub fn kmer_spectrum(reads: &Path) -> io::Result<BTreeMap<u64, u64>> {
    let mut bases = BufReader::with_capacity(BUFFER, File::open(reads)?).lines().skip(1).step_by(4);
    let batches = std::iter::from_fn(|| {
        let batch: io::Result<Vec<_>> = bases.by_ref().take(1024).collect();
        batch.map(|batch| (!batch.is_empty()).then_some(batch)).transpose()
    });
    let counts = batches
        .par_bridge()
        .try_fold(Counts::default, |mut counts, batch| {
            batch?
                .iter()
                .flat_map(|read| kmers(read))
                .for_each(|kmer| *counts.entry(kmer).or_default() += 1);
            io::Result::Ok(counts)
        })
        .try_reduce(Counts::default, |mut all, part| {
            part.into_iter().for_each(|(kmer, count)| *all.entry(kmer).or_default() += count);
            Ok(all)
        })?;
    let mut spectrum = BTreeMap::new();
    counts.into_values().for_each(|count| *spectrum.entry(count).or_default() += 1);
    Ok(spectrum)
}

/// Each shard takes whole files, which are all of one size here. It is synced, as Flume's outputs are.
pub fn reshard(input: &Path, output: &Path) -> io::Result<()> {
    fs::create_dir_all(output)?;
    let files =
        fs::read_dir(input)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.par_chunks(files.len().div_ceil(SHARDS)).enumerate().try_for_each(|(shard, files)| {
        let shard = File::create(output.join(format!("part-{shard:05}.bin")))?;
        let (mut out, mut record) = (BufWriter::with_capacity(BUFFER, shard), Vec::new());
        for file in files {
            let mut input = BufReader::with_capacity(BUFFER, File::open(file)?);
            while read_record(&mut input, &mut record)? {
                write_record(&mut out, &record)?;
            }
        }
        out.into_inner()?.sync_all()
    })
}
