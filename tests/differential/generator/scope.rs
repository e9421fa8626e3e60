//! What the generator knows of the program so far.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A collection of `u64`.
    Numbers,
    /// A collection of `(u64, u64)` with at most `KEYS` keys.
    Pairs,
    /// What `group_by_key()` makes of pairs.
    Groups,
    /// A collection of `String`.
    Strings,
    /// A collection of `&str`.
    Words,
    /// A collection of the struct `Item`.
    Items,
    /// A collection of the struct `Sale`, which files hold.
    Sales,
    /// A collection of `Row`s with the columns of a sale, all from one source.
    Rows,
    /// A plain `u64`, or a deferred one.
    Scalar,
    /// A `Vec<u64>` or `HashSet<u64>`.
    Lookup,
}

pub const KEYS: usize = 101;
pub const COLLECTIONS: [Kind; 8] = [
    Kind::Numbers,
    Kind::Pairs,
    Kind::Groups,
    Kind::Strings,
    Kind::Words,
    Kind::Items,
    Kind::Sales,
    Kind::Rows,
];

/// What the language promises about the order of a collection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Any,
    /// That of one source, with no shuffle since.
    Source,
    Sorted,
}

/// An expression.
#[derive(Clone)]
pub struct Term {
    pub text: String,
    pub kind: Kind,
    /// An estimate, which keeps joins and loops from growing without bound.
    pub rows: usize,
    pub order: Order,
}

impl Term {
    pub fn new(text: impl Into<String>, kind: Kind, rows: usize) -> Self {
        Self { text: text.into(), kind, rows, order: Order::Any }
    }

    pub fn is_ordered(&self) -> bool {
        self.order != Order::Any
    }
}

/// A transform that has been written.
pub struct Transform {
    pub source: String,
    /// What it was written for.
    pub input: Term,
    /// What it then gives. The text is the transform's name.
    pub output: Term,
}

pub struct Variable {
    pub term: Term,
    pub mutable: bool,
    /// A collection that nothing reads is a plan error.
    pub unread: bool,
}

pub struct Generator {
    pub rng: Rng,
    pub scope: Vec<Variable>,
    pub transforms: Vec<Transform>,
    /// How many blocks enclose the next statement, and how many of them are loops.
    pub depth: usize,
    pub loops: usize,
    /// How many transforms are being written, each for a call in the one before.
    pub calls: usize,
    /// Whether a step so far has numbered or taken elements that may be in any order.
    pub has_open_choice: bool,
    names: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let (rng, scope, transforms) = (Rng::with_seed(seed), Vec::new(), Vec::new());
        Self {
            rng,
            scope,
            transforms,
            depth: 0,
            loops: 0,
            calls: 0,
            has_open_choice: false,
            names: 0,
        }
    }

    pub fn is_in_job(&self) -> bool {
        self.calls == 0
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.u32(..choices.len() as u32) as usize]
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn declare(&mut self, name: &str, like: &Term, mutable: bool) {
        let term = Term { text: name.to_owned(), ..*like };
        self.scope.push(Variable { term, mutable, unread: true });
    }

    pub fn declare_scalar(&mut self, name: &str, mutable: bool) {
        self.declare(name, &Term::new("", Kind::Scalar, 0), mutable);
    }

    /// A variable that `accept` takes and that nothing shadows. Unread ones are likelier.
    pub fn find(&mut self, accept: impl Fn(&Variable) -> bool) -> Option<usize> {
        let mut choices = Vec::new();
        for (index, variable) in self.scope.iter().enumerate().filter(|(_, v)| accept(v)) {
            if self.scope[index + 1..].iter().all(|later| later.term.text != variable.term.text) {
                choices.extend(std::iter::repeat_n(index, if variable.unread { 3 } else { 1 }));
            }
        }
        (!choices.is_empty()).then(|| self.pick(&choices))
    }

    pub fn read(&mut self, index: usize) -> Term {
        self.scope[index].unread = false;
        self.scope[index].term.clone()
    }

    /// Reads every collection from `start` on that nothing has read.
    pub fn leftovers(&mut self, start: usize) -> Vec<Term> {
        let is_left = |v: &Variable| v.unread && COLLECTIONS.contains(&v.term.kind);
        let left: Vec<usize> =
            (start..self.scope.len()).filter(|&i| is_left(&self.scope[i])).collect();
        left.into_iter().map(|index| self.read(index)).collect()
    }
}
