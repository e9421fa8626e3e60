//! A user's own formats on S3, read and written by workers that share nothing.

use std::io::{BufRead, Write};
use std::path::Path;

use flume_runtime::{BoxError, Format, pipeline};

use crate::support::*;

crate::tests![own_formats_are_read_and_written];

/// Holds nothing but the sum of its records.
struct Total;

impl Format for Total {
    type Record<'r> = u64;
    type File<'o> = (&'o mut dyn Write, u64);

    fn begin<'o>(&self, out: &'o mut dyn Write) -> Result<Self::File<'o>, BoxError> {
        Ok((out, 0))
    }

    fn write(&self, (_, sum): &mut Self::File<'_>, number: &u64) -> Result<(), BoxError> {
        *sum += number;
        Ok(())
    }

    fn finish(&self, (out, sum): Self::File<'_>) -> Result<(), BoxError> {
        Ok(writeln!(out, "{sum}")?)
    }
}

pipeline! {
    fn create(root: &Path) {
        from_iter(0..6000_u64)
            .write_with(root.join("in/"), |out, number| writeln!(out, ">\n{number}"))
            .extension("txt.gz")
            .shards(3);
    }

    fn convert(root: &Path) -> u64 {
        let numbers = read_with(root.join("in"), |_, input, emit| {
            for line in input.lines().skip(1).step_by(2) {
                emit(line?.parse::<u64>()?);
            }
            Ok(())
        });
        numbers.write_format(root.join("total.txt"), Total);
        numbers.write_format(root.join("totals/"), Total).partition_by(|number| number % 2).shards(1);
        numbers.write_with(root.join("out/"), |out, number| writeln!(out, "{number:04}"));
        read_lines(root.join("in")).record_start(|line| line == ">").len()
    }
}

fn own_formats_are_read_and_written() {
    let [expected, found] = here_and_there(|root, options| {
        create(root).run_with(&local()).unwrap();
        let records = convert(root).run_with(options).unwrap().value;
        (records, ["total.txt", "totals", "out"].map(|name| lines_under(&root.join(name))))
    });
    assert!(found == expected);
    let (records, [total, totals, out]) = found;
    assert_eq!((records, total.concat()), (6000, "17997000".to_owned()));
    assert_eq!(totals, ["8997000", "9000000"]);
    assert_eq!(out, Vec::from_iter((0..6000).map(|number| format!("{number:04}"))));
}
