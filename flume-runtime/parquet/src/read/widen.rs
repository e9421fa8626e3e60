//! Gives the values of a file the type that its table declares.

use flume_core::record::{LeafType, POWERS_OF_TEN, Unit};
use parquet::errors::{ParquetError, Result};

use super::values::Values;
use crate::types::DAY_NANOS;

/// What it takes to read a stored column as a declared type.
#[derive(PartialEq)]
pub(super) enum Widening {
    /// The values are held the same way.
    Relabel,
    Convert,
}

/// `None` if the one type is no older form of the other.
pub(super) fn widening(stored: LeafType, declared: LeafType) -> Option<Widening> {
    use LeafType::{Binary, Date, Decimal, Double, Float, Int, Json, Text, Timestamp};
    let is_same_form = match (stored, declared) {
        _ if stored == declared => true,
        (Int { bits, signed }, Int { .. }) => signed || bits < 64,
        (Float, Double) | (Text | Json | Binary, Text | Json | Binary) => true,
        (Timestamp(own, _), Timestamp(unit, _)) => own == unit && unit != Unit::Nano,
        (Decimal { precision: ..=38, scale: own }, Decimal { scale, .. }) if own <= scale => {
            own == scale
        }
        (Int { .. }, Decimal { .. }) | (Int { bits: ..=32, .. }, Double) => false,
        (Date, Timestamp(..)) => false,
        _ => return None,
    };
    Some(if is_same_form { Widening::Relabel } else { Widening::Convert })
}

/// A time that is finer than its table's is cut, as the table's other readers cut it.
pub(super) fn convert(values: &mut Values, stored: LeafType, declared: LeafType) -> Result<()> {
    let Values { signed, unsigned, wide, floats, .. } = values;
    let short = signed.drain(..).map(i128::from).chain(unsigned.drain(..).map(i128::from));
    let numbers = Vec::from_iter(short.chain(wide.drain(..)));
    let (times, over) = match (stored, declared) {
        (LeafType::Decimal { scale: own, .. }, LeafType::Decimal { scale, .. }) => {
            (POWERS_OF_TEN[usize::from(scale - own)], 1)
        }
        (_, LeafType::Decimal { scale, .. }) => (POWERS_OF_TEN[usize::from(scale)], 1),
        (LeafType::Timestamp(own, _), LeafType::Timestamp(unit, _)) => {
            (own.nanos().into(), unit.nanos().into())
        }
        (_, LeafType::Timestamp(unit, _)) => (DAY_NANOS, unit.nanos().into()),
        _ => (1, 1),
    };
    let too_large = || ParquetError::General(format!("a {stored} does not fit a {declared}"));
    for number in numbers {
        let number = number.checked_mul(times).ok_or_else(too_large)?.div_euclid(over);
        match declared {
            LeafType::Double => floats.push(number as f64),
            LeafType::Decimal { .. } => wide.push(number),
            _ => signed.push(number.try_into().map_err(|_| too_large())?),
        }
    }
    Ok(())
}
