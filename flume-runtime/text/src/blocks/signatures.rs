//! Files that are not UTF-8 text, known by their first bytes.

/// How much of a file shows what it is.
pub(super) const SIGNATURE_SIZE: u64 = 263;

/// Why a file that starts with `head` would be misread as text, and what helps.
pub(super) fn why_not_text(head: &[u8]) -> Option<String> {
    let packed = |kind: &str, command: &str| {
        format!(
            "the file is {kind}, which is no text; unpack it first, parse it in `read_with`, or pipe \
             `{command}` into a job that reads \"-\""
        )
    };
    let optional = |feature: &str, command: &str| {
        format!(
            "the file is compressed with {feature}; with that cargo feature of flume-runtime on, give \
             it the usual extension or add `.compress({feature:?})`, or pipe `{command}` into a job \
             that reads \"-\""
        )
    };
    let is_tar =
        matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[..100].contains(&0);
    Some(match head {
        [0x1f, 0x8b, ..] => "the file is compressed; add `.compress(\"gzip\")`".into(),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            "the file is compressed; add `.compress(\"zstd\")`".into()
        }
        // A block starts with the digits of pi, and the end of the stream with those of its root.
        [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
            if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P") =>
        {
            optional("bzip2", "bzcat")
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => optional("xz", "xzcat"),
        [0x5d, 0, 0, ..] => packed("compressed with lzma", "lzcat"),
        [0x04, 0x22, 0x4d, 0x18, ..] => packed("compressed with lz4", "lz4cat"),
        [0x1f, 0x9d, ..] => packed("compressed with Unix `compress`", "zcat"),
        [0xff, 6, 0, 0, b's', b'N', ..] => packed("compressed with Snappy", "snzip -dc"),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
            packed("a zip archive or a spreadsheet (save that as CSV)", "unzip -p")
        }
        [b'7', b'z', 0xbc, 0xaf, ..] => packed("a 7z archive", "7z x -so"),
        [b'R', b'a', b'r', b'!', 0x1a, 7, ..] => packed("a RAR archive", "unrar p"),
        _ if is_tar => packed("a tar archive", "tar -xOf"),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => "the file is an Excel workbook; save it as CSV".into(),
        [b'P', b'A', b'R', b'1', 0x15, ..] => "the file is Parquet; use `read_parquet`".into(),
        [1..=255, 0, 1..=255, 0, 1..=255, 0, ..] => {
            "the file seems to be UTF-16; add `.encoding(\"utf-16le\")`".into()
        }
        [0, 1..=255, 0, 1..=255, 0, 1..=255, ..] => {
            "the file seems to be UTF-16; add `.encoding(\"utf-16be\")`".into()
        }
        _ => return None,
    })
}
