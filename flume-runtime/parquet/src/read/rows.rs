//! Makes `Row`s, which keep each column's type and each value as the file has it.

use flume_core::record::{self, Cell, Columns, Row, RowBuilder, Spelling, exact_decimal, rescale};
use parquet::file::metadata::FileMetaData;

use super::column::{Column, Shape};
use crate::annotations::Annotations;
use crate::stored_type::StoredType;
use crate::types::LeafType;
use flume_io::schema::Schema;

/// The columns of the `Row`s that `columns` make, with the names that they have in `source`.
pub(super) fn describe(
    columns: &[Column],
    file: Option<&FileMetaData>,
    source: &Schema,
) -> Vec<record::Column> {
    let types = Vec::from_iter(columns.iter().map(|it| (it.name.clone(), it.data_type())));
    let annotations = file.map(|file| Annotations::of(file, &types)).unwrap_or_default();
    let describe = |(column, (name, data_type)): (&Column, (String, _))| {
        let kind = match &column.shape {
            Shape::Folder(folder) => folder.column_type(Spelling::USUAL),
            _ => StoredType { data_type, annotation: annotations.get(&name).cloned() }
                .into_column_type(),
        };
        record::Column { name: source.name_for(&name).to_owned(), kind }
    };
    columns.iter().zip(types).map(describe).collect()
}

/// For rows that need only their values and types.
pub(super) fn builder(columns: &[Column]) -> RowBuilder {
    RowBuilder::new(Columns::new(describe(columns, None, &Schema::default())))
}

pub(super) fn build(builder: &mut RowBuilder, columns: &[Column], slot: usize) -> Row {
    columns.iter().for_each(|column| push(builder, column, slot));
    builder.finish()
}

#[inline(always)]
fn push(builder: &mut RowBuilder, column: &Column, slot: usize) {
    let values = &column.values;
    match column.leaf_type {
        _ if column.is_null(slot) => builder.push(Cell::Null),
        LeafType::Unknown => push_other(builder, column, slot),
        LeafType::Bool => builder.push(Cell::Bool(values.signed[slot] != 0)),
        LeafType::Int { bits: 64, signed: false } => {
            builder.push(Cell::UInt(values.unsigned[slot]))
        }
        LeafType::Int { .. } => builder.push(Cell::Int(values.signed[slot])),
        LeafType::Float => builder.push(Cell::F32(values.floats[slot] as f32)),
        LeafType::Double => builder.push(Cell::F64(values.floats[slot])),
        LeafType::Date => builder.push(Cell::Date(values.signed[slot] as i32)),
        LeafType::Text => match values.strings.checked_text(slot) {
            Some(text) => builder.push(Cell::Text(text)),
            None => push_other(builder, column, slot),
        },
        LeafType::Json
        | LeafType::Binary
        | LeafType::Interval
        | LeafType::Decimal { precision: 39.., .. }
            if values.number(slot).is_none() || column.leaf_type == LeafType::Interval =>
        {
            push_other(builder, column, slot)
        }
        other => builder.push(values.number(slot).map_or(Cell::Null, |number| other.cell(number))),
    }
}

#[inline(never)]
fn push_other(builder: &mut RowBuilder, column: &Column, slot: usize) {
    let bytes = column.values.strings.bytes(slot).unwrap_or_default();
    match &column.shape {
        Shape::Leaf(_) => builder.push(match column.leaf_type {
            LeafType::Unknown => Cell::Null,
            LeafType::Binary => Cell::Bytes(bytes),
            LeafType::Interval => column.spelling(slot).map_or(Cell::Null, Cell::Text),
            LeafType::Json => str::from_utf8(bytes).map_or(Cell::Bytes(bytes), Cell::Json),
            LeafType::Decimal { scale, .. } => long_decimal(column.spelling(slot), scale),
            _ => str::from_utf8(bytes).map_or(Cell::Bytes(bytes), Cell::Text),
        }),
        Shape::Folder(folder) => {
            builder.push(Cell::Untyped {
                text: folder.value.as_deref().unwrap_or_default(),
                is_null: folder.value.is_none(),
            });
        }
        Shape::Struct { fields, .. } => builder.push_map(|builder| {
            for field in fields {
                builder.push(Cell::Text(&field.name));
                push_nested(builder, field, slot);
            }
        }),
        Shape::List { entry, starts, .. } => {
            let slots = starts[slot]..starts[slot + 1];
            match column.keys_and_values() {
                Some(pair) => builder.push_map(|builder| {
                    slots.for_each(|slot| {
                        pair.iter().for_each(|half| push_nested(builder, half, slot))
                    })
                }),
                None => builder
                    .push_list(|builder| slots.for_each(|slot| push_nested(builder, entry, slot))),
            }
        }
    }
}

/// It keeps its column's `scale` if a `Decimal` can.
fn long_decimal(text: Option<&str>, scale: u8) -> Cell<'_> {
    let Some(text) = text else { return Cell::Null };
    let Some((digits, places)) = exact_decimal(text) else { return Cell::Json(text) };
    let whole = rescale(digits, places, scale.into()).filter(|it| it.unsigned_abs() < 1 << 96);
    let (digits, scale) = whole.map_or((digits, places as u8), |digits| (digits, scale));
    Cell::Decimal { digits, scale }
}

#[inline(never)]
fn push_nested(builder: &mut RowBuilder, column: &Column, slot: usize) {
    push(builder, column, slot);
}
