//! The Arrow schema that pyarrow, pandas and Polars keep in a footer, and read in place of Parquet's.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flume_core::record::{DataType, LeafType, Unit, Zone};
use polars_arrow_format::ipc::planus::{Builder, ReadAsRoot};
use polars_arrow_format::ipc::{self, Field, FieldRef, KeyValue, TimeUnit, Type};

pub(super) const KEY: &str = "ARROW:schema";
/// A message starts with this and its length.
const CONTINUATION: [u8; 4] = [0xff; 4];
const UTC: &str = "UTC";

/// The fields of the schema that `text` encodes, by their names. There are none if it is damaged.
pub(super) fn decode(text: &str) -> HashMap<String, Field> {
    let fields = || {
        let bytes = STANDARD.decode(text).ok()?;
        let message = bytes.strip_prefix(&CONTINUATION).unwrap_or(&bytes).get(4..)?;
        let header = ipc::MessageRef::read_as_root(message).ok()?.header().ok()??;
        let ipc::MessageHeaderRef::Schema(schema) = header else { return None };
        let mut allowance = bytes.len();
        let fields = schema.fields().ok()??.iter().map(|field| {
            let field = field.ok().filter(|&field| is_in_bounds(field, 0, &mut allowance))?;
            let field = Field::try_from(field).ok()?;
            Some((field.name.clone()?, field))
        });
        fields.collect()
    };
    fields().unwrap_or_default()
}

/// A damaged message can nest without end, or have many fields share the same children.
fn is_in_bounds(field: FieldRef<'_>, depth: usize, allowance: &mut usize) -> bool {
    const DEEPEST: usize = 100;
    let Some(left) = allowance.checked_sub(1).filter(|_| depth < DEEPEST) else { return false };
    *allowance = left;
    let mut children = field.children().ok().flatten().into_iter().flatten();
    children.all(|child| child.is_ok_and(|child| is_in_bounds(child, depth + 1, allowance)))
}

/// The text for a file of `columns`, of which some are `annotated`.
pub(super) fn encode<'a>(
    columns: &[(String, DataType)],
    annotated: impl Fn(&str) -> Option<&'a Field>,
    metadata: &BTreeMap<String, String>,
) -> String {
    let fields =
        columns.iter().map(|(name, data_type)| field_for(name, data_type, annotated(name)));
    let mut fields = Vec::from_iter(fields);
    number_dictionaries(&mut fields, &mut 0);
    let pair = |(key, value): (&String, &String)| KeyValue {
        key: Some(key.clone()),
        value: Some(value.clone()),
    };
    let schema = ipc::Schema {
        endianness: ipc::Endianness::Little,
        fields: Some(fields),
        custom_metadata: Some(metadata.iter().map(pair).collect()),
        features: None,
    };
    let message = ipc::Message {
        version: ipc::MetadataVersion::V5,
        header: Some(ipc::MessageHeader::Schema(Box::new(schema))),
        body_length: 0,
        custom_metadata: None,
    };
    let mut bytes = Builder::new().finish(&message, None).to_vec();
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    STANDARD.encode([&CONTINUATION, &(bytes.len() as u32).to_le_bytes(), &bytes[..]].concat())
}

fn number_dictionaries(fields: &mut [Field], next: &mut i64) {
    for field in fields {
        if let Some(dictionary) = &mut field.dictionary {
            (dictionary.id, *next) = (*next, *next + 1);
        }
        number_dictionaries(field.children.as_deref_mut().unwrap_or_default(), next);
    }
}

/// The field of a column of `data_type`, if `stored` says more of it than that type does.
pub(super) fn beyond(data_type: &DataType, stored: &Field) -> Option<Field> {
    Some(field_for("", data_type, Some(stored))).filter(|it| *it != field_for("", data_type, None))
}

/// `field` without what only says how to hold or show its values.
pub(super) fn meaning(field: &Field) -> Field {
    let type_ = match field.type_.clone() {
        Some(Type::FixedSizeList(_)) => Some(Type::List(Box::default())),
        Some(Type::Timestamp(mut moment)) => {
            moment.timezone = moment.timezone.map(|_| UTC.to_owned());
            Some(Type::Timestamp(moment))
        }
        other => other,
    };
    Field {
        type_,
        dictionary: None,
        children: field.children.as_ref().map(|children| children.iter().map(meaning).collect()),
        custom_metadata: metadata_of(field, |key| key.starts_with("ARROW:extension:")),
        ..field.clone()
    }
}

pub(super) fn has_duration(field: &Field) -> bool {
    matches!(field.type_, Some(Type::Duration(_)))
        || field.children.iter().flatten().any(has_duration)
}

fn metadata_of(field: &Field, is_wanted: impl Fn(&str) -> bool) -> Option<Vec<KeyValue>> {
    let mut pairs = field.custom_metadata.clone()?;
    pairs.retain(|pair| pair.key.as_deref().is_some_and(&is_wanted));
    Some(pairs).filter(|pairs| !pairs.is_empty())
}

