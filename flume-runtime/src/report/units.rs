//! Figures as a person reads them.

use std::time::Duration;

pub(super) fn bytes(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

pub(super) fn rows(rows: Option<u64>) -> String {
    rows.map_or("-".to_owned(), |rows| indicatif::HumanCount(rows).to_string())
}

pub(super) fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..0.01 => format!("{:.1} ms", seconds * 1e3),
        seconds @ ..1.0 => format!("{:.0} ms", seconds * 1e3),
        seconds @ ..60.0 => format!("{seconds:.2} s"),
        ..3600.0 => format!("{} min {} s", time.as_secs() / 60, time.as_secs() % 60),
        _ => format!("{} h {} min", time.as_secs() / 3600, time.as_secs() / 60 % 60),
    }
}
