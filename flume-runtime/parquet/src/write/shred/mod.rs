//! Takes any serializable record apart into columns.

mod groups;
mod usual;

use flume_core::record::chrono::{NaiveDate, Timelike};
use flume_core::record::rust_decimal::Decimal;
use flume_core::record::{DataType, LeafType};
use flume_core::record::{
    DateOrDecimal, Row, Scalar, Value, days_of, name_of, same_type, serialize_plainly, take,
};
use serde::ser::{Impossible, Serialize, Serializer};

use serde_json::Value as Json;

use self::groups::{Entries, Fields, Map};
use super::leaf::Origin;
use super::rows::{add_cell, add_row};
use super::settings::Settings;
use super::tree::{Columns, Growth, Kind, Node};
use flume_io::json_text::to_json_text;
use flume_io::sink::fault::Fault;

pub(super) type Result<T = ()> = std::result::Result<T, Fault>;

/// What a number takes with its levels, and a string beside its bytes.
const VALUE_COST: usize = 9;
const WIDE_COST: usize = 17;

#[inline]
pub(super) fn record<T: Serialize + ?Sized>(
    columns: &mut Columns,
    settings: &Settings,
    record: &T,
) -> Result {
    let Columns { root, size, row_places, annotations, .. } = columns;
    let growth = &mut Growth { settings, size: *size };
    if root.kind != Kind::Struct {
        begin(root, growth)?;
    }
    match take::<T, Row>(record) {
        Some(row) => add_row(root, row_places, annotations, row, growth)?,
        None => Slot::new(root, Place::Record, 0, growth).fill(record)?,
    }
    root.end_struct(0, &mut growth.size);
    *size = growth.size;
    Ok(())
}

#[cold]
fn begin(root: &mut Node, growth: &mut Growth<'_>) -> Result {
    root.kind = Kind::Struct;
    for (at, name) in growth.settings.header.iter().flatten().enumerate() {
        root.find_or_add(name, at, growth)?;
    }
    Ok(())
}

#[inline(always)]
fn is_json_value<T: ?Sized>() -> bool {
    same_type::<T, Json>()
        || same_type::<T, Option<Json>>()
        || same_type::<T, &Json>()
        || same_type::<T, Option<&Json>>()
}

/// Serializing stops once the first byte has filled the buffer.
#[inline(always)]
fn is_json_object<T: Serialize + ?Sized>(value: &T) -> bool {
    let mut first = [0];
    is_json_value::<T>() && serde_json::to_writer(&mut first[..], value).is_err() && first == *b"{"
}

#[inline]
fn is_leap_second(known: DateOrDecimal) -> bool {
    let nanos = match known {
        DateOrDecimal::Time(time) => time.nanosecond(),
        DateOrDecimal::DateTime(moment) => moment.nanosecond(),
        DateOrDecimal::DateTimeUtc(moment) => moment.nanosecond(),
        DateOrDecimal::Date(_) | DateOrDecimal::Decimal(_) => 0,
    };
    nanos >= 1_000_000_000
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// The value is the whole record, and the node is the root.
    Record,
    /// The value is part of a record that is a tuple, and takes the root's next columns.
    NextColumn,
    /// The node is the value's own.
    Own,
}

/// Where one value goes.
pub(super) struct Slot<'a, 's> {
    pub(super) node: &'a mut Node,
    pub(super) place: Place,
    pub(super) rep: u8,
    pub(super) growth: &'a mut Growth<'s>,
    /// The name of the value's Rust type.
    pub(super) type_name: &'static str,
}

impl<'a, 's> Slot<'a, 's> {
    #[inline(always)]
    pub(super) fn new(
        node: &'a mut Node,
        place: Place,
        rep: u8,
        growth: &'a mut Growth<'s>,
    ) -> Self {
        Self { node, place, rep, growth, type_name: "" }
    }

