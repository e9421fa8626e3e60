//! The names of a struct's fields, which head a file that gets no record.

use std::collections::BTreeSet;
use std::sync::Mutex;

use flume_core::lock;
use flume_core::record::describe;
use serde::Deserialize;

type Names = &'static [&'static str];

/// One name for each field of `T`, if it is a struct.
#[must_use]
pub fn field_names<'de, T: Deserialize<'de>>() -> Option<Names> {
    Some(intern(describe::<T>().fields()?.iter().map(|field| field.name).collect()))
}

fn intern(names: Vec<&'static str>) -> Names {
    static KNOWN: Mutex<BTreeSet<Names>> = Mutex::new(BTreeSet::new());
    let mut known = lock(&KNOWN);
    known.get(names.as_slice()).copied().unwrap_or_else(|| {
        let names = &*names.leak();
        known.insert(names);
        names
    })
}
