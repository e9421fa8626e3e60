//! Picks the columns of a row group that need not be decoded, because no closure reads their field.
//!
//! Leaving one unread must hide no error, so the footer has to show that all its values fit the field.

use flume_core::record::{LeafType, MAX_SCALE, Scalar, Zone, integer_range};
use flume_io::fields::{Unread, UnreadField};
use flume_io::filter::{Bounds, Statistics};

use super::column::{Column, Leaf, Shape};
use super::statistics::filter_type;

/// The fields that may have placeholders.
#[derive(Default)]
pub(super) struct Omitted {
    pub(super) unread: Unread,
    /// Those that the source's filter does not read.
    pub(super) late: Unread,
}

type StatisticsOf<'f, 'a> = &'f dyn Fn(&Leaf) -> Statistics<'a>;

impl Omitted {
    pub(super) fn mark(&self, column: &mut Column, statistics: StatisticsOf<'_, '_>) {
        column.is_late = may_omit(column, &self.late, statistics);
        mark_unread(column, &self.unread, statistics);
    }
}

/// The columns of the named fields, if all the others get placeholders.
pub(super) fn named_columns(
    fields: &Unread,
    columns: &[Column],
    is_omitted: fn(&Column) -> bool,
) -> Option<Vec<usize>> {
    let named = fields.by_named_fields.as_ref()?;
    let is_settled = |(at, column)| is_omitted(column) || named.contains(&at);
    columns.iter().enumerate().all(is_settled).then(|| named.clone())
}

fn mark_unread(column: &mut Column, unread: &Unread, statistics: StatisticsOf<'_, '_>) {
    column.is_unread = may_omit(column, unread, statistics);
    if let (Shape::Struct { fields, .. }, Some(field)) =
        (&mut column.shape, unread.named(&column.name))
    {
        fields.iter_mut().for_each(|column| mark_unread(column, &field.inside, statistics));
        // A struct learns from one of its leaves where it is null.
        if fields.iter().all(|column| column.is_unread || !column.is_stored())
            && let Some(first) = fields.iter_mut().find(|column| column.is_stored())
        {
            first.is_unread = false;
        }
    }
}

fn may_omit(column: &Column, fields: &Unread, statistics: StatisticsOf<'_, '_>) -> bool {
    let Some(UnreadField { field, .. }) = fields.named(&column.name) else { return false };
    let Statistics { bounds, may_have_nulls } = match &column.shape {
        Shape::Leaf(leaf) if filter_type(column).is_some() => statistics(leaf),
        Shape::Constant(constant, None) => constant.statistics(),
        _ => return false,
    };
    (field.value.is_option() || !may_have_nulls)
        && field.blank_scalar().is_some_and(|scalar| fits(column.leaf_type, bounds, scalar))
}

/// Whether every value of a `stored` column within `bounds` can be read as a `field`.
fn fits(stored: LeafType, bounds: Bounds<'_>, field: Scalar) -> bool {
    let within = |holds: &dyn Fn(i128) -> bool| match bounds {
        Bounds::Integers(min, max) => holds(min) && holds(max),
        other => matches!(other, Bounds::Empty),
    };
    let converts = |number| stored.date_or_decimal(number, field == Scalar::DateTimeUtc).is_some();
    match (stored, field) {
        (LeafType::Int { bits, signed }, _) if let Some(integer) = field.integer() => {
            let (held, own) = (integer_range(integer), integer_range((bits, signed)));
            let holds = |number| held.contains(&number);
            holds(*own.start()) && holds(*own.end()) || within(&holds)
        }
        (LeafType::Decimal { precision, scale }, Scalar::Decimal) => {
            u32::from(scale) <= MAX_SCALE
                && (u32::from(precision) <= MAX_SCALE || within(&converts))
        }
        (LeafType::Timestamp(_, Zone::Local), Scalar::DateTimeUtc) => false,
        (LeafType::Timestamp(..), Scalar::DateTime | Scalar::DateTimeUtc)
        | (LeafType::Date, Scalar::Date)
        | (LeafType::Time(_), Scalar::Time) => within(&converts),
        (LeafType::Bool, Scalar::Bool)
        | (LeafType::Text, Scalar::Text)
        | (LeafType::Float, Scalar::F32)
        | (LeafType::Float | LeafType::Double | LeafType::Decimal { .. }, Scalar::F64) => true,
        _ => false,
    }
}
