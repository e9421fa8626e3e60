//! One job that does everything with its source's rows, over each kind of source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, process};

use flume_runtime::{Counter, Options, Report, Result, pipeline};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, PartialOrd, Eq, Ord, Serialize, Deserialize)]
pub struct Event {
    id: u64,
    user: u64,
    text: String,
}

impl Event {
    pub fn new(id: u64) -> Self {
        Self { id, user: id % 7, text: format!("a \"quoted\",\nline {}", id * 31 % 1000) }
    }
}

/// What is to go wrong after so many calls of the first closure.
#[derive(Clone, Copy)]
pub enum Fault {
    Error(u64),
    Kill(u64),
}

/// The calls so far and the coming fault, by the folder of the job.
static WATCHED: Mutex<BTreeMap<PathBuf, (u64, Option<Fault>)>> = Mutex::new(BTreeMap::new());
static EVENTS: Counter = Counter::new("events");

pub fn plant(root: &Path, fault: Fault) {
    WATCHED.lock().unwrap().insert(root.to_owned(), (0, Some(fault)));
}

fn watch(root: &Path, event: Event) -> Result<Event, &'static str> {
    EVENTS.add(1);
    let mut watched = WATCHED.lock().unwrap();
    let (calls, fault) = watched.entry(root.to_owned()).or_default();
    *calls += 1;
    match *fault {
        Some(Fault::Error(after)) if *calls > after => Err("a planted fault"),
        Some(Fault::Kill(after)) if *calls > after => process::exit(9),
        _ => Ok(event),
    }
}

type Values = (Vec<(u64, u64)>, Vec<(u64, usize)>, Vec<(String, u64)>, Vec<u64>, Vec<u64>, u64);

pipeline! {
    fn everything(all: PCollection<Event>, root: &Path, out: &Path, least: u64) -> Values {
        let events = all.try_map(|event| watch(root, event)).filter(|event| event.id % 10 >= least);
        events.write_csv(out.join("all.csv"));
        events.write_jsonl(out.join("users/")).partition_by_columns(["user"]).overwrite();
        events.write_parquet(out.join("parquet/"));
        events.map(|event| event.id).write_lines(out.join("shards/")).shards(3).compress("gzip");
        let by_user = events.map(|event| (event.user, event.id));
        let names = read_csv::<(u64, String)>(root.join("names.csv"));
        (
            by_user.reduce_by_key(|a, b| a + b).sort().collect(),
            by_user.group_by_key().map_values(|ids| ids.count()).sort().collect(),
            by_user.join(names).map(|(_, (id, name))| (name, id)).sort().collect(),
            events.sort_by_key(|event| (event.text.clone(), event.id)).map(|event| event.id).collect(),
            events.map(|event| event.id).collect(),
            events.reshuffle().len(),
        )
    }

    fn of_jsonl(root: &Path, out: &Path, least: u64) -> Values {
        everything(read_jsonl::<Event>(root.join("in")).allow_empty(), root, out, least)
    }

    fn of_csv(root: &Path, out: &Path, least: u64) -> Values {
        everything(read_csv::<Event>(root.join("in")).allow_empty(), root, out, least)
    }

    fn of_parquet(root: &Path, out: &Path, least: u64) -> Values {
        everything(read_parquet::<Event>(root.join("in")).allow_empty(), root, out, least)
    }

    fn of_delta(root: &Path, out: &Path, least: u64) -> Values {
        everything(read_delta::<Event>(root.join("in")).allow_empty(), root, out, least)
    }

    fn of_parser(root: &Path, out: &Path, least: u64) -> Values {
        let events = read_with(root.join("in"), |_, input, emit| {
            for event in serde_json::Deserializer::from_reader(input).into_iter::<Event>() {
                emit(event?);
            }
            Ok(())
        })
        .allow_empty();
        everything(events, root, out, least)
    }

    fn write_text(path: &Path, events: Vec<Event>, is_csv: bool) {
        if is_csv { from_iter(events.clone()).write_csv(path); } else { from_iter(events).write_jsonl(path); }
    }

    fn outputs(out: &Path) -> (Vec<String>, Vec<Event>, Vec<Event>, Vec<String>) {
        (
            read_lines(out.join("all.csv")).collect(),
            read_jsonl::<Event>(out.join("users")).allow_empty().collect(),
            read_parquet::<Event>(out.join("parquet")).collect(),
            read_lines(out.join("shards")).collect(),
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Jsonl,
    Gzip,
    Csv,
    /// It shows that it cannot be split only once it is opened.
    Utf16,
    Parquet,
    Delta,
    Parser,
}

pub struct Results {
    /// The job's value, its outputs in order, and its counter.
    pub answers: String,
    /// How often the first closure was called.
    pub calls: u64,
    pub report: Report,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Jsonl, Self::Gzip, Self::Csv, Self::Utf16, Self::Parquet, Self::Delta, Self::Parser];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Jsonl | Self::Parser => "jsonl",
            Self::Gzip => "jsonl.gz",
            Self::Csv | Self::Utf16 => "csv",
            Self::Parquet | Self::Delta => "parquet",
        }
    }

    /// A Delta table gets the events by an upsert, in files of its own naming.
    pub fn write(self, path: &Path, events: Vec<Event>) {
        let table = path.parent().unwrap();
        let written = match self {
            Self::Parquet => pipeline! { from_iter(events).write_parquet(path); }.run(),
            Self::Delta => {
                pipeline! { from_iter(events).write_delta(table).upsert_by(["id"]); }.run()
            }
            _ => write_text(path, events, self.extension() == "csv").run(),
        };
        written.unwrap();
        if self == Self::Utf16 {
            let text = format!("\u{feff}{}", fs::read_to_string(path).unwrap());
            fs::write(path, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)))
                .unwrap();
        }
    }

    pub fn run(self, root: &Path, out: &str, least: u64, options: &Options) -> Result<Results> {
        let out = &root.join(out);
        let outcome = match self {
            Self::Jsonl | Self::Gzip => of_jsonl(root, out, least).run_with(options),
            Self::Csv | Self::Utf16 => of_csv(root, out, least).run_with(options),
            Self::Parquet => of_parquet(root, out, least).run_with(options),
            Self::Delta => of_delta(root, out, least).run_with(options),
            Self::Parser => of_parser(root, out, least).run_with(options),
        };
        let (calls, _) = WATCHED.lock().unwrap().remove(root).unwrap_or_default();
        let (outcome, written) = (outcome?, outputs(out).run()?);
        let answers = format!("{:?}", (outcome.value, written, outcome.report.counter("events")));
        Ok(Results { answers, calls, report: outcome.report })
    }
}
