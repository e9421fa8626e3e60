//! What the codec keeps for each type of record: its layout, and how often to check a round trip.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use serde::Deserialize;

use super::equality::Equality;
use super::layout::Layout;
use crate::lock;
use crate::record::{
    Description, Structure, describe, holds_sketch, is_all_from_libraries, is_trusted,
};

/// A type that looks faithful still has a `Serialize` that we cannot see into. So each thread
/// checks this many of its records, and then one in every `CHECK_EVERY`.
const CHECK_FIRST: u64 = 256;
/// A prime, so that it does not fall in step with a pattern in the data.
const CHECK_EVERY: u64 = 61;

#[derive(Clone, Copy, PartialEq)]
enum Checking {
    /// Its `Deserialize` runs code of the user's, which may change only a rare value.
    Always,
    Sampled,
    Never,
}

/// How the records of one type are written and checked.
pub(super) struct Treatment {
    pub(super) description: &'static Description,
    pub(super) layout: Layout,
    checking: Checking,
    equality: OnceLock<Equality>,
}

/// A thread's dealings with one type.
struct Usage {
    id: TypeId,
    treatment: &'static Treatment,
    layout: &'static Layout,
    records_written: u64,
    records_read: u64,
}

thread_local! {
    static USAGES: RefCell<Vec<Usage>> = const { RefCell::new(Vec::new()) };
    static ALLOWS_POSITIONS: Cell<bool> = const { Cell::new(true) };
}

/// Says whether this thread may write structs by position. Any thread reads either form.
pub fn allow_positions(is_allowed: bool) {
    ALLOWS_POSITIONS.set(is_allowed);
}

#[inline]
fn is_sampled(count: &mut u64) -> bool {
    *count += 1;
    *count <= CHECK_FIRST || count.is_multiple_of(CHECK_EVERY)
}

fn any_part(description: &Description, test: fn(&Description) -> bool) -> bool {
    test(description) || description.parts().into_iter().any(|part| any_part(part, test))
}

impl Treatment {
    /// Counts a `T` that is to be written. Gives its layout, and its `==` if this one is to be checked.
    #[inline]
    pub(super) fn for_writing<'de, T: Deserialize<'de>>(
        is_suspect: bool,
    ) -> (&'static Layout, Option<&'static Equality>) {
        with_usage::<T, _>(|usage| {
            let is_due = is_sampled(&mut usage.records_written) || is_suspect;
            let layout = if ALLOWS_POSITIONS.get() { usage.layout } else { Layout::NAMED };
            (layout, if is_due { usage.treatment.equality.get() } else { None })
        })
    }

    /// From now on, some of the `T`s that are written are read back and compared with `==`.
    pub(super) fn compare_copies<'de, T: Deserialize<'de> + PartialEq>() {
        with_usage::<T, _>(|usage| _ = usage.treatment.equality.set(Equality::of::<T>()));
    }

    /// Whether a `T` that passes the checks is sure to be whole. A user's type may skip a field, which
    /// only its `==` can show.
    pub(super) fn hides_nothing<'de, T: Deserialize<'de>>() -> bool {
        let treatment = with_usage::<T, _>(|usage| usage.treatment);
        treatment.equality.get().is_some() || is_all_from_libraries(treatment.description.type_name)
    }

    #[cold]
    pub(super) fn fall_back_to_names<'de, T: Deserialize<'de>>() -> &'static Layout {
        with_usage::<T, _>(|usage| usage.layout = Layout::NAMED);
        Layout::NAMED
    }

    /// Counts a `T` that was read, and gives its treatment if this one is to be checked.
    #[inline]
    pub(super) fn for_checking<'de, T: Deserialize<'de>>(
        is_suspect: bool,
    ) -> Option<&'static Self> {
        with_usage::<T, _>(|usage| {
            let is_due = match usage.treatment.checking {
                Checking::Always => true,
                Checking::Sampled => is_sampled(&mut usage.records_read) || is_suspect,
                Checking::Never => false,
            };
            is_due.then_some(usage.treatment)
        })
    }

    fn of(description: &'static Description) -> Self {
        let is_users = |part: &Description| match part.structure {
            Structure::Flattened => true,
            _ => !part.is_standard && !is_trusted(part.type_name),
        };
        let checking = if any_part(description, |part| holds_sketch(part.type_name)) {
            Checking::Never
        } else if any_part(description, is_users) {
            Checking::Always
        } else {
            Checking::Sampled
        };
        Self { description, layout: Layout::of(description), checking, equality: OnceLock::new() }
    }
}

#[inline(always)]
fn with_usage<'de, T: Deserialize<'de>, R>(act: impl Fn(&mut Usage) -> R) -> R {
    let id = typeid::of::<T>();
    loop {
        // The latest types are the likeliest to be in use.
        let find = |usages: &mut Vec<Usage>| usages.iter_mut().rfind(|it| it.id == id).map(&act);
        match USAGES.with_borrow_mut(find) {
            Some(outcome) => return outcome,
            None => begin_usage(id, describe::<T>()),
        }
    }
}

#[cold]
fn begin_usage(id: TypeId, description: &'static Description) {
    static TREATMENTS: Mutex<BTreeMap<TypeId, &'static Treatment>> = Mutex::new(BTreeMap::new());
    let make = || &*Box::leak(Box::new(Treatment::of(description)));
    let treatment = *lock(&TREATMENTS).entry(id).or_insert_with(make);
    let usage =
        Usage { id, treatment, layout: &treatment.layout, records_written: 0, records_read: 0 };
    USAGES.with_borrow_mut(|usages| usages.push(usage));
}
