//! Takes a `Row` apart into columns, keeping the types of the file that it came from.

use flume_core::record::{ColumnType, Row, Scalar, TextOptions, Value, Values};
use flume_core::record::{DataType, LeafType, Zone};

use super::header::{Names, place_of};
use super::leaf::{Misfit, Origin};
use super::tree::{Growth, Kind, Node, Result};
use crate::annotations::{Annotation, Annotations};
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
    let mut cells = row.cells();
    for (index, (at, stored)) in places.iter().enumerate() {
        let node = root.field(*at)?;
        // Binding has widened the column to the stored type, so a value that fits changes nothing.
        if matches!(stored, DataType::Leaf(stored) if !matches!(stored, LeafType::Unknown))
            && let Some(text) = node.leaf.take_as_is(&mut cells)
        {
            growth.size += size_of::<i128>() + text;
            node.push_level(node.def, 0);
        } else {
            cells = add_converted(node, cells, &row.columns()[index].kind, stored, growth)?;
        }
    }
    Ok(())
}

/// Adds the first of `cells`, and gives the rest.
#[inline(never)]
fn add_converted<'r>(
    node: &mut Node,
    mut cells: Values<'r>,
    kind: &ColumnType,
    stored: &DataType,
    growth: &mut Growth<'_>,
) -> Result<Values<'r>> {
    let mut cell = cells.next().expect("each column has a cell");
    if let Value::Untyped { text, is_null: false } = cell
        && node.leaf.is_parsed()
        && !text.trim().is_empty()
    {
        let parsed = node.leaf.leaf_type.parse(text, kind.text_options());
        cell = parsed.ok_or_else(|| node.misfit(node.leaf.misfit(cell)))?;
    }
    add_cell(node, cell, stored, 0, growth).map(|()| cells)
}

fn bind(
    root: &mut Node,
    annotations: &mut Annotations,
    row: &Row,
    growth: &mut Growth<'_>,
) -> Result<Vec<(usize, DataType)>> {
    let mut places = Vec::new();
    for (index, column) in row.columns().iter().enumerate() {
        let (mut stored, annotation) =
            (growth.settings.type_of(&column.kind), Annotation::of(&column.kind));
        if let (ColumnType::Untyped(_), Value::Int(_)) = (&column.kind, row.cell(index)) {
            stored = DataType::UNKNOWN;
        }
        let at = place_of(root, &column.name, index, Names::MayBeReplaced, growth)?;
        root.children[at].widen(&stored, growth)?;
        annotation.map_or(Ok(()), |it| annotations.add(&root.children[at].name, &it))?;
        if matches!(column.kind, ColumnType::Inferred)
            && let Some(shape) = growth.settings.shapes.get(&root.children[at].name)
        {
            stored = shape.clone();
        }
        // The scale or unit of a value that `Row::set` gave is the value's to say.
        let is_exact = matches!(column.kind, ColumnType::Stored { .. });
        let may_grow = matches!(
            stored,
            DataType::Leaf(LeafType::Decimal { .. } | LeafType::Time(_) | LeafType::Timestamp(..))
        );
        places.push((at, if is_exact || !may_grow { stored } else { DataType::UNKNOWN }));
    }
    Ok(places)
}

