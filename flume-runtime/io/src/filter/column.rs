//! A predicate in terms of one file's columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use flume_core::record::LeafType;

use super::key_set::KeySet;
use super::predicate::{Constant, Predicate, Term, Tree};
use super::ranges::Ranges;
use super::stored::{Accepted, Stored, is_float, key};

/// Up to this many ranges are each tested against a whole batch. More are searched.
const FEW_RANGES: usize = 8;

/// Tests of a file's columns. Those of one column under one `&&` or `||` are merged.
pub type ColumnFilter = Tree<ColumnTest>;

/// The values of one column that may be wanted.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnTest {
    /// The reader's own number for the column.
    pub column: usize,
    pub keeps_nulls: bool,
    is_float: bool,
    values: Accepted,
    /// Of `values`, only these.
    among: Option<Arc<KeySet>>,
}

/// What a file says of some of a column's rows.
#[derive(Clone, Copy)]
pub struct Statistics<'a> {
    pub bounds: Bounds<'a>,
    /// False only if the file says that there is none, or the column cannot hold one.
    pub may_have_nulls: bool,
}

/// Limits on the values that are neither null nor NaN.
#[derive(Clone, Copy)]
pub enum Bounds<'a> {
    Unknown,
    /// Every row is null.
    Empty,
    /// Also of booleans, dates, times and the digits of decimals.
    Integers(i128, i128),
    Floats(f64, f64),
    /// In the order of unsigned bytes. Either may have been cut short.
    Text(&'a [u8], &'a [u8]),
}

impl Predicate {
    /// `column_of` gives the number and type of the column that a field is read from, or `None`
    /// if there is no such column that can be tested. The result is `None` if
    /// nothing can be skipped.
    pub fn bind(
        &self,
        mut column_of: impl FnMut(&str) -> Option<(usize, LeafType)>,
    ) -> Option<ColumnFilter> {
        Some(bind(&self.0, &mut column_of)).filter(|filter| !filter.keeps_everything())
    }
}

impl ColumnFilter {
    /// The tests that are still open for rows of which each column's `statistics` are known.
    pub fn given<'a>(&self, statistics: &impl Fn(usize) -> Statistics<'a>) -> Self {
        match self {
            Self::All(parts) => Self::all(parts.iter().map(|part| part.given(statistics))),
            Self::Any(parts) => Self::any(parts.iter().map(|part| part.given(statistics))),
            Self::Test(test) if test.must_match(statistics(test.column)) => Self::EVERYTHING,
            Self::Test(test) if test.may_match(statistics(test.column)) => self.clone(),
            Self::Test(_) => Self::Any(Vec::new()),
        }
    }
}

fn bind(
    tree: &Tree<Term>,
    column_of: &mut impl FnMut(&str) -> Option<(usize, LeafType)>,
) -> ColumnFilter {
    match tree {
        Tree::Test(term) => column_of(&term.field)
            .and_then(|(column, ty)| ColumnTest::new(term, column, ty))
            .map_or(Tree::EVERYTHING, Tree::Test),
        Tree::All(parts) => {
            Tree::all(merged(parts.iter().map(|part| bind(part, column_of)), |count| count))
        }
        Tree::Any(parts) => {
            Tree::any(merged(parts.iter().map(|part| bind(part, column_of)), |_| 1))
        }
    }
}

/// Makes one test of each column's tests. It passes what `quorum(their number)` of them pass.
fn merged(
    parts: impl Iterator<Item = ColumnFilter>,
    quorum: fn(usize) -> usize,
) -> Vec<ColumnFilter> {
    let mut by_column = BTreeMap::<usize, (usize, Vec<ColumnTest>)>::new();
    let mut result = Vec::new();
    for part in parts {
        match part {
            Tree::Test(test) if test.among.is_none() => {
                let (_, tests) = by_column.entry(test.column).or_insert_with(|| {
                    result.push(Tree::EVERYTHING);
                    (result.len() - 1, Vec::new())
                });
                tests.push(test);
            }
            other => result.push(other),
        }
    }
    for (place, tests) in by_column.into_values() {
        result[place] = Tree::Test(ColumnTest::in_at_least(quorum(tests.len()), &tests));
    }
    result
}

impl ColumnTest {
    pub fn new(term: &Term, column: usize, ty: LeafType) -> Option<Self> {
        let (values, is_float) = (Accepted::of(term, ty)?, is_float(ty));
        let among = match &term.constant {
            Some(Constant::Among(keys)) if keys.has_bits() => Some(Arc::clone(keys)),
            _ => None,
        };
        Some(Self { column, keeps_nulls: term.keeps.null, is_float, values, among })
    }

