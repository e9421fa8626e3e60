//! The names of partitions' folders, which follow Hive's rules so that other engines read them.

use std::collections::BTreeMap;
use std::fmt::Write;

use flume_core::record::{DateOrDecimal, Scalar, TextOptions};
use serde::{Deserialize, Serialize};

use crate::sink::names::within;

/// The longest name that common file systems take.
const LONGEST: usize = 255;

/// Stands for null. Spark refuses a folder with no value, so it stands for empty text too.
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

/// The folder for a path that columns made, or for a name from `partition_by`. Such a name is one
/// folder, unless it reads as levels of `key=value`.
pub(crate) fn folder_name(
    name: &str,
    is_from_columns: bool,
    table: Option<&Spellings>,
) -> Result<String, String> {
    let mut folder = if is_from_columns {
        name.to_owned()
    } else if name.split('/').all(is_key_and_value) {
        name.split('/').map(escape_name).collect::<Vec<_>>().join("/")
    } else {
        escape_name(name)
    };
    if let Some(table) = table {
        folder = table.respell(&folder);
    }
    if folder.split('/').any(|level| level.len() > LONGEST) {
        let start: String = name.chars().take(40).collect();
        return Err(format!(
            "a partition has a name of over {LONGEST} bytes, which starts {start:?}"
        ));
    }
    Ok(folder)
}

fn is_key_and_value(level: &str) -> bool {
    let is_word = |key: &str| key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    level.split_once('=').is_some_and(|(key, _)| !key.is_empty() && is_word(key))
}

/// Different names give different folders, none of them hidden.
fn escape_name(name: &str) -> String {
    let mut escaped = String::with_capacity(name.len());
    escape(&mut escaped, name, name.starts_with(['.', '_']), |c| "/\\%:*?\"<>|".contains(c));
    match name.split_once('=') {
        Some((_, "")) if is_key_and_value(name) => escaped + NO_VALUE,
        _ if name.is_empty() => "%".to_owned(),
        _ => escaped,
    }
}

/// Appends `column=value` for each level.
pub(super) fn join_levels<'a>(
    folder: &mut String,
    levels: impl Iterator<Item = (&'a String, &'a str)>,
) {
    for (column, value) in levels {
        push_level(folder, column, value);
        folder.push('/');
    }
    folder.pop();
}

fn push_level(folder: &mut String, column: &str, value: &str) {
    let is_special = |c| matches!(c, '"' | '#' | '%' | '\'' | '*' | '/' | ':' | '<'..='?' | '['..='^' | '{' | '|');
    escape(folder, column, column.starts_with('.'), is_special);
    folder.push('=');
    match value {
        "" => folder.push_str(NO_VALUE),
        _ => escape(folder, value, value == NO_VALUE, is_special),
    }
}

fn escape(out: &mut String, text: &str, escapes_first: bool, is_special: impl Fn(char) -> bool) {
    for (at, c) in text.char_indices() {
        if at == 0 && escapes_first || c.is_ascii_control() || is_special(c) {
            let _ = write!(out, "%{:02X}", u32::from(c));
        } else {
            out.push(c);
        }
    }
}

fn decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The column that one level of a folder's path is named after.
pub(crate) fn column_of(level: &str) -> Option<String> {
    level.split_once('=').map(|(column, _)| decode(column))
}

/// The path that Flume gives the same values. Tools differ in which characters they escape.
pub(crate) fn usual_spelling(folder: &str) -> String {
    respell_values(folder, |value| value)
}

/// A path that is the same for folders that may hold one value, such as `month=01` and `month=1`.
pub(crate) fn loose_spelling(folder: &str) -> String {
    respell_values(folder, |value| loose_value(&value).unwrap_or(value))
}

/// One spelling of a number, a time or a `bool`. Tools differ in their zeros, zones and exponents.
fn loose_value(text: &str) -> Option<String> {
    let known = |scalar| TextOptions::USUAL.date_or_decimal(scalar, text).ok();
    if let Ok(whole) = text.parse::<i128>() {
        Some(whole.to_string())
    } else if let Ok(number) = text.parse::<f64>() {
        // With no point and no sign, `1e5` and `2e345` are more likely hexadecimal ids.
        (text.contains(['.', '-', '+']) && number.is_finite()).then(|| number.to_string())
    } else if ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
        Some(text.to_ascii_lowercase())
    } else {
        let moment = match known(Scalar::DateTimeUtc) {
            Some(DateOrDecimal::DateTimeUtc(instant)) => {
                DateOrDecimal::DateTime(instant.naive_utc())
            }
            _ => known(Scalar::DateTime).or_else(|| known(Scalar::Time))?,
        };
        Some(moment.to_string())
    }
}

fn respell_values(folder: &str, change: impl Fn(String) -> String) -> String {
    let respell = |level: &str| {
        let Some((column, value)) = level.split_once('=') else { return level.to_owned() };
        let value = if value == NO_VALUE { String::new() } else { change(decode(value)) };
        let mut level = String::new();
        push_level(&mut level, &decode(column), &value);
        level
    };
    folder.split('/').map(respell).collect::<Vec<_>>().join("/")
}

/// The folders of a table that are not spelled as Flume would, by their usual spelling. New rows
/// go into those, so that one partition never has two folders.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Spellings(BTreeMap<String, String>);

impl Spellings {
    pub fn of<'f>(folders: impl IntoIterator<Item = &'f str>) -> Self {
        let mut unusual = BTreeMap::new();
        for folder in folders.into_iter().filter(|folder| usual_spelling(folder) != *folder) {
            for end in folder.match_indices('/').map(|(end, _)| end).chain([folder.len()]) {
                unusual.insert(usual_spelling(&folder[..end]), folder[..end].to_owned());
            }
        }
        Self(unusual)
    }

    fn respell(&self, folder: &str) -> String {
        let (mut usual, mut actual) = (String::new(), String::new());
        for level in usual_spelling(folder).split('/') {
            usual = within(&usual, level);
            actual = self.0.get(&usual).cloned().unwrap_or_else(|| within(&actual, level));
        }
        actual
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_inside_visible_and_distinct() {
        let of = |name: &str| folder_name(name, false, None);
        for (name, folder) in [
            ("date=2024-01-02", "date=2024-01-02"),
            ("year=2024/month=1", "year=2024/month=1"),
            ("city=/n=1", "city=__HIVE_DEFAULT_PARTITION__/n=1"),
            ("city=a/b", "city=a%2Fb"),
            ("city=a%2Fb", "city=a%252Fb"),
            ("a=1/../b=2", "a=1%2F..%2Fb=2"),
            ("../x", "%2E.%2Fx"),
            ("/etc", "%2Fetc"),
            ("..", "%2E."),
            ("_SUCCESS", "%5FSUCCESS"),
            ("Zürich\n", "Zürich%0A"),
            ("", "%"),
        ] {
            assert_eq!(of(name).unwrap(), folder);
        }
        assert!(of(&"x".repeat(256)).unwrap_err().contains("over 255 bytes"));
    }
}