/// `stored` is the type that the cell had in its file, as far as that is known. It tells a struct from
/// a map.
#[inline]
pub(super) fn add_cell(
    node: &mut Node,
    cell: Value<'_>,
    stored: &DataType,
    rep: u8,
    growth: &mut Growth<'_>,
) -> Result {
    let own = node.leaf.leaf_type;
    let bytes = match (cell, own) {
        _ if cell.is_null() => return node.push_null(rep, &mut growth.size),
        (Value::Text(text) | Value::Untyped { text, .. }, LeafType::Text) => Some(text.as_bytes()),
        // As to `Row::get`, a quoted blank is text to a string and missing to other types.
        (Value::Untyped { text, .. }, _)
            if own != LeafType::Binary
                && node.leaf.origin != Origin::Records
                && text.trim().is_empty() =>
        {
            return node.push_null(rep, &mut growth.size);
        }
        (Value::List(_) | Value::Map(_), _) => return add_nested(node, cell, stored, rep, growth),
        (_, LeafType::Json)
            if is_bare_value(cell, stored) && node.leaf.origin != Origin::Records =>
        {
            return add_nested(node, cell, stored, rep, growth);
        }
        (Value::Timestamp { nanos, utc: false }, LeafType::Timestamp(_, Zone::Utc))
            if matches!(stored, DataType::Leaf(LeafType::Timestamp(_, Zone::Unstated))) =>
        {
            return add_cell(node, Value::Timestamp { nanos, utc: true }, stored, rep, growth);
        }
        // `Row::set` keeps the text of a time that has an offset.
        (Value::Text(text), LeafType::Timestamp(_, Zone::Utc))
            if let Ok(moment) = TextOptions::USUAL.date_or_decimal(Scalar::DateTimeUtc, text) =>
        {
            return add_cell(node, moment.into(), stored, rep, growth);
        }
        _ => None,
    };
    growth.size += size_of::<i128>()
        + if let Value::Text(text) | Value::Untyped { text, .. } | Value::Json(text) = cell {
            text.len()
        } else if let Value::Bytes(bytes) = cell {
            bytes.len()
        } else {
            0
        };
    match (bytes, stored) {
        (Some(bytes), _) => node.leaf.push_bytes(bytes),
        (_, &DataType::Leaf(stored)) if stored != LeafType::Unknown => {
            // `Row::set` keeps a column's type for some values that outgrow it.
            if own != stored || node.leaf.push(cell).is_err() {
                let natural = if own == stored {
                    cell.natural_type(growth.settings.decimal_scale)
                } else {
                    stored
                };
                return node.push(cell, natural, rep);
            }
        }
        _ => return node.push(cell, cell.natural_type(growth.settings.decimal_scale), rep),
    }
    node.push_level(node.def, rep);
    Ok(())
}

/// Whether `cell` is a value that a JSON column must spell, rather than text that is JSON already.
fn is_bare_value(cell: Value<'_>, stored: &DataType) -> bool {
    let is_document = |text: &str| {
        text.starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
    };
    match cell {
        Value::Text(text) => *stored == DataType::UNKNOWN && !is_document(text),
        Value::Untyped { .. } | Value::Json(_) | Value::Bytes(_) => false,
        _ => true,
    }
}

fn add_nested(
    node: &mut Node,
    cell: Value<'_>,
    stored: &DataType,
    rep: u8,
    growth: &mut Growth<'_>,
) -> Result {
    let (later, is_json) = (node.depth + 1, node.leaf.leaf_type == LeafType::Json);
    let mut is_empty = true;
    let mut rep_of_entry = || if std::mem::take(&mut is_empty) { rep } else { later };
    match (cell, stored) {
        (Value::List(cells), _) if !is_json => {
            node.require(Kind::List, growth)?;
            let stored =
                if let DataType::List(entry) = stored { entry } else { &DataType::UNKNOWN };
            for cell in cells {
                add_cell(&mut node.children[0], cell, stored, rep_of_entry(), growth)?;
            }
        }
        (Value::Map(cells), DataType::Map(key_type, value_type)) if !is_json => {
            node.require(Kind::Map, growth)?;
            for (key, value) in cells.pairs() {
                let rep = rep_of_entry();
                add_cell(&mut node.children[0], key, key_type, rep, growth)?;
                add_cell(&mut node.children[1], value, value_type, rep, growth)?;
            }
        }
        (Value::Map(cells), DataType::Struct(fields)) if !is_json => {
            node.require(Kind::Struct, growth)?;
            for (key, value) in cells.pairs() {
                let Value::Text(name) = key else { return Err(node.misfit(Misfit::Types)) };
                let at = node.find_or_add(name, node.next, growth)?;
                let field = fields.get(at).into_iter().chain(fields).find(|(own, _)| own == name);
                let stored = field.map_or(&DataType::UNKNOWN, |(_, own)| own);
                add_cell(node.field(at)?, value, stored, rep, growth)?;
            }
            // With no field it could not be told from null.
            if node.children.is_empty() {
                node.widen(stored, growth)?;
            }
            node.end_struct(rep, &mut growth.size);
            return Ok(());
        }
        // An object with no schema may have any keys, with values of any type.
        _ => {
            let json = to_json_text(&cell).map_err(|cause| cause.to_string())?;
            growth.size += json.len();
            return node.push(Value::Text(&json), LeafType::Json, rep);
        }
    }
    if is_empty {
        node.push_absent(&[node.def], &[rep], &mut growth.size);
    }
    Ok(())
}
