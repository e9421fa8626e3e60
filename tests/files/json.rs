//! JSON Lines.

use serde_json::Value;

use super::*;

fn towns(text: impl AsRef<[u8]>) -> Result<Vec<Town>, String> {
    read!("in.jsonl", text, |path| read_jsonl::<Town>(path).collect())
}

#[test]
fn a_borrowed_field_takes_escapes() {
    #[derive(Deserialize)]
    struct Row<'a> {
        u: &'a str,
    }
    let rows = read!("in.jsonl", r#"{"u":"a\"b"}"#, |path| {
        read_jsonl::<Row>(path).map(|row| row.u).collect()
    });
    assert_eq!(rows, Ok(vec!["a\"b".to_owned()]));
}

#[test]
fn saved_forms_read_as_the_clean_file() {
    let (a, b) = (r#"{"city":"é","people":1}"#, r#" {"people": 2, "x": [{}], "city": "\u00e9"} "#);
    let texts =
        [format!("{a}\n{b}"), format!("\u{feff}{a}\r\n \r\n{b}\r\n"), format!("{a}\r{b}\r")];
    for form in
        texts.map(String::into_bytes).into_iter().chain([utf16(&format!("\u{feff}{a}\n{b}"))])
    {
        assert_eq!(towns(form), Ok(vec![town("é", 1), town("é", 2)]));
    }
}

#[test]
fn a_bad_line_names_its_place_and_field() {
    let rows = towns("\n{\"city\":\"a\",\"people\":\"1\"}\n");
    assert_error(rows, &["in.jsonl:2:", "column ", "`people`", "\"1\"", "u32"]);
    assert_error(towns("{\"city\":null}"), &["`city`", "null", "`Option`"]);
    assert_error(towns("{\"city\":\"a\"}"), &["in.jsonl:1:", "`people` is missing"]);
    assert_error(towns("{\"city\":\"a\",\"people\":1} 2"), &["the end of the line"]);
    assert_error(towns("[{\"city\":\"a\",\"people\":1}]"), &["one whole record on each line"]);
}

#[test]
fn rejects_keep_their_lines_and_text() {
    let read = read!("in.jsonl", b"1\n\"a\n\n2\r\n\"\xff\"\r\n3", |path| {
        let (rows, rejects) = read_jsonl::<u8>(path).with_rejects();
        (rows.collect(), rejects.map(|reject| (reject.line, reject.text)).collect())
    });
    let rejects = vec![(2, "\"a".to_owned()), (5, "\"\u{fffd}\"".to_owned())];
    assert_eq!(read, Ok((vec![1, 2, 3], rejects)));
}

#[test]
fn nesting_has_a_limit_that_can_be_raised() {
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    let skipped = format!("{{\"x\":{}}}", nested(100_000));
    assert_error(towns(skipped), &["in.jsonl:1:", ".max_depth("]);
    let count = |levels| {
        read!("in.jsonl", nested(levels), |path| read_jsonl::<Value>(path).max_depth(2048).len())
    };
    assert_eq!(count(2048), Ok(1));
    assert_error(count(2049), &[".max_depth("]);
}

#[test]
fn decimals_keep_their_digits_and_maps_their_number_keys() {
    let rows = read!("in.jsonl", r#"{"7":1234567890123456789.10}"#, |path| {
        read_jsonl::<std::collections::BTreeMap<u8, rust_decimal::Decimal>>(path)
            .map(|row| row[&7].to_string())
            .collect()
    });
    assert_eq!(rows, Ok(vec!["1234567890123456789.10".to_owned()]));
}
