//! `read_with`, `write_with`, `write_format`, records of several lines, and text that is not valid.

#[path = "outputs/folder.rs"]
#[allow(dead_code)]
mod folder;

use std::error::Error;
use std::fs;
use std::io::{BufRead, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use flume_runtime::{BoxError, ErrorKind, Format, Options, Reject, pipeline};

use crate::folder::{Folder, assert_fails};

/// Counts its records in a footer.
struct Counted;

impl Format for Counted {
    type Record<'r> = &'r str;
    type File<'o> = (&'o mut dyn Write, usize);

    fn begin<'o>(&self, out: &'o mut dyn Write) -> Result<Self::File<'o>, BoxError> {
        writeln!(out, "begin")?;
        Ok((out, 0))
    }

    fn write(&self, (out, count): &mut Self::File<'_>, text: &&str) -> Result<(), BoxError> {
        assert_ne!(*text, "panic");
        *count += 1;
        Ok(writeln!(out, "{text}")?)
    }

    fn finish(&self, (out, count): Self::File<'_>) -> Result<(), BoxError> {
        Ok(writeln!(out, "end {count}")?)
    }
}

pipeline! {
    fn lines_of(input: &str) -> Vec<String> {
        // It ignores errors, as much real code does.
        read_with(input, |_, input, emit| {
            input.lines().map_while(Result::ok).for_each(emit);
            Ok(())
        })
        .max_record_size(1000)
        .collect()
    }

    fn copy(input: &str, output: &str, compression: &str, on_line: &(dyn Fn(&str) + Sync)) {
        read_with(input, |_, input, emit| {
            for line in input.lines() {
                emit(line?.as_str());
            }
            Ok(())
        })
        .inspect(|line| on_line(line))
        .write_with(output, |out, line| {
            let number = line.parse::<u32>()?;
            writeln!(out, "{number}")
        })
        .compress(compression);
    }

    fn counted(input: &str, output: &str, shards: usize) {
        let lines = read_lines(input);
        if shards == 0 {
            lines.write_format(output, Counted);
        } else {
            lines.write_format(output, Counted).shards(shards).partition_by(|it| it.len()).extension("n.gz");
        }
    }

    fn with_mode(input: &str, output: &str, mode: &str) {
        let lines = read_lines(input);
        if mode == "append" {
            lines.write_format(output, Counted).extension("n.v2.gz").append();
        } else if mode == "overwrite" {
            lines.write_format(output, Counted).extension("n.v2.gz").overwrite();
        } else {
            lines.write_format(output, Counted).extension("n.v2.gz");
        }
    }

    fn by_count(input: &str, count: usize) -> (Vec<String>, Vec<Reject>) {
        let (records, rejects) = read_lines(input).lines_per_record(count).with_rejects();
        (records.collect(), rejects.collect())
    }

    fn by_start(input: &str, mark: char, limit: u64) -> Vec<String> {
        read_lines(input).record_start(|line| line.starts_with(mark)).max_record_size(limit).collect()
    }
}

fn numbers(range: std::ops::Range<u32>) -> String {
    range.map(|number| format!("{number}\n")).collect()
}

#[test]
fn own_bytes_keep_their_order_while_later_files_are_read_ahead() {
    let folder = Folder::new();
    for (index, start) in [0, 60_000, 120_000].into_iter().enumerate() {
        folder.write(&format!("in/{index}.txt"), &numbers(start..start + 60_000));
    }
    let options = Options::new().threads(3).memory("1MiB");
    let mut outputs = vec![("a.bin", "none"), ("a.tgz", "gzip"), ("parts/", "zstd")];
    if cfg!(feature = "compressions") {
        outputs.extend([("a.xz", "xz"), ("bz/", "bzip2")]);
    }
    for (name, compression) in outputs {
        // The first file cannot end before the second has, so a sink that waited would never finish.
        let is_second_read = AtomicBool::new(false);
        let on_line = |line: &str| {
            is_second_read.fetch_or(line == "119999", SeqCst);
            while line == "59999" && !is_second_read.load(SeqCst) {
                std::thread::yield_now();
            }
        };
        let output = folder.path(name);
        copy(&folder.path("in"), &output, compression, &on_line).run_with(&options).unwrap();
        assert!(
            lines_of(&output).run().unwrap().join("\n") + "\n" == numbers(0..180_000),
            "{name}"
        );
    }
    assert!(folder.names().contains(&"parts/part-00000.bin.zst".to_owned()));
}

