//! Proves which column a field is read from.
//!
//! The macro sees `row.day`, but serde may rename that field, parse it with the user's function or
//! build the whole record from another type. So the record's `Deserialize` must be serde's own, and
//! records are made up until the field is seen to follow one plain column.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use flume_core::counter::Tally;
use flume_core::record::{Description, Field, Structure, describe};
use serde::Deserialize;
use serde::de::value::MapDeserializer;

use super::operand::Operand;
use super::predicate::Constant;
use super::sample::Sample;

/// A marked column takes these values in turn, one for each bit. A field that a `default` function
/// fills, even with a random `bool`, does not follow them by chance.
const MARKS: u32 = 0b1011_0011_1000_1111_0100_1101_0001_0110;

/// The columns of a made-up record.
type Columns = [(&'static Field, Sample)];

/// A column that a field is known to hold unchanged.
#[derive(Clone)]
pub(super) struct Proved {
    pub name: &'static str,
    pub is_option: bool,
    /// Any value of the field's type.
    pub example: Constant,
}

/// Makes up records of type `T`.
pub struct Prover<T> {
    pub(crate) record: &'static Description,
    /// Empty if no record could be made.
    columns: Vec<(&'static Field, Sample)>,
    make: fn(&Columns, &Cell<usize>) -> Option<T>,
    /// What becomes of a record once it has been looked at.
    discard: fn(T),
}

impl<T> Prover<T> {
    /// Unless `may_parse`, the user's own parsers are never called, and a record that needs one
    /// proves nothing.
    pub(crate) fn new<'de>(may_parse: bool) -> Self
    where
        T: Deserialize<'de>,
    {
        let may_parse = may_parse && cfg!(panic = "unwind");
        Self::of(&|field| may_parse || needs_no_parser(&field.value), drop)
    }

    /// One whose records no code of the user's sees, not even a `Drop`. It leaks them instead.
    pub(crate) fn unseen<'de>() -> Self
    where
        T: Deserialize<'de>,
    {
        let fields = describe::<T>().fields().unwrap_or_default();
        // Serde drops the fields of a record that it cannot finish.
        let is_whole = fields.iter().all(|field| needs_no_parser(&field.value));
        Self::of(&|field| is_whole || field.blank_scalar().is_some(), std::mem::forget)
    }

    fn of<'de>(is_usable: &dyn Fn(&Field) -> bool, discard: fn(T)) -> Self
    where
        T: Deserialize<'de>,
    {
        let record = describe::<T>();
        let fields = record.fields().filter(|_| record.is_standard).unwrap_or_default();
        let usable = fields.iter().filter(|field| is_usable(field));
        let mut prover = Self {
            record,
            discard,
            columns: usable.map(|field| (field, Sample::default())).collect(),
            make: |columns, position| {
                let entries = columns.iter().map(|&(field, sample)| (field.name, sample));
                let mut entries = entries.enumerate();
                let entries = std::iter::from_fn(|| {
                    let next = entries.next();
                    position.set(next.map_or(columns.len(), |(index, _)| index));
                    Some(next?.1)
                });
                quietly(|| T::deserialize(MapDeserializer::new(entries)).ok())?
            },
        };
        prover.find_samples();
        prover
    }

    /// Gives each column a value that it takes, or leaves it to its default.
    fn find_samples(&mut self) {
        let refused = Cell::new(0);
        while !self.columns.is_empty() && self.look_at(&self.columns, &refused, |_| ()).is_none() {
            match self.columns.get(refused.get()).map(|(_, sample)| sample.next_guess()) {
                Some(Some(next)) => self.columns[refused.get()].1 = next,
                Some(None) => _ = self.columns.remove(refused.get()),
                None => self.columns.clear(),
            }
        }
    }

    /// The column of the field that `read` reads.
    pub(super) fn column_of(&self, read: &dyn Fn(&T) -> Operand) -> Option<Proved> {
        let mut candidates = self.columns.iter().filter(|(field, _)| is_plain_scalar(field));
        candidates.find_map(|&(field, _)| {
            let example = self.follows(field, &[], read)?;
            Some(Proved { name: field.name, is_option: field.value.is_option(), example })
        })
    }

    /// A value that `read` gives, if it follows the part of `column` that `positions` lead to.
    pub(crate) fn follows(
        &self,
        column: &Field,
        positions: &[usize],
        read: &dyn Fn(&T) -> Operand,
    ) -> Option<Constant> {
        let index = self.columns.iter().position(|(field, _)| std::ptr::eq(*field, column))?;
        let mut columns = self.columns.clone();
        let mut value_with = |mark| {
            columns[index].1 = Sample::marked(mark, positions)?;
            self.look_at(&columns, &Cell::new(0), read)
        };
        let values = [value_with(false)?, value_with(true)?];
        let mut marks = (0..u32::BITS).map(|bit| MARKS >> bit & 1 == 1);
        let follows = values[0] != values[1]
            && marks.all(|mark| value_with(mark).as_ref() == Some(&values[usize::from(mark)]));
        let [Operand::Known(example), _] = values else { return None };
        follows.then_some(example)
    }

    /// Whether a record with a placeholder in each field that has one can be made, and passes `test`.
    pub(crate) fn blank_record_passes(&self, test: &dyn Fn(&T) -> bool) -> bool {
        let columns = self.columns.iter().map(|&(field, sample)| (field, sample.blank()));
        let columns = Vec::from_iter(columns);
        !columns.is_empty() && self.look_at(&columns, &Cell::new(0), test) == Some(true)
    }

    /// Makes a record. If that fails, `position` is the column that was refused.
    fn look_at<R>(
        &self,
        columns: &Columns,
        position: &Cell<usize>,
        look: impl FnOnce(&T) -> R,
    ) -> Option<R> {
        let record = (self.make)(columns, position)?;
        let seen = look(&record);
        (self.discard)(record);
        Some(seen)
    }
}

/// Whether `field` holds one value, or an `Option` of one, just as its column gives it.
pub(super) fn is_plain_scalar(field: &Field) -> bool {
    let inner = field.value.without_option();
    field.is_plain && field.value.is_standard && inner.is_standard && inner.scalar().is_some()
}

/// Whether a [`Sample`] becomes such a value without any code of the user's.
fn needs_no_parser(value: &Description) -> bool {
    value.is_standard
        && match value.structure {
            Structure::Option(_) | Structure::List(_) | Structure::Map(..) => true,
            _ => value.parts().into_iter().all(needs_no_parser),
        }
}

/// Runs code of the user's on input that the job itself would not give it. A panic is then no
/// fault of theirs, so it is neither passed on nor printed, and nothing is counted.
pub(crate) fn quietly<R>(work: impl FnOnce() -> R) -> Option<R> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_QUIET.get() {
                print(panic);
            }
        }));
    });
    let _uncounted = Tally::begin();
    let was_quiet = IS_QUIET.replace(true);
    let result = catch_unwind(AssertUnwindSafe(work));
    IS_QUIET.set(was_quiet);
    result.ok()
}