    #[inline(always)]
    pub(super) fn fill<T: Serialize + ?Sized>(mut self, value: &T) -> Result {
        self.type_name = name_of::<T>();
        if let Some(cell @ Value::Json(_)) = Value::of_serialized(value) {
            let Self { node, rep, growth, .. } = self.own()?;
            return Ok(add_cell(node, cell, &DataType::UNKNOWN, rep, growth)?);
        }
        let is_json = matches!(self.node.leaf.leaf_type, LeafType::Json);
        if is_json || self.place != Place::Record && is_json_object(value) {
            return self.own()?.json(value);
        }
        if let Some(&date) = take::<T, NaiveDate>(value) {
            let days = days_of(date);
            return self.word(LeafType::Date, days.into(), Value::Date(days));
        } else if let Some(decimal) = take::<T, Decimal>(value) {
            return self.own()?.decimal(decimal);
        }
        match DateOrDecimal::take(value).filter(|_| Scalar::of_option::<T>().is_none()) {
            Some(Some(known)) => self.own()?.known(known),
            _ => serialize_plainly(value, self),
        }
    }

    /// A struct's field that is a `serde_json::Value` is JSON whatever it holds.
    #[inline(always)]
    pub(super) fn fill_field<T: Serialize + ?Sized>(self, value: &T) -> Result {
        if is_json_value::<T>() && self.node.leaf.origin == Origin::Records {
            self.node.widen(&DataType::Leaf(LeafType::Json), self.growth)?;
        }
        self.fill(value)
    }

    /// Text is taken to be JSON already, unless it is a `Value`'s.
    #[inline(never)]
    fn json<T: Serialize + ?Sized>(self, value: &T) -> Result {
        let mut json = to_json_text(value)?;
        if json == "null" {
            return Ok(self.node.push_null(self.rep, &mut self.growth.size)?);
        }
        if json.starts_with('"') && !is_json_value::<T>() {
            json = serde_json::from_str(&json).map_err(Fault::new)?;
        }
        self.convert(Value::Text(&json), LeafType::Json, json.len())
    }

    #[inline(always)]
    fn decimal(self, decimal: &Decimal) -> Result {
        if self.node.leaf.leaf_type != LeafType::decimal(decimal.scale() as u8) {
            return self.known(DateOrDecimal::Decimal(*decimal));
        }
        self.node.leaf.wide.push(decimal.mantissa());
        self.count(WIDE_COST)
    }

    #[inline(never)]
    fn known(self, known: DateOrDecimal) -> Result {
        if is_leap_second(known) {
            return Err(Fault::new(format_args!("Parquet cannot hold {known}")));
        }
        let cell = Value::from(known);
        let natural = cell.natural_type(self.growth.settings.decimal_scale);
        self.convert(cell, natural, WIDE_COST - VALUE_COST)
    }

    /// The slot of the value's own column.
    #[inline(always)]
    pub(super) fn own(self) -> Result<Self> {
        if self.place == Place::Own { Ok(self) } else { self.next_column() }
    }

    #[inline]
    fn next_column(self) -> Result<Self> {
        let Self { node, place, growth, .. } = self;
        let at = match place {
            Place::Record if growth.settings.header.is_none() => {
                node.find_or_add("value", 0, growth)?
            }
            _ => node.next_place(growth)?,
        };
        Ok(Self { node: node.field(at)?, place: Place::Own, growth, ..self })
    }

    #[inline(always)]
    fn count(self, bytes: usize) -> Result {
        self.node.push_level(self.node.def, self.rep);
        self.growth.size += bytes;
        Ok(())
    }

    #[inline(always)]
    fn convert(self, cell: Value<'_>, natural: LeafType, bytes: usize) -> Result {
        self.growth.size += VALUE_COST + bytes;
        Ok(self.node.push(cell, natural, self.rep)?)
    }

    /// Adds `cell`, which a column of the type `natural` holds as `word`.
    #[inline(always)]
    fn word(self, natural: LeafType, word: i64, cell: Value<'_>) -> Result {
        let slot = self.own()?;
        if slot.node.leaf.leaf_type != natural {
            return slot.convert(cell, natural, 0);
        }
        slot.node.leaf.words.push(word);
        slot.count(VALUE_COST)
    }

    /// Gives a column that has had no value the type that the name of its Rust type says.
    #[inline]
    pub(super) fn learn_type(&mut self) -> Result {
        if !std::mem::replace(&mut self.node.knows_type_name, true) {
            let named = DataType::of_type_name(self.type_name, self.growth.settings.decimal_scale);
            self.node.widen(&named, self.growth)?;
        }
        Ok(())
    }
}

macro_rules! integers {
    ($($method:ident: $type:ty as $cell:ident),*) => {$(
        #[inline(always)]
        fn $method(self, value: $type) -> Result {
            self.word(LeafType::int(<$type>::BITS as u8, <$type>::MIN != 0), value as i64, Value::$cell(value.into()))
        }
    )*};
}

