//! A deserializer that follows a route into a type, notes what is asked for at its end, and stops.
//!
//! Serde shows a tuple's element only once it has been given those before it. Those are made up as
//! blanks: zeros, empty strings and `None`s.

use std::any::type_name;
use std::fmt::{self, Display};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Visitor};

use super::declarations::Footprint;
use super::names;
use super::scalar::Scalar;

type Names = &'static [&'static str];

/// One move from a type to a part of it.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Into an `Option` or a newtype, or to a map's key.
    Inside,
    Element(usize),
    MapValue,
    /// To the field or variant of this name.
    Named(&'static str),
    /// Gives a field twice, so that the struct complains of it by its own name.
    Repeated(&'static str),
}

/// Which method of the deserializer a type called.
#[derive(Clone, Copy, Default)]
pub(super) enum Request {
    Scalar(Scalar),
    Option,
    Newtype(&'static str),
    List,
    Map,
    Tuple(usize),
    Struct(Names),
    Enum(Names),
    UnitVariant,
    Any,
    #[default]
    Nothing,
}

/// A Rust type that was met.
#[derive(Clone, Copy, Default)]
pub(super) struct Met {
    pub(super) name: &'static str,
    pub(super) scalar: Option<Scalar>,
    pub(super) optional_scalar: Option<Scalar>,
    pub(super) footprint: Option<Footprint>,
}

impl Met {
    fn of<T>() -> Self {
        let (scalar, optional_scalar) = (Scalar::of::<T>(), Scalar::of_option::<T>());
        Self {
            name: type_name::<T>(),
            scalar,
            optional_scalar,
            footprint: Some(Footprint::of::<T>()),
        }
    }
}

/// What was found at the end of a route.
#[derive(Default)]
pub(super) struct Finding {
    pub(super) request: Request,
    /// The type that the last step led to. Serde does not show it for the inside of an `Option`.
    pub(super) declared: Option<Met>,
    /// The type that the visitor builds, which under `from` or `transparent` is another.
    pub(super) built: Met,
    pub(super) visitor: &'static str,
    /// Which field the last struct took its key for.
    pub(super) field: Option<u64>,
    pub(super) repeated: Option<&'static str>,
}

pub(super) struct Explorer<'a> {
    route: &'a [Step],
    makes_blank: bool,
    finding: Finding,
}

/// Ends the exploration. It holds the name of a field that was given twice.
#[derive(Debug)]
pub(super) struct Stop(Option<&'static str>);

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("only the type is wanted")
    }
}

impl std::error::Error for Stop {}

impl de::Error for Stop {
    fn custom<T: Display>(_: T) -> Self {
        Self(None)
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self(Some(field))
    }
}

type Explored<T> = Result<T, Stop>;

pub(super) fn explore<'de, T: de::Deserialize<'de>>(route: &[Step]) -> Finding {
    let mut explorer = Explorer { route, makes_blank: false, finding: Finding::default() };
    let stop = explorer.enter(std::marker::PhantomData::<T>).err();
    Finding { repeated: stop.and_then(|stop| stop.0), ..explorer.finding }
}

impl<'a> Explorer<'a> {
    fn enter<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Explored<S::Value> {
        if self.makes_blank {
            return seed.deserialize(self);
        }
        super::number_forms::note_type::<S::Value>();
        self.finding.declared = Some(Met::of::<S::Value>());
        // A value that asks for nothing must not let its container go on asking.
        seed.deserialize(self).and(Err(Stop(None)))
    }

    fn blank<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Explored<S::Value> {
        let before = std::mem::replace(&mut self.makes_blank, true);
        let value = seed.deserialize(&mut *self);
        self.makes_blank = before;
        value
    }

    /// The step to take, or `None` to make a blank. At the end of the route it notes the request.
    fn next<'de, V: Visitor<'de>>(&mut self, request: Request) -> Explored<Option<Step>> {
        self.advance(request, Met::of::<V::Value>, type_name::<V>())
    }

    fn advance(
        &mut self,
        request: Request,
        built: fn() -> Met,
        visitor: &'static str,
    ) -> Explored<Option<Step>> {
        if self.makes_blank {
            return Ok(None);
        }
        if let Some(&step) = self.route.split_off_first() {
            self.finding.declared = None;
            return Ok(Some(step));
        }
        (self.finding.request, self.finding.built) = (request, built());
        self.finding.visitor = visitor;
        Err(Stop(None))
    }

    fn parts<'e>(&'e mut self, step: Option<Step>, blanks: usize) -> Parts<'e, 'a> {
        let blanks = if let Some(Step::Element(index)) = step { index } else { blanks };
        Parts { explorer: self, step, blanks }
    }
}

macro_rules! scalars {
    ($($method:ident $scalar:ident $visit:ident($($blank:expr)?),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Explored<V::Value> {
            self.next::<V>(Request::Scalar(Scalar::$scalar))?;
            visitor.$visit($($blank)?)
        }
    )*};
}

