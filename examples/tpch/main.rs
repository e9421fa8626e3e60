//! The 22 queries of TPC-H, with its validation parameters.
//!
//! `tpch QUERY DATA_DIR OUT_DIR` reads the eight tables as Parquet, writes `OUT_DIR/QUERY.csv` and
//! prints the seconds spent. A query is `q1` to `q22`, or `skewed`. `q1_whole`, and likewise 3, 5 and 10,
//! write the same file as `q1` from whole structs.

mod common;
#[path = "../common/order_tables.rs"]
mod order_tables;
mod q01;
mod q02;
mod q03;
mod q04;
mod q05;
mod q06;
mod q07;
mod q08;
mod q09;
mod q10;
mod q11;
mod q12;
mod q13;
mod q14;
mod q15;
mod q16;
mod q17;
mod q18;
mod q19;
mod q20;
mod q21;
mod q22;
mod skewed;
#[path = "../common/timed.rs"]
mod timed;
mod whole;

use std::path::Path;

use flume_runtime::BoxError;
use serde::Serialize;

fn save(rows: Vec<impl Serialize>, path: &Path) -> Result<(), BoxError> {
    let mut file = csv::WriterBuilder::new().has_headers(false).from_path(path)?;
    rows.iter().try_for_each(|row| file.serialize(row))?;
    Ok(file.flush()?)
}

fn main() -> Result<(), BoxError> {
    timed::main("QUERY", run)
}

fn run(query: &str, data: &Path, out: &Path) -> Result<(), BoxError> {
    let out = out.join(format!("{}.csv", query.trim_end_matches("_whole")));
    match query {
        "q1" => save(q01::query(data).run()?, &out)?,
        "q2" => save(q02::query(data).run()?, &out)?,
        "q3" => save(q03::query(data).run()?, &out)?,
        "q4" => save(q04::query(data).run()?, &out)?,
        "q5" => save(q05::query(data).run()?, &out)?,
        "q6" => save(q06::query(data).run()?, &out)?,
        "q7" => save(q07::query(data).run()?, &out)?,
        "q8" => save(q08::query(data).run()?, &out)?,
        "q9" => save(q09::query(data).run()?, &out)?,
        "q10" => save(q10::query(data).run()?, &out)?,
        "q11" => save(q11::query(data).run()?, &out)?,
        "q12" => save(q12::query(data).run()?, &out)?,
        "q13" => save(q13::query(data).run()?, &out)?,
        "q14" => save(q14::query(data).run()?, &out)?,
        "q15" => save(q15::query(data).run()?, &out)?,
        "q16" => save(q16::query(data).run()?, &out)?,
        "q17" => save(q17::query(data).run()?, &out)?,
        "q18" => save(q18::query(data).run()?, &out)?,
        "q19" => save(q19::query(data).run()?, &out)?,
        "q20" => save(q20::query(data).run()?, &out)?,
        "q21" => save(q21::query(data).run()?, &out)?,
        "q22" => save(q22::query(data).run()?, &out)?,
        "q1_whole" => save(whole::q1(data).run()?, &out)?,
        "q3_whole" => save(whole::q3(data).run()?, &out)?,
        "q5_whole" => save(whole::q5(data).run()?, &out)?,
        "q10_whole" => save(whole::q10(data).run()?, &out)?,
        "skewed" => save(skewed::query(data).run()?, &out)?,
        unknown => return Err(format!("there is no query {unknown}; they are q1 to q22").into()),
    }
    Ok(())
}
