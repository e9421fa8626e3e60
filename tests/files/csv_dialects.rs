//! CSV as other programs write it.

use super::*;

fn pairs(rows: &[(&str, &str)]) -> Vec<(String, String)> {
    rows.iter().map(|&(a, b)| (a.to_owned(), b.to_owned())).collect()
}

#[test]
fn line_endings_may_be_mixed() {
    for text in [
        "city,people\ra,1\r\"b\r\",2\n",
        "city,people\ra,1\r\n\"b\r\",2\r",
        "title\rcity,people\na,1\r\"b\r\",2\r\n",
    ] {
        assert_eq!(csv(text), Ok(vec![town("a", 1), town("b\r", 2)]), "{text:?}");
    }
    let late = format!("people,city\r{}2,b\n", "1,a\r".repeat(5000));
    assert_eq!(csv::<Town>(late).unwrap().pop(), Some(town("b", 2)));
    assert_error(csv::<Town>("city,people\ra,1\rb,x\n"), &["in.csv:3:"]);
    assert_error(csv::<Town>("city,people\na,1\rb,2\n"), &["more than one way"]);
}

/// Two columns of text, under the header `a`, `b`.
fn text_pairs(text: impl AsRef<[u8]>) -> Result<Vec<(String, String)>, String> {
    read!("in.csv", text, |path| read_csv::<(&str, &str)>(path).header(["a", "b"]).collect())
}

#[test]
fn a_backslash_escapes_a_quote_only_if_the_job_says_so() {
    let text = r#"a,b
"the \"blue\" one","5\""
"C:\\dir\\",C:\dir\
"x\",
\y",""""
"#;
    let rows = read!("in.csv", text, |path| read_csv::<(&str, &str)>(path)
        .header(["a", "b"])
        .escape(b'\\')
        .collect());
    let expected = [("the \"blue\" one", "5\""), (r"C:\dir\", r"C:\dir\"), ("x\",\n\\y", "\"")];
    assert_eq!(rows, Ok(pairs(&expected)));
    for row in [r#"1,"the \"blue\" one""#, r#"1,"5\"""#, r#""5\"","6\"""#, r#"1,"a\", b""#] {
        let rows = text_pairs(format!("a,b\n{row}\n"));
        assert_error(rows, &["in.csv:2:", r".escape(b'\\')"]);
    }
    assert_eq!(text_pairs("a,b\n1,\"C:\\dir\\\"\n"), Ok(pairs(&[("1", r"C:\dir\")])));
}

#[test]
fn doubtful_quotes_between_tabs_name_the_option() {
    for rows in [
        [("1", "\"Moon\" and other tales"), ("2", "b"), ("3", "c")],
        [("1", "\"Open"), ("2", "b"), ("3", "12\"")],
        [("\"1", "a"), ("2", "b"), ("3", "12\"")],
        [("1", "\"Open"), ("2", "b"), ("3", "c")],
    ] {
        let text = format!("a\tb\n{}", rows.map(|(a, b)| format!("{a}\t{b}\n")).concat());
        assert_error(text_pairs(&text), &["in.csv:2:", ".no_quotes()"]);
        let read = read!("in", text, |path| read_csv::<(&str, &str)>(path)
            .header(["a", "b"])
            .no_quotes()
            .collect());
        assert_eq!(read, Ok(pairs(&rows)));
    }
    assert_eq!(text_pairs("a\tb\n1\t\"x\ny\"\n"), Ok(pairs(&[("1", "x\ny")])));
    let stated = read!("in", "a\tb\n1\t\"x\n2\ty\"\n", |path| {
        read_csv::<(&str, &str)>(path).header(["a", "b"]).escape(b'"').collect()
    });
    assert_eq!(stated, Ok(pairs(&[("1", "x\n2\ty")])));
}

#[test]
fn comments_are_skipped_whatever_they_hold() {
    let text = "#city,people,\"\ncity,people\na#,1\n#,\"open\n\"b\n#c\",2\r\n# last";
    let rows = read!("in.csv", text, |path| read_csv::<Town>(path).comment(b'#').collect());
    assert_eq!(rows, Ok(vec![town("a#", 1), town("b\n#c", 2)]));
    assert_error(csv::<Town>("city,people\na,1\n# note\n"), &["in.csv:3:", ".comment(b'#')"]);
    assert_error(csv::<(u8, u8)>("# note\na,b\n"), &[".comment(b'#')"]);
}

#[test]
fn every_row_may_end_in_a_separator_but_not_just_one() {
    for text in
        ["city,people\na,1,\nb,2,\n", "city;people\r\na;1;\r\nb;2;", "city,people,\na,1\nb,2"]
    {
        assert_eq!(csv(text), Ok(vec![town("a", 1), town("b", 2)]), "{text:?}");
    }
    let bare = read!("in.tbl", "a|1|\nb|2|\n", |path| read_csv::<Town>(path).no_header().collect());
    assert_eq!(bare, Ok(vec![town("a", 1), town("b", 2)]));
    assert_error(text_pairs("a,b\nAnn,\nSmith, Jo,\n"), &["in.csv:3:", "3 cells"]);
    let late = format!("city,people\n{}b,2,x\n", "a,1,\n".repeat(200));
    assert_error(csv::<Town>(late), &["in.csv:202:", "3 cells"]);
}

#[test]
fn a_tsv_of_one_column_reads_back_with_its_commas() {
    #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
    struct Word {
        word: String,
    }
    let words = [",", "a,b", ";", "a,"].map(|word| Word { word: word.to_owned() });
    let folder = Folder::of(&[]);
    let (path, written) = (folder.join("words.tsv"), words.clone());
    pipeline! { from_iter(written).write_csv(&path); }.run().unwrap();
    assert_eq!(csv_rows::<Word>(&path).run().unwrap(), words);
    let texts = pipeline! { read_csv::<String>(&path).header(["word"]).collect() };
    assert_eq!(texts.run().unwrap(), [",", "a,b", ";", "a,"]);
    assert_error(csv::<Word>("word\na\n,\n"), &["in.csv:3:", ".delimiter("]);
}

#[test]
fn options_that_contradict_each_other_are_refused() {
    let rows = read!("in", "", |path| read_csv::<Town>(path).escape(b'"').no_quotes().len());
    assert_error(rows, &[".escape(", ".no_quotes()"]);
    let rows = read!("in", "", |path| read_csv::<Town>(path).delimiter(b';').comment(b';').len());
    assert_error(rows, &[".comment(b';')"]);
}

#[test]
fn a_separator_at_the_end_of_each_line_gives_a_row_no_column() {
    let rows = csv::<flume_runtime::Row>;
    assert_eq!(rows("a,b,\n1,2,\n3,,\n").unwrap(), rows("a,b\n1,2\n3,\n").unwrap());
    assert_eq!(rows("a,b,\n1,2,\n3,4,5\n").unwrap()[1].len(), 3);
}
