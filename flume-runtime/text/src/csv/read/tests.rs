//! Holds the reader equal to the `csv` crate, and to itself however a file is split.

use std::collections::BTreeMap;
use std::fmt::Debug;

use fastrand::Rng;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Csv;
use super::index::Instructions;
use crate::testing::{Bench, for_each_seed, mutate, pick};
use flume_core::stage::{Reader, Splits};
use flume_core::types::Witness;
use flume_io::Reject;

type Rows<T> = Result<Vec<Result<T, Reject>>, String>;

/// Reads `bytes` with a split size, instructions and way of reading chosen at random.
fn read<T: DeserializeOwned>(
    random: &mut Rng,
    bytes: &[u8],
    options: impl Fn(Csv) -> Csv,
) -> Rows<T> {
    let most = pick(random, &[4, 70, bytes.len() + 1]);
    let bench = Bench::new(bytes, random.usize(1..=most).max(bytes.len() / 200));
    let mut csv = options(Csv::new(bench.file.path()));
    let is_stream = random.u8(..4) == 0;
    if is_stream {
        // The options would drop this name, and read by range.
        csv.request.settings.encoding = Some("not a label".to_owned());
    }
    let source = csv.open(&bench.run, 0, Witness::<T>::NEW).ok().unwrap();
    let instructions = pick(random, &[Instructions::Portable, Instructions::best()]);
    let mut rows = Vec::new();
    let outcome = bench.run_apart(random, source.task_count().unwrap(), |worker| {
        let mut reader = source.reader(worker);
        reader.batch.instructions = instructions;
        while reader.next_task(worker) {
            while reader.fill(worker) {
                while let Some(row) = reader.next_or_reject(worker) {
                    rows.push(row.map_err(|reject| {
                        let is_damaged = reject.reason.starts_with("the text is not valid");
                        let reason = if is_damaged { String::new() } else { reject.reason };
                        Reject::new(String::new(), reject.line, reject.text, reason)
                    }));
                }
            }
        }
    });
    let name = bench.file.path().to_str().unwrap();
    outcome.map(|()| rows).map_err(|error| error.to_string().replace(name, ""))
}

fn well_formed(random: &mut Rng, delimiter: &str, newline: &str) -> String {
    let (width, rows) = (random.usize(1..6), if random.u8(..40) == 0 { 2000 } else { 12 });
    let mut text = String::new();
    for _ in 0..random.usize(..rows) {
        let cells = (0..width + usize::from(random.u16(..400) == 0)).map(|_| {
            let is_quoted = random.u8(..3) == 0;
            let pieces: &[&str] = match is_quoted {
                true => &["a", "é", "\"\"", delimiter, newline, "a longer stretch of words"],
                false => &["a", "12", " ", "語", "5\"", "a longer stretch of words"],
            };
            let cell: String = (0..random.usize(..4)).map(|_| pick(random, pieces)).collect();
            if is_quoted { format!("\"{cell}\"") } else { cell }
        });
        text += &(cells.collect::<Vec<_>>().join(delimiter) + newline);
    }
    text
}

#[test]
fn rows_are_those_that_the_csv_crate_reads() {
    for_each_seed(600, |random| {
        let delimiter = pick(random, &[",", ";", "\t"]);
        let newline = pick(random, &["\n", "\n", "\r\n", "\r"]);
        let is_well_formed = random.bool();
        let mut text = if is_well_formed {
            well_formed(random, delimiter, newline)
        } else {
            let pieces = ["\"", "\"", delimiter, newline, "a", "é", "0123456789abcdefghij"];
            (0..random.usize(..90)).map(|_| pick(random, &pieces)).collect()
        };
        if random.bool() {
            text.truncate(text.trim_end_matches(newline).len());
        }
        let delimiter = delimiter.as_bytes()[0];
        let ours: Vec<Result<Vec<String>, _>> =
            read(random, text.as_bytes(), |csv| csv.no_header().delimiter(delimiter).escape(b'"'))
                .unwrap();

        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter);
        let theirs = builder.from_reader(text.as_bytes()).into_records().map(Result::unwrap);
        let theirs: Vec<_> = theirs.collect();
        assert_eq!(ours.len(), theirs.len(), "{text:?}");
        for (ours, theirs) in ours.into_iter().zip(theirs) {
            match ours {
                Ok(cells) => assert_eq!(theirs, cells, "{text:?}"),
                // The crate reads on past a quote that swallows lines or is never closed.
                Err(reject) => {
                    assert!(
                        !is_well_formed && reject.reason.starts_with("a quote opens"),
                        "{reject}"
                    );
                }
            }
        }
    });
}

