//! Turns the fields of a file's schema into columns.

use flume_core::record::{DataType, LeafType};
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::Type;

use super::calendar::Calendar;
use super::column::{Column, Leaf, Levels, Shape};
use super::values::Plain;
use crate::types::leaf_type_of;

/// Schemas that nest deeper are refused, since reading them recurses.
const DEEPEST: usize = 100;

/// A column for each top-level field that `is_wanted`, by its name.
pub(super) fn columns(
    root: &Type,
    calendar: Calendar,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Column>> {
    let mut walk = Walk { next_leaf: 0, calendar };
    let mut columns = Vec::new();
    for field in root.get_fields() {
        match is_wanted(field.name()) {
            true => columns.push(walk.field(field, Levels::default(), 0)?),
            false => walk.next_leaf += leaf_count(field),
        }
    }
    Ok(columns)
}

pub(super) fn id_of(field: &Type) -> Option<i32> {
    let info = field.get_basic_info();
    info.has_id().then(|| info.id())
}

fn leaf_count(field: &Type) -> usize {
    if field.is_primitive() {
        1
    } else {
        field.get_fields().iter().map(|inner| leaf_count(inner)).sum()
    }
}

struct Walk {
    next_leaf: usize,
    calendar: Calendar,
}

impl Walk {
    fn field(&mut self, field: &Type, around: Levels, nesting: usize) -> Result<Column> {
        let column = match repetition(field) {
            Repetition::REQUIRED => self.value(field, around, nesting),
            Repetition::OPTIONAL => {
                self.value(field, Levels { present: around.present + 1, ..around }, nesting)
            }
            Repetition::REPEATED => {
                let entry = self.value(field, around.repeated(), nesting)?;
                Ok(Column::new(field.name(), around, list(entry, false)))
            }
        };
        column.map(|mut column| {
            column.id = id_of(field);
            column
        })
    }

    fn value(&mut self, field: &Type, levels: Levels, nesting: usize) -> Result<Column> {
        let name = field.name();
        if field.is_primitive() {
            let leaf_type = leaf_type_of(field);
            let (index, plain) = (self.next_leaf, plain(field, leaf_type));
            let julian = self.calendar.julian(leaf_type);
            let leaf = Leaf { index, plain, julian, converted_from: None, decoder: None };
            self.next_leaf += 1;
            return Ok(Column::new(name, levels, Shape::Leaf(Box::new(leaf))).of_type(leaf_type));
        }
        if nesting >= DEEPEST || field.get_fields().is_empty() {
            let reason = format!("the group `{name}` is empty, or over {DEEPEST} levels deep");
            return Err(ParquetError::General(reason));
        }
        let annotation = field.get_basic_info().converted_type();
        let shape = match (annotation, field.get_fields()) {
            (ConvertedType::LIST | ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [entry])
                if repetition(entry) == Repetition::REPEATED =>
            {
                let entry = match wrapped_element(field, entry) {
                    Some(element) => self.field(element, levels.repeated(), nesting + 1)?,
                    None => self.value(entry, levels.repeated(), nesting + 1)?,
                };
                let is_pair =
                    matches!(&entry.shape, Shape::Struct { fields, .. } if fields.len() == 2);
                list(entry, annotation != ConvertedType::LIST && is_pair)
            }
            (_, fields) => {
                let fields = fields.iter().map(|field| self.field(field, levels, nesting + 1));
                Shape::Struct { fields: fields.collect::<Result<_>>()?, is_in_order: false }
            }
        };
        Ok(Column::new(name, levels, shape))
    }
}

fn plain(field: &Type, leaf_type: LeafType) -> Plain {
    let width = match *field {
        Type::PrimitiveType {
            physical_type: Physical::FIXED_LEN_BYTE_ARRAY, type_length, ..
        } => Some(type_length.max(0) as usize),
        _ => None,
    };
    match (field.get_physical_type(), leaf_type) {
        (Physical::BOOLEAN, _) => Plain::Bit,
        (Physical::INT32, LeafType::Int { signed: false, .. }) => Plain::Uint32,
        (Physical::INT32, _) => Plain::Int32,
        (Physical::INT64, LeafType::Int { signed: false, .. }) => Plain::Uint64,
        (Physical::INT64, _) => Plain::Int64,
        (Physical::INT96, _) => Plain::Int96,
        (Physical::FLOAT, _) => Plain::Float,
        (Physical::DOUBLE, _) => Plain::Double,
        _ if field.get_basic_info().logical_type_ref() == Some(&LogicalType::Float16) => {
            Plain::Half
        }
        (_, LeafType::Decimal { precision: ..=18, .. }) => Plain::Short(width),
        (_, LeafType::Decimal { precision: 39.., scale }) => Plain::Long(width, scale),
        (_, LeafType::Decimal { .. } | LeafType::Uuid | LeafType::Interval) => Plain::Wide(width),
        _ => Plain::Bytes(width),
    }
}

fn list(entry: Column, is_map: bool) -> Shape {
    Shape::List { entry: Box::new(entry), starts: Vec::new(), is_map }
}

fn repetition(field: &Type) -> Repetition {
    let info = field.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}

/// The element of a list in the standard three levels. In the older layouts that the format's
/// compatibility rules describe, the repeated field is the element itself.
fn wrapped_element<'a>(list: &Type, repeated: &'a Type) -> Option<&'a Type> {
    let is_old = repeated.is_primitive()
        || repeated.name() == "array"
        || repeated.name().strip_suffix("_tuple") == Some(list.name());
    match (!is_old).then(|| repeated.get_fields())? {
        [only] if repetition(only) != Repetition::REPEATED => Some(only),
        _ => None,
    }
}

impl Column {
    pub(super) fn data_type(&self) -> DataType {
        match &self.shape {
            Shape::Leaf(_) | Shape::Folder(_) => DataType::Leaf(self.leaf_type),
            Shape::Constant(constant, _) => constant.data_type.clone(),
            Shape::Struct { fields, .. } => DataType::Struct(
                fields.iter().map(|field| (field.name.clone(), field.data_type())).collect(),
            ),
            Shape::List { entry, .. } => match self.keys_and_values() {
                Some([keys, values]) => {
                    DataType::Map(keys.data_type().into(), values.data_type().into())
                }
                None => DataType::List(entry.data_type().into()),
            },
        }
    }
}
