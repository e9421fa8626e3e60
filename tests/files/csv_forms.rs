//! CSV as people and spreadsheets save it.

use std::collections::BTreeMap;

use super::*;

#[test]
fn a_quoted_line_ending_is_part_of_its_cell() {
    let rows = read!("in.csv", "1,\"a\n2,b\"\n3,c\n", |path| {
        read_csv::<(u8, &str)>(path).no_header().collect()
    });
    assert_eq!(rows, Ok(vec![(1, "a\n2,b".to_owned()), (3, "c".to_owned())]));
}

#[test]
fn a_quote_inside_an_unquoted_cell_is_kept() {
    let expected = vec![town("5\" nail", 3), town("b", 4), town("c,\"d", 5)];
    assert_eq!(csv("city,people\n5\" nail,3\nb,4\n\"c,\"\"d\",5\n"), Ok(expected));
}

#[test]
fn saved_forms_read_as_the_clean_file() {
    let forms: [Vec<u8>; _] = [
        "city,people\nKöln,1\nOslo,2\n".into(),
        "city,people\r\nKöln,1\r\nOslo,2".into(),
        "city,people\rKöln,1\rOslo,2\r".into(),
        "city,people\r\r\nKöln,1\r\r\nOslo,2\r\r\n".into(),
        "city;people\nKöln;1\nOslo;2\n".into(),
        "city\tpeople\nKöln\t1\nOslo\t2\n".into(),
        "city|people\nKöln|1\nOslo|2\n".into(),
        "sep=:\r\ncity:people\r\nKöln:1\r\nOslo:2\r\n".into(),
        "people, city\n1, Köln\n2, \"Oslo\"\n".into(),
        "City , PEOPLE\nKöln, 1\nOslo,2 \n".into(),
        "Towns, by size\n\n;\ncity;people\nKöln;1\nOslo;2\n".into(),
        "City\n\ncity,people\nKöln,1\n\n \nOslo,2\n,\n".into(),
        "\u{feff}\"city\",\"people\"\r\n\"Köln\",\"1\"\r\n\"Oslo\",\"2\"\r\n".into(),
        ",people,note,city,\n0,1,\"x\ny\",Köln,\n1,2,,Oslo,\n".into(),
        utf16("\u{feff}city\tpeople\r\nKöln\t1\r\nOslo\t2\r\n"),
    ];
    for form in forms {
        let expected = Ok(vec![town("Köln", 1), town("Oslo", 2)]);
        assert_eq!(csv(&form), expected, "{}", form.escape_ascii());
    }
}

#[test]
fn each_file_of_a_glob_is_bound_by_its_own_header() {
    let folder = Folder::of(&[
        ("a.csv", "\u{feff}\"city\",people\na,1\n".as_bytes()),
        ("b.csv", "\u{feff}\"people\";city\n2;b\n".as_bytes()),
        ("c.csv", b""),
        ("d.csv", b"city,people"),
        ("e.csv.gz", &gzip("x,people,city\n0,3,e\n")),
    ]);
    let rows = folder.read("*.csv*", |path, options| csv_rows(path).run_with(options));
    assert_eq!(rows, Ok(vec![town("a", 1), town("b", 2), town("e", 3)]));
}

#[test]
fn a_row_of_only_separators_is_kept_if_the_type_can_hold_it() {
    assert_eq!(csv("a,b\n1,2\n,\n"), Ok(vec![(1, 2)]));
    assert_eq!(csv("a,b\n1,2\n,\n"), Ok(vec![(Some(1), Some(2)), (None, None)]));
}

#[test]
fn a_blank_line_is_a_record_only_for_one_option() {
    assert_eq!(csv("a\n1\n\n2\n"), Ok(vec![Some(1), None, Some(2)]));
    let texts = read!("in.csv", "a\r\nx\r\n\r\n\"\"\r\n", |path| {
        read_csv::<String>(path).header(["a"]).collect()
    });
    assert_eq!(texts, Ok(vec!["x".to_owned(), String::new()]));
}

#[test]
fn options_describe_what_the_header_cannot() {
    let rows = read!("in.csv", b"made \"today\n\nK\xf6ln:1,5:NA\n", |path| {
        read_csv::<(&str, f64, Option<u8>)>(path)
            .skip_rows(2)
            .no_header()
            .delimiter(b':')
            .decimal_comma()
            .null("NA")
            .encoding("windows-1252")
            .collect()
    });
    assert_eq!(rows, Ok(vec![("Köln".to_owned(), 1.5, None)]));
}

#[test]
fn given_names_bind_a_file_with_or_without_them() {
    for text in ["1;a\n", "People;city\n1;a\n"] {
        let rows = read!("in.csv", text, |path| read_csv::<Town>(path)
            .header(["people", "city"])
            .collect());
        assert_eq!(rows, Ok(vec![town("a", 1)]));
    }
}

#[test]
fn a_map_takes_every_column() {
    let row = BTreeMap::from([("a".to_owned(), 1), ("b".to_owned(), 2)]);
    assert_eq!(csv("\na; b\n1;2\n"), Ok(vec![row]));
}

#[test]
fn a_large_file_gives_the_same_rows_plain_and_compressed() {
    let expected: Vec<_> = (0..20_000).map(|n| town(&format!("{n}\n\"{}", n * n), n)).collect();
    let rows =
        expected.iter().map(|t| format!("\"{}\",{}\n", t.city.replace('"', "\"\""), t.people));
    let text = format!("city,people\n{}", rows.collect::<String>());
    let zstd = zstd::encode_all(text.as_bytes(), 1).unwrap();
    for (name, bytes) in [("a.gz", gzip(&text)), ("a.zst", zstd), ("a", text.into_bytes())] {
        let rows =
            Folder::of(&[(name, &bytes)]).read(name, |path, o| csv_rows::<Town>(path).run_with(o));
        assert!(rows.unwrap() == expected, "{name}");
    }
}
