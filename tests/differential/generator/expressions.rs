//! Writes expressions by filling in templates.

use crate::scope::{COLLECTIONS, Generator, KEYS, Kind, Order, Term};
use crate::steps::{Effect, STEPS, Step, VALUES};

/// Past this estimate a collection is cut down before anything multiplies it.
const MANY_ROWS: usize = 4000;

impl Generator {
    /// Returns the text, and the rows of all the collections that it mentions.
    pub fn fill(&mut self, template: &str, input: &Term) -> (String, usize) {
        self.has_open_choice |=
            [".enumerate().keys()", ".take($k).map(|_|"].iter().any(|step| template.contains(step));
        let (mut text, mut rows) = (String::new(), 0);
        let mut characters = template.chars();
        while let Some(character) = characters.next() {
            let hole = if character == '$' { characters.next() } else { None };
            let term = match hole {
                None if character == '@' => input.clone(),
                None => Term::new(character, Kind::Scalar, 0),
                Some('N') => self.operand(Kind::Numbers),
                Some('P') => self.operand(Kind::Pairs),
                Some('S') => self.operand(Kind::Strings),
                Some('W') => self.operand(Kind::Words),
                Some('I') => self.operand(Kind::Items),
                Some('J') => self.join_side(input),
                Some(hole) => Term::new(self.plain_hole(hole), Kind::Scalar, 0),
            };
            text += &term.text;
            rows += term.rows;
        }
        (text, rows)
    }

    pub fn plain(&mut self, template: &str) -> String {
        self.fill(template, &Term::new("", Kind::Scalar, 0)).0
    }

    fn plain_hole(&mut self, hole: char) -> String {
        let kind = match hole {
            'k' => return self.pick(&[2, 3, 5, 7, 13, 31, KEYS]).to_string(),
            'm' => return self.pick(&["", "move "]).to_owned(),
            's' => Kind::Scalar,
            _ => Kind::Lookup,
        };
        let found = self.find(|variable| variable.term.kind == kind);
        found.map_or_else(|| "[1, 2, 3]".to_owned(), |index| self.read(index).text)
    }

    /// Its rows are those that the join adds to `input`'s.
    fn join_side(&mut self, input: &Term) -> Term {
        let is_self_join = input.kind == Kind::Pairs && self.chance(25);
        let side = if is_self_join { input.clone() } else { self.operand(Kind::Pairs) };
        match input.rows * side.rows / 2 {
            rows @ ..MANY_ROWS => Term { rows, ..side },
            _ => self.shrink(&side),
        }
    }

    /// Every element still counts towards what is left, so a lost or doubled one shows.
    pub fn shrink(&mut self, term: &Term) -> Term {
        let template = match term.kind {
            Kind::Rows => "@.distinct_by_key(|row| hash(&Sale::of(row)))",
            Kind::Sales => "@.map(|x| hash(&x) % 101).count().map(|(x, n)| Sale::new(mix(x, n)))",
            Kind::Numbers => "@.map(|x| x % 101).count().map(|(x, n)| mix(x, n))",
            Kind::Pairs => "@.reduce_by_key(|a, b| (a + b) % 1000)",
            Kind::Items => "@.map(|x| hash(&x) % 101).count().map(|(x, n)| Item::new(mix(x, n)))",
            _ => r#"@.map(|x| hash(&x) % 101).count().map(|(k, n)| format!("w{k} {n}"))"#,
        };
        let kind = if term.kind == Kind::Words { Kind::Strings } else { term.kind };
        Term::new(self.fill(template, term).0, kind, KEYS)
    }

    pub fn apply(&mut self, input: &Term, (_, kind, effect, template): Step) -> Term {
        let (text, rows) = self.fill(template, input);
        let (rows, order) = match effect {
            Effect::Keeps | Effect::NeedsOrder => (rows, input.order),
            Effect::Grows => (rows * 2, input.order),
            Effect::Sorts => (rows, Order::Sorted),
            Effect::Shuffles | Effect::Joins => (rows, Order::Any),
            Effect::Reduces => (rows.min(KEYS), Order::Any),
        };
        Term { text, kind, rows, order }
    }

