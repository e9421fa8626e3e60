//! The description of a type.

use std::any::type_name;

use super::scalar::Scalar;

/// A type, as its `Deserialize` asks for it. A newtype struct has the structure of what it holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    /// Its parts.
    pub structure: Structure,
    /// The Rust type, as `std::any::type_name` gives it.
    pub type_name: &'static str,
    /// Whether its `Deserialize` is the standard library's, chrono's, `rust_decimal`'s, or what serde
    /// derives for this very type, so that it keeps what it is given. Its parts answer for themselves.
    pub is_standard: bool,
}

/// What a type is made of.
#[derive(Clone, Debug, PartialEq)]
pub enum Structure {
    /// One value.
    Scalar(Scalar),
    /// A value that may be missing.
    Option(Box<Description>),
    /// Any number of elements.
    List(Box<Description>),
    /// Keys and values.
    Map(Box<Description>, Box<Description>),
    /// A tuple, a tuple struct or an array.
    Tuple(Vec<Description>),
    /// Named fields, in the order in which a derived visitor takes them as a sequence.
    Struct(Vec<Field>),
    /// One of several variants. An alias is listed as a variant of its own.
    Enum(Vec<Variant>),
    /// A struct with a flattened field, which hides the names of all its fields.
    Flattened,
    /// A `Row`.
    Row,
    /// Whatever the data holds, as for `serde_json::Value` or an untagged enum.
    Any,
    /// A type inside itself, or one that cannot be reached without running the user's code.
    Unknown,
}

/// A field of a struct.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name. If it has aliases and a value that is not standard, this may be one of them.
    pub name: &'static str,
    /// Its name and its aliases.
    pub names: &'static [&'static str],
    /// Whether it has no `deserialize_with`.
    pub is_plain: bool,
    /// Its type, or what its `deserialize_with` asks for.
    pub value: Description,
}

/// A variant of an enum.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Its name.
    pub name: &'static str,
    /// What it holds, unless it is a unit variant.
    pub value: Option<Description>,
}

impl Description {
    /// Whether this describes `T`.
    #[must_use]
    pub fn is<T: ?Sized>(&self) -> bool {
        self.type_name == type_name::<T>()
    }

    /// The fields of a struct.
    #[must_use]
    pub fn fields(&self) -> Option<&[Field]> {
        if let Structure::Struct(fields) = &self.structure { Some(fields) } else { None }
    }

    /// The type of a single value.
    #[must_use]
    pub fn scalar(&self) -> Option<Scalar> {
        if let Structure::Scalar(scalar) = self.structure { Some(scalar) } else { None }
    }

    /// Whether the value may be missing.
    #[must_use]
    pub fn is_option(&self) -> bool {
        matches!(self.structure, Structure::Option(_))
    }

    /// What is inside any `Option`s.
    #[must_use]
    pub fn without_option(&self) -> &Self {
        if let Structure::Option(inner) = &self.structure { inner.without_option() } else { self }
    }

    /// The types directly inside this one.
    #[must_use]
    pub fn parts(&self) -> Vec<&Self> {
        match &self.structure {
            Structure::Option(inner) | Structure::List(inner) => vec![inner],
            Structure::Map(key, value) => vec![key, value],
            Structure::Tuple(elements) => elements.iter().collect(),
            Structure::Struct(fields) => fields.iter().map(|field| &field.value).collect(),
            Structure::Enum(variants) => variants.iter().flat_map(|it| &it.value).collect(),
            Structure::Scalar(_)
            | Structure::Flattened
            | Structure::Row
            | Structure::Any
            | Structure::Unknown => Vec::new(),
        }
    }

    /// For each cell that the type fills when it is laid flat, the fields that lead to it. Anything
    /// but a struct or a tuple fills one. `None` for a type that holds itself.
    #[must_use]
    pub fn column_paths(&self) -> Option<Vec<Vec<&'static str>>> {
        let mut paths = Vec::new();
        match &self.without_option().structure {
            Structure::Struct(fields) => {
                for field in fields {
                    let inner = field.value.column_paths()?.into_iter();
                    paths.extend(inner.map(|path| [vec![field.name], path].concat()));
                }
            }
            Structure::Tuple(elements) => {
                for element in elements {
                    // An element that could not be reached has no name, and is taken to be one cell.
                    let is_unreached = element.type_name.is_empty();
                    paths.extend(if is_unreached {
                        vec![vec![]]
                    } else {
                        element.column_paths()?
                    });
                }
            }
            Structure::Unknown => return None,
            _ => paths.push(Vec::new()),
        }
        Some(paths)
    }

    /// How many cells the type fills when it is laid flat.
    #[must_use]
    pub fn width(&self) -> Option<usize> {
        self.column_paths().map(|paths| paths.len())
    }

    /// Whether a value of it can be made up without running any of the user's code.
    pub(super) fn has_blank(&self) -> bool {
        self.is_standard
            && match &self.structure {
                Structure::Scalar(_) | Structure::Option(_) => true,
                Structure::List(_) | Structure::Map(..) => true,
                Structure::Tuple(_) | Structure::Struct(_) => {
                    self.parts().into_iter().all(Self::has_blank)
                }
                Structure::Enum(variants) => {
                    variants.first().is_some_and(|first| first.value.iter().all(Self::has_blank))
                }
                Structure::Flattened | Structure::Row | Structure::Any | Structure::Unknown => {
                    false
                }
            }
    }
}
