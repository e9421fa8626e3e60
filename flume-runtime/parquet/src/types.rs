//! Core's types of columns, as Parquet spells them.

use std::collections::BTreeSet;
use std::sync::Arc;

use flume_core::record::{DECIMAL_DIGITS, DataType, LeafType, Unit, Zone, entry_path, field_path};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{Type, TypePtr};

use crate::annotations::Annotations;

/// The Julian day of 1970-01-01, which INT96 timestamps count by.
pub(super) const EPOCH_DAY: i128 = 2_440_588;
pub(super) const DAY_NANOS: i128 = 86_400_000_000_000;
/// Decimals of up to this many digits fit in 64 bits.
pub(super) const SHORT_DIGITS: u8 = 18;

/// The key in a footer under which a table's file lists the paths of the text that is JSON.
pub(super) const JSON_COLUMNS: &str = "flume.json";

/// The type of a primitive field of a file.
pub(super) fn leaf_type_of(field: &Type) -> LeafType {
    use ConvertedType as Old;
    let unit = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => Unit::Milli,
        TimeUnit::MICROS => Unit::Micro,
        TimeUnit::NANOS => Unit::Nano,
    };
    let info = field.get_basic_info();
    // The library fills in the converted type from the logical one, where there is a match.
    match (field.get_physical_type(), info.logical_type_ref(), info.converted_type()) {
        (Physical::INT96, ..) => LeafType::Timestamp(Unit::Nano, Zone::Unstated),
        (_, Some(LogicalType::Unknown), _) => LeafType::Unknown,
        (_, Some(LogicalType::Float16), _) | (Physical::FLOAT, ..) => LeafType::Float,
        (_, Some(LogicalType::Uuid), _) => LeafType::Uuid,
        (_, Some(LogicalType::Time(time)), _) => LeafType::Time(unit(&time.unit)),
        (_, Some(LogicalType::Timestamp(time)), _) => {
            let zone = if time.is_adjusted_to_u_t_c { Zone::Utc } else { Zone::Local };
            LeafType::Timestamp(unit(&time.unit), zone)
        }
        (.., Old::DECIMAL) => LeafType::Decimal {
            precision: field.get_precision().clamp(1, 255) as u8,
            scale: field.get_scale().clamp(0, 255) as u8,
        },
        (.., Old::INT_8) => LeafType::int(8, true),
        (.., Old::INT_16) => LeafType::int(16, true),
        (.., Old::UINT_8) => LeafType::int(8, false),
        (.., Old::UINT_16) => LeafType::int(16, false),
        (.., Old::UINT_32) => LeafType::int(32, false),
        (.., Old::UINT_64) => LeafType::int(64, false),
        (.., Old::DATE) => LeafType::Date,
        (.., Old::TIME_MILLIS) => LeafType::Time(Unit::Milli),
        (.., Old::TIME_MICROS) => LeafType::Time(Unit::Micro),
        (.., Old::TIMESTAMP_MILLIS) => LeafType::Timestamp(Unit::Milli, Zone::Utc),
        (.., Old::TIMESTAMP_MICROS) => LeafType::Timestamp(Unit::Micro, Zone::Utc),
        (.., Old::INTERVAL) => LeafType::Interval,
        (.., Old::UTF8 | Old::ENUM) => LeafType::Text,
        (.., Old::JSON) => LeafType::Json,
        (Physical::BOOLEAN, ..) => LeafType::Bool,
        (Physical::INT32, ..) => LeafType::int(32, true),
        (Physical::INT64, ..) => LeafType::int(64, true),
        (Physical::DOUBLE, ..) => LeafType::Double,
        (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, ..) => LeafType::Binary,
    }
}

/// The schema of a file whose rows have this type.
pub(super) fn file_schema(
    row: &DataType,
    annotations: &Annotations,
    required: &BTreeSet<String>,
) -> Result<TypePtr> {
    let mut fields = fields_of(row.fields(), "", required)?;
    for field in &mut fields {
        if let Some(geometry) = annotations.geometry(field.name()) {
            let shapes = Type::primitive_type_builder(field.name(), Physical::BYTE_ARRAY);
            *field = Arc::new(shapes.with_logical_type(Some(geometry.logical_type())).build()?);
        }
    }
    Type::group_type_builder("schema").with_fields(fields).build().map(Arc::new)
}

