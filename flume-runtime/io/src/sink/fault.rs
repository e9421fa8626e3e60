//! What the serializers of the formats share.

use std::fmt::{self, Display};

use serde::Serialize;

/// Why a record does not fit a format. It is a thin pointer, so that results fit a register.
#[derive(Debug)]
#[allow(clippy::box_collection)]
pub struct Fault(Box<String>);

impl Fault {
    #[cold]
    pub fn new(reason: impl Display) -> Self {
        Self(Box::new(reason.to_string()))
    }

    pub fn variant_with_data(name: &str, variant: &str) -> Self {
        Self::new(format_args!(
            "`{name}::{variant}` holds data, which no column can show; map it to a tuple or use \
             `write_jsonl`"
        ))
    }
}

impl From<String> for Fault {
    #[cold]
    fn from(reason: String) -> Self {
        Self(Box::new(reason))
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Fault {}

impl serde::ser::Error for Fault {
    fn custom<T: Display>(reason: T) -> Self {
        Self::new(reason)
    }
}

/// The column that a map's key stands for.
pub fn column_name<T: Serialize + ?Sized>(key: &T) -> Result<String, Fault> {
    Ok(match serde_json::to_value(key).map_err(Fault::new)? {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    })
}
