//! What a write does to the rows that the table has.

use flume_io::sink::named_partitions::NamedPartitions;

#[derive(Clone)]
pub(super) enum Operation {
    /// No mode was given, so the table may have no rows.
    Create,
    Append,
    Overwrite,
    ReplacePartitions,
    ReplaceWhere(NamedPartitions),
    /// These two have the columns of their key.
    Upsert(Vec<String>),
    Delete(Vec<String>),
}

impl Operation {
    pub(super) fn only_adds(&self) -> bool {
        matches!(self, Self::Create | Self::Append)
    }

    pub(super) fn key(&self) -> Option<&[String]> {
        if let Self::Upsert(key) | Self::Delete(key) = self { Some(key) } else { None }
    }

    /// Its name and mode, as a table's history shows them.
    pub(super) fn in_history(&self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Create => ("WRITE", Some("ErrorIfExists")),
            Self::Append => ("WRITE", Some("Append")),
            Self::Upsert(_) => ("MERGE", None),
            Self::Delete(_) => ("DELETE", None),
            _ => ("WRITE", Some("Overwrite")),
        }
    }
}
