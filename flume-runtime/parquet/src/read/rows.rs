//! Makes `Row`s, which keep each column's type and each value as the file has it.

use flume_core::record::LeafType;
use flume_core::record::{self, Columns, Row, RowBuilder, TextOptions, Value};
use parquet::file::metadata::FileMetaData;

use super::column::{Column, Shape};
use crate::annotations::{Annotations, stored};
use flume_core::record::Schema;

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
            Shape::Folder(folder) => folder.column_type(TextOptions::USUAL),
            _ => stored(data_type, annotations.get(&name)),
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

/// Each usual type has an arm of its own, so that a value's kind is tested only once.
#[inline(always)]
fn push(builder: &mut RowBuilder, column: &Column, slot: usize) {
    let values = &column.values;
    match column.leaf_type {
        _ if column.is_null(slot) => builder.push(Value::Null),
        LeafType::Text if let Some(text) = values.strings.checked_text(slot) => {
            builder.push(Value::Text(text));
        }
        LeafType::Int { signed: true, .. } => builder.push(Value::Int(values.signed[slot])),
        LeafType::Double => builder.push(Value::F64(values.floats[slot])),
        LeafType::Date => builder.push(Value::Date(values.signed[slot] as i32)),
        LeafType::Decimal { scale, .. } if let Some(digits) = values.number(slot) => {
            builder.push(Value::Decimal { digits, scale });
        }
        _ => push_other(builder, column, slot),
    }
}

#[inline(never)]
fn push_other(builder: &mut RowBuilder, column: &Column, slot: usize) {
    match &column.shape {
        Shape::Leaf(_) | Shape::Folder(_) | Shape::Constant(..) => builder.push(column.value(slot)),
        Shape::Struct { fields, .. } => builder.push_map(|builder| {
            for field in fields {
                builder.push(Value::Text(&field.name));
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
