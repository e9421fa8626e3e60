//! Holds a record's own values to the folders that give them to its table's other records.

use flume_core::record::{Row, TextOptions, Value};

use super::parser::Parser;
use flume_core::record::same_name;
use flume_io::source::fault::Fault;
use flume_io::store::partition::PartitionColumn;

/// A bit for each field that a folder names and that `key` is a name of. `parser` is at its value.
#[inline(never)]
pub(super) fn named_by(key: &str, parser: &Parser<'_>) -> Result<u64, Fault> {
    let mut bits = 0;
    for (index, field) in parser.surroundings.folders.iter().enumerate() {
        if field.names.iter().any(|name| name == key) {
            bits |= 1 << index;
            if field.column.agreement.is_some() {
                let text_options = &parser.surroundings.format.text_options;
                field.column.check(next_value(parser)?, text_options).map_err(Fault::new)?;
            }
        }
    }
    Ok(bits)
}

fn next_value<'r>(at: &Parser<'r>) -> Result<Value<'r>, Fault> {
    let mut parser = Parser::new(at.text, at.offset, at.surroundings);
    if parser.eat(b'"') {
        return parser.string().map(Value::Text);
    }
    parser.skip_value()?;
    Ok(match at.text[at.offset..parser.offset].trim() {
        "null" => Value::Null,
        text => Value::Text(text),
    })
}

/// Fails if `row` has a value of its own that contradicts `folder`.
pub(super) fn check_row(
    row: &Row,
    folder: &PartitionColumn,
    text_options: &TextOptions,
) -> Result<(), Fault> {
    let own = folder.agreement.and_then(|_| row.names().position(|it| same_name(it, &folder.name)));
    own.map_or(Ok(()), |at| folder.check(row.cell(at), text_options).map_err(Fault::new))
}
