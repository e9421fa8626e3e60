//! The types that a sink's columns get, and their form in a file.

use std::collections::BTreeMap;
use std::sync::Arc;

use flume_core::record::chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use flume_core::record::rust_decimal::Decimal;
use flume_core::record::{Description, Scalar, Structure, name_of};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{Type, TypePtr};

use super::places::Places;
use crate::annotations::Annotations;
use crate::types::{DataType, LeafType, Unit, Zone};

pub(super) const DECIMAL_DIGITS: u8 = 38;
/// Decimals of up to this many digits fit in 64 bits.
pub(super) const SHORT_DIGITS: u8 = 18;
pub(super) const UNKNOWN: DataType = DataType::Leaf(LeafType::Unknown);

pub(super) type Fields = Vec<(String, DataType)>;

impl LeafType {
    /// The least type that holds values of both.
    pub(super) fn merge(self, other: Self) -> Option<Self> {
        Some(match (self, other) {
            _ if self == other => self,
            (Self::Unknown, known) | (known, Self::Unknown) => known,
            (Self::Int { bits, signed }, Self::Int { bits: other_bits, signed: other_signed }) => {
                let either = signed || other_signed;
                let needed =
                    |bits: u8, signed: bool| if either && !signed { 2 * bits } else { bits };
                Self::int(
                    needed(bits, signed).max(needed(other_bits, other_signed)).min(64),
                    either,
                )
            }
            (
                Self::Int { .. } | Self::Float | Self::Double,
                Self::Int { .. } | Self::Float | Self::Double,
            ) => Self::Double,
            (Self::Decimal { scale, .. }, Self::Int { .. })
            | (Self::Int { .. }, Self::Decimal { scale, .. }) => {
                Self::Decimal { precision: DECIMAL_DIGITS, scale }
            }
            (
                Self::Decimal { precision, scale },
                Self::Decimal { precision: other_precision, scale: other_scale },
            ) => {
                let whole = precision
                    .saturating_sub(scale)
                    .max(other_precision.saturating_sub(other_scale));
                let (scale, most) =
                    (scale.max(other_scale), DECIMAL_DIGITS.max(precision).max(other_precision));
                Self::Decimal { precision: whole.saturating_add(scale).min(most), scale }
            }
            (Self::Time(unit), Self::Time(other)) => Self::Time(unit.max(other)),
            (Self::Timestamp(unit, zone), Self::Timestamp(other, other_zone))
                if zone == other_zone =>
            {
                Self::Timestamp(unit.max(other), zone)
            }
            (Self::Timestamp(_, Zone::Unstated), Self::Timestamp(..)) => self,
            (Self::Timestamp(..), Self::Timestamp(_, Zone::Unstated)) => other,
            _ => return None,
        })
    }

