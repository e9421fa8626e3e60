//! Order, compression and encodings of text files.

use std::fs;
use std::io::Read;

use flume_runtime::{Compression, Options, pipeline};

use crate::folder::{Folder, assert_fails};

pipeline! {
    /// Some lines give nothing, and some give far more than a worker may hold.
    fn uneven(input: &str, output: &str) {
        read_lines(input).flat_map(|line| repeats(line.parse().unwrap())).write_lines(output);
    }

    fn pairs(count: u32, output: &str) {
        from_iter(0..count).map(|n| (n, n % 7)).write_csv(output).header(["n", "rest"]);
    }

    fn encoded(line: &str, output: &str, encoding: &str) {
        from_iter([line]).write_lines(output).encoding(encoding);
    }
}

fn repeats(n: usize) -> impl Iterator<Item = usize> {
    std::iter::repeat_n(n, if n.is_multiple_of(97) { 30_000 } else { n % 3 })
}

#[test]
fn one_file_keeps_the_order_of_the_input() {
    let folder = Folder::new();
    let input = folder.write("in.txt", &(0..600).map(|n| format!("{n}\n")).collect::<String>());
    let expected: String = (0..600).flat_map(repeats).map(|n| format!("{n}\n")).collect();
    for (threads, split_size) in [(1, 100), (4, 1), (8, 40)] {
        let options = Options::new().threads(threads).split_size(split_size).memory("16MB");
        uneven(&input, &folder.path("out.txt")).run_with(&options).unwrap();
        assert!(folder.read("out.txt") == expected, "{threads} threads, splits of {split_size}");
    }
}

#[test]
fn the_extension_chooses_the_compression() {
    let folder = Folder::new();
    for count in [0, 100_000] {
        for name in ["plain.csv", "a.csv.gz", "a.csv.zst"] {
            pairs(count, &folder.path(name)).run().unwrap();
        }
        let open = |name| fs::File::open(folder.path(name)).unwrap();
        let mut gzip = String::new();
        flate2::read::MultiGzDecoder::new(open("a.csv.gz")).read_to_string(&mut gzip).unwrap();
        assert!(gzip == folder.read("plain.csv"));
        assert!(zstd::decode_all(open("a.csv.zst")).unwrap() == gzip.as_bytes());
        assert_eq!(gzip.lines().count(), count as usize + 1);
    }
}

#[test]
fn compress_names_the_parts_and_must_agree_with_an_extension() {
    let folder = Folder::new();
    let (parts, file) = (folder.path("parts/"), folder.path("a.gz"));
    pipeline! { from_iter([[1, 2]]).write_jsonl(&parts).compress(Compression::Zstd); }
        .run()
        .unwrap();
    let part = fs::read(folder.path("parts/part-00000.jsonl.zst")).unwrap();
    assert_eq!(zstd::decode_all(&*part).unwrap(), b"[1,2]\n");
    for (name, fault) in [("zstd", "disagree"), ("lzma", "unknown"), ("snappy", "Parquet only")] {
        assert_fails(pipeline! { from_iter([1]).write_lines(&file).compress(name); }.run(), fault);
    }
}

#[test]
fn text_is_encoded_exactly_or_not_at_all() {
    let folder = Folder::new();
    let path = folder.path("out.txt");
    for (encoding, bytes) in [
        ("windows-1252", &b"\xe9\x80\n"[..]),
        ("utf-16le", b"\xff\xfe\xe9\0\xac\x20\n\0"),
        ("utf-8-bom", "\u{feff}é€\n".as_bytes()),
    ] {
        encoded("é€", &path, encoding).run().unwrap();
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
    assert_fails(encoded("字", &path, "windows-1252").run(), "windows-1252 has no '字'");
    assert_fails(encoded("a", &path, "klingon").run(), "is unknown");
}

#[test]
fn json_refuses_a_float_that_it_would_turn_into_null() {
    let folder = Folder::new();
    let path = folder.path("out.jsonl");
    let write = |value: f64| {
        pipeline! { from_iter([("null", None::<u8>, vec![Some(value)])]).write_jsonl(&path); }.run()
    };
    write(0.1).unwrap();
    assert_fails(write(f64::NAN), "JSON has no NaN");
    assert_eq!(folder.read("out.jsonl"), "[\"null\",null,[0.1]]\n");
}
