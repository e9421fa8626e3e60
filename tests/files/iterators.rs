//! `from_iter`, and a source of the user's own.

use std::ops::Range;
use std::sync::Barrier;

use flume_runtime::{BoxError, ErrorKind, Source};

use super::*;

fn threads() -> Options {
    Options::new().threads(3)
}

#[test]
fn an_iterator_keeps_its_order_and_may_be_endless() {
    let all = pipeline! { from_iter(0..100_000_u32).collect() }.run_with(&threads());
    assert!(all.unwrap().value.into_iter().eq(0..100_000));
    let first = pipeline! { from_iter(0_u64..).take(3).collect() }.run_with(&threads());
    assert_eq!(first.unwrap().value, [0, 1, 2]);
}

#[test]
fn a_few_items_go_to_different_threads() {
    let all_running = Barrier::new(3);
    let job = pipeline! { from_iter([1, 2, 3]).inspect(|_| _ = all_running.wait()).len() };
    assert_eq!(job.run_with(&threads()).unwrap().value, 3);
}

#[test]
fn a_panicking_iterator_fails_the_job() {
    let items = (0..1000).inspect(|&n| assert!(n < 500, "too far"));
    let error = pipeline! { from_iter(items).len() }.run_with(&threads()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert!(error.to_string().contains("too far"), "{error}");
}

struct Numbers {
    bad: u32,
}

impl Source for Numbers {
    type Item = u32;
    type Split = Range<u32>;

    fn splits(&self) -> Result<Vec<Range<u32>>, BoxError> {
        Ok(vec![0..40, 40..40, 40..100])
    }

    fn read(
        &self,
        split: &Range<u32>,
    ) -> Result<impl Iterator<Item = Result<u32, BoxError>>, BoxError> {
        Ok(split.clone().map(|n| if n == self.bad { Err(format!("no {n}").into()) } else { Ok(n) }))
    }
}

#[test]
fn a_custom_source_keeps_its_order_and_reports_its_errors() {
    let numbers = |bad| pipeline! { read(Numbers { bad }).collect() }.run_with(&threads());
    assert!(numbers(100).unwrap().value.into_iter().eq(0..100));
    let error = numbers(50).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::User);
    assert!(error.to_string().contains("no 50"), "{error}");
}
