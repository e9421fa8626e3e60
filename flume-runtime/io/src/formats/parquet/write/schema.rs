//! The one schema that suits every batch of a sink.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{Type, TypePtr};

use super::Settings;
use super::leaf::Leaf;
use super::tree::{mixed_types, root_schema};

/// Other engines refuse a file with no columns.
pub(super) fn schema_of_nothing(settings: &Settings) -> Result<TypePtr> {
    let names = settings.header.as_ref().unwrap_or(&settings.fields);
    let names = names.iter().map(String::as_str).chain(names.is_empty().then_some("value"));
    let column = |name| Leaf::default().schema(name, Repetition::OPTIONAL).map(Arc::new);
    root_schema(names.map(column).collect::<Result<_>>()?)
}

pub(super) fn logical(field: &Type) -> Option<&LogicalType> {
    field.get_basic_info().logical_type_ref()
}

/// The digits after the point, for the types that have a choice of them.
pub(super) fn scale(field: &Type) -> Option<u32> {
    let of_unit = |unit: &TimeUnit| if *unit == TimeUnit::NANOS { 9 } else { 6 };
    match logical(field)? {
        LogicalType::Decimal(decimal) => Some(decimal.scale as u32),
        LogicalType::Time(time) | LogicalType::Timestamp(time) => Some(of_unit(&time.unit)),
        _ => None,
    }
}

pub(super) fn merge(a: &TypePtr, b: &TypePtr) -> Result<TypePtr> {
    let is_alike = logical(a).map(std::mem::discriminant) == logical(b).map(std::mem::discriminant);
    if a == b || logical(b) == Some(&LogicalType::Unknown) {
        Ok(Arc::clone(a))
    } else if logical(a) == Some(&LogicalType::Unknown) {
        Ok(Arc::clone(b))
    } else if is_alike && scale(a).is_some() {
        Ok(Arc::clone(if scale(a) >= scale(b) { a } else { b }))
    } else if is_alike && a.is_group() && b.is_group() {
        let mut fields = a.get_fields().to_vec();
        for field in b.get_fields() {
            match fields.iter_mut().find(|known| known.name() == field.name()) {
                Some(known) => *known = merge(known, field)?,
                None => fields.push(Arc::clone(field)),
            }
        }
        Ok(Arc::new(Type::GroupType { basic_info: a.get_basic_info().clone(), fields }))
    } else {
        Err(ParquetError::General(mixed_types(a.name())))
    }
}