#[test]
fn every_mode_takes_the_parts_of_an_earlier_run() {
    let folder = Folder::new();
    let (input, output) = (folder.write("a.txt", "1\n"), folder.path("out/"));
    for (mode, parts) in [("", 1), ("append", 2), ("overwrite", 1), ("", 1)] {
        with_mode(&input, &output, mode).run().unwrap();
        assert_eq!(
            lines_of(&output).run().unwrap(),
            ["begin", "1", "end 1"].repeat(parts),
            "{mode}"
        );
    }
    folder.write("out/part-00000.other", "");
    assert_fails(with_mode(&input, &output, "overwrite").run(), "part-00000.other");
}

#[test]
fn a_failure_names_the_file_and_publishes_nothing() {
    let folder = Folder::new();
    let (input, output) = (folder.write("a.txt", "1\nx\n"), folder.path("out/"));
    let error = copy(&input, &output, "none", &|_| ()).run().unwrap_err();
    assert!(error.to_string().contains("a.txt") && error.to_string().contains("out/"), "{error}");
    assert!(error.source().unwrap().is::<std::num::ParseIntError>());
    fs::write(&input, b"1\n\xff\n").unwrap();
    assert_fails(
        copy(&input, &output, "none", &|_| ()).run(),
        "a.txt: stream did not contain valid",
    );
    assert_fails(counted(&folder.write("a.txt", "panic\n"), &output, 0).run(), "panicked");
    assert_eq!(folder.names(), ["a.txt"]);

    let packed = folder.path("a.gz");
    copy(&folder.write("a.txt", &numbers(0..9000)), &packed, "gzip", &|_| ()).run().unwrap();
    let bytes = fs::read(&packed).unwrap();
    fs::write(&packed, &bytes[..bytes.len() / 2]).unwrap();
    assert_fails(lines_of(&packed).run(), "a.gz");
    assert_fails(lines_of(&folder.write("long.txt", &"x".repeat(2000))).run(), "max_record_size");
    if !cfg!(feature = "compressions") {
        assert_fails(lines_of(&folder.write("a.xz", "")).run(), r#"features = ["xz"]"#);
    }
}

#[test]
fn a_parser_has_several_outputs_and_stops_when_they_have_enough() {
    let (folder, parsed) = (Folder::new(), AtomicU64::new(0));
    let input = folder.write("a.txt", &numbers(0..500_000));
    let job = pipeline! {
        let (even, odd) = read_with(&input, |path, input, even, odd| {
            for line in input.lines() {
                parsed.fetch_add(1, SeqCst);
                match line?.parse::<u32>()? {
                    number if number % 2 == 0 => even(number),
                    _ => odd(path.extension().and_then(|it| it.to_str())),
                }
            }
            Ok(())
        });
        (even.take(2).collect(), odd.take(1).collect())
    };
    assert_eq!(job.run().unwrap(), (vec![0, 2], vec![Some("txt".to_owned())]));
    assert!(parsed.load(SeqCst) < 50_000);
}

#[test]
fn each_file_of_a_format_is_begun_and_finished_once() {
    let folder = Folder::new();
    let (input, options) =
        (folder.write("a.txt", &numbers(0..100)), Options::new().threads(3).split_size(16));
    counted(&input, &folder.path("one"), 0).run_with(&options).unwrap();
    assert_eq!(folder.read("one"), format!("begin\n{}end 100\n", numbers(0..100)));

    counted(&input, &folder.path("parts/"), 2).run_with(&options).unwrap();
    let lines = lines_of(&folder.path("parts/1/*.n.gz")).run().unwrap();
    assert_eq!(lines.join(" "), "begin 0 1 2 3 4 end 5 begin 5 6 7 8 9 end 5");

    counted(&folder.write("a.txt", ""), &folder.path("one"), 0).run().unwrap();
    assert_eq!(folder.read("one"), "begin\nend 0\n");
}

#[test]
fn records_of_several_lines_are_whole_however_the_file_is_cut() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    for case in 0..60 {
        let (count, ending) = (random.usize(1..5), ["\n", "\r\n"][case % 2]);
        let mut record = |lines: usize| {
            let rest = (1..lines).map(|_| format!("{ending}{}", "é".repeat(random.usize(..40))));
            format!(">{case}{}", String::from_iter(rest))
        };
        let fixed = Vec::from_iter((0..case * 3).map(|_| record(count)));
        let varied = Vec::from_iter((0..case * 3).map(|index| record(1 + index * index % 23)));
        let options = Options::new().threads(3).split_size([1, 50, 700, 1 << 20][case % 4]);
        let file = |name: &str, records: &[String]| {
            let text = String::from_iter(records.iter().map(|it| format!("{it}{ending}")));
            let path = folder.write(name, &text);
            if case % 3 > 0 {
                return path;
            }
            let mut member = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            member.write_all(text.as_bytes()).unwrap();
            fs::write(format!("{path}.gz"), member.finish().unwrap()).unwrap();
            path + ".gz"
        };
        let read = by_count(&file("fixed", &fixed), count).run_with(&options).unwrap().value;
        assert!(read == (fixed, vec![]), "case {case}");
        let read = by_start(&file("varied", &varied), '>', 4000).run_with(&options).unwrap().value;
        assert!(read == varied, "case {case}");
    }
}

