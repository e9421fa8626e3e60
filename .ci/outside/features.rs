//! Writes floats for `old_readers.py`. Its tests need the optional features of our dependencies.

#[cfg(test)]
mod numbers;

use flume_runtime::pipeline;

fn main() -> flume_runtime::Result<()> {
    let path = std::env::args().nth(1).expect("the path to write");
    let floats = [f64::NAN, -1.5, -0.0, 0.0, 2.5];
    let job = pipeline! {
        let rows = from_iter(floats.into_iter().zip(0_i32..));
        let rows = rows.map(|(x, id)| (id, x, x as f32, x * 0.0, f64::NAN));
        rows.write_parquet(&path).header(["id", "wide", "narrow", "zeros", "nans"]);
    };
    job.run()
}

#[cfg(test)]
mod tests {
    use flume_runtime::{Row, pipeline};
    use rust_decimal::Decimal;
    use serde_json::value::RawValue;

    #[test]
    fn the_features_are_on() {
        assert!(serde_json::to_value(Decimal::ONE).unwrap().is_number());
        let text = r#"{"b":1.10,"a":1}"#;
        assert_eq!(serde_json::from_str::<serde_json::Value>(text).unwrap().to_string(), text);
    }

    #[test]
    fn raw_json_is_text_and_a_long_number_keeps_its_digits() {
        let long = "0.12345678901234567890123";
        let number: serde_json::Value = serde_json::from_str(long).unwrap();
        let record = (RawValue::from_string("[1]".to_owned()).unwrap(), number);
        let folder = tempfile::tempdir().unwrap();
        let (csv, jsonl) = (folder.path().join("a.csv"), folder.path().join("a.jsonl"));
        let job = pipeline! {
            let records = from_iter([0]).map(|_| record.clone());
            records.write_csv(&csv);
            records.write_jsonl(&jsonl);
        };
        job.run().unwrap();
        assert_eq!(std::fs::read_to_string(&csv).unwrap(), format!("[1],{long}\n"));
        assert_eq!(std::fs::read_to_string(&jsonl).unwrap(), format!("[[1],{long}]\n"));
    }

    #[test]
    fn a_decimal_that_cannot_be_reached_is_never_rounded() {
        #[derive(serde::Serialize)]
        #[serde(transparent)]
        struct Boxed(Box<Decimal>);

        let long: Decimal = "12345678901234567.891".parse().unwrap();
        let mut row = Row::new();
        let outcome = row.set("a", Boxed(Box::new(long)));
        if cfg!(feature = "decimals-as-digits") {
            assert_eq!(row.get::<Decimal>("a").unwrap(), long);
        } else {
            assert!(outcome.unwrap_err().to_string().contains("`rust_decimal/serde-float`"));
        }
    }
}
