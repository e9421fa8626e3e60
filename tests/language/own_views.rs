//! A transform evaluates a view again at each use, but not a user's method with a view's name.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flume_runtime::pipeline;

/// Gives a new value at each call.
#[derive(Default)]
struct Namer(AtomicU64);

impl Namer {
    fn file_name(&self) -> String {
        format!("file-{}", self.0.fetch_add(1, Relaxed))
    }

    fn parent(&self) -> Option<(u64, u64)> {
        self.0.fetch_add(1, Relaxed).checked_add(0).map(|number| (number, 10))
    }
}

pipeline! {
    fn prefixed(numbers: PCollection<u64>, prefix: String) -> PCollection<String> {
        numbers.map(|number| format!("{prefix}:{number}"))
    }

    fn named(numbers: PCollection<u64>, namer: &Namer) -> PCollection<String> {
        let name = namer.file_name();
        let (first, second) = namer.parent().unwrap();
        let lines = prefixed(numbers.map(|number| number + first + second), namer.file_name());
        lines.map(|line| format!("{name} {line}"))
    }
}

#[test]
fn a_value_that_is_no_borrow_is_made_once() {
    let namer = Namer::default();
    let job = pipeline! {
        use self::named;
        named(from_iter([0, 1]), &namer).collect()
    };
    assert_eq!(job.run().unwrap(), ["file-0 file-2:11", "file-0 file-2:12"]);
    assert_eq!(namer.0.into_inner(), 3);
}
