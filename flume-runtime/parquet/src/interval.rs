//! The text of an interval, which no Rust type of ours holds.

use flume_core::record::{exact_decimal, rescale};

/// An interval is three little-endian counts: months, days and milliseconds. Like a UUID, it is
/// held as the big-endian number that its bytes make.
pub(super) fn spell_interval(number: i128) -> String {
    let bytes = number.to_be_bytes();
    let [months, days, millis] = [1, 2, 3].map(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
    let count = |count: u32, unit| match count.cast_signed() {
        0 => None,
        1 => Some(format!("1 {unit}")),
        count => Some(format!("{count} {unit}s")),
    };
    let time = (millis > 0 || months == 0 && days == 0).then(|| {
        let (minutes, seconds) = (millis / 60_000, millis % 60_000);
        let fraction =
            if millis % 1000 == 0 { String::new() } else { format!(".{:03}", millis % 1000) };
        format!("{:02}:{:02}:{:02}{fraction}", minutes / 60, minutes % 60, seconds / 1000)
    });
    [count(months, "month"), count(days, "day"), time]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Reads what [`spell_interval`] writes.
pub(super) fn parse_interval(text: &str) -> Option<i128> {
    let (mut counts, mut words) = ([0_u32; 4], text.split_whitespace());
    while let Some(word) = words.next() {
        if let [hours, minutes, seconds] = word.split(':').collect::<Vec<_>>()[..] {
            let (digits, scale) = exact_decimal(seconds)?;
            let minutes = i128::from(hours.parse::<u32>().ok()?) * 60
                + i128::from(minutes.parse::<u32>().ok()?);
            counts[3] =
                rescale(digits, scale, 3)?.checked_add(minutes * 60_000)?.try_into().ok()?;
        } else {
            let unit = words.next()?.trim_end_matches('s');
            let at = ["month", "day"].iter().position(|&known| known == unit)?;
            counts[1 + at] = word.parse::<i32>().ok()?.cast_unsigned();
        }
    }
    let bytes = counts.map(u32::to_le_bytes).as_flattened().try_into().ok()?;
    (!text.trim().is_empty()).then(|| i128::from_be_bytes(bytes))
}
