//! How records become the cells of a CSV file.

use std::collections::BTreeMap;

use flume_runtime::pipeline;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::folder::{Folder, assert_fails};

/// The text of the file that `write_csv` makes of the rows, with the options.
macro_rules! written {
    ($rows:expr $(, $($options:tt)*)?) => {{
        let folder = Folder::new();
        let (rows, path) = ($rows, folder.path("out.csv"));
        let job = pipeline! { from_iter(rows).write_csv(&path)$($($options)*)?; };
        job.run().map(|()| folder.read("out.csv"))
    }};
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    #[serde(alias = "store")]
    shop: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(rename = "Price", alias = "cost")]
    price: f64,
}

fn sale(shop: &str, note: Option<&str>, price: f64) -> Sale {
    Sale { shop: shop.into(), note: note.map(Into::into), price }
}

#[test]
fn a_struct_names_its_columns_even_with_no_rows() {
    let rows = [sale("a", None, 1.0), sale("b", Some(""), 0.25)];
    assert_eq!(written!(rows.clone()).unwrap(), "shop,note,Price\na,,1.0\nb,\"\",0.25\n");
    assert_eq!(written!(rows, .no_header()).unwrap(), "a,,1.0\nb,\"\",0.25\n");
    assert_eq!(written!(Vec::<Sale>::new()).unwrap(), "shop,note,Price\n");
    assert_eq!(written!(Vec::<(u8, u8)>::new(), .header(["a", "b,c"])).unwrap(), "a,\"b,c\"\n");
}

#[test]
fn nested_tuples_are_flat_and_a_missing_one_keeps_its_width() {
    let rows = [("a", (1, None)), ("b", (2, Some((true, Some('x'), String::from("y")))))];
    assert_eq!(written!(rows).unwrap(), "a,1,,,\nb,2,true,x,y\n");
}

#[test]
fn a_tsv_file_is_separated_by_tabs() {
    let folder = Folder::new();
    let (plain, chosen) = (folder.write("plain.TSV", ""), folder.write("chosen.tsv", ""));
    let job = pipeline! {
        let rows = from_iter([("a,b", 1)]);
        rows.write_csv(&plain);
        rows.write_csv(&chosen).delimiter(b';');
    };
    job.run().unwrap();
    assert_eq!(folder.read("plain.TSV"), "a,b\t1\n");
    assert_eq!(folder.read("chosen.tsv"), "a,b;1\n");
}

#[test]
fn a_missing_struct_keeps_its_columns() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Visit {
        day: chrono::NaiveDate,
        sale: Option<Sale>,
        next: Option<Box<Stop>>,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Stop {
        at: (u8, u8),
        sale: Option<Sale>,
    }
    let day = chrono::NaiveDate::default();
    let rows = [
        Visit { day, sale: None, next: None },
        Visit {
            day,
            sale: Some(sale("a", None, 1.0)),
            next: Some(Stop { at: (1, 2), sale: None }.into()),
        },
    ];
    let text = written!(rows.clone()).unwrap();
    assert_eq!(
        text,
        "day,sale.shop,sale.note,sale.Price,next.at,next.at.1,next.sale.shop,next.sale.note,next.sale.Price\n\
         1970-01-01,,,,,,,,\n1970-01-01,a,,1.0,1,2,,,\n"
    );
    let folder = Folder::new();
    let path = folder.write("rows.csv", &text);
    assert_eq!(pipeline! { read_csv::<Visit>(&path).collect() }.run().unwrap(), rows);

    let job = pipeline! {
        let (days, sales) = (from_iter([("x", day), ("y", day)]), from_iter([("y", sale("a", None, 1.0))]));
        days.left_join(sales).sort_by_key(|(key, _)| key.clone()).write_csv(&path).null("NA");
    };
    job.run().unwrap();
    assert_eq!(folder.read("rows.csv"), "x,1970-01-01,NA,NA,NA\ny,1970-01-01,a,NA,1.0\n");
}

#[test]
fn a_struct_that_holds_itself_is_written_while_it_does_not() {
    #[derive(Serialize, Deserialize)]
    struct Node {
        id: u8,
        next: Option<Box<Node>>,
    }
    assert_eq!(written!([Node { id: 1, next: None }]).unwrap(), "id,next\n1,\n");
}

