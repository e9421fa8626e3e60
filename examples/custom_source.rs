//! A source of your own: a binary file of fixed-width readings, which every core reads a part of.
//!
//! `cargo run --release --example custom_source`

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flume_runtime::agg::Mean;
use flume_runtime::{BoxError, Source, pipeline};

/// A sensor's number in one byte, then its reading as a little-endian `f32`.
const RECORD_SIZE: u64 = 5;
const RECORDS_PER_SPLIT: u64 = 100_000;

struct Readings(PathBuf);

impl Source for Readings {
    type Item = (u8, f32);
    type Split = Range<u64>;

    fn splits(&self) -> Result<Vec<Range<u64>>, BoxError> {
        // A last record that is cut short gets counted, so that reading it is an error.
        let records = self.0.metadata()?.len().div_ceil(RECORD_SIZE);
        let starts = (0..records).step_by(RECORDS_PER_SPLIT as usize);
        Ok(starts.map(|start| start..records.min(start + RECORDS_PER_SPLIT)).collect())
    }

    fn read(
        &self,
        split: &Range<u64>,
    ) -> Result<impl Iterator<Item = Result<(u8, f32), BoxError>>, BoxError> {
        let mut file = BufReader::new(File::open(&self.0)?);
        file.seek(SeekFrom::Start(split.start * RECORD_SIZE))?;
        Ok(split.clone().map(move |_| {
            let mut record = [0; RECORD_SIZE as usize];
            file.read_exact(&mut record)?;
            let [sensor, reading @ ..] = record;
            Ok((sensor, f32::from_le_bytes(reading)))
        }))
    }
}

pipeline!(
    fn mean_readings(path: &Path) -> Vec<(u8, f64)> {
        read(Readings(path.to_owned()))
            .group_by_key()
            .aggregate_values(Mean)
            .sort_by_key(|(sensor, _)| *sensor)
            .collect()
    }
);

fn main() -> Result<(), BoxError> {
    let sample = tempfile::NamedTempFile::new()?;
    let mut writer = BufWriter::new(sample.as_file());
    for index in 0..1_000_000_u32 {
        let sensor = (index % 4) as u8;
        writer.write_all(&[sensor])?;
        writer.write_all(&(f32::from(sensor) * 10.0 + (index % 5) as f32).to_le_bytes())?;
    }
    writer.flush()?;

    for (sensor, mean) in mean_readings(sample.path()).run()? {
        println!("sensor {sensor}: {mean:.1}");
    }
    Ok(())
}