/// The field for a column as we write it, with whatever of `stored` fits that.
fn field_for(name: &str, data_type: &DataType, stored: Option<&Field>) -> Field {
    fn child(field: Option<&Field>, at: usize) -> Option<&Field> {
        field?.children.as_ref()?.get(at)
    }
    let stored_type = stored.and_then(|field| field.type_.as_ref());
    let (type_, children) = match data_type {
        DataType::Leaf(leaf) => (leaf_type(*leaf, stored_type), Vec::new()),
        DataType::List(entry) => {
            let fixed = stored_type.filter(|it| matches!(it, Type::FixedSizeList(_))).cloned();
            let entry = field_for("element", entry, child(stored, 0));
            (fixed.unwrap_or_else(|| Type::List(Box::default())), vec![entry])
        }
        DataType::Map(key, value) => {
            let entry = child(stored, 0);
            let key = Field { nullable: false, ..field_for("key", key, child(entry, 0)) };
            let children = Some(vec![key, field_for("value", value, child(entry, 1))]);
            let entry = field_for("key_value", &DataType::Struct(Vec::new()), None);
            (Type::Map(Box::default()), vec![Field { nullable: false, children, ..entry }])
        }
        DataType::Struct(fields) => {
            let fields = fields.iter().enumerate();
            let fields = fields.map(|(at, (name, own))| field_for(name, own, child(stored, at)));
            (Type::Struct(Box::default()), fields.collect())
        }
    };
    // An extension is defined for one type, and a fixed length of bytes is not kept.
    let is_retyped =
        matches!(stored_type, Some(Type::FixedSizeBinary(_))) && stored_type != Some(&type_);
    let custom_metadata = stored.filter(|_| !is_retyped);
    let custom_metadata =
        custom_metadata.and_then(|it| metadata_of(it, |key| key != "PARQUET:field_id"));
    let is_text = matches!(type_, Type::Utf8(_) | Type::Binary(_));
    let mut dictionary = stored.and_then(|field| field.dictionary.clone()).filter(|_| is_text);
    if let Some(dictionary) = &mut dictionary {
        dictionary.id = 0;
        // Polars lists an enum's variants in its metadata. pandas' categories are the values of one
        // file's dictionary, and a copy may have more of them, in another order.
        if custom_metadata.is_none() {
            dictionary.is_ordered = false;
            let codes = dictionary.index_type.iter_mut();
            codes.for_each(|codes| codes.bit_width = codes.bit_width.max(32));
        }
    }
    Field {
        name: Some(name.to_owned()),
        nullable: true,
        type_: Some(type_),
        dictionary,
        children: Some(children),
        custom_metadata,
    }
}

fn leaf_type(leaf: LeafType, stored: Option<&Type>) -> Type {
    let time_unit = |unit| match unit {
        Unit::Milli => TimeUnit::Millisecond,
        Unit::Micro => TimeUnit::Microsecond,
        Unit::Nano => TimeUnit::Nanosecond,
    };
    let float = |precision| Type::FloatingPoint(ipc::FloatingPoint { precision }.into());
    let bytes = |byte_width| Type::FixedSizeBinary(ipc::FixedSizeBinary { byte_width }.into());
    match (leaf, stored) {
        (LeafType::Int { bits: 64, signed: true }, Some(duration @ Type::Duration(_))) => {
            duration.clone()
        }
        (LeafType::Unknown, _) => Type::Null(Box::default()),
        (LeafType::Bool, _) => Type::Bool(Box::default()),
        (LeafType::Int { bits, signed }, _) => {
            Type::Int(ipc::Int { bit_width: bits.into(), is_signed: signed }.into())
        }
        (LeafType::Float, _) => float(ipc::Precision::Single),
        (LeafType::Double, _) => float(ipc::Precision::Double),
        (LeafType::Text | LeafType::Json, _) => Type::Utf8(Box::default()),
        (LeafType::Binary, _) => Type::Binary(Box::default()),
        (LeafType::Uuid, _) => bytes(16),
        (LeafType::Interval, _) => bytes(12),
        (LeafType::Decimal { precision, scale }, _) => {
            let (precision, scale) = (precision.min(38).into(), scale.into());
            Type::Decimal(ipc::Decimal { precision, scale, bit_width: 128 }.into())
        }
        (LeafType::Date, _) => Type::Date(ipc::Date { unit: ipc::DateUnit::Day }.into()),
        (LeafType::Time(unit), _) => {
            let bit_width = if unit == Unit::Milli { 32 } else { 64 };
            Type::Time(ipc::Time { unit: time_unit(unit), bit_width }.into())
        }
        (LeafType::Timestamp(unit, zone), _) => {
            let named = match stored {
                Some(Type::Timestamp(moment)) => moment.timezone.clone(),
                _ => None,
            };
            let timezone = (zone == Zone::Utc).then(|| named.unwrap_or_else(|| UTC.to_owned()));
            Type::Timestamp(ipc::Timestamp { unit: time_unit(unit), timezone }.into())
        }
    }
}