fn fields_of(
    fields: &[(String, DataType)],
    path: &str,
    required: &BTreeSet<String>,
) -> Result<Vec<TypePtr>> {
    if fields.is_empty() {
        let owner = if path.is_empty() { "record" } else { path };
        return Err(ParquetError::General(format!(
            "the {owner} has no fields, so it has no columns"
        )));
    }
    let of = |(name, own): &(String, DataType)| {
        let path = field_path(path, name);
        let repetition =
            if required.contains(&path) { Repetition::REQUIRED } else { Repetition::OPTIONAL };
        field(own, name, repetition, &path, required)
    };
    fields.iter().map(of).collect()
}

/// Every field is optional but a map's key and those that are `required`.
fn field(
    own: &DataType,
    name: &str,
    repetition: Repetition,
    path: &str,
    required: &BTreeSet<String>,
) -> Result<TypePtr> {
    let group = Type::group_type_builder(name).with_repetition(repetition);
    let repeated = |name, logical, fields| {
        let entry = Type::group_type_builder(name)
            .with_repetition(Repetition::REPEATED)
            .with_fields(fields);
        Ok::<_, ParquetError>((Some(logical), vec![Arc::new(entry.build()?)]))
    };
    let (logical, fields) = match own {
        DataType::Leaf(leaf) => return primitive(*leaf, name, repetition).map(Arc::new),
        DataType::Struct(fields) => (None, fields_of(fields, path, required)?),
        DataType::List(entry) => repeated(
            "list",
            LogicalType::List,
            vec![field(entry, "element", Repetition::OPTIONAL, &entry_path(path), required)?],
        )?,
        DataType::Map(key, value) => {
            let pair = vec![
                field(key, "key", Repetition::REQUIRED, &field_path(path, "key"), required)?,
                field(value, "value", Repetition::OPTIONAL, &field_path(path, "value"), required)?,
            ];
            repeated("key_value", LogicalType::Map, pair)?
        }
    };
    group.with_logical_type(logical).with_fields(fields).build().map(Arc::new)
}

fn primitive(leaf: LeafType, name: &str, repetition: Repetition) -> Result<Type> {
    let unit = |unit| match unit {
        Unit::Milli => TimeUnit::MILLIS,
        Unit::Micro => TimeUnit::MICROS,
        Unit::Nano => TimeUnit::NANOS,
    };
    let field =
        |physical, logical| Type::primitive_type_builder(name, physical).with_logical_type(logical);
    let fixed =
        |length, logical| field(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(length);
    let builder = match leaf {
        LeafType::Unknown => field(Physical::INT32, Some(LogicalType::Unknown)),
        LeafType::Bool => field(Physical::BOOLEAN, None),
        LeafType::Int { bits, signed } => {
            let physical = if bits == 64 { Physical::INT64 } else { Physical::INT32 };
            field(physical, Some(LogicalType::integer(bits as i8, signed)))
        }
        LeafType::Float => field(Physical::FLOAT, None),
        LeafType::Double => field(Physical::DOUBLE, None),
        LeafType::Text => field(Physical::BYTE_ARRAY, Some(LogicalType::String)),
        LeafType::Json => field(Physical::BYTE_ARRAY, Some(LogicalType::Json)),
        LeafType::Binary => field(Physical::BYTE_ARRAY, None),
        LeafType::Uuid => fixed(16, Some(LogicalType::Uuid)),
        LeafType::Interval => fixed(12, None).with_converted_type(ConvertedType::INTERVAL),
        LeafType::Date => field(Physical::INT32, Some(LogicalType::Date)),
        LeafType::Time(Unit::Milli) => {
            field(Physical::INT32, Some(LogicalType::time(false, TimeUnit::MILLIS)))
        }
        LeafType::Time(own) => field(Physical::INT64, Some(LogicalType::time(false, unit(own)))),
        LeafType::Timestamp(_, Zone::Unstated) => field(Physical::INT96, None),
        LeafType::Timestamp(own, zone) => {
            field(Physical::INT64, Some(LogicalType::timestamp(zone == Zone::Utc, unit(own))))
        }
        LeafType::Decimal { precision, scale } => {
            // A wider column's values are here only if they have no more digits.
            let digits = i32::from(precision.min(DECIMAL_DIGITS));
            let logical = Some(LogicalType::decimal(scale.into(), digits));
            let builder = match precision {
                ..=9 => field(Physical::INT32, logical),
                10..=SHORT_DIGITS => field(Physical::INT64, logical),
                _ => fixed(16, logical),
            };
            builder.with_scale(scale.into()).with_precision(digits)
        }
    };
    builder.with_repetition(repetition).build()
}