#[test]
fn escapes_comments_and_bare_quotes_read_as_in_the_csv_crate() {
    for_each_seed(600, |random| {
        let (has_quotes, comment) = (random.u8(..4) > 0, random.bool().then_some(b'#'));
        let escape = (has_quotes && random.bool()).then_some(b'\\');
        // The crate drops an escape that comes before an ordinary character, so none does here.
        let pieces =
            ["\"", "\"", ",", "\n", "\n#", "#", "\\\\", "\\\"", "é", "0123456789abcdefghij"];
        let length = if random.u8(..40) == 0 { 20_000 } else { 120 };
        let text: String = (0..random.usize(..length)).map(|_| pick(random, &pieces)).collect();
        let text = text + "\n";
        let ours: Vec<Result<Vec<String>, _>> = read(random, text.as_bytes(), |csv| {
            let csv = if has_quotes { csv.escape(escape.unwrap_or(b'"')) } else { csv.no_quotes() };
            comment.into_iter().fold(csv.no_header().delimiter(b','), Csv::comment)
        })
        .unwrap();

        let mut builder = csv::ReaderBuilder::new();
        builder
            .has_headers(false)
            .flexible(true)
            .quoting(has_quotes)
            .escape(escape)
            .comment(comment);
        let theirs: Vec<_> = builder.from_reader(text.as_bytes()).into_records().collect();
        assert_eq!(ours.len(), theirs.len(), "{text:?}");
        for (ours, theirs) in ours.into_iter().zip(theirs) {
            match ours {
                Ok(cells) => assert_eq!(theirs.unwrap(), cells, "{text:?}"),
                Err(reject) => assert!(reject.reason.starts_with("a quote opens"), "{reject}"),
            }
        }
    });
}

#[derive(Debug, Deserialize, PartialEq)]
struct Item {
    id: u8,
    #[serde(alias = "title")]
    name: String,
    price: Option<f64>,
}

fn reads_alike<T: DeserializeOwned + Debug>(random: &mut Rng, bytes: &[u8]) {
    let choice = random.u8(..8);
    let options = |csv: Csv| match choice {
        0 => csv.no_header(),
        1 => csv.decimal_comma().null("NA"),
        2 => csv.skip_rows(1).header(["id", "name", "price"]),
        3 => csv.escape(b'\\').comment(b'#'),
        4 => csv.no_quotes(),
        _ => csv,
    };
    let [one, other] = [(); 2].map(|()| format!("{:?}", read::<T>(random, bytes, options)));
    assert_eq!(one, other, "{:?}", bytes.escape_ascii().to_string());
}

#[test]
fn a_damaged_file_reads_alike_however_it_is_split() {
    for_each_seed(600, |random| {
        let mut bytes =
            "id,name,price\n1,\"a\"\"\n,b\",1.5\n2,é,\n,,\n3,5\" nail,\"\"\n4,,-7e2\n".into();
        let pieces = [
            "\"", ",", ";", "\n", "\r", "\r\n", "id", "NA", ".", "\u{feff}", "sep=;\n", "\\", "\n#",
        ];
        mutate(random, &mut bytes, &pieces);
        match random.u8(..4) {
            0 => reads_alike::<(i8, String, Option<f32>)>(random, &bytes),
            1 => reads_alike::<BTreeMap<String, serde_json::Value>>(random, &bytes),
            _ => reads_alike::<Item>(random, &bytes),
        }
    });
}

#[test]
fn a_split_far_into_a_file_with_no_quotes_looks_back_no_further_than_the_limit() {
    let text = "1,2\n".repeat(5000);
    for_each_seed(4, |random| {
        let rows =
            read::<(u8, u8)>(random, text.as_bytes(), |csv| csv.no_header().max_record_size(8));
        assert_eq!(rows, Ok(vec![Ok((1, 2)); 5000]));
    });
}
