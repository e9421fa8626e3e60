//! What the codec keeps for each type of record: its layout, and which checks it needs.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::loss::{Comparer, Inspector, Purpose};
use crate::record::{
    Declarations, Description, Structure, declarations, describe, holds_sketch,
    is_all_from_libraries, is_trusted,
};
use crate::{Result, lock};

/// Which records are written again once they are read, to see that they came back the same.
#[derive(Clone, Copy, PartialEq)]
enum Checking {
    /// Its `Deserialize` runs code of the user's, which may change only a rare value.
    Always,
    /// Those with field names, which a derived `Deserialize` need not recognize.
    IfNamed,
    Never,
}

/// How the records of one type are written and checked.
pub(super) struct RecordCodec {
    pub(super) description: &'static Description,
    declarations: &'static Declarations,
    pub(super) layout: Layout,
    checking: Checking,
    /// Whether nothing in it is the user's.
    is_from_libraries: bool,
    /// Whether every part is described, so that there comes a time when all have been seen.
    is_plain: bool,
}

/// One thread's layout for a type, and what it has learned of it.
struct Usage {
    id: TypeId,
    codec: &'static RecordCodec,
    layout: &'static Layout,
    /// Whether serde is known to lose nothing of a record that is written as its layout expects.
    is_proven: bool,
    inspector: Option<Box<Inspector>>,
}

thread_local! {
    static USAGES: RefCell<Vec<Usage>> = const { RefCell::new(Vec::new()) };
    static ALLOWS_POSITIONS: Cell<bool> = const { Cell::new(true) };
}

/// Says whether this thread may write structs by position. Any thread reads either form.
pub fn allow_positions(is_allowed: bool) {
    ALLOWS_POSITIONS.set(is_allowed);
}

/// Lets a `T` be read back, to be compared.
pub fn offer_copy<'de, T: ?Sized>()
where
    Box<T>: Deserialize<'de>,
{
    super::loss::offer_copy::<T>();
    forget_verdicts();
}

/// Lets a `T` be compared with its copy by `==`.
pub fn offer_equality<T: PartialEq + ?Sized>() {
    super::loss::offer_equality::<T>();
    forget_verdicts();
}

/// Lets a `T` be compared with its copy by what they print.
pub fn offer_debug<T: std::fmt::Debug + ?Sized>() {
    super::loss::offer_debug::<T>();
    forget_verdicts();
}

/// Drops what this thread decided while fewer types could be compared.
fn forget_verdicts() {
    thread_local!(static OFFER_COUNT: Cell<usize> = const { Cell::new(0) });
    let count = super::loss::offer_count();
    if OFFER_COUNT.replace(count) != count {
        USAGES.with_borrow_mut(Vec::clear);
    }
}

fn any_part(description: &Description, test: fn(&Description) -> bool) -> bool {
    test(description) || description.parts().into_iter().any(|part| any_part(part, test))
}

impl RecordCodec {
    /// The layout of a `T`, and whether one that follows it is known to be whole.
    #[inline]
    pub(super) fn for_writing<'de, T: Deserialize<'de>>() -> (&'static Layout, bool) {
        with_usage::<T, _>(|usage| {
            (if ALLOWS_POSITIONS.get() { usage.layout } else { Layout::NAMED }, usage.is_proven)
        })
    }

    pub(super) fn declared_layout<'de, T: Deserialize<'de>>() -> &'static Layout {
        with_usage::<T, _>(|usage| &usage.codec.layout)
    }

    /// Fails if `bytes` lack part of `value`, or may and cannot be checked. They are read as a `T`.
    #[inline(never)]
    pub(super) fn inspect<'de, T: Deserialize<'de>, V: Serialize + ?Sized>(
        value: &V,
        bytes: &[u8],
        purpose: Purpose,
    ) -> Result<()> {
        // It is taken out while the user's code runs.
        let (codec, kept) = with_usage::<T, _>(|it| (it.codec, it.inspector.take()));
        let mut inspector = kept.unwrap_or_else(|| Box::new(codec.inspector(purpose)));
        inspector.inspect(value, Some(bytes), purpose)?;
        let is_proven = codec.is_from_libraries || codec.is_plain && inspector.has_proven_all();
        let inspector = Cell::new(Some(inspector));
        with_usage::<T, _>(|it| (it.is_proven, it.inspector) = (is_proven, inspector.take()));
        Ok(())
    }

    fn inspector(&self, purpose: Purpose) -> Inspector {
        // Reading back takes any list to be unordered, and on a cluster it comes only after work.
        let has_list = any_part(self.description, |it| matches!(it.structure, Structure::List(_)));
        let compares_all = !self.is_plain && (has_list || purpose != Purpose::Record);
        Inspector::new(self.declarations, compares_all)
    }

    /// Whether a `T` that passes the checks is sure to be whole. A small field that serde skips may
    /// pass for padding, unless there is a `==`.
    pub(super) fn hides_nothing<'de, T: Deserialize<'de>>() -> bool {
        with_usage::<T, _>(|usage| usage.codec.is_from_libraries)
            || Comparer::of(typeid::of::<T>()).is_some_and(|comparer| comparer.has_equality())
    }

    #[cold]
    pub(super) fn fall_back_to_names<'de, T: Deserialize<'de>>() -> &'static Layout {
        with_usage::<T, _>(|usage| usage.layout = Layout::NAMED);
        Layout::NAMED
    }

    /// The codec of a `T` that was read, if it is to be checked.
    #[inline]
    pub(super) fn for_checking<'de, T: Deserialize<'de>>(
        is_suspect: bool,
    ) -> Option<&'static Self> {
        let codec = with_usage::<T, _>(|usage| usage.codec);
        let is_due = match codec.checking {
            Checking::Always => true,
            Checking::IfNamed => is_suspect,
            Checking::Never => false,
        };
        is_due.then_some(codec)
    }

    fn of(description: &'static Description, declarations: &'static Declarations) -> Self {
        let is_users = |part: &Description| match part.structure {
            Structure::Flattened => true,
            _ => !part.is_standard && !is_trusted(part.type_name),
        };
        let is_plain = !any_part(description, is_users);
        let checking = match () {
            () if any_part(description, |part| holds_sketch(part.type_name)) => Checking::Never,
            () if is_plain => Checking::IfNamed,
            () => Checking::Always,
        };
        let layout = Layout::of(description);
        let is_from_libraries = is_all_from_libraries(description.type_name);
        Self { description, declarations, layout, checking, is_from_libraries, is_plain }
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
            None => begin_usage(id, describe::<T>(), declarations::<T>()),
        }
    }
}

#[cold]
fn begin_usage(id: TypeId, description: &'static Description, known: &'static Declarations) {
    static CODECS: Mutex<BTreeMap<TypeId, &'static RecordCodec>> = Mutex::new(BTreeMap::new());
    let make = || &*Box::leak(Box::new(RecordCodec::of(description, known)));
    let codec = *lock(&CODECS).entry(id).or_insert_with(make);
    let (layout, is_proven) = (&codec.layout, codec.is_from_libraries);
    let usage = Usage { id, codec, layout, is_proven, inspector: None };
    USAGES.with_borrow_mut(|usages| usages.push(usage));
}
