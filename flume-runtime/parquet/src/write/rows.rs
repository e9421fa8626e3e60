//! Takes a `Row` apart into columns, keeping the types of the file that it came from.

use flume_core::record::{Cell, ColumnType, Row, Scalar, Spelling, exact_decimal};

use super::header::{Names, place_of};
use super::leaf::Origin;
use super::schema::{DECIMAL_DIGITS, UNKNOWN};
use super::tree::{Growth, Kind, Node, Result};
use crate::annotations::Annotations;
use crate::stored_type::StoredType;
use crate::types::{DataType, LeafType, Unit, Zone};
use flume_io::json_text::to_json_text;

/// Adds the cells of `row` to the struct that `root` has begun. `places` is kept between calls.
pub(super) fn add_row(
    root: &mut Node,
    places: &mut Option<(u64, Vec<(usize, DataType)>)>,
    annotations: &mut Annotations,
    row: &Row,
    growth: &mut Growth<'_>,
) -> Result {
    let fingerprint = row.columns().fingerprint();
    let places = match places {
        Some((known, places)) if *known == fingerprint => places,
        _ => &mut places.insert((fingerprint, bind(root, annotations, row, growth)?)).1,
    };
    for ((at, stored), cell) in places.iter().zip(row.cells()) {
        add_cell(root.field(*at)?, cell, stored, 0, growth)?;
    }
    Ok(())
}

fn bind(
    root: &mut Node,
    annotations: &mut Annotations,
    row: &Row,
    growth: &mut Growth<'_>,
) -> Result<Vec<(usize, DataType)>> {
    let mut places = Vec::new();
    for (index, column) in row.columns().iter().enumerate() {
        let StoredType { data_type: mut stored, annotation } =
            StoredType::of(&column.kind, growth.settings.decimal_scale);
        if let (ColumnType::Untyped(_), Cell::Int(_)) = (&column.kind, row.cell(index)) {
            stored = UNKNOWN;
        }
        let at = place_of(root, &column.name, index, Names::MayBeReplaced, growth)?;
        root.children[at].widen(&stored, growth)?;
        annotation.map_or(Ok(()), |it| annotations.add(&root.children[at].name, &it))?;
        // The scale or unit of a value that `Row::set` gave is the value's to say.
        let is_exact = matches!(column.kind, ColumnType::Stored { .. });
        let may_grow = matches!(
            stored,
            DataType::Leaf(LeafType::Decimal { .. } | LeafType::Time(_) | LeafType::Timestamp(..))
        );
        places.push((at, if is_exact || !may_grow { stored } else { UNKNOWN }));
    }
    Ok(places)
}

/// `stored` is the type that the cell had in its file, as far as that is known.
#[inline]
pub(super) fn add_cell(
    node: &mut Node,
    cell: Cell<'_>,
    stored: &DataType,
    rep: u8,
    growth: &mut Growth<'_>,
) -> Result {
    let own = node.leaf.leaf_type;
    let bytes = match (cell, own) {
        _ if cell.is_null() => return node.push_null(rep, &mut growth.size),
        (Cell::Text(text) | Cell::Untyped { text, .. }, LeafType::Text) => Some(text.as_bytes()),
        // As to `Row::get`, a quoted blank is text to a string and missing to other types.
        (Cell::Untyped { text, .. }, _)
            if own != LeafType::Binary
                && node.leaf.origin != Origin::Records
                && text.trim().is_empty() =>
        {
            return node.push_null(rep, &mut growth.size);
        }
        (Cell::List(_) | Cell::Map(_), _) => return add_nested(node, cell, stored, rep, growth),
        (_, LeafType::Json)
            if is_bare_value(cell, stored) && node.leaf.origin != Origin::Records =>
        {
            return add_nested(node, cell, stored, rep, growth);
        }
        // `Row::set` keeps the text of a time that has an offset.
        (Cell::Text(text), LeafType::Timestamp(_, Zone::Utc))
            if let Ok(moment) = Spelling::USUAL.known(Scalar::DateTimeUtc, text) =>
        {
            return add_cell(node, moment.into(), stored, rep, growth);
        }
        _ => None,
    };
    growth.size += size_of::<i128>()
        + if let Cell::Text(text) | Cell::Untyped { text, .. } | Cell::Json(text) = cell {
            text.len()
        } else if let Cell::Bytes(bytes) = cell {
            bytes.len()
        } else {
            0
        };
    match (bytes, stored) {
        (Some(bytes), _) => node.leaf.push_bytes(bytes),
        (_, &DataType::Leaf(stored)) if stored != LeafType::Unknown => {
            // `Row::set` keeps a column's type for some values that outgrow it.
            if own != stored || node.leaf.push(cell).is_err() {
                let natural = if own == stored { natural_type(cell, growth) } else { stored };
                return node.push(cell, natural, rep);
            }
        }
        _ => return node.push(cell, natural_type(cell, growth), rep),
    }
    node.push_level(node.def, rep);
    Ok(())
}

