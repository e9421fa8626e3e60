//! A file is packed as its name says, or is not written.

use flume_runtime::pipeline;

use crate::folder::{Folder, assert_fails};

const UNWRITTEN: [&str; 11] =
    ["xz", "bz2", "lz4", "zip", "tgz", "bgz", "br", "snappy", "XZ", "Z", "tar.gz"];

pipeline! {
    fn write(format: &str, output: &str) {
        let rows = from_iter([1]);
        if format == "lines" {
            rows.write_lines(output);
        } else if format == "csv" {
            rows.write_csv(output);
        } else {
            rows.write_jsonl(output);
        }
    }

    fn compressed(output: &str, compression: &str) {
        from_iter([1]).write_lines(output).compress(compression);
    }
}

#[test]
fn a_name_that_promises_another_compression_is_refused() {
    let folder = Folder::new();
    for ending in UNWRITTEN {
        let output = folder.path(&format!("new/o.txt.{ending}"));
        let reason = format!("does not write `.{}` files", ending.to_lowercase());
        for format in ["lines", "csv", "jsonl"] {
            assert_fails(write(format, &output).run(), &reason);
        }
        assert_fails(compressed(&output, "gzip").run(), &reason);
    }
    assert_fails(write("lines", &folder.path("o.ZSTD")).run(), "end its name in `.zst`");
    assert_fails(write("csv", &folder.path("o.gzip")).run(), "end its name in `.gz`");
    assert_fails(compressed(&folder.path("o.zstd"), "gzip").run(), "disagree");
    assert!(folder.names().is_empty());
}

#[test]
fn the_remedies_work() {
    let folder = Folder::new();
    compressed(&folder.path("example.com.br"), "none").run().unwrap();
    assert_eq!(folder.read("example.com.br"), "1\n");
    compressed(&folder.path("o.zstd"), "zstd").run().unwrap();
    write("lines", &folder.path("o.xz.ZST")).run().unwrap();
    for name in ["o.zstd", "o.xz.ZST"] {
        assert_eq!(zstd::decode_all(&*std::fs::read(folder.path(name)).unwrap()).unwrap(), b"1\n");
    }
}

#[cfg(feature = "parquet")]
#[test]
fn a_parquet_file_may_name_only_its_own_codec() {
    let folder = Folder::new();
    let write = |name: &str, codec: &str| {
        let output = folder.path(name);
        pipeline! { from_iter([(1, 2)]).write_parquet(&output).compress(codec); }.run()
    };
    for ending in ["gz", "ZST", "xz", "zip"] {
        let output = folder.path(&format!("o.parquet.{ending}"));
        let job = pipeline! { from_iter([(1, 2)]).write_parquet(&output); };
        assert_fails(job.run(), "end its name in `.parquet`");
    }
    assert_fails(write("o.parquet.gz", "zstd"), "end its name in `.parquet`");
    assert!(folder.names().is_empty());
    write("o.parquet.gzip", "gzip").unwrap();
    write("o.parquet.snappy", "snappy").unwrap();
    assert_eq!(folder.names(), ["o.parquet.gzip", "o.parquet.snappy"]);
}
