//! The jobs, in Flume.

use std::collections::BTreeMap;
use std::path::Path;

use flume_runtime::{Counter, pipeline};
use xxhash_rust::xxh3::xxh3_64;

use crate::SHARDS;
use crate::data::{kmers, read_record, write_record};

static WORDS: Counter = Counter::new("words");

pipeline! {
    /// How many k-mers occur once, twice, and so on.
    pub fn kmer_spectrum(reads: &Path) -> BTreeMap<u64, u64> {
        read_lines(reads)
            .lines_per_record(4)
            .flat_map(|read| kmers(read.lines().nth(1).unwrap_or_default()))
            .count()
            .values()
            .count()
            .collect()
    }

    fn records(input: &Path) -> PCollection<Vec<u8>> {
        read_with(input, |_, input, emit| {
            let mut record = Vec::new();
            while read_record(input, &mut record)? {
                emit(record.clone());
            }
            Ok(())
        })
    }

    pub fn reshard(input: &Path, output: &Path) {
        records(input).write_with(output, |out, record| write_record(out, record)).shards(SHARDS);
    }

    /// Parts of a given size need not be cut again when the total is known.
    pub fn repack(input: &Path, output: &Path) {
        records(input).write_with(output, |out, record| write_record(out, record)).max_file_size("125MB");
    }

    pub fn checksum(input: &Path) -> (u64, Option<u64>) {
        let hashes = records(input).map(|record| xxh3_64(&record));
        (hashes.len(), hashes.reduce(u64::wrapping_add))
    }

    pub fn words(text: &Path) -> u64 {
        read_lines(text).flat_map(str::split_ascii_whitespace).count().len()
    }

    pub fn counted_words(text: &Path) -> u64 {
        read_lines(text).flat_map(str::split_ascii_whitespace).inspect(|_| WORDS.add(1)).count().len()
    }
}
