//! Jobs on formats of the user's own, beside the same written with rayon, for `benches/own_formats.py`.
//!
//! Usage: `own_formats JOB DATA_DIR OUT_DIR`. It leaves its answer in `answer.txt`, and prints its seconds.

mod by_hand;
mod data;
mod jobs;

use std::path::Path;
use std::time::Instant;

use flume_runtime::BoxError;

const SHARDS: usize = 8;

fn main() -> Result<(), BoxError> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [job, data, out] = &arguments[..] else {
        return Err("usage: own_formats JOB DATA_DIR OUT_DIR".into());
    };
    let (data, out) = (Path::new(data), Path::new(out));
    let (reads, records, shards) =
        (data.join("reads.fastq"), data.join("records"), out.join("shards/"));
    std::fs::create_dir_all(out)?;
    let start = Instant::now();
    let answer = match &job[..] {
        "generate" => data::generate(&reads, &records).map(|()| None)?,
        "kmers" => Some(format!("{:?}", jobs::kmer_spectrum(&reads).run()?)),
        "kmers_by_hand" => Some(format!("{:?}", by_hand::kmer_spectrum(&reads)?)),
        "shards" => jobs::reshard(&records, &shards).run().map(|()| None)?,
        "parts" => jobs::repack(&records, &shards).run().map(|()| None)?,
        "shards_by_hand" => by_hand::reshard(&records, &shards).map(|()| None)?,
        "words" => Some(jobs::words(&data.join("text.txt")).run()?.to_string()),
        "counted_words" => Some(jobs::counted_words(&data.join("text.txt")).run()?.to_string()),
        _ => return Err(format!("there is no job `{job}`").into()),
    };
    let seconds = start.elapsed().as_secs_f64();
    let answer = match answer {
        None if shards.exists() => format!("{:?}", jobs::checksum(&shards).run()?),
        answer => answer.unwrap_or_default(),
    };
    std::fs::write(out.join("answer.txt"), answer)?;
    println!("{seconds:.3}");
    Ok(())
}
