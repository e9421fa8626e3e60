//! The two formats, and a gigabyte of each.

use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, Write};
use std::path::Path;

const K: usize = 21;
const GENOME: usize = 500_000;
const READ: usize = 150;
const BYTES: usize = 1_000_000_000;
const FILES: usize = 16;

/// Each run of `K` bases, at two bits for each.
pub fn kmers(bases: &str) -> impl Iterator<Item = u64> {
    let packed = bases.bytes().scan(0, |kmer, base| {
        *kmer = (*kmer << 2 | u64::from(base >> 1 & 3)) & ((1 << (2 * K)) - 1);
        Some(*kmer)
    });
    packed.skip(K - 1)
}

/// Says whether there was another record.
pub fn read_record(input: &mut (impl BufRead + ?Sized), record: &mut Vec<u8>) -> io::Result<bool> {
    if input.fill_buf()?.is_empty() {
        return Ok(false);
    }
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    record.resize(u32::from_le_bytes(length) as usize, 0);
    input.read_exact(record).map(|()| true)
}

pub fn write_record(out: &mut (impl Write + ?Sized), record: &[u8]) -> io::Result<()> {
    out.write_all(&(record.len() as u32).to_le_bytes())?;
    out.write_all(record)
}

pub fn generate(reads: &Path, records: &Path) -> io::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    fs::create_dir_all(records)?;
    let genome: String = (0..GENOME).map(|_| ['A', 'C', 'G', 'T'][random.usize(..4)]).collect();
    let mut out = BufWriter::new(File::create(reads)?);
    for number in 0..BYTES / (2 * READ + 20) {
        // A line of qualities may start with `@` too.
        let (start, quality) = (random.usize(..GENOME - READ), "@I".repeat(READ / 2));
        writeln!(out, "@read{number:010}\n{}\n+\n{quality}", &genome[start..][..READ])?;
    }
    out.flush()?;
    let mut noise = vec![0; 1 << 20];
    random.fill(&mut noise);
    for file in 0..FILES {
        let mut out = BufWriter::new(File::create(records.join(format!("{file:02}.bin")))?);
        for _ in 0..BYTES / FILES / 504 {
            let start = random.usize(..noise.len() - 1000);
            write_record(&mut out, &noise[start..][..random.usize(..1000)])?;
        }
        out.flush()?;
    }
    Ok(())
}
