//! Makes up tables and runs.

use std::path::Path;

use fastrand::Rng;

use crate::jobs::{Format, Table};
use crate::model::{Change, Mode, Rows, Scope, Visit, Write};
use crate::process::{Mishap, Run};

const DAYS: u32 = 3;
const USERS: u32 = 5;
/// A commit makes about this many calls that change files.
const CALLS: usize = 30;

pub fn table(rng: &mut Rng, parent: &Path) -> Table {
    let format = match rng.u32(..3) {
        0 => Format::JsonLines,
        #[cfg(feature = "parquet")]
        1 => Format::Parquet,
        _ => Format::Csv,
    };
    let (levels, can_exchange) = ([0, 1, 1, 1, 2, 2][rng.usize(..6)], rng.u32(..5) > 0);
    Table { parent: parent.canonicalize().unwrap(), format, levels, can_exchange }
}

/// Runs that are to overlap.
pub fn round(rng: &mut Rng, table: &Table) -> Vec<Run> {
    let run = |rng: &mut Rng| match rng.u32(..5) {
        0 => Run::Read(if rng.bool() { Scope::All } else { one_day(rng, table).1 }),
        _ => Run::Write(write(rng, table), mishap(rng)),
    };
    (0..rng.u32(1..=4)).map(|_| run(rng)).collect()
}

fn mishap(rng: &mut Rng) -> Option<Mishap> {
    match rng.u32(..16) {
        0 => Some(Mishap::FailsBeforeCommit),
        1 => Some(Mishap::DiskFullAt(rng.usize(..CALLS))),
        2..5 => Some(Mishap::KilledAt(rng.usize(..CALLS))),
        5..9 => Some(Mishap::PausesAt(rng.usize(..CALLS))),
        _ => None,
    }
}

fn one_day(rng: &mut Rng, table: &Table) -> (u32, Scope) {
    let day = rng.u32(..DAYS);
    let by_path = table.levels > 0 && !table.layout().has_log && rng.u32(..3) == 0;
    (day, if by_path { Scope::DayByPath(day) } else { Scope::DayByFilter(day) })
}

fn rows(rng: &mut Rng, days: &[u32]) -> Rows {
    let stamp = rng.u32(..100_000);
    let row = |rng: &mut Rng| {
        let day = days[rng.usize(..days.len())];
        Visit { day, shop: rng.u32(..2), user: rng.u32(..USERS), stamp }
    };
    (0..rng.u32(..7)).map(|_| row(rng)).collect()
}

fn write(rng: &mut Rng, table: &Table) -> Write {
    let all_days = Vec::from_iter(0..DAYS);
    let (day, that_day) = one_day(rng, table);
    let other_day = (day + rng.u32(1..DAYS)) % DAYS;
    let in_place = [Change::Keep, Change::Stamp(rng.u32(..99)), Change::Forget(rng.u32(..USERS))];
    let in_place = in_place[rng.usize(..3)];
    let replace = |rng: &mut Rng, days: &[u32]| match rng.bool() {
        _ if table.levels == 0 => Mode::Overwrite,
        true => Mode::ReplacePartitions,
        false => Mode::ReplaceDays(days.to_vec()),
    };
    let blind = |new_rows, mode| (Scope::Nothing, Change::Keep, new_rows, mode);
    let (scope, change, new_rows, mode) =
        match rng.u32(..if table.layout().has_log { 24 } else { 16 }) {
            0..2 => blind(rows(rng, &all_days), Mode::Plain),
            2..6 => blind(rows(rng, &all_days), Mode::Append),
            6 => blind(rows(rng, &all_days), Mode::Overwrite),
            7 => blind(rows(rng, &[day, other_day]), replace(rng, &[day, other_day])),
            8 => blind(rows(rng, &[day, day, day, day, other_day]), replace(rng, &[day])),
            9..11 => (Scope::All, in_place, Rows::new(), replace(rng, &all_days)),
            11 => (Scope::All, in_place, rows(rng, &all_days), Mode::Overwrite),
            12..14 => (that_day, in_place, Rows::new(), replace(rng, &[day])),
            14 => {
                let mode = if rng.bool() { Mode::Append } else { replace(rng, &[other_day]) };
                (that_day, Change::MoveTo(other_day), Rows::new(), mode)
            }
            15 => (Scope::All, Change::SkipKnownUsers, rows(rng, &all_days), Mode::Append),
            16..21 => blind(rows(rng, &all_days), Mode::Upsert),
            21 => (that_day, Change::MoveTo(other_day), Rows::new(), Mode::Upsert),
            _ => blind(rows(rng, &[day]).into_iter().take(2).collect(), Mode::Delete),
        };
    Write { scope, change, new_rows, mode }
}
