//! Lays elements out for a terminal.

use super::cells::{Cell, cells};

/// A longer cell pushes the rest of its own row aside, and does not widen its column.
const MAX_WIDTH: usize = 60;

/// A table if all the elements have the same columns, and otherwise a line for each.
pub(super) fn laid_out(texts: &[String]) -> String {
    let names = |row: &[Cell<'_>]| row.iter().map(|(name, _)| escaped(name)).collect::<Vec<_>>();
    match texts.iter().map(|text| cells(text)).collect::<Option<Vec<_>>>().as_deref() {
        Some([]) => "(no elements)\n".to_owned(),
        Some(rows @ [first, ..]) if rows.iter().all(|row| names(row) == names(first)) => {
            let texts = rows.iter().map(|row| row.iter().map(|(_, text)| escaped(text)).collect());
            table(&names(first), &texts.collect::<Vec<_>>())
        }
        _ => texts.iter().map(|text| escaped(text) + "\n").collect(),
    }
}

fn table(header: &[String], rows: &[Vec<String>]) -> String {
    let width = |(column, name)| {
        let cells = rows.iter().map(|row| &row[column]).chain([name]);
        cells.map(|cell: &String| cell.chars().count().min(MAX_WIDTH)).max().unwrap_or_default()
    };
    let widths: Vec<usize> = header.iter().enumerate().map(width).collect();
    let line = |row: &[String]| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("| {cell:width$} "));
        cells.collect::<String>() + "|\n"
    };
    let rule: Vec<String> = widths.iter().map(|&width| "-".repeat(width)).collect();
    [header, &rule].into_iter().chain(rows.iter().map(Vec::as_slice)).map(line).collect()
}

/// A `Debug` of the user's own may print anything, and a terminal would obey it.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if letter.is_control() {
            escaped.extend(letter.escape_debug())
        } else {
            escaped.push(letter)
        }
    }
    escaped
}
