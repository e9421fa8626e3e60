//! Why a record does not fit its type.

use std::fmt::{self, Display};

use serde::de::{Expected, Unexpected};

/// One word wide, so that results stay in registers.
#[derive(Debug)]
pub struct Fault(pub Box<Details>);

#[derive(Debug)]
pub struct Details {
    pub message: String,
    /// The index of the CSV column at fault.
    pub column: Option<usize>,
    /// The names of the JSON fields that lead to the fault, innermost first.
    pub path: Vec<String>,
    /// The field that the record lacks, if that is the fault.
    pub missing: Option<&'static str>,
}

impl Fault {
    #[cold]
    pub fn new(message: impl Display) -> Self {
        let message = excerpt(&message.to_string(), 400);
        Self(Box::new(Details { message, column: None, path: Vec::new(), missing: None }))
    }

    #[cold]
    pub fn in_column(mut self, column: usize) -> Self {
        self.0.column.get_or_insert(column);
        self
    }

    #[cold]
    pub fn in_field(mut self, name: &str) -> Self {
        self.0.path.push(excerpt(name, 60));
        self
    }
}

/// At most `characters` of `text`, for a message.
pub fn excerpt(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Fault {}

impl serde::de::Error for Fault {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }

    #[cold]
    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match found {
            Unexpected::Unit => Self::new(format_args!(
                "expected {expected}, found null; make the field an `Option` if it may be missing"
            )),
            _ => Self::new(format_args!("invalid type: {found}, expected {expected}")),
        }
    }

    #[cold]
    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        if let Unexpected::Float(float) = found
            && expected.to_string().contains("Decimal")
        {
            flume_core::record::LongNumbers::note_refusal(float);
        }
        Self::new(format_args!("invalid value: {found}, expected {expected}"))
    }

    #[cold]
    fn missing_field(field: &'static str) -> Self {
        let mut fault = Self::new(format_args!("the field `{field}` is missing"));
        fault.0.missing = Some(field);
        fault
    }
}

/// `names`, for a message.
pub fn list(names: &[String]) -> String {
    const NAMES_LISTED: usize = 200;
    let shown = names.iter().take(NAMES_LISTED).map(|name| format!("`{}`", excerpt(name, 60)));
    let more = (names.len() > NAMES_LISTED).then(|| "...".to_owned());
    shown.chain(more).collect::<Vec<_>>().join(", ")
}
