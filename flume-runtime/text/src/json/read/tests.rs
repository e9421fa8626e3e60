//! Checks the reader against `serde_json`.

use std::collections::BTreeMap;
use std::fmt::Debug;

use fastrand::Rng;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::Jsonl;
use super::string::{first_special, portable_first_special};
use crate::testing::{Bench, for_each_seed, mutate, pick};
use flume_core::record::is_alike;
use flume_core::record::{TextOptions, describe};
use flume_core::stage::{Reader, Splits};
use flume_core::types::Witness;

#[derive(Debug, Deserialize, PartialEq)]
struct Event {
    id: u64,
    #[serde(rename = "né")]
    name: String,
    delta: Option<i32>,
    ratio: f64,
    kinds: Vec<Kind>,
    #[serde(default)]
    counts: BTreeMap<String, (bool, char)>,
}

#[derive(Debug, Deserialize, PartialEq)]
enum Kind {
    Plain,
    Sized(i128),
    Pair(u8, f32),
    Named { x: () },
}

const LINES: [&str; 4] = [
    r#"{"id":1,"né":"a\"b\u00e9\ud83d\ude00","delta":-3,"ratio":0.25,"kinds":["Plain",{"Sized":-9}]}"#,
    r#"{ "n\u00e9": "", "id": 12345678901234567, "ratio": -1E-7, "kinds": [{"Pair":[0,1.5]}], "z": 10.5e3 }"#,
    r#"{"x":{"a":[1,-0.5,"\\\n",null,true,false,{}]},"id":0,"né":"a long name, of many bytes","ratio":3,"kinds":[]}"#,
    r#"{"id":7,"né":"語","delta":null,"ratio":1.7976931348623157e308,"kinds":[{"Named":{"x":null}}],"counts":{"k":[true,"é"]}}"#,
];
const PIECES: [&str; 20] = [
    "\"",
    "\\",
    "\\u",
    "\\ud83d",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    " ",
    "\t",
    "0",
    "9",
    "-",
    ".",
    "e",
    "null",
    "1234567890123456",
    "\n",
];

fn agrees<T: DeserializeOwned + Debug>(random: &mut Rng) {
    let mut bytes = b"\n".to_vec();
    for _ in 0..50 {
        let mut line = pick(random, &LINES).into();
        if random.u8(..8) > 0 {
            mutate(random, &mut line, &PIECES);
        }
        bytes.extend(line.into_iter().chain(*b"\n"));
    }
    agrees_on::<T>(&bytes, random);
}

fn agrees_on<T: DeserializeOwned + Debug>(bytes: &[u8], random: &mut Rng) {
    let bench = Bench::new(bytes, random.usize(50..5000));
    let source = Jsonl::new(bench.file.path()).open(&bench.run, 0, Witness::<T>::NEW).ok().unwrap();
    let mut ours = Vec::new();
    let outcome = bench.run_apart(random, source.task_count().unwrap(), |worker| {
        let mut reader = source.reader(worker);
        while reader.next_task(worker) {
            while reader.fill(worker) {
                ours.extend(std::iter::from_fn(|| reader.next_or_reject::<T>(worker)));
            }
        }
    });
    outcome.unwrap();
    let mut ours = ours.into_iter().map(|record| record.map_err(|reject| reject.line));
    let parse = |text: &str| serde_json::from_str::<T>(text).ok();
    for (line, number) in bytes.split(|&byte| byte == b'\n').zip(1_u64..) {
        if !line.iter().all(|byte| b" \t\r".contains(byte)) {
            let text = str::from_utf8(line).ok();
            if text.is_some_and(misspells_a_field::<T>) {
                ours.next().unwrap().ok();
                continue;
            }
            let plain = |text| without_exponents(&without_zero_fractions(text));
            let theirs =
                text.and_then(|text| parse(text).or_else(|| parse(&plain(text)))).ok_or(number);
            let shown = String::from_utf8_lossy(line);
            assert_eq!(format!("{:?}", ours.next().unwrap()), format!("{theirs:?}"), "{shown}");
        }
    }
    assert!(ours.next().is_none());
}