    fn in_at_least(quorum: usize, tests: &[Self]) -> Self {
        let (mut numbers, mut texts) = (Vec::new(), Vec::new());
        for test in tests {
            match &test.values {
                Accepted::Numbers(ranges) => numbers.push(ranges),
                Accepted::Text(ranges) => texts.push(ranges),
            }
        }
        let values = match tests[0].values {
            Accepted::Numbers(_) => Accepted::Numbers(Ranges::in_at_least(quorum, &numbers)),
            Accepted::Text(_) => Accepted::Text(Ranges::in_at_least(quorum, &texts)),
        };
        let keeps_nulls = tests.iter().filter(|test| test.keeps_nulls).count() >= quorum;
        Self { values, keeps_nulls, among: None, ..tests[0] }
    }

    /// Whether any of the rows that `statistics` describe may pass.
    pub fn may_match(&self, statistics: Statistics<'_>) -> bool {
        let is_for_null = self.keeps_nulls && statistics.may_have_nulls;
        // Bounds leave NaN out, so any rows may hold one.
        let is_for_nan = self.is_float && self.keeps_number(f64::NAN);
        is_for_null
            || match statistics.bounds {
                Bounds::Empty => false,
                bounds => is_for_nan || self.verdict(bounds) != Some(false),
            }
    }

    /// Whether all of the rows that `statistics` describe pass, so that none needs testing.
    pub(crate) fn must_match(&self, statistics: Statistics<'_>) -> bool {
        (self.keeps_nulls || !statistics.may_have_nulls)
            && (!self.is_float || self.keeps_number(f64::NAN))
            && self.verdict(statistics.bounds) == Some(true)
    }

    /// Whether the values within `bounds` pass, if they all fare alike.
    fn verdict(&self, bounds: Bounds<'_>) -> Option<bool> {
        fn between<K: Ord + Clone>(
            ranges: &Ranges<K>,
            low: impl FnMut(&K) -> bool,
            high: impl FnMut(&K) -> bool,
        ) -> Option<bool> {
            let gap = ranges.gap(low);
            (gap == ranges.gap(high)).then(|| ranges.is_inside(gap))
        }
        let numbers = |ranges, min: i128, max: i128| {
            between(ranges, |edge| *edge <= min, |edge| *edge <= max)
        };
        if let Some(keys) = &self.among {
            let is_apart = matches!(bounds, Bounds::Integers(min, max) if min <= max && !keys.may_meet(min, max));
            return is_apart.then_some(false);
        }
        // Bounds that are reversed or NaN come from faulty writers, and say nothing.
        match (&self.values, bounds) {
            (Accepted::Numbers(ranges), Bounds::Integers(min, max))
                if min <= max && !self.is_float =>
            {
                numbers(ranges, min, max)
            }
            (Accepted::Numbers(ranges), Bounds::Floats(min, max))
                if min <= max && self.is_float =>
            {
                numbers(ranges, key(min), key(max))
            }
            (Accepted::Text(ranges), Bounds::Text(min, max)) if min <= max => {
                // A maximum that was cut short stands for any text that starts with it.
                let max = [max, &[0xff]].concat();
                between(ranges, |edge| edge.as_slice() <= min, |edge| *edge < max)
            }
            (Accepted::Numbers(ranges), _) => between(ranges, |_| false, |_| true),
            (Accepted::Text(ranges), _) => between(ranges, |_| false, |_| true),
        }
    }

    /// Whether a value of a text column passes.
    #[inline]
    pub fn keeps_text(&self, value: &[u8]) -> bool {
        let Accepted::Text(ranges) = &self.values else { return true };
        ranges.is_inside(ranges.gap(|edge| edge.as_slice() <= value))
    }

    /// Whether a value of any other column passes.
    #[inline]
    pub(crate) fn keeps_number(&self, value: impl Stored) -> bool {
        let Accepted::Numbers(ranges) = &self.values else { return true };
        let value = key(value);
        match &self.among {
            Some(keys) => keys.contains(value),
            None => ranges.is_inside(ranges.gap(|edge| *edge <= value)),
        }
    }

    /// Sets each of `passes` to whether its number is kept, in loops that vectorize.
    pub fn mark<T: Stored>(&self, values: &[T], passes: &mut [bool]) {
        if let Some(keys) = self.among.as_deref() {
            let each = passes.iter_mut().zip(values);
            return each.for_each(|(pass, &value)| *pass = keys.contains(key(value)));
        }
        let ranges = match &self.values {
            Accepted::Numbers(ranges) if ranges.iter().nth(FEW_RANGES).is_none() => ranges,
            _ => {
                let each = passes.iter_mut().zip(values);
                return each.for_each(|(pass, &value)| *pass = self.keeps_number(value));
            }
        };
        passes.fill(false);
        let [least, most] = T::KEYS.map(Into::into);
        for (start, end) in ranges.iter() {
            let first = start.map_or(least, |&start| start.max(least));
            let last = end.map_or(most, |&end| end.saturating_sub(1).min(most));
            if let (Ok(first), Ok(last)) = (T::Key::try_from(first), T::Key::try_from(last)) {
                for (pass, value) in passes.iter_mut().zip(values) {
                    *pass |= (first <= value.key()) & (value.key() <= last);
                }
            }
        }
    }
}
