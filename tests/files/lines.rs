//! Lines, compression and encodings.

use super::*;

fn lines(name: &str, bytes: impl AsRef<[u8]>) -> Result<String, String> {
    read!(name, bytes, |path| read_lines(path).collect()).map(|lines| lines.join("|"))
}

#[test]
fn every_line_ending_is_taken_off() {
    for text in ["a\r\nb\r\nc", "a\nb\r\nc\n", "\u{feff}a\nb\nc", "a\rb\rc\r"] {
        assert_eq!(lines("in", text).unwrap(), "a|b|c");
    }
    assert_eq!(lines("in", "\n\na\rb\n\n").unwrap(), "||a\rb|");
    assert_eq!(read!("in", "", |path| read_lines(path).len()), Ok(0));
}

#[test]
fn every_member_of_a_compressed_file_is_read() {
    assert_eq!(lines("in.gz", [gzip("a\nb"), gzip("c\nd\n")].concat()).unwrap(), "a|bc|d");
    let frame = |text: &str| zstd::encode_all(text.as_bytes(), 1).unwrap();
    assert_eq!(lines("in.zst", [frame("a\n"), frame("b")].concat()).unwrap(), "a|b");
    assert_eq!(lines("in.GZ", gzip(utf16("\u{feff}é\r\n語"))).unwrap(), "é|語");
}

#[test]
fn padding_and_long_windows_are_read() {
    let padded = [gzip("a\n"), vec![0; 20_000], gzip("b"), vec![0; 512]].concat();
    assert_eq!(lines("in.gz", padded).unwrap(), "a|b");
    // A frame with a window of 2 GiB, and one last block of three raw bytes.
    assert_eq!(lines("in.zst", b"\x28\xb5\x2f\xfd\x00\xa8\x19\x00\x00a\nb").unwrap(), "a|b");
    assert_error(lines("in.gz", "not compressed at all"), &["gzip", ".compress("]);
}

#[test]
fn an_archive_that_cannot_be_read_is_named() {
    let tar = [&b"a.csv"[..], &[0; 252], b"ustar\0", &[0; 249]].concat();
    assert_error(lines("in.tar.gz", gzip(tar)), &["tar archive"]);
    assert_error(lines("in.bz2", b"BZh91AY&SY\xff"), &["bzip2", "bzcat"]);
    assert_error(lines("in.xz", b"\xfd7zXZ\0"), &["xz"]);
    assert_error(lines("in.xlsx", b"PK\x03\x04"), &["zip archive"]);
    assert_eq!(lines("in", "BZh9 is text").unwrap(), "BZh9 is text");
}

#[test]
fn a_compressed_file_cut_short_is_an_error() {
    let zstd = zstd::encode_all(&b"a\nb\n"[..], 1).unwrap();
    for (name, bytes) in [("in.gz", gzip("a\nb\n")), ("in.zst", zstd)] {
        assert_error(lines(name, &bytes[..bytes.len() - 4]), &[name]);
    }
}

#[test]
fn bytes_that_are_not_text_name_the_option() {
    assert_error(lines("in", b"a\nK\xf6ln\n"), &["in:2:", ".encoding("]);
    assert_error(lines("in", utf16("abc\n")), &[".encoding(\"utf-16le\")"]);
    assert_error(lines("in", gzip("a")), &[".compress(\"gzip\")"]);
    let read =
        read!("in", b"\x82\xa0\n\x82\n", |path| read_lines(path).encoding("shift_jis").len());
    assert_error(read, &["in:2:", "Shift_JIS"]);
}

#[test]
fn options_override_the_name_and_skip_lines() {
    let read = read!("in", gzip(utf16("a\nb\nc\n")), |path| {
        read_lines(path).compress("gzip").encoding("utf-16le").skip_rows(2).collect()
    });
    assert_eq!(read, Ok(vec!["c".to_owned()]));
}

#[test]
fn a_line_may_reach_the_limit_but_not_pass_it() {
    let count =
        |name, bytes: &[u8]| read!(name, bytes, |path| read_lines(path).max_record_size(4).len());
    assert_eq!(count("in", b"1234\n1234"), Ok(2));
    assert_error(count("in", b"1234\n12345\n1"), &["in:2:", ".max_record_size("]);
    assert_error(count("in.gz", &gzip("a".repeat(100_000))), &["in.gz:1:", ".max_record_size("]);
}

#[test]
fn a_line_longer_than_many_splits_is_whole() {
    let text = format!("a\n{}\nb", "é".repeat(100_000));
    let lengths = read!("in", text, |path| read_lines(path).map(str::len).collect());
    assert_eq!(lengths, Ok(vec![1, 200_000, 1]));
}

#[test]
fn samples_and_takes_do_not_depend_on_the_splits() {
    let text: String = (0..50_000).map(|n| format!("{n}\n")).collect();
    let sample =
        |name, bytes| read!(name, bytes, |path| read_lines(path).sample(0.01, 7).collect());
    assert_eq!(sample("in", text.clone().into_bytes()), sample("in.gz", gzip(&text)));
    let taken = read!("in.gz", gzip(&text), |path| read_lines(path).take(2).collect());
    assert_eq!(taken.unwrap(), ["0", "1"]);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_to_its_end() {
    use std::os::fd::AsRawFd;
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"city,people\na,1\n").unwrap();
    drop(writer);
    let path = PathBuf::from(format!("/dev/fd/{}", reader.as_raw_fd()));
    assert_eq!(csv_rows::<Town>(&path).run().unwrap(), [town("a", 1)]);
}
