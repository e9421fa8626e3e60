//! Whose a type is and what it wraps, as far as its name tells.

/// Crates whose own types hide nothing from serde, or only what they mean to.
const LIBRARIES: [&str; 16] = [
    "core",
    "alloc",
    "std",
    "bytes",
    "chrono",
    "foldhash",
    "rust_decimal",
    "serde_json",
    "uuid",
    "flume_core",
    "flume_io",
    "flume_text",
    "flume_parquet",
    "flume_cloud",
    "flume_runtime",
    "flume_shuffle",
];

/// The standard library's types that serialize as what they hold.
const WRAPPERS: [&str; 11] = [
    "Box",
    "Rc",
    "Arc",
    "Cow",
    "Reverse",
    "Wrapping",
    "Saturating",
    "Cell",
    "RefCell",
    "Mutex",
    "RwLock",
];

/// Types of which a copy in another process, or a second one made there, is not the same thing.
const PROCESS_STATE: [&str; 7] = [
    "core::sync::atomic::",
    "core::cell::Cell",
    "core::cell::RefCell",
    "std::sync::mpsc::",
    "std::sync::poison::",
    "std::sync::barrier::",
    "std::time::Instant",
];

fn is_in_path(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == ':'
}

fn is_library_path(path: &str) -> bool {
    path.split_once("::").is_none_or(|(library, _)| LIBRARIES.contains(&library))
}

/// Whether every type in this name is a library's that hides nothing from serde.
pub(crate) fn is_all_from_libraries(name: &str) -> bool {
    name.split(|letter| !is_in_path(letter)).all(is_library_path)
}

/// Whether the outermost type in this name is such a library's, a tuple or a slice.
pub(crate) fn is_from_library(name: &str) -> bool {
    !name.starts_with("dyn ")
        && name.split(|letter| !is_in_path(letter)).next().is_none_or(is_library_path)
}

/// Whether this type holds one of our sources or sinks.
pub(crate) fn holds_source_or_sink(name: &str) -> bool {
    ["flume_io::", "flume_text::", "flume_parquet::"].iter().any(|path| name.contains(path))
}

/// The name of what is inside any references, and wrappers that serde does not show.
pub(crate) fn without_wrappers(name: &str) -> &str {
    if let Some(inner) = name.strip_prefix('&') {
        return without_wrappers(inner.trim_start_matches("mut "));
    }
    match name.strip_suffix('>').and_then(|name| name.split_once('<')) {
        Some((path, inner)) if is_library_path(path) && WRAPPERS.contains(&short_name(path)) => {
            without_wrappers(inner.trim_start_matches("'_, "))
        }
        _ => name,
    }
}

/// The name without its path or its parameters, as a derive spells it.
pub(crate) fn short_name(name: &str) -> &str {
    let mut depth = 0_i32;
    let is_outside = |letter| {
        depth += i32::from(letter == '>') - i32::from(letter == '<');
        depth == 0 && letter != '<'
    };
    let path = name.rfind(is_outside).and_then(|last| name.get(..=last)).unwrap_or(name);
    path.rsplit("::").next().unwrap_or(path)
}

/// The first type in this name that is tied to its process: an atomic, a lock, a cell, a channel,
/// an `Instant`, or a `RandomState` that is not merely the hasher of a map.
#[must_use]
pub fn process_state_in(name: &str) -> Option<&str> {
    let mut around = Vec::new();
    for piece in name.split_inclusive(|letter| !is_in_path(letter)) {
        let path = piece.trim_end_matches(|letter| !is_in_path(letter));
        let is_in_table =
            around.last().is_some_and(|it: &&str| it.ends_with("Map") || it.ends_with("Set"));
        if PROCESS_STATE.iter().any(|start| path.starts_with(start))
            || path.ends_with("::RandomState") && !is_in_table
            || path.starts_with("lock_api::")
            || path.starts_with("dashmap::")
        {
            return Some(short_name(path));
        }
        if piece.ends_with('<') {
            around.push(path);
        } else if piece.ends_with('>') {
            around.pop();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::any::type_name;
    use std::borrow::Cow;
    use std::cell::RefCell;
    use std::cmp::Reverse;
    use std::collections::HashMap;
    use std::hash::RandomState;
    use std::sync::atomic::AtomicU64;
    use std::sync::{Arc, Mutex, OnceLock, RwLock, mpsc};
    use std::time::Instant;

    use super::*;

    #[test]
    fn wrappers_and_parameters_come_off() {
        type Wrapped = &'static Arc<Mutex<Reverse<Cow<'static, fastrand::Rng>>>>;
        assert_eq!(without_wrappers(type_name::<Wrapped>()), "fastrand::Rng");
        assert_eq!(short_name(type_name::<HashMap<u8, Vec<u8>>>()), "HashMap");
        let list = type_name::<Vec<fastrand::Rng>>();
        assert!(is_from_library(list) && !is_all_from_libraries(list));
        assert!(is_from_library("(a::B, u8)") && !is_from_library("a::B<u8>"));
    }

    #[test]
    fn what_is_tied_to_its_process_is_found() {
        let tied = [
            type_name::<&Arc<AtomicU64>>(),
            type_name::<Vec<Mutex<u8>>>(),
            type_name::<RwLock<u8>>(),
            type_name::<(u8, RefCell<u8>)>(),
            type_name::<Option<RandomState>>(),
            type_name::<mpsc::Sender<u8>>(),
            type_name::<Instant>(),
        ];
        assert!(tied.iter().all(|name| process_state_in(name).is_some()), "{tied:?}");
        let free = [type_name::<OnceLock<u8>>(), "std::HashMap<u8, a::B<u8>, ahash::RandomState>"];
        assert!(free.iter().all(|name| process_state_in(name).is_none()));
    }
}