    fn to_parquet(self, name: &str, repetition: Repetition) -> Result<Type> {
        let unit = |unit| match unit {
            Unit::Milli => TimeUnit::MILLIS,
            Unit::Micro => TimeUnit::MICROS,
            Unit::Nano => TimeUnit::NANOS,
        };
        let field = |physical, logical| {
            Type::primitive_type_builder(name, physical).with_logical_type(logical)
        };
        let fixed =
            |length, logical| field(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(length);
        let builder = match self {
            Self::Unknown => field(Physical::INT32, Some(LogicalType::Unknown)),
            Self::Bool => field(Physical::BOOLEAN, None),
            Self::Int { bits, signed } => {
                let physical = if bits == 64 { Physical::INT64 } else { Physical::INT32 };
                field(physical, Some(LogicalType::integer(bits as i8, signed)))
            }
            Self::Float => field(Physical::FLOAT, None),
            Self::Double => field(Physical::DOUBLE, None),
            Self::Text => field(Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Self::Json => field(Physical::BYTE_ARRAY, Some(LogicalType::Json)),
            Self::Binary => field(Physical::BYTE_ARRAY, None),
            Self::Uuid => fixed(16, Some(LogicalType::Uuid)),
            Self::Interval => fixed(12, None).with_converted_type(ConvertedType::INTERVAL),
            Self::Date => field(Physical::INT32, Some(LogicalType::Date)),
            Self::Time(Unit::Milli) => {
                field(Physical::INT32, Some(LogicalType::time(false, TimeUnit::MILLIS)))
            }
            Self::Time(own) => field(Physical::INT64, Some(LogicalType::time(false, unit(own)))),
            Self::Timestamp(_, Zone::Unstated) => field(Physical::INT96, None),
            Self::Timestamp(own, zone) => {
                field(Physical::INT64, Some(LogicalType::timestamp(zone == Zone::Utc, unit(own))))
            }
            Self::Decimal { precision, scale } => {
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
}

impl DataType {
    /// What a record's type says of a value in it. Decimals get `scale`.
    pub(super) fn of_description(value: &Description, scale: u8) -> Self {
        let inner = |value| Self::of_description(value, scale);
        match &value.structure {
            _ if value.is::<serde_json::Value>() => Self::Leaf(LeafType::Json),
            // The user's own code may write these as text or as any number.
            Structure::Scalar(
                Scalar::Date
                | Scalar::Time
                | Scalar::DateTime
                | Scalar::DateTimeUtc
                | Scalar::DateTimeOffset
                | Scalar::Decimal,
            ) if !value.is_standard => UNKNOWN,
            Structure::Scalar(Scalar::Decimal) => {
                Self::Leaf(LeafType::Decimal { precision: DECIMAL_DIGITS, scale })
            }
            Structure::Scalar(scalar) => Self::Leaf(LeafType::of_scalar(*scalar)),
            Structure::Option(value) => inner(value),
            Structure::List(entry) => Self::List(inner(entry).into()),
            Structure::Map(key, value) => Self::Map(inner(key).into(), inner(value).into()),
            Structure::Tuple(parts) if !parts.is_empty() => {
                Self::Struct(numbered(parts.iter().map(inner)))
            }
            Structure::Struct(fields) if !fields.is_empty() => Self::Struct(
                fields.iter().map(|field| (field.name.to_owned(), inner(&field.value))).collect(),
            ),
            Structure::Enum(variants) if variants.iter().all(|variant| variant.value.is_none()) => {
                Self::Leaf(LeafType::Text)
            }
            _ => UNKNOWN,
        }
    }

    /// What a type's name says of it, which is all that a `None` or an empty list shows of a type
    /// that is only `Serialize`.
    pub(super) fn of_type_name(name: &str, scale: u8) -> Self {
        macro_rules! names {
            ($($type:ty),*) => { [$((name_of::<$type>(), Scalar::of::<$type>())),*] };
        }
        let scalars = names![
            bool,
            char,
            str,
            String,
            f32,
            f64,
            i8,
            i16,
            i32,
            i64,
            i128,
            isize,
            u8,
            u16,
            u32,
            u64,
            u128,
            usize,
            NaiveDate,
            NaiveTime,
            NaiveDateTime,
            DateTime<Utc>,
            DateTime<FixedOffset>,
            Decimal
        ];
        let (name, inner) =
            (name.trim().trim_start_matches('&'), |name| Self::of_type_name(name, scale));
        match scalars.iter().find(|(known, _)| *known == name).and_then(|&(_, scalar)| scalar) {
            Some(Scalar::Decimal) => {
                return Self::Leaf(LeafType::Decimal { precision: DECIMAL_DIGITS, scale });
            }
            Some(scalar) => return Self::Leaf(LeafType::of_scalar(scalar)),
            None => {}
        }
        if let Some(entry) = name
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .filter(|entry| !entry.contains(';'))
        {
            return Self::List(inner(entry).into());
        }
        let is_standard =
            ["core::", "alloc::", "std::"].iter().any(|library| name.starts_with(library));
        let Some((path, arguments)) =
            name.strip_suffix('>').and_then(|name| name.split_once('<')).filter(|_| is_standard)
        else {
            return UNKNOWN;
        };
        let mut depth = 0;
        let arguments = arguments.split(|c| {
            depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
            c == ',' && depth == 0
        });
        let arguments: Vec<_> = arguments.filter(|argument| !argument.starts_with('\'')).collect();
        match (path.rsplit(':').next(), &arguments[..]) {
            (Some("Option" | "Box" | "Rc" | "Arc" | "Cow"), [value, ..]) => inner(value),
            (Some("Vec" | "VecDeque" | "BTreeSet" | "HashSet"), [entry, ..]) => {
                Self::List(inner(entry).into())
            }
            (Some("BTreeMap" | "HashMap"), [key, value, ..]) => {
                Self::Map(inner(key).into(), inner(value).into())
            }
            _ => UNKNOWN,
        }
    }

    /// Widens this type to hold values of `other` too. Fails with the name of the column at fault.
    pub(super) fn merge(&mut self, other: &Self, name: &str) -> std::result::Result<(), String> {
        match (&mut *self, other) {
            (_, Self::Leaf(LeafType::Unknown)) => {}
            (Self::Leaf(LeafType::Unknown), _) => *self = other.clone(),
            (Self::Leaf(own), Self::Leaf(other)) => *own = own.merge(*other).ok_or(name)?,
            (Self::List(own), Self::List(other)) => own.merge(other, name)?,
            (Self::Map(key, value), Self::Map(other_key, other_value)) => {
                key.merge(other_key, name)?;
                value.merge(other_value, name)?;
            }
            (Self::Struct(fields), Self::Struct(others)) => {
                let mut places = Places::default();
                for (at, (name, other)) in others.iter().enumerate() {
                    match places.find(fields, |field| &field.0, name, at) {
                        Some(at) => fields[at].1.merge(other, name)?,
                        None => fields.push((name.clone(), other.clone())),
                    }
                }
            }
            _ => return Err(name.to_owned()),
        }
        Ok(())
    }

    /// Calls `change` with each part of this type, outermost first, that `other` has a part beside.
    pub(super) fn beside(&mut self, other: &Self, change: &impl Fn(&mut Self, &Self)) {
        change(self, other);
        match (self, other) {
            (Self::List(own), Self::List(other)) => own.beside(other, change),
            (Self::Map(key, value), Self::Map(other_key, other_value)) => {
                key.beside(other_key, change);
                value.beside(other_value, change);
            }
            (Self::Struct(fields), Self::Struct(others)) => {
                let mut places = Places::default();
                for (at, (name, own)) in fields.iter_mut().enumerate() {
                    places
                        .find(others, |field| &field.0, name, at)
                        .inspect(|&at| own.beside(&others[at].1, change));
                }
            }
            _ => {}
        }
    }

    /// Every field but a map's key is optional, so levels follow from the nesting alone.
    pub(super) fn to_parquet(&self, name: &str, repetition: Repetition) -> Result<TypePtr> {
        let group = Type::group_type_builder(name).with_repetition(repetition);
        let repeated = |name, logical, fields| {
            let entry = Type::group_type_builder(name)
                .with_repetition(Repetition::REPEATED)
                .with_fields(fields);
            Ok::<_, ParquetError>((Some(logical), vec![Arc::new(entry.build()?)]))
        };
        let (logical, fields) = match self {
            Self::Leaf(leaf) => return leaf.to_parquet(name, repetition).map(Arc::new),
            Self::Struct(fields) => (None, optional_fields(fields, name)?),
            Self::List(entry) => repeated(
                "list",
                LogicalType::List,
                vec![entry.to_parquet("element", Repetition::OPTIONAL)?],
            )?,
            Self::Map(key, value) => {
                let pair = vec![
                    key.to_parquet("key", Repetition::REQUIRED)?,
                    value.to_parquet("value", Repetition::OPTIONAL)?,
                ];
                repeated("key_value", LogicalType::Map, pair)?
            }
        };
        group.with_logical_type(logical).with_fields(fields).build().map(Arc::new)
    }

    /// The schema of a file whose rows have this type.
    pub(super) fn to_schema(&self, annotations: &Annotations) -> Result<TypePtr> {
        let mut fields = optional_fields(self.fields(), "record")?;
        for field in &mut fields {
            if let Some(geometry) = annotations.geometry(field.name()) {
                let shapes = Type::primitive_type_builder(field.name(), Physical::BYTE_ARRAY);
                *field = Arc::new(shapes.with_logical_type(Some(geometry.logical_type())).build()?);
            }
        }
        Type::group_type_builder("schema").with_fields(fields).build().map(Arc::new)
    }
}

fn optional_fields(fields: &[(String, DataType)], owner: &str) -> Result<Vec<TypePtr>> {
    if fields.is_empty() {
        return Err(ParquetError::General(format!(
            "the {owner} has no fields, so it has no columns"
        )));
    }
    fields.iter().map(|(name, field)| field.to_parquet(name, Repetition::OPTIONAL)).collect()
}

/// The types in `record` that read a date, a time or a decimal as their own, by their names.
pub(super) fn wrappers(record: &Description) -> BTreeMap<String, Scalar> {
    let scalar = record
        .scalar()
        .filter(|it| !record.is_standard && (it.is_moment() || *it == Scalar::Decimal));
    let own = scalar.map(|scalar| (record.type_name.to_owned(), scalar));
    record.parts().into_iter().flat_map(wrappers).chain(own).collect()
}

/// The name of a tuple's column.
pub(super) fn column_name_at(index: usize) -> String {
    format!("column{index}")
}

pub(super) fn numbered(types: impl Iterator<Item = DataType>) -> Fields {
    types.enumerate().map(|(index, own)| (column_name_at(index), own)).collect()
}
