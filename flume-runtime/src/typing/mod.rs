//! How generated code learns types that the macro cannot see.

mod checks;
mod gates;
mod own;
mod paths;
mod probe;
mod rank;
pub mod shape;
mod walk;
mod witness;

pub use checks::*;
pub use gates::*;
pub use own::{Own, own, owned};
pub use probe::Probe;
pub use rank::rank;
pub use walk::{alike, walk};
pub use witness::*;

/// Traits whose methods apply where an inherent method of the same name does not. Method lookup is
/// the one way that stable Rust has to ask whether a type implements a trait.
pub mod fallbacks {
    pub use super::paths::{AnyPath as _, AnyPaths as _, NoPaths as _};
    pub use super::probe::{AnySegment as _, NoCodec as _, NotSerializable as _};
    pub use super::walk::{Differ as _, WalkInto as _, WalkOver as _};
    #[cfg(feature = "spark")]
    pub use flume_spark::{
        CarryBorrowedItems as _, CarryItems as _, CarryNothing as _, CarryReference as _,
        CarryValue as _,
    };
}
