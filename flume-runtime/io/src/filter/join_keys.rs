//! Skips the rows that a join after the source would find no match for.
//!
//! The other side may be finished at any time, so timing decides which rows are skipped. It must not
//! decide whether a job fails, so rows are also kept if a value of theirs does not fit its field.

use std::sync::{Arc, OnceLock};

use flume_core::choices::Choice;
use flume_core::codec::frame;
use flume_core::codec::wire::{Decode, Wire};
use flume_core::dataset::Dataset;
use flume_core::record::{Field, LeafType, Scalar, Value, describe, integer_range};
use flume_core::stage::Worker;
use flume_core::types::Witness;
use serde::Deserialize;

use super::key_set::KeySet;
use super::operand::Operand;
use super::operand::whole;
use super::predicate::{Constant, Outcomes, Predicate, Term, Tree};
use super::proof::{Prover, is_plain_scalar};

/// One thread gathers the keys while the others wait, so they must be few, also beside the rows.
const MAX_KEYS: u64 = 1 << 20;
const ROWS_PER_KEY: u64 = 6;

const NOTHING: Outcomes =
    Outcomes { less: false, equal: false, greater: false, nan: false, null: false };

/// A reader's claim on the keys of a join's other side, which may not be finished yet.
#[derive(Default)]
pub struct JoinKeys(Option<Awaited>);

type ReadKey = Box<dyn Fn(&[u8]) -> Operand>;

struct Awaited {
    peer: usize,
    read_key: ReadKey,
    field: &'static str,
    /// Tests that a row passes if it could not become a record.
    misfits: Vec<Tree<Term>>,
}

/// Kept with the other side's dataset. `None` if one of its keys is no integer.
type Gathered = OnceLock<Option<Arc<KeySet>>>;

impl JoinKeys {
    /// A record is wanted only if its `field` is the `part` of a key of the worker's `peer`. That
    /// is the whole key, or a tuple's first element, so all that ask of one peer ask the same.
    pub fn new<'de, T: Deserialize<'de>, K: Decode<S>, S>(
        w: &Worker<'_>,
        _: Witness<T>,
        field: &dyn Fn(&T) -> Operand,
        peer: usize,
        _: Wire<K, S>,
        part: fn(&K) -> Operand,
    ) -> Self {
        let options = &w.context().options;
        let is_allowed = K::PLAIN
            && options.chooses(Choice::SkipByFilter, true)
            && options.chooses(Choice::KeyFilter, true);
        let awaited = || {
            let misfits = describe::<T>().fields()?.iter().map(misfit).collect::<Option<_>>()?;
            let column = Prover::new(false).column_of(field)?;
            let read_key =
                move |key: &[u8]| K::from_bytes(key).map_or(Operand::Unknown, |key| part(&key));
            Some(Awaited { peer, read_key: Box::new(read_key), field: column.name, misfits })
        };
        Self(is_allowed.then(awaited).flatten())
    }

    /// Skips nothing unless the closures on the way to the join call only standard methods.
    #[must_use]
    pub fn only_if(self, is_standard: bool) -> Self {
        Self(self.0.filter(|_| is_standard))
    }

    /// Once the other side is finished, adds its keys to `predicate`, and says so that one time.
    /// `rows` is the size of the source.
    pub fn narrow(&mut self, w: &Worker<'_>, rows: u64, predicate: &mut Predicate) -> bool {
        let finished = |awaited: &Awaited| w.peer(awaited.peer).filter(|peer| peer.is_sealed());
        let Some(peer) = self.0.as_ref().and_then(finished) else { return false };
        let Some(Awaited { read_key, field, misfits, .. }) = self.0.take() else { return false };
        let is_small = peer.frames() / 2 <= MAX_KEYS.min(rows / ROWS_PER_KEY);
        if !w.context().options.chooses(Choice::KeyFilter, is_small) {
            return false;
        }
        let gathered = peer.attached::<Gathered>().get_or_init(|| gather(w, peer, &read_key));
        let Some(keys) = gathered.clone() else { return false };
        let (constant, keeps) = (Some(Constant::Among(keys)), Outcomes { equal: true, ..NOTHING });
        let matches = Tree::Test(Term { field: field.to_owned(), constant, keeps });
        let wanted = Tree::any([matches].into_iter().chain(misfits));
        *predicate = Predicate(Tree::all([std::mem::take(predicate).0, wanted]));
        true
    }
}

/// A block that cannot be read gives `None`, and the join will report it.
fn gather(w: &Worker<'_>, peer: &Dataset, read_key: &ReadKey) -> Option<Arc<KeySet>> {
    let each_key = |visit: &mut dyn FnMut(i128)| {
        let mut are_integers = true;
        let read = peer.export(&mut |_, block| {
            let mut at = 0;
            while at < block.len() && are_integers {
                match read_key(frame::next(block, &mut at)) {
                    Operand::Known(Constant::Number(key)) if let Some((key, 0)) = key.digits() => {
                        visit(key)
                    }
                    _ => are_integers = false,
                }
                frame::next(block, &mut at);
            }
            Ok(())
        });
        (read.is_ok() && are_integers).then_some(())
    };
    let mut span = None;
    each_key(&mut |key| {
        let (min, max) = span.unwrap_or((key, key));
        span = Some((key.min(min), key.max(max)));
    })?;
    let (min, max) = span.unwrap_or_default();
    let mut keys = KeySet::new(min..=max, &w.context().storage);
    if keys.has_bits() {
        each_key(&mut |key| keys.insert(key))?;
    }
    Some(Arc::new(keys))
}

/// Passes the values of a column that `field` cannot hold, and all those of a column of another type.
fn misfit(field: &Field) -> Option<Tree<Term>> {
    let null = !field.value.is_option();
    let term = |constant, keeps| {
        Tree::Test(Term { field: field.name.to_owned(), constant: Some(constant), keeps })
    };
    let scalar = field.value.without_option().scalar().filter(|_| is_plain_scalar(field))?;
    if let Some((min, max)) = scalar.integer().map(|it| integer_range(it).into_inner()) {
        return Some(Tree::any([
            term(whole(min), Outcomes { less: true, null, ..NOTHING }),
            term(whole(max), Outcomes { greater: true, ..NOTHING }),
        ]));
    }
    let example = match scalar {
        Scalar::Unit | Scalar::Char | Scalar::Bytes => return None,
        Scalar::Text => Constant::Text(String::new()),
        Scalar::F32 | Scalar::F64 => Constant::Number(Value::F64(0.0)),
        _ => Constant::Number(LeafType::of_scalar(scalar).value_of(0)),
    };
    Some(term(example, Outcomes { null, ..NOTHING }))
}
