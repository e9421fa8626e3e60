//! Compares a result with the official answer, row by row and in order.

use std::error::Error;
use std::path::Path;

use tpchgen::q_and_a::answers_sf1;

/// The answers are rounded to cents.
const ROUNDING: f64 = 0.0051;

/// The official answer to query 17 is 348406.02, where exact arithmetic gives 348406.054.
const QUERY_17_ERROR: f64 = 0.04;

/// Returns the number of rows, if they all agree.
pub fn check(query: u8, path: &Path) -> Result<usize, Box<dyn Error>> {
    let answer = answers_sf1::answer(query.into()).ok_or("there is no such query")?;
    let expected: Vec<&str> = answer.trim().lines().skip(1).collect();
    let mut file = csv::ReaderBuilder::new().has_headers(false).from_path(path)?;
    let found = file.records().collect::<Result<Vec<_>, _>>()?;
    if found.len() != expected.len() {
        return Err(format!("it has {} rows, not {}", found.len(), expected.len()).into());
    }
    for (found, expected) in found.iter().zip(&expected) {
        let cells: Vec<&str> = expected.split('|').map(str::trim).collect();
        let mut pairs = found.iter().zip(&cells).enumerate();
        if found.len() != cells.len()
            || !pairs.all(|(column, (found, cell))| agrees(query, column, found.trim(), cell))
        {
            return Err(format!("it has {found:?} where the answer has {cells:?}").into());
        }
    }
    Ok(found.len())
}

fn agrees(query: u8, column: usize, found: &str, expected: &str) -> bool {
    let (Ok(found), Ok(expected)) = (found.parse::<f64>(), expected.parse::<f64>()) else {
        return found == expected;
    };
    match (query, column) {
        // The crate's copy of this answer has lost the last two digits of each key.
        (11, 0) => (found / 100.0).floor() == expected,
        (17, _) => (found - expected).abs() < QUERY_17_ERROR,
        _ => (found - expected).abs() < ROUNDING,
    }
}
