//! Guesses from syntax what code does with a variable.

/// What code does with a variable, as far as syntax tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Inside a format string, where no other expression can stand.
    Formatted,
    Borrowed,
    /// In a macro of unknown syntax, where it may be no variable at all.
    Unknown,
    /// Moved, if it is not `Copy`.
    ByValue,
    Method(String),
    /// Assigned as a whole.
    Replaced,
    Mutated,
}

/// Methods that take `&self` on standard types.
const READERS: &str = "len is_empty iter get contains contains_key clone to_string to_owned to_vec \
    as_str as_ref as_slice as_path as_deref keys values first last join display is_some is_none trim";
/// Methods that take `&mut self` on standard types.
const WRITERS: &str = "push push_str pop insert remove clear extend truncate retain sort reverse \
    drain append iter_mut get_mut entry";

pub fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

impl Usage {
    /// A guess from the names of methods.
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Formatted | Self::Borrowed | Self::Unknown)
            || matches!(self, Self::Method(method) if listed(READERS, method))
    }

    /// Whether it calls a method whose name says that it changes its receiver.
    pub fn surely_writes(&self) -> bool {
        matches!(self, Self::Method(method) if listed(WRITERS, method))
    }
}
