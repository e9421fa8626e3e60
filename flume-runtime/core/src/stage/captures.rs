//! The variables that a stage's closures and arguments use.

use serde::Serialize;

use crate::codec::check_for_checkpoint;
use crate::digest::digest_of;

/// Collects the variables that a stage uses, so that a checkpoint can tell whether they changed.
#[derive(Default)]
pub struct Captures {
    pub variables: Vec<(&'static str, Captured)>,
    /// The [`SinkSettings::digest`] of each sink that it writes to.
    pub sinks: Vec<Option<u128>>,
    /// Whether the stage may use variables that the macro could not see.
    pub incomplete: bool,
    /// Set by a runner that sends the stage to other processes. Generated code puts there what it needs.
    pub packed_stage: Option<Box<dyn std::any::Any>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Captured {
    /// A digest of the value.
    Value(u128),
    /// It does not serialize, but follows from variables that do.
    Derived,
    /// It does not serialize.
    Opaque,
    /// Serde may leave out part of it, so equal digests prove nothing.
    Lossy,
}

/// An opened sink.
pub trait SinkSettings {
    /// Of all that decides what workers make of a record. `None` if what they make cannot be saved.
    fn digest(&self) -> Option<u128>;
}

/// A sink in an arm.
impl<S: SinkSettings> SinkSettings for Option<S> {
    fn digest(&self) -> Option<u128> {
        self.as_ref().map_or(Some(0), S::digest)
    }
}

/// Implements [`SinkSettings`] for a sink that serializes.
#[macro_export]
macro_rules! serialized_settings {
    ($sink:ty) => {
        impl $crate::stage::SinkSettings for $sink {
            fn digest(&self) -> Option<u128> {
                $crate::digest::digest_of(self)
            }
        }
    };
}

impl Captures {
    pub fn sink(&mut self, sink: &impl SinkSettings) {
        self.sinks.push(sink.digest());
    }

    /// Whether the stage is to be shipped, rather than described to a checkpoint.
    #[must_use]
    pub fn ships(&self) -> bool {
        self.packed_stage.is_some()
    }

    /// A variable that serializes.
    pub fn add<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) {
        let captured = match digest_of(value) {
            None => Captured::Opaque,
            Some(_) if check_for_checkpoint(value).is_err() => Captured::Lossy,
            Some(digest) => Captured::Value(digest),
        };
        self.variables.push((name, captured));
    }

    /// A variable that does not serialize.
    pub fn opaque(&mut self, name: &'static str) {
        self.variables.push((name, Captured::Opaque));
    }

    /// An immutable variable that does not serialize, and depends only on ones that were added.
    pub fn derived(&mut self, name: &'static str) {
        self.variables.push((name, Captured::Derived));
    }

    /// Says that the stage may use other variables.
    pub fn unknown(&mut self) {
        self.incomplete = true;
    }
}