#[test]
fn a_record_that_is_cut_short_or_too_long_is_named_and_nothing_is_dropped() {
    let folder = Folder::new();
    let (records, rejects) = by_count(&folder.write("a.fq", "a\nb\nc\nd\ne"), 3).run().unwrap();
    assert_eq!(records, ["a\nb\nc"]);
    assert_eq!((rejects[0].line, rejects[0].text.as_str()), (4, "d\ne"));
    assert_eq!(
        by_count(&folder.write("a.fq", "a\nb\n\n"), 2).run().unwrap(),
        (vec!["a\nb".into()], vec![])
    );
    assert_eq!(by_count(&folder.path("a.fq"), 0).run().unwrap_err().kind(), ErrorKind::Config);

    assert_eq!(
        by_start(&folder.write("a.log", "title\n>a\n\n>b"), '>', 9).run().unwrap(),
        ["title", ">a\n", ">b"]
    );
    let endless = folder.write("a.log", &format!(">a\n>b\n{}", "line\n".repeat(100_000)));
    assert_fails(by_start(&endless, '>', 1000).run(), "a.log:2: the record is larger");
}

#[test]
fn lossy_text_has_replacement_characters() {
    let folder = Folder::new();
    let (input, packed) = (folder.path("a.csv"), folder.path("b.csv"));
    fs::write(&input, b"name\ncaf\xe9\n\xf0\x9f\x98\n").unwrap();
    fs::write(&packed, b"\x1f\x8b\x08").unwrap();
    let read = |path: &str| {
        pipeline! { read_csv::<(String,)>(path).header(["name"]).lossy().collect() }.run()
    };
    assert_eq!(read(&input).unwrap(), [("caf\u{fffd}".to_owned(),), ("\u{fffd}".to_owned(),)]);
    assert_fails(read(&packed), "the file is compressed");
}
