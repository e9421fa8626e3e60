//! Picks the rows of a batch that a filter may want, on the columns, before any record is built.

use parquet::errors::Result;

use super::column::{Column, Shape};
use super::values::Values;
use flume_io::filter::{ColumnFilter, ColumnTest, Tree};

/// A filter, with what it has learned of one row group.
pub(super) enum Picker {
    /// `all` is whether a row must pass every part, or only one.
    Combined { all: bool, parts: Vec<Picker>, scratch: Vec<bool> },
    /// `entries` says which entries of the column's dictionary pass.
    Test { test: ColumnTest, entries: Vec<bool> },
}

impl Picker {
    pub(super) fn new(filter: &ColumnFilter) -> Self {
        match filter {
            Tree::Test(test) => Self::Test { test: test.clone(), entries: Vec::new() },
            Tree::All(parts) | Tree::Any(parts) => Self::Combined {
                all: matches!(filter, Tree::All(_)),
                parts: parts.iter().map(Self::new).collect(),
                scratch: Vec::new(),
            },
        }
    }

    /// Sets each of `passes`, which stand for the rows from `start` on. A column is not decoded if
    /// those before it have settled every row.
    pub(super) fn mark(
        &mut self,
        columns: &mut [Column],
        start: u64,
        passes: &mut [bool],
    ) -> Result<()> {
        match self {
            Self::Combined { all, parts, scratch } => {
                passes.fill(*all);
                scratch.resize(passes.len(), false);
                for part in parts {
                    if !passes.contains(all) {
                        break;
                    }
                    part.mark(columns, start, scratch)?;
                    let each = passes.iter_mut().zip(&*scratch);
                    match all {
                        true => each.for_each(|(pass, &part)| *pass &= part),
                        false => each.for_each(|(pass, &part)| *pass |= part),
                    }
                }
            }
            Self::Test { test, entries } => {
                let column = &mut columns[test.column];
                column.read(start, passes.len())?;
                let Shape::Leaf(leaf) = &mut column.shape else {
                    unreachable!("only leaves are tested")
                };
                let chunk = leaf.decoder();
                if chunk.codes.is_empty() {
                    mark_values(test, &column.values, passes);
                } else {
                    if entries.is_empty() {
                        entries.resize(chunk.dictionary.len(), false);
                        mark_values(test, &chunk.dictionary, entries);
                    }
                    passes
                        .iter_mut()
                        .zip(&chunk.codes)
                        .for_each(|(pass, &code)| *pass = entries[code as usize]);
                }
                for (pass, &is_null) in passes.iter_mut().zip(&column.nulls) {
                    *pass = *pass & !is_null | is_null & test.keeps_nulls;
                }
            }
        }
        Ok(())
    }
}

fn mark_values(test: &ColumnTest, values: &Values, passes: &mut [bool]) {
    match values {
        Values { signed, .. } if !signed.is_empty() => test.mark(signed, passes),
        Values { unsigned, .. } if !unsigned.is_empty() => test.mark(unsigned, passes),
        Values { floats, .. } if !floats.is_empty() => test.mark(floats, passes),
        Values { wide, .. } if !wide.is_empty() => test.mark(wide, passes),
        Values { strings, .. } => passes
            .iter_mut()
            .zip(strings.iter())
            .for_each(|(pass, text)| *pass = test.keeps_text(text)),
    }
}

/// Lists the positions that pass.
pub(super) fn positions(passes: &[bool], picked: &mut Vec<u32>) {
    const STRIDE: usize = 8;
    picked.resize(passes.len(), 0);
    let mut count = 0;
    let mut add = |first: usize, passes: &[bool]| {
        for (at, &pass) in passes.iter().enumerate() {
            picked[count] = (first + at) as u32;
            count += usize::from(pass);
        }
    };
    let (strides, rest) = passes.as_chunks::<STRIDE>();
    for (index, stride) in strides.iter().enumerate() {
        if *stride != [false; STRIDE] {
            add(index * STRIDE, stride);
        }
    }
    add(passes.len() - rest.len(), rest);
    picked.truncate(count);
}
