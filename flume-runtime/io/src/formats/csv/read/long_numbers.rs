//! Keeps the digits of a `Decimal` under `#[serde(flatten)]`.
//!
//! There serde asks for any value, and only later gives it to its field. A float would round a
//! `Decimal`, and text would not do for an `f64`. So the first time that a column has a long number,
//! the record gets a `bool` in its place, its complaint names the type, and the row is read again.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use crate::source::fault::Fault;

/// A float keeps every digit of a number that is no longer than this.
pub(super) const SHORT_NUMBER: usize = 15;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Give {
    Text,
    Float,
    Bool,
}

/// What is known of the columns of one file.
#[derive(Default)]
pub(super) struct LongNumbers {
    /// For each column, what it takes, and the position of the only row that this holds for, if any.
    known: RefCell<BTreeMap<usize, (Give, Option<u64>)>>,
    is_in_map: Cell<bool>,
    /// The column that got a `bool` in this reading of the row.
    asked: Cell<Option<usize>>,
    must_read_again: Cell<bool>,
}

impl LongNumbers {
    /// What to give for a long number in `column` of the row at `position`.
    pub(super) fn give(&self, column: usize, position: u64) -> Give {
        match self.known.borrow().get(&column) {
            Some(&(give, row)) if row.is_none_or(|row| row == position) => give,
            _ if self.is_in_map.get() && self.asked.get().is_none() => {
                self.asked.set(Some(column));
                Give::Bool
            }
            _ => Give::Float,
        }
    }

    /// Reads a map or a flattened struct. It fails if `read` was given a `bool`.
    #[inline]
    pub(super) fn within_map<T>(
        &self,
        position: u64,
        read: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let was_in_map = self.is_in_map.replace(true);
        let outcome = read();
        self.is_in_map.set(was_in_map);
        match self.asked.take() {
            Some(column) => Err(self.learn(column, position, outcome.err())),
            None => outcome,
        }
    }

    #[cold]
    fn learn(&self, column: usize, position: u64, complaint: Option<Fault>) -> Fault {
        let known = match complaint.map(|fault| fault.to_string()) {
            None => (Give::Float, None),
            // The row has some other fault, which hides the answer.
            Some(complaint) if !complaint.contains("boolean `true`") => {
                (Give::Float, Some(position))
            }
            Some(complaint) if complaint.contains("a Decimal") => (Give::Text, None),
            Some(_) => (Give::Float, None),
        };
        self.known.borrow_mut().insert(column, known);
        self.must_read_again.set(true);
        Fault::new("the row is to be read again")
    }

    pub(super) fn take_must_read_again(&self) -> bool {
        self.must_read_again.take()
    }
}
