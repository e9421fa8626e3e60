//! The report as tables.

use std::fmt::{self, Formatter};

use super::OperatorReport;
use super::{Report, units};
use crate::plan::counted;
use flume_core::monitor::{Skipped, on_one_line};

/// Rows of cells, the headings first.
pub(super) struct Table {
    pub(super) rows: Vec<Vec<String>>,
    /// How many of the first columns hold words. Figures follow.
    pub(super) text_columns: usize,
}

impl Table {
    fn new(
        headings: &[&str],
        text_columns: usize,
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        let headings = headings.iter().map(|&heading| heading.to_owned()).collect();
        Self { rows: std::iter::once(headings).chain(rows).collect(), text_columns }
    }
}

impl Report {
    pub(super) fn operator_table(&self) -> Table {
        let rows = self.plan.description.operators.iter().zip(&self.operators).map(
            |(planned, operator)| {
                let place = format!("{}:{}", operator.file, operator.line);
                vec![
                    planned.title(),
                    place,
                    units::rows(operator.rows_in),
                    units::rows(operator.rows_out),
                ]
            },
        );
        Table::new(&["operator", "at", "rows in", "rows out"], 2, rows)
    }

    pub(super) fn stage_table(&self) -> Table {
        let rows = (1..).zip(&self.stages).map(|(number, stage)| {
            let status = stage.status().map_or(String::new(), |status| format!(" ({status})"));
            vec![
                format!("{number}. {}{status}", stage.name),
                units::time(stage.elapsed),
                units::rows(Some(stage.tasks)),
                units::bytes(stage.bytes_read),
                units::bytes(stage.bytes_shuffled),
                units::bytes(stage.bytes_spilled),
                format!("{:.1}", stage.skew),
            ]
        });
        Table::new(&["stage", "time", "tasks", "read", "shuffled", "spilled", "skew"], 1, rows)
    }

    /// `None` if nothing was counted.
    pub(super) fn counter_table(&self) -> Option<Table> {
        let row =
            |(name, total): (&String, &u64)| vec![on_one_line(name), units::rows(Some(*total))];
        let table = Table::new(&["counter", "total"], 1, self.counters.iter().map(row));
        (!self.counters.is_empty()).then_some(table)
    }

    pub(super) fn decisions(&self) -> impl Iterator<Item = String> {
        let of_stages = (1..).zip(&self.stages).flat_map(|(number, stage)| {
            stage.decisions.iter().map(move |decision| format!("stage {number}: {decision}"))
        });
        let of_operators = self.operators.iter().flat_map(|it| [it.what_it_skipped(), it.sides()]);
        of_operators.flatten().chain(of_stages)
    }
}

impl OperatorReport {
    /// As in "join (line 12) took rows: 5,000 on the left, 20 on the right".
    fn sides(&self) -> Option<String> {
        let sides = match &Vec::from_iter(self.rows_by_side.iter().copied().map(units::rows))[..] {
            [] => return None,
            [left, right] => format!("{left} on the left, {right} on the right"),
            sides => sides.join(" + "),
        };
        Some(format!("{} (line {}) took rows: {sides}", self.kind, self.line))
    }

    /// As in "read_parquet (line 12) skipped 40 row groups, 5,886,001 rows".
    fn what_it_skipped(&self) -> Option<String> {
        let Skipped { files, row_groups, pages, rows } = self.skipped;
        let counts = [(files, "file"), (row_groups, "row group"), (pages, "page"), (rows, "row")];
        let counts = counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, noun)| {
            format!("{} {noun}{}", units::rows(Some(count)), if count == 1 { "" } else { "s" })
        });
        let counts = counts.collect::<Vec<_>>().join(", ");
        (!counts.is_empty()).then(|| format!("{} (line {}) skipped {counts}", self.kind, self.line))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (time, threads) = (units::time(self.elapsed), counted(self.threads, "thread"));
        writeln!(f, "{}: {time} on {threads}", self.job)?;
        write!(f, "\n{}\n{}", self.operator_table(), self.stage_table())?;
        if let Some(counters) = self.counter_table() {
            write!(f, "\n{counters}")?;
        }
        let paragraphs = [self.decisions().collect(), self.output_lines()];
        let mut paragraphs = paragraphs.iter().filter(|lines| !lines.is_empty());
        paragraphs.try_for_each(|lines| writeln!(f, "\n{}", lines.join("\n")))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<_> = (0..self.rows[0].len()).filter_map(width).collect();
        for row in &self.rows {
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                let gap = if column == 0 { "" } else { "  " };
                if column < self.text_columns {
                    write!(f, "{gap}{cell:<width$}")?;
                } else {
                    write!(f, "{gap}{cell:>width$}")?;
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
