//! Finds the fields that closures name in the description of their struct.

use std::any::{TypeId, type_name};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Mutex;

use flume_core::choices::Choice;
use flume_core::lock;
use flume_core::record::{Description, Field, Locate, field_of, is_field_type, same_name};
use flume_core::stage::Worker;
use flume_core::types::Witness;

use super::probes::{Declared, MakeProver};
use super::{Unread, UnreadField};
use crate::filter::generated::Operand;
use crate::filter::{Prover, quietly};

/// Shows each field that is named in one struct of a record `T`.
type Naming<'a, T> = &'a dyn Fn(&NamedFields<'_, T>);

/// What is unread, and why nothing is if there is one reason.
type Finding = (Unread, Option<&'static str>);

/// What a source of `T`s may leave unread.
pub fn unread_fields<T, N: Fn(&NamedFields<'_, T>)>(
    w: &Worker<'_>,
    operator: u32,
    prover: MakeProver<T>,
    naming: &N,
) -> Unread {
    let find = || find(&prover?(), naming);
    once(w, (operator, "may leave unread"), typeid::of::<N>(), &find)
}

/// What a source need not build of a `T` until its filter has passed it.
pub fn late_fields<T, N: Fn(&NamedFields<'_, T>)>(
    w: &Worker<'_>,
    operator: u32,
    prover: MakeProver<T>,
    naming: &N,
) -> Unread {
    // A row that passes is built twice, which no code of the user's may see.
    let has_only_scalars = |prover: &Prover<T>| {
        prover.record.fields().unwrap_or_default().iter().all(|it| it.blank_scalar().is_some())
    };
    let find = || find(&Some(prover?()).filter(has_only_scalars)?, naming);
    once(w, (operator, "may build only after its filter"), typeid::of::<N>(), &find)
}

/// The fields that a shuffle of `T`s may leave out, as bits, and whether it may go by the named ones.
pub fn left_out_fields<T, N: Fn(&NamedFields<'_, T>)>(
    w: &Worker<'_>,
    operator: u32,
    prover: MakeProver<T>,
    naming: &N,
) -> (u64, bool) {
    let find = || find(&prover?(), naming);
    let unread = once(w, (operator, "may leave out of the shuffle"), typeid::of::<N>(), &find);
    (unread.bits(), unread.by_named_fields.is_some())
}

/// The type of a part of a `T`.
pub fn part_of<T, F>(_: Witness<T>, _: Locate<T, F>) -> Witness<F> {
    Witness::NEW
}

/// Finds and reports what is unread. A process works that out once for each `site`, which is the type of
/// its closure, since the records that are made up for it leak.
fn once(
    w: &Worker<'_>,
    (operator, action): (u32, &str),
    site: TypeId,
    find: &dyn Fn() -> Option<Finding>,
) -> Unread {
    static FOUND: Mutex<BTreeMap<TypeId, Finding>> = Mutex::new(BTreeMap::new());
    if !w.context().options.chooses(Choice::PruneFields, true) {
        return Unread::default();
    }
    let find = || quietly(find).flatten().unwrap_or_default();
    let (mut unread, obstacle) = lock(&FOUND).entry(site).or_insert_with(find).clone();
    unread.by_named_fields.take_if(|_| !w.context().options.chooses(Choice::ByNamedFields, true));
    if let Some(reason) = obstacle {
        w.decide(operator, &format!("pruned no fields: {reason}"));
    }
    if !unread.is_empty() {
        w.decide(operator, &format!("{action} `{}`", unread.paths().join("`, `")));
    }
    unread
}

fn find<T>(prover: &Prover<T>, naming: Naming<'_, T>) -> Option<Finding> {
    let record = NamedFields::of(prover, prover.record, Vec::new())?;
    naming(&record);
    let obstacle = record.obstacle.get();
    Some((record.unread(), obstacle))
}

#[derive(Clone)]
enum Use {
    Unread,
    Partly(Unread),
    Whole,
}

/// One struct in a record `T`, or the record itself.
pub struct NamedFields<'a, T> {
    prover: &'a Prover<T>,
    /// The positions that lead to it from the record.
    route: Vec<usize>,
    fields: &'static [Field],
    uses: RefCell<Vec<Use>>,
    /// The position of each named field, if it is proved to be a scalar that can be set by itself.
    named: RefCell<Vec<Option<usize>>>,
    /// Whether a named field was seen to follow one of `fields`, so that this is its struct.
    is_proved: Cell<bool>,
    /// Why all its fields count as read.
    obstacle: Cell<Option<&'static str>>,
}

impl<'a, T> NamedFields<'a, T> {
    fn of(prover: &'a Prover<T>, value: &'static Description, route: Vec<usize>) -> Option<Self> {
        let fields = value.fields().filter(|_| value.is_standard)?;
        let (uses, (named, is_proved, obstacle)) =
            (RefCell::new(vec![Use::Unread; fields.len()]), Default::default());
        Some(Self { prover, route, fields, uses, named, is_proved, obstacle })
    }

    /// Whether nothing but its named fields can be read of the struct at `locate`, which is this one.
    pub fn is_plain<F>(&self, _: Locate<T, F>, is_plain: fn(Declared<F>) -> bool) -> bool {
        let reason = "its type has a `Drop` or a `Deref`, or is generic";
        self.require(is_plain(Declared::of(Witness::NEW)), reason)
    }

    /// Whether the struct at `locate`, which is this one, goes through serde with placeholders in it.
    pub fn can_be_sent<F>(&self, locate: Locate<T, F>, is_written: fn(&F) -> bool) -> bool {
        let test = |record: &T| field_of(record, locate).is_some_and(is_written);
        let reason = "it is shuffled or stored, and serde has code or options of its own for it";
        self.require(self.prover.blank_record_passes(&test), reason)
    }

    fn require(&self, holds: bool, reason: &'static str) -> bool {
        if !holds {
            self.obstacle.set(Some(reason));
        }
        holds
    }

    /// All of the field at `locate` is read. `name` only says where to look first.
    pub fn whole<F>(&self, name: &str, locate: Locate<T, F>, operand: fn(&F) -> Operand) {
        let read = |record: &T| field_of(record, locate).map_or(Operand::Unknown, operand);
        let proved = self.keep_whole(name, type_name::<F>(), &read);
        self.named.borrow_mut().push(proved.filter(|_| is_field_type::<F>()));
    }

    fn keep_whole(
        &self,
        name: &str,
        type_name: &str,
        read: &dyn Fn(&T) -> Operand,
    ) -> Option<usize> {
        let candidates = self.candidates(name, type_name);
        let follows = |&position: &usize| {
            let route = [&self.route[..], &[position]].concat();
            let column = &self.prover.record.fields().unwrap_or_default()[route[0]];
            self.fields[position].blank_scalar().is_some()
                && self.prover.follows(column, &route[1..], read).is_some()
        };
        let proved = candidates.iter().copied().find(follows);
        self.is_proved.set(self.is_proved.get() || proved.is_some());
        for position in proved.map_or(candidates, |position| vec![position]) {
            self.uses.borrow_mut()[position] = Use::Whole;
        }
        proved
    }

    /// Of the struct at `locate`, only what `naming` shows is read.
    pub fn part<F>(&self, name: &str, _: Locate<T, F>, naming: Naming<'_, T>) {
        self.keep_part(name, type_name::<F>(), naming);
    }

    fn keep_part(&self, name: &str, type_name: &str, naming: Naming<'_, T>) {
        self.named.borrow_mut().push(None);
        let candidates = self.candidates(name, type_name);
        let found = candidates.iter().find_map(|&position| {
            let route = [&self.route[..], &[position]].concat();
            let inner = Self::of(self.prover, &self.fields[position].value, route)?;
            naming(&inner);
            self.is_proved.set(self.is_proved.get() || inner.is_proved.get());
            (inner.is_proved.get() || candidates.len() == 1).then(|| (position, inner.unread()))
        });
        let mut uses = self.uses.borrow_mut();
        match found {
            // A field that serde skips may be mistaken for another of its type.
            Some((position, inside)) if matches!(uses[position], Use::Unread) => {
                uses[position] = Use::Partly(inside);
            }
            _ => candidates.into_iter().for_each(|position| uses[position] = Use::Whole),
        }
    }

    /// The fields that a named one may be, the likeliest first.
    fn candidates(&self, name: &str, type_name: &str) -> Vec<usize> {
        let is_typed = |&position: &usize| self.fields[position].value.type_name == type_name;
        let mut candidates = Vec::from_iter((0..self.fields.len()).filter(is_typed));
        candidates.sort_by_key(|&position| !same_name(self.fields[position].name, name));
        candidates
    }

    fn unread(self) -> Unread {
        // Serde describes a newtype as the struct in it, which was not asked about its `Drop`. No
        // record can be made of one, and it has no named field.
        let named = self.named.into_inner();
        let is_struct = !named.is_empty() || self.prover.blank_record_passes(&|_| true);
        if self.obstacle.get().is_some() || !is_struct {
            return Unread::default();
        }
        let uses = self.fields.iter().zip(self.uses.into_inner()).enumerate();
        let unread = uses.filter_map(|(position, (field, used))| {
            let inside = match used {
                Use::Unread if field.blank_scalar().is_some() => Unread::default(),
                Use::Partly(inside) if !inside.is_empty() => inside,
                _ => return None,
            };
            Some(UnreadField { position, field, inside })
        });
        let has_blanks = self.fields.iter().all(|field| field.blank_scalar().is_some());
        let by_named_fields = Option::from_iter(named).filter(|_| has_blanks);
        Unread { fields: unread.collect(), by_named_fields }
    }
}