#[test]
fn flattened_and_nested_fields_are_named() {
    #[derive(Serialize)]
    struct Outer {
        #[serde(flatten)]
        sale: Sale,
        at: (u8, u8),
        extra: BTreeMap<&'static str, u8>,
    }
    let row = Outer { sale: sale("a", Some("n"), 2.0), at: (3, 4), extra: [("k", 5)].into() };
    assert_eq!(written!([row]).unwrap(), "shop,note,Price,at,at.1,extra.k\na,n,2.0,3,4,5\n");
}

#[test]
fn records_that_would_not_line_up_are_refused() {
    assert_fails(written!([(1, 2)], .header(["a"])), "names 1 columns, and a record has 2");
    let maps = [BTreeMap::from([("a", 1)]), BTreeMap::from([("b", 1)])];
    // Either record may be the first that a thread writes.
    let message = written!(maps).unwrap_err().to_string();
    let orders = ["a and another the columns b", "b and another the columns a"];
    assert!(orders.iter().any(|order| message.contains(order)), "{message}");
    #[derive(Serialize)]
    struct OnlyWritten(u8, u8);
    assert_fails(written!([(1, None), (2, Some(OnlyWritten(3, 4)))]), "2 columns");
    assert_fails(written!([Ok::<u8, u8>(1)]), "`Result::Ok` holds data");
    assert_eq!(written!([vec![1], vec![2, 3]]).unwrap(), "1\n2,3\n");
}

#[test]
fn options_change_the_spelling() {
    let rows = [(Some("NA"), 1.5, Decimal::new(-250, 2)), (None, 2.0, Decimal::ONE)];
    let text = written!(rows, .null("NA").decimal_comma());
    assert_eq!(text.unwrap(), "\"NA\";1,5;-2,50\nNA;2,0;1\n");
    assert_eq!(written!([(1.5, "a")], .decimal_comma().delimiter(b',')).unwrap(), "\"1,5\",a\n");
    assert_eq!(written!([("a,b", "c\td")], .delimiter(b'\t')).unwrap(), "a,b\t\"c\td\"\n");
    assert_fails(written!([1], .delimiter(b'"')), "cannot be the `.delimiter(..)`");
}

#[test]
fn formulas_stay_text_for_a_spreadsheet_only() {
    let rows = [("=1+1", "@a,b", -1, Decimal::NEGATIVE_ONE)];
    assert_eq!(written!(rows).unwrap(), "=1+1,\"@a,b\",-1,-1\n");
    let text = written!(rows, .for_spreadsheet().header(["+a", "b", "c", "d"]));
    assert_eq!(text.unwrap(), "'+a,b,c,d\n'=1+1,\"'@a,b\",-1,-1\n");
}

#[test]
fn any_text_and_float_reads_back_equal() {
    let mut random = fastrand::Rng::with_seed(7);
    let alphabet = ['a', ',', '"', '\n', '\r', ' ', 'é', '\u{feff}', ';', '\\'];
    let mut text = || (0..random.usize(..5)).map(|_| random.choice(alphabet).unwrap()).collect();
    let rows: Vec<Sale> = (0..2000_u32)
        .map(|n| Sale {
            shop: text(),
            note: (n % 3 > 0).then(&mut text),
            price: 1.0 / f64::from(n),
        })
        .collect();
    let folder = Folder::new();
    let path = folder.write("rows.csv", &written!(rows.clone()).unwrap());

    assert_eq!(pipeline! { read_csv::<Sale>(&path).collect() }.run().unwrap(), rows);
    let theirs = csv::Reader::from_path(&path).unwrap().into_deserialize();
    let theirs: Vec<(String, String, f64)> = theirs.map(Result::unwrap).collect();
    let expected = rows.into_iter().map(|row| (row.shop, row.note.unwrap_or_default(), row.price));
    assert_eq!(theirs, expected.collect::<Vec<_>>());
}

#[test]
fn one_column_of_empty_text_and_none_reads_back_equal() {
    let rows = [Some(String::new()), None, Some("a".to_owned()), None];
    let folder = Folder::new();
    let path = folder.write("rows.csv", &written!(rows.clone()).unwrap());
    assert_eq!(folder.read("rows.csv"), "\"\"\n\na\n\n");
    let back = pipeline! { read_csv::<Option<String>>(&path).no_header().collect() };
    assert_eq!(back.run().unwrap(), rows);
}

