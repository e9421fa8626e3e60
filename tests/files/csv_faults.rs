//! What a bad CSV file is told.

use super::*;

#[test]
fn a_bad_cell_names_its_file_line_column_and_text() {
    let rows = csv::<Town>("Title\r\n\r\ncity,people\r\n\"a\r\nb\",1\r\nc,many\r\n");
    assert_error(rows, &["in.csv:6:", "column `people` is \"many\"", "u32", ".with_rejects()"]);
}

#[test]
fn a_bad_cell_names_the_option_that_would_help() {
    assert_error(csv::<(u8, f64)>("a;b\n1;1,5\n"), &["in.csv:2:", ".decimal_comma()"]);
    assert_error(csv::<(u8, Option<f64>)>("a,b\n1,NA\n"), &[".null(\"NA\")"]);
    assert_error(csv::<(u8, f64)>("a;b\n1;1,200.50\n"), &["thousands separators"]);
    assert_error(csv::<(u8, u8)>("a,b\n1,\n"), &["`Option`"]);
    assert_error(csv::<Town>(b"city,people\na,1\nK\xf6ln,2\n"), &["in.csv:3:", ".encoding("]);
    assert_error(csv::<Town>(b"city,people,Gr\xf6\xdfe\n"), &["in.csv:1:", ".encoding("]);
}

#[test]
fn a_number_is_never_read_as_another() {
    for cell in ["256", "-1", "1.5", "1e-2", "1 000", "0x10", "١"] {
        assert_error(csv::<(u8, u8)>(format!("a,b\n1,{cell}\n")), &["column `b`"]);
    }
    for cell in ["1e999", "\"1,234.5\"", "5%", "1.2.3"] {
        assert_error(csv::<(u8, f64)>(format!("a,b\n1,{cell}\n")), &["column `b`"]);
    }
    let rows = read!("in.csv", "a;b\n1;1.234\n", |path| {
        read_csv::<(u8, f64)>(path).decimal_comma().collect()
    });
    assert_error(rows, &["has no point"]);
}

#[test]
fn a_missing_column_lists_those_found() {
    assert_error(csv::<Town>("city;size\na;1\n"), &["in.csv", "`people`", "`city`, `size`"]);
    assert_error(csv::<Town>("x;y\na;1\n"), &["in.csv:1:", "`x`, `y`", ".no_header()"]);
    let rows = read!("in.csv", "city,size\na,1\n", |path| {
        let (rows, rejects) = read_csv::<Town>(path).with_rejects();
        (rows.len(), rejects.len())
    });
    assert_error(rows, &["there is no column `people`"]);
}

#[test]
fn two_readings_of_a_header_are_refused() {
    assert_error(csv::<Town>("city,people,x;city;people\n"), &["two ways", ".delimiter("]);
    assert_error(csv::<Town>("City,CITY,people\n"), &["columns 1 and 2", "`city`"]);
    assert_error(csv::<(String, u8)>("a,1\nb,2\n"), &[".no_header()"]);
}

#[test]
fn a_row_of_another_length_is_refused() {
    assert_error(csv::<Town>("city,people\na,1,5\n"), &["in.csv:2:", "3 cells", "header has 2"]);
    assert_error(csv::<Town>("city,people,x\na,1\n"), &["in.csv:2:", "2 cells"]);
    let rows =
        read!("in.csv", "1,2\n3,4,5\n", |path| read_csv::<(u8, u8)>(path).no_header().collect());
    assert_error(rows, &["in.csv:2:", "3 cells"]);
}

#[test]
fn a_quote_left_open_names_the_line_where_it_opened() {
    assert_error(csv::<Town>("city,people\n\"a\nb\",\"2\nc,3\n"), &["in.csv:3:", "never closed"]);
    assert_error(
        csv::<Town>("city,people\n\"a,1\nb,2\n\"c\",3\n"),
        &["in.csv:2:", "a quote opens"],
    );
}

#[test]
fn an_open_quote_is_refused_at_the_limit() {
    let text = format!("city,people\na,1\n\"b,2\n{}", "c,3\n".repeat(20));
    let rows = read!("in.csv", text, |path| read_csv::<Town>(path).max_record_size(30).len());
    assert_error(rows, &["in.csv:3:", "quote is left open", ".max_record_size("]);
}

#[test]
fn rejects_keep_their_lines_and_text() {
    let text = b"city,people\r\na,1\r\n\"b\r\n\",x\r\n\xff,2\r\nc\r\nd,4\r\n\"e,5";
    for (name, bytes) in [("in.csv", text.to_vec()), ("in.csv.gz", gzip(text))] {
        let (rows, rejects) = read!(name, bytes, |path| {
            let (rows, rejects) = read_csv::<Town>(path).with_rejects();
            (rows.collect(), rejects.collect())
        })
        .unwrap();
        assert_eq!(rows, [town("a", 1), town("d", 4)]);
        assert!(rejects.iter().all(|reject| reject.file.ends_with(name)));
        let rejects: Vec<_> = rejects.iter().map(|r| (r.line, r.text.as_str())).collect();
        assert_eq!(rejects, [(3, "\"b\r\n\",x"), (5, "\u{fffd},2"), (6, "c"), (8, "\"e,5")]);
    }
}

#[test]
fn an_error_in_a_closure_names_the_row() {
    let rows = read!("in.csv", "city,people\n1,1\n\nx,2\n", |path| {
        read_csv::<Town>(path).try_map(|town| town.city.parse::<u8>()).len()
    });
    assert_error(rows, &["in.csv:4"]);
}

#[test]
fn a_bad_option_is_named() {
    let rows = read!("in.csv", "", |path| read_csv::<Town>(path).delimiter(b'"').len());
    assert_error(rows, &[".delimiter("]);
    let rows = read!("in.csv", "", |path| read_csv::<Town>(path).encoding("klingon").len());
    assert_error(rows, &[".encoding(\"klingon\")"]);
}

#[test]
fn an_optional_field_does_not_overlook_a_column_spelled_another_way() {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Person {
        id: u8,
        first_name: Option<String>,
        #[serde(alias = "Last Name")]
        last_name: Option<String>,
    }
    for name in ["First Name", "firstName", "first-name"] {
        assert_error(
            csv::<Person>(format!("id,{name}\n1,a\n")),
            &["in.csv:1", &format!("alias = {name:?}")],
        );
    }
    let expected = Person { id: 1, first_name: None, last_name: Some("b".to_owned()) };
    assert_eq!(csv("id,Last Name\n1,b\n"), Ok(vec![expected]));
}
