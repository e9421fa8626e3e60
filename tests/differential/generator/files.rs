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
    "sale.name.len() % 2 == 1",
    "!(sale.weight > 2.5) && hash(sale) % 3 != 0",
    "matches!(sale.day, 0 | 3) && sale.note != Some(96)",
];

/// Records and what is done with them, which reads only some of their fields, or seems to.
#[rustfmt::skip]
const NARROW_USES: &[(&str, &str)] = &[
    ("Sale", ".map(|Sale { day, id, .. }| (day, mix(id, $s)))"),
    ("Sale", ".filter(|sale| sale.tag.is_some()).map(|sale| (sale.day, hash(&sale.due) % 1000))"),
    ("Sale", ".map(|sale| (sale.day, sale.code()))"),
    ("Sale", r#".map(|sale| (sale.day, hash(&format!("{} {sale:?}", sale.id)) % 1000))"#),
    ("Sale", r#".map(|sale| (sale.day, format!("{}", sale.price).len() as u64))"#),
    ("Sale", ".map(|sale| Sale { day: sale.id % $k, ..sale }).map(|sale| (sale.day, hash(&sale.name) % 1000))"),
    ("Sale", ".key_by(|sale| sale.day).left_join(from_iter([(1, $s), (3, 5)])).map(|(day, (sale, n))| (day, mix(sale.name.len() as u64, n.unwrap_or(sale.id))))"),
    ("Sale", ".key_by(|sale| sale.id % $k).group_by_key().map_values(|sales| sales.filter(|it| it.is_paid).map(|it| it.day).sum::<u64>())"),
    ("Sale", ".key_by(|sale| sale.day).reduce_by_key(|a, b| if a.id < b.id { b } else { a }).map_values(|sale| hash(&sale.note) % 1000)"),
    ("Sale", ".sort_by_key(|sale| sale.due).reshuffle().map(|sale| (sale.day, sale.weight.abs() as u64))"),
    ("Sale", ".map(|sale| (sale.day, sale.id)).reduce_by_key(|a, b| a + b)"),
    ("Sale", ".filter(|sale| sale.id != $s).map(|sale| ((sale.tag, sale.name.clone()), sale.name.len() as u64 + sale.id)).reduce_by_key(|a, b| a.max(b)).map(|(key, n)| (hash(&key) % 1000, n))"),
    ("Sale", ".key_by(|sale| sale.is_paid).join(from_iter([(true, 1), (true, $s)])).map(|(_, (sale, n))| (sale.id, mix(hash(&(sale.tag, sale.due, sale.price, sale.note)) % 1000, n)))"),
    ("Swapped", ".key_by(|it| it.name.len() as u64).semi_join(from_iter([3, 5])).map_values(|it| it.id)"),
    ("Audited", ".map(|it| (it.id % $k, it.id))"),
    ("Staffed", ".map(|it| (it.hours, it.id))"),
];

impl Generator {
    pub fn file_source(&mut self) -> Term {
        let (format, rows) = (self.pick(&FORMATS), self.pick(&[0, 9, 60, 60, 300]));
        let layout = if rows > 0 && self.chance(50) { "table" } else { "file" };
        let read =
            |record| format!("read_{format}::<{record}>(input(\"{layout}{rows}.{format}\"))");
        let (template, kind) = match self.rng.u32(..12) {
            0..2 => (read("Sale"), Kind::Sales),
            2..4 => {
                (format!("{}.filter(|sale| {})", read("Sale"), self.pick(CONDITIONS)), Kind::Sales)
            }
            4 => (
                read("Label") + ".filter(|it| it.id > 9 && it.day < 3).map(|it| it.name)",
                Kind::Words,
            ),
            5..9 => {
                let (record, uses) = self.pick(NARROW_USES);
                let text = self.plain(&(read(record) + uses));
                return Term { text, kind: Kind::Pairs, rows, order: Order::Any };
            }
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