#[test]
fn one_column_of_a_tsv_file_keeps_its_commas() {
    let (folder, rows) = (Folder::new(), ["a,b", "c"]);
    let path = folder.path("one.tsv");
    pipeline! { from_iter(rows).write_csv(&path).header(["text"]); }.run().unwrap();
    let back = pipeline! { read_csv::<String>(&path).header(["text"]).collect() };
    assert_eq!(back.run().unwrap(), rows);
}

#[test]
fn a_file_with_no_rows_has_the_header_that_rows_would_give() {
    #[derive(Serialize, Deserialize)]
    struct Nested {
        at: (u8, u8),
        sale: Option<Sale>,
    }
    assert_eq!(written!(Vec::<Nested>::new()).unwrap(), "at,at.1,sale.shop,sale.note,sale.Price\n");
}

#[test]
fn the_keys_of_maps_find_their_columns() {
    let maps = || {
        [
            BTreeMap::from([("a", "1"), ("c", "x,\"y")]),
            BTreeMap::from([("b", "2")]),
            BTreeMap::new(),
        ]
    };
    let text = written!(maps(), .header(["c", "b", "a"]));
    assert_eq!(text.unwrap(), "c,b,a\n\"x,\"\"y\",,1\n,2,\n,,\n");
    let text = written!(maps(), .header(["c", "b", "a"]).escape(b'\\').null("NA"));
    assert_eq!(text.unwrap(), "c,b,a\n\"x,\\\"y\",NA,1\nNA,2,NA\nNA,NA,NA\n");
    assert_fails(
        written!(maps(), .header(["c", "b"])),
        "the key `a`, which `.header(..)` does not name",
    );

    let shuffled = (0..50).map(|_| std::collections::HashMap::from([("a", 1), ("b", 2)]));
    let text = written!(Vec::from_iter(shuffled)).unwrap();
    assert!(
        [("a,b\n", "1,2\n"), ("b,a\n", "2,1\n")]
            .iter()
            .any(|(head, row)| text == head.to_string() + &row.repeat(50))
    );
}

#[test]
fn quotes_can_be_escaped_or_left_alone() {
    let rows = [("the \"blue\" one", "C:\\", "")];
    assert_eq!(
        written!(rows, .escape(b'\\')).unwrap(),
        "\"the \\\"blue\\\" one\",\"C:\\\\\",\"\"\n"
    );
    assert_eq!(written!(rows, .no_quotes()).unwrap(), "the \"blue\" one,C:\\,\n");
    assert_fails(written!(["a,b"], .no_quotes()), "cannot be written with `.no_quotes()`");
    assert_fails(written!(["a"], .escape(b',')), "cannot be the `.escape(..)`");

    let mut random = fastrand::Rng::with_seed(3);
    let mut text =
        || String::from_iter((0..4).map(|_| random.choice(['a', ',', '"', '\\', '\n']).unwrap()));
    let rows: Vec<_> = (0..500).map(|_| (text(), text())).collect();
    let folder = Folder::new();
    let path = folder.write("rows.csv", &written!(rows.clone(), .escape(b'\\')).unwrap());
    let back =
        pipeline! { read_csv::<(String, String)>(&path).no_header().escape(b'\\').collect() };
    assert_eq!(back.run().unwrap(), rows);
}

#[test]
fn a_row_keeps_the_text_of_its_cells() {
    let folder = Folder::new();
    let text = "id,price,note\n007,1.50,\"\"\n2,NA,\"a,b\"\n3,1e3,\n";
    let (input, output) = (folder.write("in.csv", text), folder.path("out.csv"));
    let job = pipeline! { read_csv::<flume_runtime::Row>(&input).null("NA").write_csv(&output); };
    job.run().unwrap();
    assert_eq!(folder.read("out.csv"), text);

    let input =
        folder.write("in.jsonl", "{\"a\":1,\"b\":[1,2]}\n{\"b\":{\"c\":null},\"a\":null}\n");
    pipeline! { read_jsonl::<flume_runtime::Row>(&input).write_csv(&output); }.run().unwrap();
    assert_eq!(folder.read("out.csv"), "a,b\n1,\"[1,2]\"\n,\"{\"\"c\"\":null}\"\n");
}

#[test]
fn nan_in_a_rows_list_is_not_written_as_null() {
    let mut row = flume_runtime::Row::new();
    row.set("scores", vec![1.0, f64::NAN]).unwrap();
    assert_fails(written!([row]), "JSON has no NaN");
}
