//! Lets a round's runs take turns, and holds what became of them against the model.

use std::time::{Duration, Instant};

use fastrand::Rng;
use flume_runtime::ErrorKind;

use crate::Tally;
use crate::jobs::Table;
use crate::model::{Event, Layout, Mode, Rows, Scope, is_possible};
use crate::process::{Mishap, Process, Run, Status};

/// A round takes a fraction of a second. One that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long to wait for a run that may itself be waiting for another's lock. This decides which
/// interleaving is tried, and never whether it is right.
const TURN: Duration = Duration::from_millis(15);

/// Gives the table's rows after the round.
pub fn check(
    rng: &mut Rng,
    table: &Table,
    before: &Rows,
    runs: &[Run],
    tally: &mut Tally,
) -> Result<Rows, String> {
    let endings = take_turns(rng, table, runs);
    let story = |fault: String| {
        let runs = runs.iter().zip(&endings).map(|(run, end)| format!("\n  {run:?}\n    {end:?}"));
        fault + &runs.collect::<String>()
    };
    let after = table.read(Scope::All).map_err(|error| story(format!("it is damaged: {error}")))?;
    let mut events = Vec::new();
    for (run, ending) in runs.iter().zip(&endings) {
        let alone_on = (runs.len() == 1).then_some(before);
        let name = name_ending(run, ending, alone_on, table.layout())
            .ok_or_else(|| story(format!("a run must not end as {ending:?}")))?;
        *tally.entry(name).or_default() += 1;
        match (run, ending) {
            (Run::Write(write, _), Status::Committed) => events.push(Event::Committed(write)),
            (Run::Write(write, _), Status::Killed) => events.push(Event::Killed(write)),
            (Run::Read(scope), Status::Saw(rows)) => events.push(Event::Saw(*scope, rows)),
            _ => {}
        }
    }
    match is_possible(before, &events, &after, table.layout()) {
        true => Ok(after),
        false => Err(story(format!("no order of its runs gives {after:?}"))),
    }
}

fn take_turns(rng: &mut Rng, table: &Table, runs: &[Run]) -> Vec<Status> {
    let mut processes = Vec::from_iter(runs.iter().map(|run| Process::spawn(table, run)));
    let (start, is_race) = (Instant::now(), rng.u32(..4) == 0);
    while start.elapsed() < PATIENCE {
        let may_be_locked =
            processes.iter().any(|it| matches!(it.status, Status::InCommit | Status::Running));
        let Some(next) = rng.choice(Vec::from_iter(
            processes.iter_mut().filter(|process| !process.status.is_final()),
        )) else {
            break;
        };
        next.advance(match next.status {
            Status::Running => TURN,
            _ if is_race => Duration::ZERO,
            _ if may_be_locked => TURN,
            _ => PATIENCE,
        });
    }
    processes.into_iter().map(|process| process.status).collect()
}

/// Gives `None` if the run has no excuse for it. Failing is no way to be safe: a run that is
/// `alone_on` a table fails only if the model does, and a mere append never does.
fn name_ending(
    run: &Run,
    ending: &Status,
    alone_on: Option<&Rows>,
    layout: Layout,
) -> Option<&'static str> {
    let kind = match ending {
        Status::Committed => return Some("committed"),
        Status::Saw(_) => return Some("read"),
        Status::Killed => return Some("killed"),
        // The model does not tell an empty table from none.
        Status::Failed(_, text) if text.contains("no Delta table to delete from") => {
            return Some("refused");
        }
        Status::Failed(kind, _) => *kind,
        _ => return None,
    };
    let Run::Write(write, mishap) = run else {
        return (kind == ErrorKind::Conflict && alone_on.is_none()).then_some("conflict");
    };
    let may_be_refused = match alone_on {
        Some(rows) => write.apply(rows, layout).is_none(),
        None => !matches!(write.mode, Mode::Append | Mode::Overwrite),
    };
    let may_conflict = write.scope != Scope::Nothing || layout.has_log && write.mode == Mode::Plain;
    match (kind, mishap) {
        (ErrorKind::User, Some(Mishap::FailsBeforeCommit))
        | (ErrorKind::Io, Some(Mishap::DiskFullAt(_))) => Some("failed"),
        (ErrorKind::Conflict, _) if alone_on.is_none() && may_conflict => Some("conflict"),
        (ErrorKind::Config | ErrorKind::Data, _) if may_be_refused => Some("refused"),
        _ => None,
    }
}
