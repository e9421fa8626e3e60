//! The workloads written by hand with rayon, csv, serde_json and hashbrown.

use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use compact_str::CompactString;
use csv::StringRecord;
use hashbrown::hash_map::Entry;
use hashbrown::{DefaultHashBuilder, HashMap};
use peers::{Event, WideKey, count_sessions};
use rayon::prelude::*;
use serde::Serialize;

const BLOCK_BYTES: u64 = 1 << 18;
const PARTITIONS: usize = 512;

/// Folds blocks of whole lines into one state for each thread.
fn fold_blocks<S: Send>(
    path: &Path,
    has_header: bool,
    init: impl Fn() -> S + Sync,
    fold: impl Fn(&mut S, &str) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let mut reader = BufReader::new(File::open(path).with_context(|| path.display().to_string())?);
    if has_header {
        reader.skip_until(b'\n')?;
    }
    let reader = Mutex::new(reader);
    let states = rayon::broadcast(|_| {
        let (mut state, mut block) = (init(), Vec::new());
        loop {
            block.clear();
            let mut reader = reader.lock().unwrap();
            reader.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)?;
            reader.read_until(b'\n', &mut block)?;
            drop(reader);
            if block.is_empty() {
                return Ok(state);
            }
            fold(&mut state, str::from_utf8(&block)?)?;
        }
    });
    states.into_iter().collect()
}

/// Folds the records of a CSV file that has no line breaks inside fields.
fn fold_csv<S: Send>(
    path: &Path,
    init: impl Fn() -> S + Sync,
    fold: impl Fn(&mut S, &StringRecord) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    fold_blocks(path, true, init, |state, block| {
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(block.as_bytes());
        let mut record = StringRecord::new();
        while reader.read_record(&mut record)? {
            fold(state, &record)?;
        }
        Ok(())
    })
}

fn merge<K: Hash + Eq, V>(maps: Vec<HashMap<K, V>>, add: impl Fn(&mut V, V)) -> HashMap<K, V> {
    let mut maps = maps.into_iter();
    let mut merged = maps.next().unwrap_or_default();
    for (key, value) in maps.flatten() {
        match merged.entry(key) {
            Entry::Occupied(entry) => add(entry.into_mut(), value),
            Entry::Vacant(entry) => _ = entry.insert(value),
        }
    }
    merged
}

/// Formats batches of rows in parallel and appends them to one file.
fn write_csv(
    path: &Path,
    header: &str,
    batches: impl ParallelIterator<Item = impl IntoIterator<Item = impl Serialize>>,
) -> Result<()> {
    let mut file = File::create(path)?;
    writeln!(file, "{header}")?;
    let file = Mutex::new(file);
    batches.try_for_each(|rows| {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        rows.into_iter().try_for_each(|row| writer.serialize(row))?;
        let bytes = writer.into_inner()?;
        Ok(file.lock().unwrap().write_all(&bytes)?)
    })
}

fn wordcount(data: &Path, out: &Path) -> Result<()> {
    let init = HashMap::<CompactString, u64>::new;
    let maps = fold_blocks(&data.join("text.txt"), false, init, |counts, block| {
        for word in block.split_ascii_whitespace() {
            match counts.get_mut(word) {
                Some(count) => *count += 1,
                None => _ = counts.insert(word.into(), 1),
            }
        }
        Ok(())
    })?;
    let counts = Vec::from_iter(merge(maps, |a, b| *a += b));
    write_csv(out, "word,count", counts.par_chunks(1 << 14))
}

fn groupby_low(data: &Path, out: &Path) -> Result<()> {
    let init = HashMap::<(CompactString, CompactString), (i64, f64, u64)>::new;
    let add = |a: &mut (i64, f64, u64), b: (i64, f64, u64)| *a = (a.0 + b.0, a.1 + b.1, a.2 + b.2);
    let maps = fold_csv(&data.join("groupby.csv"), init, |groups, row| {
        let totals = groups.entry((row[0].into(), row[1].into())).or_default();
        add(totals, (row[6].parse()?, row[8].parse()?, 1));
        Ok(())
    })?;
    let rows = merge(maps, add).into_iter().map(|(key, (v1, v3, n))| (key, v1, v3 / n as f64));
    write_csv(out, "id1,id2,sum_v1,mean_v3", rayon::iter::once(rows))
}

/// Nearly every key is distinct, so rows are partitioned first and summed in cache-sized tables.
fn groupby_high(data: &Path, out: &Path) -> Result<()> {
    let hasher = DefaultHashBuilder::default();
    let init = || vec![Vec::<(WideKey, f64)>::new(); PARTITIONS];
    let threads = fold_csv(&data.join("groupby.csv"), init, |partitions, row| {
        let (id1, id2, id3) = (row[0].into(), row[1].into(), row[2].into());
        let key = (id1, id2, id3, row[3].parse()?, row[4].parse()?, row[5].parse()?);
        partitions[hasher.hash_one(&key) as usize % PARTITIONS].push((key, row[8].parse()?));
        Ok(())
    })?;
    let batches = (0..PARTITIONS).into_par_iter().map(|p| {
        let rows = threads.iter().map(|partitions| partitions[p].len()).sum();
        let mut groups = HashMap::<&WideKey, (u64, f64)>::with_capacity(rows);
        for (key, v3) in threads.iter().flat_map(|partitions| &partitions[p]) {
            let (count, sum) = groups.entry(key).or_default();
            *count += 1;
            *sum += v3;
        }
        groups
    });
    write_csv(out, "id1,id2,id3,id4,id5,id6,count,sum_v3", batches)
}

fn sessions(data: &Path, out: &Path) -> Result<()> {
    let init = HashMap::<CompactString, (Vec<i64>, u64)>::new;
    let maps = fold_blocks(&data.join("events.jsonl"), false, init, |users, block| {
        for line in block.lines() {
            let event: Event = serde_json::from_str(line)?;
            let (times, bytes) = users.entry(event.user).or_default();
            times.push(event.ts);
            *bytes += event.bytes;
        }
        Ok(())
    })?;
    let mut users = Vec::from_iter(merge(maps, |a, b| {
        a.0.extend(b.0);
        a.1 += b.1;
    }));
    let batches = users.par_chunks_mut(1 << 12).map(|chunk| {
        let users = chunk.iter_mut();
        users.map(|(user, (times, bytes))| (user, count_sessions(times), times.len(), bytes))
    });
    write_csv(out, "user,sessions,events,bytes", batches)
}

fn main() -> Result<()> {
    peers::run(&[
        ("wordcount", wordcount),
        ("groupby_low", groupby_low),
        ("groupby_high", groupby_high),
        ("sessions", sessions),
    ])
}
