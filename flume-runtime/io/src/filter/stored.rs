//! Which stored values of a column pass a test of the field that is read from it.

use flume_core::record::{LeafType, POWERS_OF_TEN, Value};

use super::predicate::{Constant, Outcomes, Term};
use super::ranges::Ranges;

/// A number as a column holds it.
pub trait Stored: Copy {
    /// An integer that sorts as the value does.
    type Key: Copy + Ord + Into<i128> + TryFrom<i128>;
    const KEYS: [Self::Key; 2];

    fn key(self) -> Self::Key;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Stored for $type {
            type Key = Self;
            const KEYS: [Self; 2] = [Self::MIN, Self::MAX];

            #[inline(always)]
            fn key(self) -> Self {
                self
            }
        }
    )*};
}
integers!(i8 i16 i32 i64 i128 u8 u16 u32 u64);

impl Stored for bool {
    type Key = u8;
    const KEYS: [u8; 2] = [0, 1];

    #[inline(always)]
    fn key(self) -> u8 {
        self.into()
    }
}

/// Both zeros have one key, and the keys of NaN lie beyond those of the infinities.
impl Stored for f64 {
    type Key = i64;
    const KEYS: [i64; 2] = i64::KEYS;

    #[inline(always)]
    fn key(self) -> i64 {
        let bits = (self + 0.0).to_bits().cast_signed();
        bits ^ ((bits >> 63) & i64::MAX)
    }
}

impl Stored for f32 {
    type Key = i64;
    const KEYS: [i64; 2] = i64::KEYS;

    #[inline(always)]
    fn key(self) -> i64 {
        f64::from(self).key()
    }
}

/// The values that pass, apart from nulls.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Accepted {
    /// By their [`Stored::key`].
    Numbers(Ranges<i128>),
    Text(Ranges<Vec<u8>>),
}

impl Accepted {
    /// `None` if the field's type is not read from such a column in a way that keeps order.
    pub fn of(term: &Term, column: LeafType) -> Option<Self> {
        if let LeafType::Unknown | LeafType::Json | LeafType::Uuid | LeafType::Interval = column {
            return None;
        }
        let Outcomes { less, equal, greater, nan, .. } = term.keeps;
        let Some(constant) = &term.constant else {
            return Some(match is_text(column) {
                true => Self::Text(Ranges::new(&[], &[equal])),
                false => Self::Numbers(Ranges::new(&[], &[equal])),
            });
        };
        if is_text(column) {
            return Some(Self::Text(Ranges::new(&text_edges(constant)?, &[less, equal, greater])));
        }
        let (edges, middle) = match rounded_edges(constant, column) {
            Some(edges) => (edges, less || equal || greater),
            None => (exact_edges(constant, column)?, equal),
        };
        Some(Self::Numbers(if is_float(column) {
            let edges = [key(f64::NEG_INFINITY), edges[0], edges[1], key(f64::INFINITY) + 1];
            Ranges::new(&edges, &[nan, less, middle, greater, nan])
        } else {
            Ranges::new(&edges, &[less, middle, greater])
        }))
    }
}

pub(super) fn key(value: impl Stored) -> i128 {
    value.key().into()
}

/// The first text that equals `constant`, and the first that is greater.
fn text_edges(constant: &Constant) -> Option<[Vec<u8>; 2]> {
    match constant {
        Constant::Text(text) => Some([text.clone().into(), [text.as_bytes(), &[0]].concat()]),
        // No byte of UTF-8 is as great as 0xff.
        Constant::Prefix(text) => Some([text.clone().into(), [text.as_bytes(), &[0xff]].concat()]),
        _ => None,
    }
}

fn is_text(column: LeafType) -> bool {
    matches!(column, LeafType::Text | LeafType::Binary)
}

pub(super) fn is_float(column: LeafType) -> bool {
    matches!(column, LeafType::Float | LeafType::Double)
}

/// The places of a column of integers or decimals.
fn scale_of(column: LeafType) -> Option<u32> {
    match column {
        LeafType::Int { .. } => Some(0),
        LeafType::Decimal { scale, .. } => Some(scale.into()),
        _ => None,
    }
}

/// The first key that is not less than `constant`, and the first that is greater.
fn exact_edges(constant: &Constant, column: LeafType) -> Option<[i128; 2]> {
    let power = |exponent: u32| POWERS_OF_TEN.get(exponent as usize).copied();
    let (numerator, denominator) = match (constant, column) {
        (Constant::Among(keys), LeafType::Int { .. }) => {
            return Some([*keys.span.start(), keys.span.end().checked_add(1)?]);
        }
        (&Constant::Number(value), _) => match (value, column) {
            (Value::Bool(_), LeafType::Bool) | (Value::Date(_), LeafType::Date) => {
                (column.number_of(value)?, 1)
            }
            (Value::F64(value), _) if is_float(column) => (key(value), 1),
            (Value::Time(nanos), LeafType::Time(unit)) => (nanos.into(), unit.nanos().into()),
            (Value::Timestamp { nanos, .. }, LeafType::Timestamp(unit, _)) => {
                (nanos, unit.nanos().into())
            }
            _ => {
                let ((digits, scale), stored) = (value.digits()?, scale_of(column)?);
                let digits = digits.checked_mul(power(stored.saturating_sub(scale))?)?;
                (digits, power(scale.saturating_sub(stored))?)
            }
        },
        _ => return None,
    };
    let above = numerator.checked_div_euclid(denominator)?.checked_add(1)?;
    Some([above - i128::from(numerator % denominator == 0), above])
}

/// For a float that is rounded as it is read: edges around all values that may become `constant`.
fn rounded_edges(constant: &Constant, column: LeafType) -> Option<[i128; 2]> {
    let (below, above) = match *constant {
        Constant::Number(Value::F32(value)) => (value.next_down().into(), value.next_up().into()),
        Constant::Number(Value::F64(value)) if !is_float(column) => (value, value),
        _ => return None,
    };
    if is_float(column) {
        return Some([key(below), key(above) + 1]);
    }
    let unit = *POWERS_OF_TEN.get(scale_of(column)? as usize)? as f64;
    let (below, above) = (below * unit, above * unit);
    // Far more than the few roundings here and in the reader can add up to.
    let slack = below.abs().max(above.abs()) * 1e-14;
    let (below, above) = ((below - slack).ceil(), (above + slack).floor());
    let fits = |edge: f64| edge.abs() < i128::MAX as f64;
    (fits(below) && fits(above)).then(|| [below as i128, above as i128 + 1])
}