/// Text that a `T` can be made from.
fn blank_text<T>() -> &'static str {
    match Scalar::of::<T>() {
        Some(Scalar::Date) => "1970-01-01",
        Some(Scalar::Time) => "00:00:00",
        Some(Scalar::DateTime) => "1970-01-01T00:00:00",
        Some(Scalar::DateTimeOffset) => "1970-01-01T00:00:00Z",
        _ => "0",
    }
}

impl<'de> Deserializer<'de> for &mut Explorer<'_> {
    type Error = Stop;

    scalars! {
        deserialize_bool Bool visit_bool(false), deserialize_char Char visit_char('0'),
        deserialize_i8 I8 visit_i64(0), deserialize_i16 I16 visit_i64(0),
        deserialize_i32 I32 visit_i64(0), deserialize_i64 I64 visit_i64(0),
        deserialize_u8 U8 visit_u64(0), deserialize_u16 U16 visit_u64(0),
        deserialize_u32 U32 visit_u64(0), deserialize_u64 U64 visit_u64(0),
        deserialize_i128 I128 visit_i128(0), deserialize_u128 U128 visit_u128(0),
        deserialize_f32 F32 visit_f64(0.0), deserialize_f64 F64 visit_f64(0.0),
        deserialize_str Text visit_borrowed_str(blank_text::<V::Value>()),
        deserialize_string Text visit_borrowed_str(blank_text::<V::Value>()),
        deserialize_identifier Text visit_borrowed_str(""),
        deserialize_bytes Bytes visit_borrowed_bytes(&[]),
        deserialize_byte_buf Bytes visit_borrowed_bytes(&[]),
        deserialize_unit Unit visit_unit(),
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Explored<V::Value> {
        self.next::<V>(Request::Any)?;
        visitor.visit_borrowed_str(blank_text::<V::Value>())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Explored<V::Value> {
        self.deserialize_any(visitor)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Explored<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Explored<V::Value> {
        match self.next::<V>(Request::Option)? {
            Some(_) => visitor.visit_some(self),
            None => visitor.visit_none(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Explored<V::Value> {
        match self.next::<V>(Request::Newtype(name))? {
            // As a sequence, a derived newtype shows the type of its field.
            step @ Some(Step::Element(_)) => visitor.visit_seq(self.parts(step, 0)),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Explored<V::Value> {
        let step = self.next::<V>(Request::List)?;
        visitor.visit_seq(self.parts(step, 0))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Explored<V::Value> {
        let step = self.next::<V>(Request::Tuple(length))?;
        visitor.visit_seq(self.parts(step, length))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Explored<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Explored<V::Value> {
        let step = self.next::<V>(Request::Map)?;
        visitor.visit_map(self.parts(step, 0))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Explored<V::Value> {
        match self.next::<V>(Request::Struct(names))? {
            None => visitor.visit_seq(self.parts(None, names.len())),
            step => visitor.visit_map(self.parts(step, 1)),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Explored<V::Value> {
        let step = self.next::<V>(Request::Enum(names))?;
        visitor.visit_enum(self.parts(step.or(names.first().copied().map(Step::Named)), 0))
    }
}

/// The parts of a container: some blanks, then the one that `step` leads to.
struct Parts<'e, 'a> {
    explorer: &'e mut Explorer<'a>,
    step: Option<Step>,
    blanks: usize,
}

impl<'de> de::SeqAccess<'de> for Parts<'_, '_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Explored<Option<S::Value>> {
        if self.blanks > 0 {
            self.blanks -= 1;
            return self.explorer.blank(seed).map(Some);
        }
        self.step.map(|_| self.explorer.enter(seed)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_, '_> {
    type Error = Stop;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Explored<Option<K::Value>> {
        match self.step {
            None => Ok(None),
            Some(Step::Named(name) | Step::Repeated(name)) => {
                let key = seed.deserialize(BorrowedStrDeserializer::new(name))?;
                let mut hasher = DefaultHasher::new();
                std::mem::discriminant(&key).hash(&mut hasher);
                self.explorer.finding.field =
                    names::is_field_enum(type_name::<K::Value>()).then(|| hasher.finish());
                Ok(Some(key))
            }
            Some(Step::MapValue) => self.explorer.blank(seed).map(Some),
            Some(Step::Inside | Step::Element(_)) => self.explorer.enter(seed).map(Some),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Explored<S::Value> {
        if matches!(self.step, Some(Step::Repeated(_))) && std::mem::take(&mut self.blanks) > 0 {
            return self.explorer.blank(seed);
        }
        self.explorer.enter(seed)
    }
}

impl<'de> de::EnumAccess<'de> for Parts<'_, '_> {
    type Error = Stop;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Explored<(S::Value, Self)> {
        let Some(Step::Named(name)) = self.step else { return Err(Stop(None)) };
        Ok((seed.deserialize(BorrowedStrDeserializer::new(name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Parts<'_, '_> {
    type Error = Stop;

    fn unit_variant(self) -> Explored<()> {
        self.explorer.advance(Request::UnitVariant, Met::default, "").map(drop)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Explored<S::Value> {
        self.explorer.enter(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Explored<V::Value> {
        self.explorer.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, names: Names, visitor: V) -> Explored<V::Value> {
        self.explorer.deserialize_struct("", names, visitor)
    }
}
