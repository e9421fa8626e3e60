//! Writes sources and sinks of CSV, JSON Lines and Parquet.

use crate::scope::{Generator, Kind, Order, Term};

const FORMATS: [&str; 3] = ["csv", "jsonl", "parquet"];

/// Conditions that the planner hands to the source, wholly or in part.
const CONDITIONS: &[&str] = &[
    "sale.day == 1",
    "sale.day != 2 && sale.id < $s",
    "sale.id >= $s || sale.day > 2",
    "(10..70).contains(&sale.id)",
    "$l.contains(&sale.id) || sale.is_paid",
    "sale.note.is_some_and(|note| note > 60)",
    "sale.tag.is_none() && !sale.name.is_empty()",
    r#"sale.name.starts_with("n") || sale.name == "007""#,
    "!(sale.weight > 2.5) && hash(sale) % 3 != 0",
    "matches!(sale.day, 0 | 3) && sale.note != Some(96)",
];

impl Generator {
    pub fn file_source(&mut self) -> Term {
        let (format, rows) = (self.pick(&FORMATS), self.pick(&[0, 9, 60, 60, 300]));
        let layout = if rows > 0 && self.chance(50) { "table" } else { "file" };
        let read =
            |record| format!("read_{format}::<{record}>(input(\"{layout}{rows}.{format}\"))");
        let (template, kind) = match self.rng.u32(..8) {
            0..2 => (read("Sale"), Kind::Sales),
            2..4 => {
                (format!("{}.filter(|sale| {})", read("Sale"), self.pick(CONDITIONS)), Kind::Sales)
            }
            4 => (
                read("Label") + ".filter(|it| it.id > 9 && it.day < 3).map(|it| it.name)",
                Kind::Words,
            ),
            _ => (read("Row"), Kind::Rows),
        };
        Term { text: self.plain(&template), kind, rows, order: Order::Source }
    }

    pub fn file_sink(&mut self, term: Term) -> String {
        let term = if term.kind == Kind::Rows { term } else { self.convert(term, Kind::Sales) };
        let (format, layout) = (self.pick(&FORMATS), self.rng.u32(..5));
        let (end, options) = match layout {
            0 | 1 => ("", ""),
            2 => ("/", ".shards(3)"),
            _ => ("/", r#".partition_by_columns(["day"])"#),
        };
        let name = self.name(if term.is_ordered() && layout < 2 { "ordered" } else { "unordered" });
        format!(
            "{}.write_{format}(format!(\"{{out}}/{name}.{format}{end}\")){options};\n",
            term.text
        )
    }
}
