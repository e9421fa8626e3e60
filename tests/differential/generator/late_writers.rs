//! Writes collections whose parts are made at different times, and joins them.
//!
//! A value, a sort or a loop comes between the parts, so the stages that write them run in
//! different batches. Whatever takes the first part for the whole gets a wrong answer.

use crate::scope::{Generator, Kind, Term};
use crate::steps::{Effect, STEPS, Step};

/// Each binds `#` to the pairs of `@`, and to later ones with other keys. `?` is a condition.
const SHAPES: &[&str] = &[
    "let #_n = @.len();\nlet # = flatten([@, @.map(|(k, v)| ((k + #_n + 1) % 101, v))]);",
    "let mut # = @;\nif ? { # = #.sort(); }",
    "let # = if ? { @ } else { @.map(|(k, v)| (v % 101, k)).sort() };",
    "let # = flatten([@.filter(|(k, _)| k % 2 == 0), @.sort()]);",
    "let mut #_late = @;\nfor _ in 0..p % 3 { #_late = #_late.map(|(k, v)| (v % 101, k)); }\n\
     let # = flatten([#_late, @]);",
];

const JOINS: &[&str] = &[
    "@.join(#).map_values(|(a, b)| mix(a, b))",
    "@.left_join(#).map_values(|row| hash(&row) % 1000)",
    "@.full_join(#).map_values(|row| hash(&row) % 1000)",
    "@.semi_join(#.keys())",
    "@.anti_join(#.keys())",
];

/// The most pairs of rows that a join's sides may make.
const MOST_PAIRS: usize = 4000;

impl Generator {
    pub fn use_late_writers(&mut self) -> String {
        let mut text = String::new();
        let first = self.operand(Kind::Pairs);
        let late = self.with_late_writers(first, &mut text);
        if self.chance(25) {
            let fits = |step: &&Step| step.0 == Kind::Pairs && step.2 != Effect::NeedsOrder;
            let step = self.pick(&STEPS.iter().filter(fits).collect::<Vec<_>>());
            let term = self.apply(&late, *step);
            return text + &self.bind(term);
        }
        let mut other = self.operand(Kind::Pairs);
        let pairs = late.rows * other.rows;
        if pairs > MOST_PAIRS {
            other = self.shrink(&other);
        }
        if self.chance(25) {
            other = self.with_late_writers(other, &mut text);
        }
        let rows = pairs.min(MOST_PAIRS) / 2 + late.rows + other.rows;
        let (left, right) = if self.chance(65) { (other, late) } else { (late, other) };
        let joined = self.pick(JOINS).replace('#', &right.text).replace('@', &left.text);
        text + &self.bind(Term::new(joined, Kind::Pairs, rows))
    }

    /// Adds to `text` the statements that make the variable which it returns.
    fn with_late_writers(&mut self, first: Term, text: &mut String) -> Term {
        let (early, name) = (self.name("early"), self.name("staggered"));
        let condition = self.plain("$s % 2 == 0");
        let shape = self.pick(SHAPES).replace('#', &name).replace('@', &early);
        *text += &format!("let {early} = {};\n{}\n", first.text, shape.replace('?', &condition));
        Term::new(name, Kind::Pairs, 2 * first.rows)
    }
}