impl<'a, 's> Serializer for Slot<'a, 's> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Entries<'a, 's>;
    type SerializeTuple = Fields<'a, 's>;
    type SerializeTupleStruct = Fields<'a, 's>;
    type SerializeTupleVariant = Impossible<(), Fault>;
    type SerializeMap = Map<'a, 's>;
    type SerializeStruct = Fields<'a, 's>;
    type SerializeStructVariant = Impossible<(), Fault>;

    integers! {
        serialize_i8: i8 as Int, serialize_i16: i16 as Int, serialize_i32: i32 as Int, serialize_i64: i64 as Int,
        serialize_u8: u8 as UInt, serialize_u16: u16 as UInt, serialize_u32: u32 as UInt, serialize_u64: u64 as UInt
    }

    fn serialize_i128(self, digits: i128) -> Result {
        let natural = LeafType::decimal(0);
        self.own()?.convert(Value::Decimal { digits, scale: 0 }, natural, WIDE_COST - VALUE_COST)
    }

    fn serialize_u128(self, value: u128) -> Result {
        match value.try_into() {
            Ok(digits) => self.serialize_i128(digits),
            Err(_) => self.own()?.convert(Value::Text(&value.to_string()), LeafType::decimal(0), 0),
        }
    }

    #[inline(always)]
    fn serialize_bool(self, value: bool) -> Result {
        self.word(LeafType::Bool, value.into(), Value::Bool(value))
    }

    #[inline(always)]
    fn serialize_f32(self, value: f32) -> Result {
        self.word(LeafType::Float, f64::from(value).to_bits().cast_signed(), Value::F32(value))
    }

    #[inline(always)]
    fn serialize_f64(self, value: f64) -> Result {
        self.word(LeafType::Double, value.to_bits().cast_signed(), Value::F64(value))
    }

    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline(always)]
    fn serialize_str(self, text: &str) -> Result {
        let slot = self.own()?;
        if slot.node.leaf.leaf_type != LeafType::Text {
            return slot.other_text(text);
        }
        slot.node.leaf.push_bytes(text.as_bytes());
        slot.count(VALUE_COST + text.len())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        self.own()?.convert(Value::Bytes(bytes), LeafType::Binary, bytes.len())
    }

    #[inline]
    fn serialize_none(self) -> Result {
        let mut slot = self.own()?;
        slot.learn_type()?;
        Ok(slot.node.push_null(slot.rep, &mut slot.growth.size)?)
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        self.own()?.fill(value)
    }

    fn serialize_unit(self) -> Result {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        self.serialize_none()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result {
        self.serialize_str(variant)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        self.fill(value)
    }

    fn serialize_newtype_variant<T: ?Sized>(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: &T,
    ) -> Result {
        Err(Fault::variant_with_data(name, variant))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Entries<'a, 's>> {
        Entries::new(self, Kind::List)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Fields<'a, 's>> {
        Fields::of_tuple(self)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Fields<'a, 's>> {
        Fields::of_tuple(self)
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Fault>> {
        Err(Fault::variant_with_data(name, variant))
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Map<'a, 's>> {
        Map::new(self, len)
    }

    #[inline(always)]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Fields<'a, 's>> {
        Fields::of_struct(self)
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Fault>> {
        Err(Fault::variant_with_data(name, variant))
    }
}

impl Slot<'_, '_> {
    /// A date or a decimal behind a pointer or in a `transparent` struct, and a time with an offset,
    /// is known only by its type's name and its text.
    #[inline(never)]
    fn other_text(self, text: &str) -> Result {
        let named = || match DataType::of_type_name(self.type_name, 0) {
            DataType::Leaf(leaf_type) if leaf_type != LeafType::Text => leaf_type.scalar(),
            _ => None,
        };
        let scalar = match self.node.leaf.origin {
            Origin::Records => {
                self.growth.settings.wrappers.get(self.type_name).copied().or_else(named)
            }
            _ => None,
        };
        match scalar.and_then(|scalar| {
            flume_core::record::TextOptions::USUAL.date_or_decimal(scalar, text).ok()
        }) {
            Some(known) => self.known(known),
            None => self.convert(Value::Text(text), LeafType::Text, text.len()),
        }
    }
}