    pub fn convert(&mut self, mut term: Term, kind: Kind) -> Term {
        while term.kind != kind {
            let between = |to| STEPS.iter().find(|step| (step.0, step.1) == (term.kind, to));
            let detour = match (term.kind, kind) {
                (Kind::Groups, _) | (Kind::Numbers, Kind::Groups) => Kind::Pairs,
                (Kind::Rows, _) => Kind::Sales,
                (Kind::Numbers, _) => Kind::Strings,
                _ => Kind::Numbers,
            };
            let step = between(kind).or(between(detour)).expect("every kind leads to numbers");
            term = self.apply(&term, *step);
        }
        term
    }

    /// Most sources are files, since nothing after a `from_iter` is resumed from a checkpoint.
    pub fn source(&mut self) -> Term {
        if self.chance(45) {
            return self.file_source();
        }
        let rows = self.pick(&[0, 1, 9, 30, 30, 60, 60, 200, 2500]);
        let numbers = format!("read_lines(input(\"{rows}\"))");
        let (template, kind, rows) = match self.rng.u32(..10) {
            0..3 => (r#"read_lines(input("words"))"#.to_owned(), Kind::Words, 60),
            3..6 => (numbers + ".try_map(|line| line.parse::<u64>())", Kind::Numbers, rows),
            6..9 => (numbers + ".map(|line| hash(&(line, $s)) % 1000)", Kind::Numbers, rows),
            _ => (format!("from_iter(numbers({rows}, $s))"), Kind::Numbers, rows),
        };
        Term { text: self.plain(&template), kind, rows, order: Order::Source }
    }

    /// A variable, if possible of this kind, or now and then a new source.
    pub fn operand(&mut self, kind: Kind) -> Term {
        let exact = self.find(|variable| variable.term.kind == kind).filter(|_| self.chance(80));
        let term = exact.map(|index| self.read(index)).unwrap_or_else(|| self.start());
        self.convert(term, kind)
    }

    fn start(&mut self) -> Term {
        match self.find(|variable| COLLECTIONS.contains(&variable.term.kind)) {
            Some(index) if self.chance(92) => self.read(index),
            _ => self.source(),
        }
    }

    /// Applies up to `most` random steps or transforms.
    pub fn extend(&mut self, mut term: Term, most: u32) -> Term {
        for _ in 0..self.rng.u32(1..=most) {
            if term.rows > MANY_ROWS && term.kind != Kind::Groups {
                term = self.shrink(&term);
            } else if self.calls < 2 && self.chance(7) {
                term = self.call_transform(term);
            } else {
                // A step that names its input twice is a diamond only if the input is a variable.
                let is_name = !term.text.contains('(');
                let fits = |step: &&Step| {
                    step.0 == term.kind
                        && (is_name || step.3.matches('@').count() == 1)
                        && (step.2 != Effect::NeedsOrder || term.is_ordered())
                };
                let step = self.pick(&STEPS.iter().filter(fits).collect::<Vec<_>>());
                term = self.apply(&term, *step);
            }
        }
        term
    }

    pub fn chain(&mut self) -> Term {
        let start = self.start();
        self.extend(start, 2)
    }

    /// A scalar that depends on a collection.
    pub fn value(&mut self) -> String {
        let (template, numbers) = (self.pick(VALUES), self.operand(Kind::Numbers));
        self.fill(template, &numbers).0
    }

    /// A scalar that depends on every element of `term`, and on their order if that is promised.
    pub fn digest(&mut self, term: Term) -> String {
        let term = match term.kind {
            Kind::Groups => self.convert(term, Kind::Pairs),
            Kind::Rows => self.convert(term, Kind::Sales),
            _ => term,
        };
        let is_ordered = term.is_ordered();
        match term.text {
            text if is_ordered => format!("hash(&{text}.collect())"),
            text if self.chance(50) => format!("hash_unordered(&{text}.collect())"),
            text => format!("{text}.map(|x| hash(&x)).sum()"),
        }
    }

    /// One collection of this kind that reads all of `terms`.
    pub fn merge(&mut self, terms: Vec<Term>, kind: Kind) -> Term {
        let terms: Vec<Term> = terms.into_iter().map(|term| self.convert(term, kind)).collect();
        let texts: Vec<&str> = terms.iter().map(|term| &term.text[..]).collect();
        let text = match texts[..] {
            [only] => only.to_owned(),
            _ => format!("flatten([{}])", texts.join(", ")),
        };
        Term::new(text, kind, terms.iter().map(|term| term.rows).sum())
    }
}
