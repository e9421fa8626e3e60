//! What a run does to a table when nothing else is going on. It shares no code with Flume.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Visit {
    pub day: u32,
    pub shop: u32,
    pub user: u32,
    /// Tells apart the rows of different runs, and the order in which they were changed.
    pub stamp: u32,
}

impl fmt::Debug for Visit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "d{}s{}u{}#{}", self.day, self.shop, self.user, self.stamp)
    }
}

/// A table's rows, sorted.
pub type Rows = Vec<Visit>;

/// What a run reads of the table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    Nothing,
    All,
    DayByFilter(u32),
    DayByPath(u32),
}

/// What a run makes of the rows that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Keep,
    Stamp(u32),
    Forget(u32),
    MoveTo(u32),
    /// Writes none of them, and leaves out the new rows of their users.
    SkipKnownUsers,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    Plain,
    Append,
    ReplacePartitions,
    ReplaceDays(Vec<u32>),
    Overwrite,
    /// These two need a log. The key of an upsert is the shop and the user, and that of a delete the user.
    Upsert,
    Delete,
}

#[derive(Clone, Copy)]
pub struct Layout {
    /// How many of `day` and `shop` are partition columns.
    pub levels: usize,
    pub has_log: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub scope: Scope,
    pub change: Change,
    pub new_rows: Rows,
    pub mode: Mode,
}

impl Scope {
    pub fn select(self, rows: &[Visit]) -> Rows {
        let is_read = |row: &&Visit| match self {
            Self::Nothing => false,
            Self::All => true,
            Self::DayByFilter(day) | Self::DayByPath(day) => row.day == day,
        };
        rows.iter().filter(is_read).copied().collect()
    }
}

impl Change {
    pub fn apply(self, row: Visit) -> Option<Visit> {
        match self {
            Self::Keep => Some(row),
            Self::Stamp(by) => Some(Visit { stamp: (row.stamp * 31 + by) % 100_003, ..row }),
            Self::Forget(user) => (row.user != user).then_some(row),
            Self::MoveTo(day) => Some(Visit { day, ..row }),
            Self::SkipKnownUsers => None,
        }
    }
}

impl Write {
    /// The table afterwards, or `None` if the run must be refused.
    pub fn apply(&self, table: &[Visit], layout: Layout) -> Option<Rows> {
        let (read, Layout { levels, has_log }) = (self.scope.select(table), layout);
        let is_known = |row: &Visit| read.iter().any(|old| old.user == row.user);
        let mut rows = self.new_rows.clone();
        rows.retain(|row| self.change != Change::SkipKnownUsers || !is_known(row));
        rows.extend(read.iter().filter_map(|&row| self.change.apply(row)));

        let partition = |row: &Visit| [row.day, row.shop][..levels].to_vec();
        let written: BTreeSet<_> = rows.iter().map(partition).collect();
        let is_written = |row: &Visit| written.contains(&partition(row));
        let keys: BTreeSet<_> = rows.iter().map(|row| (row.shop, row.user)).collect();
        let is_refused = match &self.mode {
            Mode::Plain if has_log => !table.is_empty(),
            Mode::Upsert => keys.len() < rows.len(),
            Mode::Plain => {
                self.scope != Scope::Nothing || levels > 0 && !table.iter().all(is_written)
            }
            Mode::ReplacePartitions => !read.iter().all(is_written),
            Mode::ReplaceDays(days) => !rows.iter().all(|row| days.contains(&row.day)),
            Mode::Append | Mode::Overwrite | Mode::Delete => false,
        };
        rows.retain(|_| self.mode != Mode::Delete);
        rows.extend(table.iter().filter(|row| match &self.mode {
            Mode::Plain | Mode::Overwrite => false,
            Mode::Append => true,
            Mode::Upsert => !keys.contains(&(row.shop, row.user)),
            Mode::Delete => keys.iter().all(|&(_, user)| user != row.user),
            Mode::ReplacePartitions => !is_written(row),
            Mode::ReplaceDays(days) => !days.contains(&row.day),
        }));
        rows.sort();
        (!is_refused).then_some(rows)
    }
}

/// A run that has to have its place in the order.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    Committed(&'a Write),
    /// It counts wholly or not at all.
    Killed(&'a Write),
    Saw(Scope, &'a Rows),
}

/// Whether `events` can have led from `table` to `end`.
///
/// A run that read the table may count as having run before writes that were committed sooner. A
/// reader between the two commits then saw a state that existed, though not one in that order.
pub fn is_possible(table: &[Visit], events: &[Event<'_>], end: &[Visit], layout: Layout) -> bool {
    let (reads, writes): (Vec<_>, Vec<_>) =
        events.iter().partition(|it| matches!(it, Event::Saw(..)));
    let may_count_sooner = |event: &Event<'_>| matches!(event, Event::Committed(write) | Event::Killed(write) if write.scope != Scope::Nothing);
    let has_existed = |read: &Event<'_>| {
        let optional = writes.iter().map(|&event| match event {
            Event::Committed(write) => Event::Killed(write),
            other => other,
        });
        has_order(table, &Vec::from_iter(optional.chain([*read])), None, layout)
    };
    has_order(table, events, Some(end), layout)
        || writes.iter().any(may_count_sooner)
            && has_order(table, &writes, Some(end), layout)
            && reads.iter().all(has_existed)
}

/// Whether `events`, in some order, lead from `table` to `end`, or to any table if that is `None`.
fn has_order(table: &[Visit], events: &[Event<'_>], end: Option<&[Visit]>, layout: Layout) -> bool {
    let is_end = end.is_none_or(|end| table == end);
    if is_end && events.iter().all(|event| matches!(event, Event::Killed(_))) {
        return true;
    }
    (0..events.len()).any(|index| {
        let mut rest = events.to_vec();
        let next = match rest.remove(index) {
            Event::Committed(write) | Event::Killed(write) => write.apply(table, layout),
            Event::Saw(scope, rows) => (scope.select(table) == *rows).then(|| table.to_vec()),
        };
        next.is_some_and(|table| has_order(&table, &rest, end, layout))
    })
}