/// We take such a key for the field, or refuse it, and `serde_json` passes over it.
fn misspells_a_field<T: DeserializeOwned>(text: &str) -> bool {
    let record = describe::<T>();
    let names = record.fields().unwrap_or_default().iter().map(|field| field.names[0]);
    let keys: BTreeMap<String, IgnoredAny> = serde_json::from_str(text).unwrap_or_default();
    let mut absent = names.filter(|&name| !keys.contains_key(name));
    absent.any(|name| keys.keys().any(|key| is_alike(name, key)))
}

/// We take `1e5` for an integer, and `serde_json` does not.
fn without_exponents(text: &str) -> String {
    const ENDS: [char; 7] = [':', '[', ',', '}', ']', ' ', '\t'];
    let plain = |part: &str| {
        let word = part.trim_end_matches(ENDS);
        let has_exponent = word.contains(['e', 'E']) && serde_json::from_str::<f64>(word).is_ok();
        let integer = TextOptions::USUAL.integer::<i64>(word).filter(|_| has_exponent);
        integer.map_or(part.to_owned(), |integer| format!("{integer}{}", &part[word.len()..]))
    };
    text.split_inclusive(ENDS).map(plain).collect()
}

/// We take `7.0` for an integer, and `serde_json` does not.
fn without_zero_fractions(text: &str) -> String {
    let mut parts = text.split('.');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| {
        let rest = part.trim_start_matches('0');
        let is_zeros = rest != part && rest.starts_with([',', '}', ']', ' ', '\t']);
        let is_first_point =
            done.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with([':', '-', '[', ' ']);
        if is_zeros && is_first_point { done + rest } else { done + "." + part }
    })
}

#[test]
fn a_raw_value_is_the_text_as_it_stands() {
    #[derive(Debug, Deserialize)]
    #[allow(dead_code, reason = "they are compared as `Debug` prints them")]
    struct Envelope {
        body: Box<serde_json::value::RawValue>,
        other: Option<Box<serde_json::value::RawValue>>,
    }
    let lines = br#"{"body": {"a": [1.10, "\n"] } ,"other":null}
        {"other":"x","body":null}"#;
    agrees_on::<Envelope>(lines, &mut Rng::with_seed(1));
}

#[test]
fn values_and_refusals_are_those_of_serde_json() {
    for_each_seed(300, |random| match random.u8(..4) {
        0 => agrees::<Value>(random),
        1 => agrees::<IgnoredAny>(random),
        _ => agrees::<Event>(random),
    });
}

#[test]
fn every_spelling_of_zero_reads_as_in_serde_json() {
    let mut lines = String::new();
    for zero in ["0", "-0", "00", "-00", "-01", "0.0", "-0.0", "-0.5", "0e0", "-0e0"] {
        // Only a number with bytes after it can take the quick path.
        lines.extend([r#"{"n":"#, zero, &" ".repeat(32), "}\n", r#"{"n":"#, zero, "}\n"]);
    }
    macro_rules! each {
        ($($number:ty)*) => {$(
            agrees_on::<BTreeMap<String, $number>>(lines.as_bytes(), &mut Rng::with_seed(1));
        )*};
    }
    each!(u8 u64 u128 i8 i32 i64 i128 f32 f64 Value);
}

#[test]
fn both_string_scanners_find_the_first_special_byte() {
    for_each_seed(5000, |random| {
        let chunk = [(); 16].map(|()| random.u8(0x1c..));
        let is_special = |&byte: &u8| byte < 0x20 || byte == b'"' || byte == b'\\';
        let expected = chunk.iter().position(is_special).unwrap_or(16);
        assert_eq!((first_special(&chunk), portable_first_special(&chunk)), (expected, expected));
    });
}
