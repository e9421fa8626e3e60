//! Turns what `partition_by` gives into a folder inside the output directory.

use std::fmt::Write;

/// The longest name that common file systems take.
const LONGEST: usize = 255;

/// Different names give different folders, none of them hidden. A name is one folder, unless
/// it reads as levels of `key=value`.
pub(crate) fn folder_name(name: &str) -> Result<String, String> {
    let levels: Vec<String> = if name.split('/').all(is_key_and_value) {
        name.split('/').map(escape).collect()
    } else {
        vec![escape(name)]
    };
    if levels.iter().any(|level| level.len() > LONGEST) {
        let start: String = name.chars().take(40).collect();
        return Err(format!(
            "`.partition_by(..)` gave a name of over {LONGEST} bytes, which starts {start:?}"
        ));
    }
    Ok(levels.join("/"))
}

fn is_key_and_value(level: &str) -> bool {
    let is_word = |key: &str| key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    level.split_once('=').is_some_and(|(key, _)| !key.is_empty() && is_word(key))
}

/// Percent-encodes as Hive does, so that other engines read the value back.
fn escape(level: &str) -> String {
    if level.is_empty() {
        return "%".to_owned();
    }
    let mut escaped = String::with_capacity(level.len());
    for (at, c) in level.char_indices() {
        let hides = at == 0 && matches!(c, '.' | '_');
        if hides || c.is_ascii_control() || "/\\%:*?\"<>|".contains(c) {
            let _ = write!(escaped, "%{:02X}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::folder_name;

    #[test]
    fn names_stay_inside_visible_and_distinct() {
        for (name, folder) in [
            ("date=2024-01-02", "date=2024-01-02"),
            ("year=2024/month=1", "year=2024/month=1"),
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
            assert_eq!(folder_name(name).unwrap(), folder);
        }
        assert!(folder_name(&"x".repeat(256)).unwrap_err().contains("over 255 bytes"));
    }
}