/// Whether `cell` is a value that a JSON column must spell, rather than text that is JSON already.
fn is_bare_value(cell: Cell<'_>, stored: &DataType) -> bool {
    let is_document = |text: &str| {
        text.starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
    };
    match cell {
        Cell::Text(text) => *stored == UNKNOWN && !is_document(text),
        Cell::Untyped { .. } | Cell::Json(_) | Cell::Bytes(_) => false,
        _ => true,
    }
}

fn add_nested(
    node: &mut Node,
    cell: Cell<'_>,
    stored: &DataType,
    rep: u8,
    growth: &mut Growth<'_>,
) -> Result {
    let later = node.depth + 1;
    let mut is_empty = true;
    let mut rep_of_entry = || if std::mem::take(&mut is_empty) { rep } else { later };
    match (cell, stored) {
        (Cell::List(cells), _) if node.leaf.leaf_type != LeafType::Json => {
            node.require(Kind::List, growth)?;
            let stored = if let DataType::List(entry) = stored { entry } else { &UNKNOWN };
            for cell in cells {
                add_cell(&mut node.children[0], cell, stored, rep_of_entry(), growth)?;
            }
        }
        (Cell::Map(cells), DataType::Map(key_type, value_type)) if node.kind == Kind::Map => {
            for (key, value) in cells.pairs() {
                let rep = rep_of_entry();
                add_cell(&mut node.children[0], key, key_type, rep, growth)?;
                add_cell(&mut node.children[1], value, value_type, rep, growth)?;
            }
        }
        (Cell::Map(cells), DataType::Struct(fields)) if node.kind == Kind::Struct => {
            for ((_, value), (name, stored)) in cells.pairs().zip(fields) {
                let at = node.find_or_add(name, node.next, growth)?;
                add_cell(node.field(at)?, value, stored, rep, growth)?;
            }
            node.end_struct(rep, &mut growth.size);
            return Ok(());
        }
        // An object with no schema may have any keys, with values of any type.
        _ => {
            let json = to_json_text(&cell).map_err(|cause| cause.to_string())?;
            growth.size += json.len();
            return node.push(Cell::Text(&json), LeafType::Json, rep);
        }
    }
    if is_empty {
        node.push_absent(&[node.def], &[rep], &mut growth.size);
    }
    Ok(())
}

/// The type that a value asks for when nothing else says.
#[inline]
pub(super) fn natural_type(cell: Cell<'_>, growth: &Growth<'_>) -> LeafType {
    let unit = |is_whole_micros| if is_whole_micros { Unit::Micro } else { Unit::Nano };
    match cell {
        Cell::Null | Cell::List(_) | Cell::Map(_) => LeafType::Unknown,
        Cell::Bool(_) => LeafType::Bool,
        Cell::Int(_) => LeafType::int(64, true),
        Cell::UInt(_) => LeafType::int(64, false),
        Cell::F32(_) => LeafType::Float,
        Cell::F64(_) => LeafType::Double,
        Cell::Text(_) | Cell::Untyped { .. } => LeafType::Text,
        Cell::Json(_) => {
            cell.json_number().map_or(LeafType::Json, |text| type_of_long(text, growth))
        }
        Cell::Bytes(_) => LeafType::Binary,
        Cell::Uuid(_) => LeafType::Uuid,
        Cell::Decimal { scale, .. } => LeafType::Decimal {
            precision: DECIMAL_DIGITS,
            scale: scale.max(growth.settings.decimal_scale),
        },
        Cell::Date(_) => LeafType::Date,
        Cell::Time(nanos) => LeafType::Time(unit(nanos % 1000 == 0)),
        Cell::Timestamp { nanos, utc } => {
            let is_whole =
                i64::try_from(nanos).map_or_else(|_| nanos % 1000 == 0, |nanos| nanos % 1000 == 0);
            LeafType::Timestamp(unit(is_whole), if utc { Zone::Utc } else { Zone::Local })
        }
    }
}

/// The type for a number that is not the shortest spelling of a float. It is a float all the same if
/// every digit is that float's, as when C's `%.17g` writes 0.1 as `0.10000000000000001`.
#[cold]
fn type_of_long(text: &str, growth: &Growth<'_>) -> LeafType {
    let digits = |text: &str| {
        let before_exponent = text.split(['e', 'E']).next().unwrap_or_default();
        before_exponent.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    let (own, float) = (digits(text), text.parse().unwrap_or(f64::NAN));
    if text.contains(['.', 'e', 'E'])
        && digits(&format!("{float:.*e}", own.len().saturating_sub(1))) == own
    {
        return LeafType::Double;
    }
    let places = exact_decimal(text).map_or(0, |(_, places)| places.min(DECIMAL_DIGITS.into()));
    natural_type(Cell::Decimal { digits: 0, scale: places as u8 }, growth)
}
