//! The plan as text.

use std::fmt::{self, Formatter};

use super::{Plan, counted};
use flume_plan::description::{GroupingChannel, Mscr};

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.description.job_name())?;
        if let Some(file) = self.home() {
            write!(f, " ({file})")?;
        }
        writeln!(f, ": {}", self.summary())?;
        for (index, mscr) in self.description.mscrs.iter().enumerate() {
            write!(f, "\nMSCR {}", index + 1)?;
            self.write_mscr(f, mscr)?;
        }
        writeln!(f, "\nPasses")?;
        for pass in &self.description.passes {
            let idle = if pass.skipped { "skipped" } else { "nothing to do" };
            let mut notes = pass.notes.iter();
            writeln!(f, "  {:<15} {}", pass.name, notes.next().map_or(idle, String::as_str))?;
            notes.try_for_each(|note| writeln!(f, "  {:<15} {note}", ""))?;
        }
        Ok(())
    }
}

impl Plan {
    pub(crate) fn summary(&self) -> String {
        format!(
            "{} fused into {} ({}, {})",
            counted(self.description.operators.len(), "operation"),
            counted(self.mscr_count(), "MSCR"),
            counted(self.description.stages.len(), "stage"),
            counted(self.shuffle_count(), "shuffle"),
        )
    }

    /// The file that holds the job itself.
    fn home(&self) -> Option<&str> {
        let own = self.description.operators.iter().find(|operator| operator.transform.is_none());
        own.map(|operator| operator.file.as_str())
    }

    /// As in "filter `long`, line 7". It gives the file too, if that is not the job's.
    fn mention(&self, id: usize) -> String {
        let operator = &self.description.operators[id];
        if self.home() == Some(&operator.file) {
            format!("{}, line {}", operator.title(), operator.line)
        } else {
            format!("{}, {}:{}", operator.title(), operator.file, operator.line)
        }
    }

    fn write_mscr(&self, f: &mut Formatter<'_>, mscr: &Mscr) -> fmt::Result {
        if let Some(context) = &mscr.context {
            write!(f, " (in {context})")?;
        }
        if !mscr.after.is_empty() {
            let earlier: Vec<_> = mscr.after.iter().map(|index| (index + 1).to_string()).collect();
            write!(f, ", after MSCR {}", earlier.join(", "))?;
        }
        writeln!(f)?;
        for input in &mscr.inputs {
            let linked = if input.linked { "; linked, so nothing is stored" } else { "" };
            writeln!(f, "  {:<15} {}{linked}", "input", self.mention(input.from))?;
            self.write_fused(f, input.from, &input.operators)?;
        }
        for group in &mscr.groups {
            writeln!(f, "  {:<15} {}{}", "group", self.mention(group.operator), notes(group))?;
            self.write_fused(f, group.operator, &group.reducer)?;
        }
        let mut outputs = mscr.pass_through.iter();
        outputs.try_for_each(|&id| writeln!(f, "  {:<15} {}", "pass through", self.mention(id)))
    }

    fn write_fused(&self, f: &mut Formatter<'_>, root: usize, fused: &[usize]) -> fmt::Result {
        let mut previous = root;
        for &id in fused {
            let operator = &self.description.operators[id];
            write!(f, "  {:<15} > {}", "", self.mention(id))?;
            let branch = operator.inputs.iter().find(|&&i| i == root || fused.contains(&i));
            if let Some(&input) = branch.filter(|_| !operator.inputs.contains(&previous)) {
                write!(f, "; reads {}", self.mention(input))?;
            }
            for &value in &operator.uses {
                write!(f, "; uses {}", self.description.operators[value].title())?;
            }
            writeln!(f)?;
            previous = id;
        }
        Ok(())
    }
}

fn notes(group: &GroupingChannel) -> String {
    let mut notes = String::new();
    if group.combiner.is_some() {
        notes += if group.lifted { "; combiner lifted" } else { "; combiner not lifted" };
    }
    match (group.shuffled_sides, group.sides) {
        (0, _) => notes + "; already partitioned, so not routed again",
        (1, 1) => notes,
        (shuffled, sides) => format!("{notes}; {shuffled} of {sides} sides shuffled"),
    }
}
