//! Word count.

use std::path::Path;

use flume_runtime::pipeline;

pipeline!(
    pub fn wordcount(data: &Path, out: &Path) {
        read_lines(data.join("text.txt"))
            .flat_map(|line| line.split_ascii_whitespace())
            .count()
            .write_csv(out.join("wordcount.csv"))
            .header(["word", "count"]);
    }
);
