//! Which tables we may write to, and the protocol that a new one gets.

use super::operation::Operation;
use crate::actions::Protocol;
use crate::kernel::Snapshot;
use crate::schema::{LOCAL_TIME, Mapping, Schema};

const LOCAL_TIME_FEATURE: &str = "timestampNtz";
const NEWEST_WRITER: u32 = 7;

/// We keep the rules of these, or refuse a table that makes use of one.
const KNOWN: &[&str] = &[
    "allowColumnDefaults",
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "columnMapping",
    "deletionVectors",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "inCommitTimestamp",
    "invariants",
    "materializePartitionColumns",
    LOCAL_TIME_FEATURE,
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
];

/// What starts the key of a field's metadata that holds SQL for writers to run, and its feature.
const RULES_OF_FIELDS: [(&str, &str); 4] = [
    ("CURRENT_DEFAULT", "allowColumnDefaults"),
    ("delta.generationExpression", "generatedColumns"),
    ("delta.identity.", "identityColumns"),
    ("delta.invariants", "invariants"),
];

pub(super) fn check(table: &Snapshot, operation: &Operation) -> Result<(), String> {
    let Snapshot { protocol, metadata, schema, .. } = table;
    let lacks = |feature: &str, detail: String| {
        Err(format!(
            "it uses the feature `{feature}`{detail}, which Flume does not write; use a tool that does"
        ))
    };
    if protocol.min_writer_version > NEWEST_WRITER {
        return lacks(&format!("writer version {}", protocol.min_writer_version), String::new());
    }
    if let Some(feature) =
        protocol.writer_features.iter().flatten().find(|it| !KNOWN.contains(&it.as_str()))
    {
        return lacks(feature, String::new());
    }
    if Mapping::of(metadata, protocol) != Mapping::None {
        return lacks("columnMapping", String::new());
    }
    if let Some((column, kind)) = schema.unsupported().next() {
        return lacks(kind, format!(" for `{column}`"));
    }
    if metadata.is_on("delta.appendOnly") && !operation.only_adds() {
        return Err("it is `delta.appendOnly`, so only `.append()` may write to it".to_owned());
    }
    // Its readers take the files that go and come for deleted and inserted rows, which these are not.
    if metadata.is_on("delta.enableChangeDataFeed") && operation.key().is_some() {
        return lacks("changeDataFeed", " to list the rows that a merge changes".to_owned());
    }
    // Rows that stay have met the rules already.
    if matches!(operation, Operation::Delete(_)) {
        return Ok(());
    }
    if let Some(name) =
        metadata.configuration.keys().find_map(|it| it.strip_prefix("delta.constraints."))
    {
        return lacks("checkConstraints", format!(" for `{name}`"));
    }
    for field in schema.fields() {
        let has = |start: &str| field.metadata.keys().any(|key| key.starts_with(start));
        if let Some((_, feature)) = RULES_OF_FIELDS.iter().find(|(start, _)| has(start)) {
            return lacks(feature, format!(" for `{}`", field.name));
        }
    }
    Ok(())
}

/// The oldest protocol for a new table of this schema.
pub(super) fn protocol_for(schema: &Schema) -> Protocol {
    let features = schema.has_type(LOCAL_TIME).then(|| vec![LOCAL_TIME_FEATURE.to_owned()]);
    let (min_reader_version, min_writer_version) =
        if features.is_some() { (3, NEWEST_WRITER) } else { (1, 2) };
    Protocol {
        min_reader_version,
        min_writer_version,
        reader_features: features.clone(),
        writer_features: features,
    }
}

/// A newer protocol would lock out some of the table's readers, so that is for its owner to choose.
pub(super) fn check_new_schema(protocol: &Protocol, schema: &Schema) -> Result<(), String> {
    if schema.has_type(LOCAL_TIME) && !protocol.lists(LOCAL_TIME_FEATURE) {
        return Err(format!(
            "a time with no zone needs the feature `{LOCAL_TIME_FEATURE}`, which the table lacks; \
             give that column `.column_type(..)` \"timestamptz\" if it is in UTC"
        ));
    }
    Ok(())
}
