//! Serde's features, through CSV.

use chrono::NaiveDate;
use rust_decimal::Decimal;

use super::*;

#[derive(Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Size {
    Small,
    Large,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Sale {
    #[serde(rename = "Sale Date")]
    date: NaiveDate,
    #[serde(alias = "cost")]
    price: Decimal,
    size: Size,
    paid: bool,
    #[serde(default)]
    returns: u8,
    note: Option<String>,
}

#[test]
fn renames_aliases_defaults_enums_dates_and_decimals_work() {
    let rows =
        csv::<Sale>("paid,COST,size,sale date\nTRUE,1234567890123456789.10,large,2024-02-29\n");
    let sale = Sale {
        date: NaiveDate::from_ymd_opt(2024, 2, 29).unwrap(),
        price: "1234567890123456789.10".parse().unwrap(),
        size: Size::Large,
        paid: true,
        returns: 0,
        note: None,
    };
    assert_eq!(format!("{:?}", rows.unwrap()), format!("{:?}", [sale]));
    let rows = csv::<Sale>("paid,cost,size,sale date\n1,2,small,01/02/2024\n");
    assert_error(rows, &["in.csv:2:", "`sale date` is \"01/02/2024\""]);
}

#[test]
fn a_decimal_takes_a_decimal_comma() {
    let rows = read!("in.csv", "a;b\nx,y;1,10\n", |path| {
        read_csv::<(&str, Decimal)>(path).decimal_comma().map(|(a, b)| format!("{a} {b}")).collect()
    });
    assert_eq!(rows, Ok(vec!["x,y 1.10".to_owned()]));
}

#[test]
fn a_borrowed_field_takes_doubled_quotes() {
    #[derive(Deserialize)]
    struct Pair<'a> {
        a: &'a str,
        b: &'a str,
    }
    let rows = read!("in.csv", "b,a\n\"\"\"x\",\"y\"\"\"\"z\"\r\n", |path| {
        read_csv::<Pair>(path).map(|pair| (pair.a, pair.b)).collect()
    });
    assert_eq!(rows, Ok(vec![("y\"\"z".to_owned(), "\"x".to_owned())]));
}

#[test]
fn a_quoted_blank_is_an_empty_string_but_no_number() {
    let rows =
        csv::<(Option<String>, Option<u8>)>("a,b\r\n\"\",\"\"\r\n,\r\n\" \", \r\n\"\",\"7\"\r\n");
    let text = |text: &str| Some(text.to_owned());
    assert_eq!(
        rows,
        Ok(vec![(text(""), None), (None, None), (text(" "), None), (text(""), Some(7))])
    );
}

#[test]
fn numbers_are_exact_at_their_extremes() {
    let rows =
        csv("a,b,c,d\n-9223372036854775808,18446744073709551615,0.1234567890123456789,+.5e1\n");
    assert_eq!(rows, Ok(vec![(i64::MIN, u64::MAX, 0.123_456_789_012_345_68_f64, 5.0_f32)]));
}

#[test]
fn a_flattened_struct_finds_its_columns() {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Visit {
        code: String,
        #[serde(flatten)]
        town: Town,
    }
    let visit = Visit { code: "12".to_owned(), town: town("007", 1) };
    assert_eq!(csv("people,code,city\n1,12,007\n"), Ok(vec![visit]));
}

#[test]
fn nested_values_read_back_as_they_were_written() {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Trip {
        to: Town,
        span: (u8, Option<u8>),
        days: u8,
    }
    type Joined = (u8, (Option<(Option<u8>, String)>, u8));
    let trips = || vec![Trip { to: town("a", 1), span: (2, None), days: 3 }];
    let joined = || -> Vec<Joined> { vec![(1, (None, 2)), (3, (Some((None, "x".to_owned())), 4))] };
    let folder = Folder::of(&[]);
    let (trips_path, joined_path) = (folder.join("trips.csv"), folder.join("joined.csv"));
    pipeline! {
        from_iter(trips()).write_csv(&trips_path);
        from_iter(joined()).write_csv(&joined_path).header(["a", "b", "c", "d"]);
    }
    .run()
    .unwrap();
    assert_eq!(csv_rows::<Trip>(&trips_path).run().unwrap(), trips());
    assert_eq!(csv_rows::<Joined>(&joined_path).run().unwrap(), joined());
    assert_error(csv::<Town>("city,people.adult\na,1\n"), &["`people.adult`", "one value"]);
}

#[test]
fn an_optional_struct_in_a_tuple_spans_its_columns() {
    let rows = csv::<(Option<Town>, Option<Town>, Option<u8>)>("a,b,c,d,e\n,,y,2,\n,1,,,3\n");
    let expected = vec![(None, Some(town("y", 2)), None), (Some(town("", 1)), None, Some(3))];
    assert_eq!(rows, Ok(expected));
}

#[test]
fn a_missing_tuple_that_holds_a_struct_shifts_no_column() {
    let rows = csv::<(Option<(Town, u8)>, Option<u8>)>("a,b,c,d\n,,,5\n");
    assert_eq!(rows, Ok(vec![(None, Some(5))]));
}

#[test]
fn a_flattened_decimal_keeps_the_digits_that_a_float_beside_it_drops() {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Amounts {
        rough: f64,
        exact: Option<Decimal>,
    }
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Entry {
        id: u8,
        #[serde(flatten)]
        amounts: Amounts,
    }
    let long = "0.1000000000000000000001";
    let text = format!("unread,rough,exact,id\n{long},{long},{long},x\n{long},{long},{long},1\n");
    let (rows, rejects) = read!("in.csv", text, |path| {
        let (rows, rejects) = read_csv::<Entry>(path).with_rejects();
        let rows = rows.map(|row| (row.id, row.amounts.rough, row.amounts.exact));
        (rows.collect(), rejects.map(|reject| reject.line).collect())
    })
    .unwrap();
    assert_eq!((rows, rejects), (vec![(1, 0.1, long.parse().ok())], vec![2]));
}

#[test]
fn a_decimal_in_an_enum_keeps_its_digits_in_csv_and_json() {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    #[serde(untagged)]
    enum Either<T> {
        Number(T),
        Text(String),
    }
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Entry {
        rough: Either<f64>,
        exact: Either<Decimal>,
    }
    for long in ["12345678901234567.89", "-0.1000000000000000000001"] {
        let (rough, exact) = (long.parse().unwrap(), long.parse().unwrap());
        let expected = || Entry { rough: Either::Number(rough), exact: Either::Number(exact) };
        let text = format!("rough,exact\n{long},{long}\n{long},{long}\n");
        assert_eq!(csv::<Entry>(&text), Ok(vec![expected(), expected()]));
        let text = format!("{{\"rough\":{long},\"exact\":{long}}}\n").repeat(2);
        let rows = read!("in.jsonl", text, |path| { read_jsonl::<Entry>(path).collect() });
        assert_eq!(rows.unwrap(), [expected(), expected()]);
    }
}
