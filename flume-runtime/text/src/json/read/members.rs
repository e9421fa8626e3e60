//! Gives serde the members of an array or an object, and after those the fields that it lacks.

use flume_core::record::{self, TextCell};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess};

use super::folders::named_by;
use super::key::Key;
use super::parser::Parser;
use crate::number;
use flume_io::source::fault::Fault;
use flume_io::store::partition::PartitionColumn;

/// The members of an array or an object.
pub(super) struct Members<'a, 'de> {
    parser: &'a mut Parser<'de>,
    /// The offset of the first member.
    start: usize,
    is_first: bool,
    key: &'de str,
    /// The names of the struct that is being read, if it is one.
    fields: &'static [&'static str],
    /// Whether a key that the struct passed over may have been meant for one of them.
    has_alike: bool,
    /// A bit for each field that a folder names and that the object has not had so far.
    unseen: u64,
    /// Where the value of the last key is, unless it comes next.
    elsewhere: Option<Elsewhere<'de>>,
    /// How many fields have been given from keys in another case.
    recased: usize,
}

#[derive(Clone, Copy)]
enum Elsewhere<'de> {
    Folder(&'de PartitionColumn),
    Offset(usize),
}

impl<'a, 'de> Members<'a, 'de> {
    #[inline(always)]
    pub(super) fn new(
        parser: &'a mut Parser<'de>,
        fields: &'static [&'static str],
        unseen: u64,
    ) -> Self {
        let (start, is_first, has_alike) = (parser.offset, true, false);
        Self {
            parser,
            start,
            is_first,
            key: "",
            fields,
            has_alike,
            unseen,
            elsewhere: None,
            recased: 0,
        }
    }
}

/// The field after the first `given` that the object at `start` has in another case.
#[cold]
fn recased_field(
    mut start: Parser<'_>,
    fields: &'static [&'static str],
    given: usize,
) -> Result<Option<(&'static str, usize)>, Fault> {
    let (mut keys, mut is_first) = (Vec::new(), true);
    while start.has_member(&mut is_first, b'}')? {
        keys.push((start.key()?, start.offset));
        start.skip_value()?;
    }
    let found = start.surroundings.format.names.in_other_case(fields, &keys)?;
    Ok(found.get(given).copied())
}

impl Parser<'_> {
    /// Reads a `u64` or an `i64` with no call to serde, whose own code is not inlined.
    #[inline(always)]
    fn usual_integer<T>(&mut self) -> Option<T> {
        if record::is::<T, u64>() {
            Some(record::make(self.usual_number(number::digits)?))
        } else if record::is::<T, i64>() {
            Some(record::make(self.usual_number(number::signed)?))
        } else {
            None
        }
    }
}

impl<'de> SeqAccess<'de> for Members<'_, 'de> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let has_member = self.parser.has_member(&mut self.is_first, b']')?;
        has_member.then(|| seed.deserialize(&mut *self.parser)).transpose()
    }
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let folders = &self.parser.surroundings.folders;
        if self.parser.has_member(&mut self.is_first, b'}')? {
            self.key = self.parser.key()?;
            if self.unseen != 0 {
                self.unseen &= !named_by(self.key, self.parser)?;
            }
        } else if self.has_alike
            && let Some((field, offset)) =
                recased_field(self.parser.at(self.start), self.fields, self.recased)?
        {
            (self.key, self.elsewhere) = (field, Some(Elsewhere::Offset(offset)));
            self.recased += 1;
            self.unseen &= !named_by(field, &self.parser.at(offset))?;
        } else if self.unseen != 0 {
            let field = &folders[self.unseen.trailing_zeros() as usize];
            self.unseen &= self.unseen - 1;
            (self.key, self.elsewhere) = (&field.names[0], Some(Elsewhere::Folder(field.column)));
        } else {
            return Ok(None);
        }
        seed.deserialize(Key(self.key)).map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        if record::same_type::<S::Value, IgnoredAny>() {
            self.has_alike |=
                self.parser.surroundings.format.names.resembles(self.key, self.fields);
        }
        if record::is_plain_seed::<S>()
            && self.elsewhere.is_none()
            && let Some(value) = self.parser.usual_integer()
        {
            return Ok(value);
        }
        match self.elsewhere {
            None if const { size_of::<S::Value>() == size_of::<&str>() }
                && record::is_plain_seed::<S>()
                && record::same_type::<S::Value, &str>()
                && self.parser.eat(b'"') =>
            {
                self.parser
                    .string()
                    .and_then(|text| seed.deserialize(BorrowedStrDeserializer::new(text)))
            }
            None if record::is::<S::Value, String>()
                && self.parser.is_unread(self.key)
                && self.parser.eat(b'"') =>
            {
                self.parser.string().map(|_| record::make(String::new()))
            }
            None => seed.deserialize(&mut *self.parser),
            Some(place) => value_elsewhere(place, self.parser.at(0), seed),
        }
        .map_err(|fault| fault.in_field(self.key))
    }

    // Serde's own versions of these two are not inlined into a struct of many fields.
    #[inline(always)]
    fn next_key<K: serde::Deserialize<'de>>(&mut self) -> Result<Option<K>, Fault> {
        self.next_key_seed(std::marker::PhantomData)
    }

    #[inline(always)]
    fn next_value<V: serde::Deserialize<'de>>(&mut self) -> Result<V, Fault> {
        self.next_value_seed(std::marker::PhantomData)
    }
}

#[cold]
fn value_elsewhere<'de, S: DeserializeSeed<'de>>(
    place: Elsewhere<'de>,
    parser: Parser<'de>,
    seed: S,
) -> Result<S::Value, Fault> {
    let folder = match place {
        Elsewhere::Offset(offset) => return seed.deserialize(&mut parser.at(offset)),
        Elsewhere::Folder(folder) => folder,
    };
    let text_options = parser.text_options();
    let text = folder.value.as_deref().unwrap_or_default();
    let value = seed.deserialize(TextCell::<Fault>::spelled(text, text.is_empty(), text_options));
    value.map_err(|fault| Fault::new(format_args!("its folder says {text:?}: {fault}")))
}
