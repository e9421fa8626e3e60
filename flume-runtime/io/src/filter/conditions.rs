//! How generated code turns the comparisons that the macro read into a [`Predicate`].

use std::cell::{Cell, RefCell};
use std::ops::Bound;

use flume_core::choices::Choice;
use flume_core::record::Value;
use flume_core::stage::{Run, Worker};
use flume_core::types::Witness;
use serde::Deserialize;

use super::operand::{Members, Operand};
use super::predicate::{Constant, Outcomes, Predicate, Term, Tree};
use super::proof::{Proved, Prover, quietly};

/// The predicate by which a source prunes partitions while it lists its files.
///
/// Most such sources have no partitions, so this never troubles the user's parsers.
pub fn listing_filter<'de, T: Deserialize<'de>>(
    run: &Run,
    _: Witness<T>,
    build: impl FnOnce(&RecordFields<T>) -> Predicate,
) -> Predicate {
    if !run.context.options.chooses(Choice::SkipByFilter, true) {
        return Predicate::default();
    }
    quietly(|| build(&RecordFields::new(false))).unwrap_or_default()
}

/// The predicate by which one thread's reader skips rows.
pub fn row_filter<'de, T: Deserialize<'de>>(
    w: &Worker<'_>,
    operator: u32,
    _: Witness<T>,
    build: impl FnOnce(&RecordFields<T>) -> Predicate,
) -> Predicate {
    if !w.context().options.chooses(Choice::SkipByFilter, true) {
        return Predicate::default();
    }
    let fields = RecordFields::new(true);
    // A constant may overflow here, although the closure would not have come to compute it.
    let predicate = quietly(|| build(&fields)).unwrap_or_default();
    for name in fields.unproved.take() {
        let reason = "it is not plainly read from one column, or its type's order is not known";
        w.decide(operator, &format!("skipped nothing by `{name}`: {reason}"));
    }
    if fields.has_own_call.get() {
        let reason = "a method or an operator that is not known to be the standard one";
        w.decide(operator, &format!("skipped nothing by the tests that have or follow {reason}"));
    }
    predicate
}

/// The fields of a source's records.
pub struct RecordFields<T> {
    prover: Prover<T>,
    unproved: RefCell<Vec<&'static str>>,
    /// Whether a closure so far may call code of the user's, whose effects a skip would hide.
    has_own_call: Cell<bool>,
}

impl<T> RecordFields<T> {
    fn new<'de>(may_parse: bool) -> Self
    where
        T: Deserialize<'de>,
    {
        Self {
            prover: Prover::new(may_parse),
            unproved: RefCell::default(),
            has_own_call: Cell::new(false),
        }
    }

    /// Stands for the record's type.
    #[must_use]
    pub fn witness(&self) -> Witness<T> {
        Witness::NEW
    }

    /// The `predicate` of the next closure, which counts only if those before it were `is_standard`.
    pub fn of_closure(&self, is_standard: bool, predicate: Predicate) -> Predicate {
        let follows_own_call = self.has_own_call.get();
        self.has_own_call.set(follows_own_call || !is_standard);
        if follows_own_call { Predicate::default() } else { predicate }
    }

    /// The field that `read` reads. `name` is only for the report.
    pub fn field(&self, name: &'static str, read: &dyn Fn(&T) -> Operand) -> TestedField {
        let proved = self.prover.column_of(read);
        self.unproved.borrow_mut().extend(proved.is_none().then_some(name));
        TestedField(proved)
    }
}

/// A test of a field against a constant.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each is named for the method that Rust calls")]
pub enum Relation {
    Eq,
    Lt,
    Le,
    Gt,
    Ge,
    StartsWith,
}

/// A field, with its column if that is known.
///
/// Each test takes the result that is `wanted` of it, because a test that is not understood keeps
/// everything, and so could not be negated afterwards.
pub struct TestedField(Option<Proved>);

impl TestedField {
    /// Whether `field <relation> operand` is as `wanted`.
    #[must_use]
    pub fn test(&self, wanted: bool, relation: Relation, operand: Operand) -> Predicate {
        Predicate(self.term(wanted, relation, operand).map_or(Tree::EVERYTHING, Tree::Test))
    }

    fn term(&self, wanted: bool, relation: Relation, operand: Operand) -> Option<Term> {
        let column = self.0.as_ref()?;
        let [less, equal, greater] = match relation {
            Relation::Eq | Relation::StartsWith => [false, true, false],
            Relation::Lt => [true, false, false],
            Relation::Le => [true, true, false],
            Relation::Gt => [false, false, true],
            Relation::Ge => [false, true, true],
        }
        .map(|holds| holds == wanted);
        // `None` is less than any `Some`.
        let mut keeps = Outcomes { less, equal, greater, nan: !wanted, null: less };
        let constant = match (operand, relation) {
            (Operand::Null, _) => {
                (keeps.equal, keeps.null) = (greater, equal);
                None
            }
            (Operand::Known(known), _) if !known.is_like(&column.example) => {
                return None;
            }
            (Operand::Known(Constant::Text(start)), Relation::StartsWith) => {
                Some(Constant::Prefix(start))
            }
            (Operand::Unknown, _) | (_, Relation::StartsWith) => return None,
            (Operand::Known(known), _) => Some(known),
        };
        // Only the reader knows what a null does to any other field. Mostly it fails the job.
        keeps.null |= !column.is_option;
        Some(Term { field: column.name.to_owned(), constant, keeps })
    }

    /// Whether `members.contains(&field)` is as `wanted`.
    #[must_use]
    pub fn is_in(&self, wanted: bool, members: Members) -> Predicate {
        let limit = |bound, included, excluded| match bound {
            Bound::Included(operand) => Some(self.test(wanted, included, operand)),
            Bound::Excluded(operand) => Some(self.test(wanted, excluded, operand)),
            Bound::Unbounded => None,
        };
        match members {
            Members::Listed(listed) if self.0.is_some() => {
                let tests =
                    listed.into_iter().map(|member| self.test(wanted, Relation::Eq, member));
                Predicate::joined(!wanted, tests.collect())
            }
            Members::Between(start, end) => {
                let limits = [
                    limit(start, Relation::Ge, Relation::Gt),
                    limit(end, Relation::Le, Relation::Lt),
                ];
                Predicate::joined(wanted, limits.into_iter().flatten().collect())
            }
            Members::Listed(_) | Members::Unknown => Predicate::default(),
        }
    }
}

impl Predicate {
    /// `parts` joined by `&&` if it `needs_all`, and otherwise by `||`.
    #[must_use]
    pub fn joined(needs_all: bool, parts: Vec<Self>) -> Self {
        let parts = parts.into_iter().map(|part| part.0);
        Self(if needs_all { Tree::all(parts) } else { Tree::any(parts) })
    }

    /// Keeps everything unless what it was read from `is_standard`.
    #[must_use]
    pub fn only_if(self, is_standard: bool) -> Self {
        if is_standard { self } else { Self::default() }
    }

    /// Whether a condition that is the same for every record is as `wanted`.
    #[must_use]
    pub fn flag(wanted: bool, flag: &Operand) -> Self {
        Self::joined(*flag != Operand::Known(Constant::Number(Value::Bool(!wanted))), Vec::new())
    }
}
