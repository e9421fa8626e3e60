//! Makes up a value of any type that takes one of a few plain inputs.

use std::iter::repeat_n;

use flume_core::record::Scalar;
use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, Visitor};

const NUMBERS: [&str; 2] = ["1", "2"];
const DATES: [&str; 2] = ["2001-01-01", "2002-02-02"];
const TIMES: [&str; 2] = ["01:01:01", "02:02:02"];
const MOMENTS: [&str; 2] = ["2001-01-01T01:01:01", "2002-02-02T02:02:02"];
const INSTANTS: [&str; 2] = ["2001-01-01T01:01:01Z", "2002-02-02T02:02:02Z"];

/// The text of each placeholder of [`flume_core::record::blank`].
const BLANKS: [(Scalar, &str); 6] = [
    (Scalar::Text, ""),
    (Scalar::Decimal, "0"),
    (Scalar::Date, "1970-01-01"),
    (Scalar::Time, "00:00:00"),
    (Scalar::DateTime, "1970-01-01T00:00:00"),
    (Scalar::DateTimeUtc, "1970-01-01T00:00:00Z"),
];

/// What is offered in turn to a parser that we know nothing about.
const GUESSES: [&str; 9] = [
    NUMBERS[0],
    DATES[0],
    INSTANTS[0],
    MOMENTS[0],
    "2001-01-01 01:01:01",
    "01/01/2001",
    TIMES[0],
    "00000000-0000-4000-8000-000000000000",
    "192.0.2.1",
];

/// Ends the descent into a type that holds itself.
const MAX_DEPTH: u8 = 8;
/// How far inside a column a single field can be marked.
const MAX_ROUTE: usize = 4;

/// A deserializer of one made-up value.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    /// Which of two different values a scalar gets. Unmarked, an `Option` is `None`.
    mark: Option<bool>,
    /// The positions that lead to the one part that is marked, if it is not the whole value.
    route: [Option<usize>; MAX_ROUTE],
    is_blank: bool,
    guess: usize,
    depth: u8,
}

impl Sample {
    pub(super) fn marked(mark: bool, positions: &[usize]) -> Option<Self> {
        let route = std::array::from_fn(|step| positions.get(step).copied());
        (positions.len() <= MAX_ROUTE).then(|| Self { mark: Some(mark), route, ..Self::default() })
    }

    pub(super) fn blank(self) -> Self {
        Self { is_blank: true, ..self }
    }

    fn elements(self, len: usize) -> impl Iterator<Item = Self> {
        (0..len).map(move |position| self.element(position))
    }

    fn element(mut self, position: usize) -> Self {
        if let Some(marked) = self.route[0].take() {
            self.route.rotate_left(1);
            self.mark = self.mark.filter(|_| marked == position);
        }
        self
    }

    fn number(self) -> u8 {
        if self.is_blank { 0 } else { 1 + u8::from(self.is_second()) }
    }

    /// What to try if this one was refused.
    pub(super) fn next_guess(self) -> Option<Self> {
        (self.guess + 1 < GUESSES.len()).then_some(Self { guess: self.guess + 1, ..self })
    }

    fn is_second(self) -> bool {
        self.mark == Some(true)
    }

    fn text<T>(self) -> &'static str {
        self.text_for(Scalar::of::<T>())
    }

    fn text_for(self, scalar: Option<Scalar>) -> &'static str {
        let blank = BLANKS.iter().find(|(of, _)| self.is_blank && Some(*of) == scalar);
        let pair = match scalar {
            _ if let Some((_, blank)) = blank => return blank,
            Some(Scalar::Date) => DATES,
            Some(Scalar::Time) => TIMES,
            Some(Scalar::DateTime) => MOMENTS,
            Some(Scalar::DateTimeUtc | Scalar::DateTimeOffset) => INSTANTS,
            _ if self.guess > 0 => return GUESSES[self.guess],
            _ => NUMBERS,
        };
        pair[usize::from(self.is_second())]
    }

    fn inner(self) -> Result<Self, Error> {
        let inner = Self { depth: self.depth + 1, ..self };
        (self.depth < MAX_DEPTH).then_some(inner).ok_or_else(|| de::Error::custom("too deep"))
    }
}

macro_rules! visit {
    ($($($method:ident)+: |$this:pat_param, $visitor:ident| $value:expr;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value, Error> {
            let $this = self;
            $value
        }
    )+)*};
}

impl<'de> Deserializer<'de> for Sample {
    type Error = Error;

    visit! {
        deserialize_any deserialize_char deserialize_str deserialize_string deserialize_identifier:
            |this, visitor| visitor.visit_borrowed_str(this.text::<V::Value>());
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128:
            |this, visitor| visitor.visit_i64(this.number().into());
        deserialize_f32 deserialize_f64:
            |this, visitor| visitor.visit_f64(this.number().into());
        deserialize_bool: |this, visitor| visitor.visit_bool(this.is_second());
        deserialize_bytes deserialize_byte_buf: |_, visitor| visitor.visit_borrowed_bytes(&[0; 16]);
        deserialize_unit deserialize_ignored_any: |_, visitor| visitor.visit_unit();
        deserialize_seq: |this, visitor| this.deserialize_tuple(0, visitor);
        deserialize_map:
            |this, visitor| visitor.visit_map(MapDeserializer::new(repeat_n((this, this), 0)));
        deserialize_option: |this, visitor| match this.mark {
            Some(_) => visitor.visit_some(this.inner()?),
            None => visitor.visit_none(),
        };
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self.inner()?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new(self.inner()?.elements(len)))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let inner = self.inner()?;
        let variant = variants.get(self.guess).or(variants.first()).map(|&name| (name, inner));
        visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(variant.into_iter())))
    }
}

impl IntoDeserializer<'_, Error> for Sample {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
