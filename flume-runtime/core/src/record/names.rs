//! What only a type's name gives away. Only this module and `paths` read one.
//!
//! The compiler does not promise how it spells a name, so each answer here has a test, and a name
//! that is not recognized leads to the slower, general path.

use std::any::type_name;

/// The name of the newtype struct that a `Row` shows serde.
pub(crate) const ROW_NAME: &str = "$flume::Row";

const OPTION: &str = "core::option::Option<";

/// The name of `T`, for a message or as a key.
#[must_use]
pub fn name_of<T: ?Sized>() -> &'static str {
    type_name::<T>().trim_start_matches('&')
}

/// Whether `T` is an `Option`.
#[inline(always)]
#[must_use]
pub fn is_option<T: ?Sized>() -> bool {
    type_name::<T>().starts_with(OPTION)
}

/// Whether `T` is any crate's decimal. Those ask for any value, or under some features for a float,
/// and lose digits through one.
#[inline(always)]
#[must_use]
pub fn is_decimal<T: ?Sized>() -> bool {
    type_name::<T>().ends_with("Decimal")
}

/// Whether `T` is what serde keeps a value in until it knows which field or variant takes it.
pub(super) fn is_buffered_value<T: ?Sized>() -> bool {
    type_name::<T>().starts_with("serde") && type_name::<T>().contains("::content::Content")
}

/// Whether `T` is `serde_json`'s `RawValue` or a pointer to one, which only a feature of it defines.
#[inline(always)]
pub(super) fn is_raw_json<T: ?Sized>() -> bool {
    type_name::<T>().ends_with("::RawValue") || type_name::<T>().ends_with("::RawValue>")
}

/// Whether a number that this type shows serde is a float of its own, as in `OrderedFloat<f64>`, or
/// the choice of a `serialize_with` function.
pub(super) fn chooses_its_number(name: &str) -> bool {
    name.ends_with("<f64>")
        || name.contains("::__SerializeWith")
        || name.starts_with("serde_with::")
}

/// Whether this type is a `Decimal`, or has one among its parameters.
pub(super) fn mentions_decimal(name: &str) -> bool {
    name.contains("rust_decimal::")
}

/// Whether `T` is a hash map or set, or an iterator over one, whose order means nothing.
#[must_use]
pub fn is_unordered<T: ?Sized>() -> bool {
    ["std::collections::hash::", "hashbrown::"].iter().any(|path| name_of::<T>().starts_with(path))
}

/// How many cells `T` fills, if it is made of tuples and `Option`s. Any other type counts as one.
#[must_use]
pub fn tuple_width<T: ?Sized>() -> usize {
    // The commas that count are those outside the brackets of any type but `Option`.
    let (mut width, mut hidden, mut rest) = (1, 0_usize, type_name::<T>());
    while let Some(at) = rest.find(['<', '>', '[', ']', ',']) {
        let (before, after) = rest.split_at(at + 1);
        match before.as_bytes()[at] {
            b'<' if hidden == 0 && before.ends_with(OPTION) => {}
            b'<' | b'[' => hidden += 1,
            b',' => width += usize::from(hidden == 0 && !after.starts_with(')')),
            _ => hidden = hidden.saturating_sub(1),
        }
        rest = after;
    }
    width
}

/// Whether this type comes from a library whose types are known to read back what they write.
pub(crate) fn is_trusted(name: &str) -> bool {
    let name = without_pointer(name);
    let is_from = |libraries: &[&str]| libraries.iter().any(|library| name.starts_with(library));
    is_from(&["serde_json::", "chrono::", "uuid::", "bytes::"])
        || is_from(&["core::", "alloc::", "std::"]) && !name.contains('<')
        || name == "str"
}

/// Whether this type holds one of our sketches, which may arrange their bytes anew when read.
pub(crate) fn holds_sketch(name: &str) -> bool {
    name.contains("flume_core::agg::sketch::")
}

/// The name of what the `Option` called `name` holds.
pub(super) fn inside_option(name: &str) -> Option<&str> {
    name.strip_prefix(OPTION)?.strip_suffix('>')
}

/// The name of what a `Box`, an `Rc` or an `Arc` holds, or else `name` itself.
pub(super) fn without_pointer(name: &str) -> &str {
    let inside = |pointer| name.strip_prefix(pointer)?.strip_suffix('>');
    ["alloc::boxed::Box<", "alloc::rc::Rc<", "alloc::sync::Arc<"]
        .into_iter()
        .find_map(inside)
        .unwrap_or(name)
}

/// Whether the visitor `V` is one of chrono's or `rust_decimal`'s own. A user's visitor of a date has
/// its own idea of the spelling.
#[inline(always)]
pub(super) fn is_library_visitor<V>() -> bool {
    type_name::<V>().starts_with("chrono::") || type_name::<V>().starts_with("rust_decimal::")
}

/// The short name and the type arguments of a generic type of the standard library. A slice is `[]`.
pub(super) fn standard_generic(name: &str) -> Option<(&str, Vec<&str>)> {
    if let Some(entry) = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return (!entry.contains(';')).then(|| ("[]", vec![entry]));
    }
    let (path, arguments) = name.strip_suffix('>')?.split_once('<')?;
    let mut depth = 0;
    let arguments = arguments.split(|c| {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
        c == ',' && depth == 0
    });
    let types = arguments.filter(|argument| !argument.starts_with('\'')).collect();
    let is_standard = ["core::", "alloc::", "std::"].iter().any(|it| path.starts_with(it));
    is_standard.then_some((path.rsplit(':').next()?, types))
}

/// Whether this is a tuple, an array or a collection of the standard library.
pub(super) fn is_standard_collection(name: &str) -> bool {
    ["(", "[", "alloc::vec::", "alloc::collections::", "std::collections::"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// Whether serde's derive wrote this visitor inside an `impl Deserialize`. Under
/// `#[serde(remote = "Self")]` it writes one in an inherent impl, which the user's code wraps.
pub(super) fn is_derived_visitor(name: &str) -> bool {
    name.split_once(">::deserialize::__Visitor").is_some_and(|(outer, _)| {
        outer.rsplit_once("<impl ").is_some_and(|(_, header)| {
            header.split_once(" for ").is_some_and(|(name, _)| name.contains("::Deserialize"))
        })
    })
}

/// Whether this is the type that serde's derive wraps a `deserialize_with` function in.
pub(super) fn is_with_wrapper(name: &str) -> bool {
    name.contains("::__DeserializeWith")
}

/// Whether a struct's visitor takes its keys as an enum of its fields, rather than as strings.
pub(super) fn is_field_enum(name: &str) -> bool {
    name.contains("Field")
}
