//! Makes `Row`s, which keep each column's type and each value as the file has it.

use flume_core::record::{self, Cell, ColumnType, Columns, Row, RowBuilder, Spelling};

use super::column::{Column, Shape};
use crate::formats::parquet::types::LeafType;

pub(super) fn builder(columns: &[Column]) -> RowBuilder {
    let describe = |column: &Column| {
        let kind = match column.shape {
            Shape::Folder(_) => ColumnType::Untyped(Spelling::default()),
            _ => ColumnType::Stored {
                scalar: column.leaf_type.scalar(),
                scale: if let LeafType::Decimal { scale, .. } = column.leaf_type {
                    scale
                } else {
                    0
                },
                is_nullable: true,
                schema: serde_json::to_vec(&column.data_type()).expect("a type is plain data"),
            },
        };
        record::Column { name: column.name.clone(), kind }
    };
    RowBuilder::new(Columns::new(columns.iter().map(describe).collect()))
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
        LeafType::Text | LeafType::Json => match values.strings.checked_text(slot) {
            Some(text) => builder.push(Cell::Text(text)),
            None => push_other(builder, column, slot),
        },
        LeafType::Binary | LeafType::Interval => push_other(builder, column, slot),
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

#[inline(never)]
fn push_nested(builder: &mut RowBuilder, column: &Column, slot: usize) {
    push(builder, column, slot);
}
