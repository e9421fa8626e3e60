//! Holds new files to the columns that a table declares `NOT NULL`.

use flume_core::record::{Value, field_path};
use flume_core::{Error, ErrorKind, Result};
use flume_parquet::table::{Declared, DeclaredShape, TableFile};

fn is_constrained(column: &Declared) -> bool {
    !column.is_nullable || column.parts().iter().any(is_constrained)
}

/// The path of the first part of `value` that is null and may not be.
fn violation(column: &Declared, value: Value<'_>) -> Option<String> {
    let inner = match (&column.shape, value) {
        _ if value.is_null() => return (!column.is_nullable).then(|| column.name.clone()),
        (DeclaredShape::List(entry), Value::List(mut values)) => {
            values.find_map(|it| violation(entry, it))
        }
        (DeclaredShape::Map(pair), Value::Map(values)) => {
            values.pairs().find_map(|(_, it)| violation(&pair[1], it))
        }
        (DeclaredShape::Struct(fields), Value::Map(values)) => {
            values.pairs().zip(fields).find_map(|((_, value), field)| violation(field, value))
        }
        _ => None,
    };
    inner.map(|inner| field_path(&column.name, &inner))
}

/// Only the columns that its footer does not vouch for are read.
pub(super) fn check(file: &TableFile, columns: &[Declared]) -> Result<()> {
    let mut doubtful = Vec::from_iter(columns.iter().filter(|column| is_constrained(column)));
    if doubtful.is_empty() {
        return Ok(());
    }
    // Empty text in a file is null in its partition.
    let is_null_partition =
        |name| file.input().partition.iter().any(|it| it.name == name && it.value.is_none());
    file.each_statistic(|path, _, nulls, _| {
        doubtful
            .retain(|it| [&*it.name] != path || nulls != Some(0) || is_null_partition(&*it.name));
    })?;
    for group in (0..file.row_groups()).filter(|_| !doubtful.is_empty()) {
        file.read(group, &doubtful, |batch| {
            let found = doubtful.iter().enumerate().find_map(|(at, column)| {
                (0..batch.len)
                    .find_map(|slot| batch.with_value(at, slot, |it| violation(column, it)))
            });
            found.map_or(Ok(()), |path| {
                let message = format_args!(
                    "a new row has no value for `{path}`, which the table declares NOT NULL"
                );
                Err(Error::new(ErrorKind::Data, message))
            })
        })?;
    }
    Ok(())
}
