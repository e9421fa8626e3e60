//! Which parts of a type the codec may write compactly, as its description shows.

use crate::record::{Description, Scalar, Structure, is_from_library};

/// A tree that follows a type, down to the last struct that may be written by position and the last
/// date or decimal that may be binary.
pub(super) struct Layout {
    is_struct: bool,
    is_tuple: bool,
    /// A date or a decimal that no parser of the user's will want as text.
    pub(super) is_known: bool,
    /// The value is not part of a block, so a `Row` has to carry its columns.
    pub(super) is_standalone: bool,
    parts: Vec<Part>,
}

/// A field, an element or a variant.
struct Part {
    name: &'static str,
    /// The length of the type's name, which tells a field with only a `serialize_with` from a plain
    /// one. A field with a `deserialize_with` has none, as every such record is checked anyway.
    type_name_length: Option<usize>,
    layout: Layout,
}

impl Layout {
    pub(super) const NAMED: &'static Self = &Self::without_parts(false);
    pub(super) const STANDALONE: &'static Self = &Self::without_parts(true);
    /// For a value that is sure to be a number, text, a date or a decimal.
    pub(super) const SCALAR: &'static Self = &Self {
        is_struct: false,
        is_tuple: false,
        is_known: true,
        is_standalone: false,
        parts: Vec::new(),
    };

    const fn without_parts(is_standalone: bool) -> Self {
        Self {
            is_struct: false,
            is_tuple: false,
            is_known: false,
            is_standalone,
            parts: Vec::new(),
        }
    }

    /// Only serde's own derive is sure to take a struct's fields as a sequence.
    pub(super) fn of(description: &Description) -> Self {
        let part = |name, value| Part { name, type_name_length: None, layout: Self::of(value) };
        let parts: Vec<_> = match &description.structure {
            _ if !description.is_standard => Vec::new(),
            Structure::Scalar(
                Scalar::Date
                | Scalar::Time
                | Scalar::DateTime
                | Scalar::DateTimeUtc
                | Scalar::Decimal,
            ) => return Self { is_known: true, ..Self::without_parts(false) },
            Structure::Option(inner) => return Self::of(inner),
            Structure::List(value) | Structure::Map(_, value) => vec![part("", value)],
            Structure::Tuple(elements) => elements.iter().map(|value| part("", value)).collect(),
            Structure::Struct(fields) => (fields.iter())
                .map(|field| Part {
                    type_name_length: field.is_plain.then_some(field.value.type_name.len()),
                    ..part(field.name, &field.value)
                })
                .collect(),
            Structure::Enum(variants) => (variants.iter())
                .map(|variant| Part {
                    name: variant.name,
                    type_name_length: None,
                    layout: variant.value.as_ref().map_or(Self::without_parts(false), Self::of),
                })
                .collect(),
            _ => Vec::new(),
        };
        let is_struct = description.fields().is_some() && !parts.is_empty();
        // A tuple struct or variant must be told from one that has left a field out.
        let is_tuple = matches!(description.structure, Structure::Tuple(_))
            && !is_from_library(description.type_name)
            && !parts.is_empty();
        if is_struct || is_tuple || parts.iter().any(|part| part.layout.is_compact()) {
            Self { is_struct, is_tuple, is_known: false, is_standalone: false, parts }
        } else {
            Self::without_parts(false)
        }
    }

    #[inline]
    pub(super) fn is_compact(&self) -> bool {
        self.is_known || !self.parts.is_empty()
    }

    #[inline(always)]
    pub(super) fn is_struct_of(&self, fields: usize) -> bool {
        self.is_struct && self.parts.len() == fields
    }

    #[inline(always)]
    pub(super) fn is_tuple_of(&self, fields: usize) -> bool {
        self.is_tuple && self.parts.len() == fields
    }

    /// The layout of a part that this one says nothing of.
    #[inline(always)]
    pub(super) fn nameless(&'static self) -> &'static Self {
        if self.is_compact() { Self::NAMED } else { self }
    }

    #[inline(always)]
    pub(super) fn part(&'static self, index: usize) -> &'static Self {
        self.parts.get(index).map_or(self.nameless(), |part| &part.layout)
    }

    /// The part called `name`, which is at `index` unless some before it are skipped or aliased.
    #[inline]
    pub(super) fn named_part(&'static self, index: usize, name: &str) -> &'static Self {
        let mut later = self.parts.get(index..).unwrap_or_default().iter();
        later.find(|part| part.name == name).map_or(self.nameless(), |part| &part.layout)
    }

    /// The field at `index`, if it has this name and type.
    #[inline(always)]
    pub(super) fn field(&self, index: usize, name: &str, type_name: &str) -> Option<&Self> {
        let part = self.parts.get(index)?;
        let has_type = part.type_name_length.is_none_or(|length| length == type_name.len());
        (part.name == name && has_type).then_some(&part.layout)
    }
}
