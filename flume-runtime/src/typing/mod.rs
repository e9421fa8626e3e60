//! How generated code learns types that the macro cannot see.

mod borrowed_keys;
mod checks;
mod gates;
mod groups;
mod inference;
mod ownership;
mod paths;
mod probe;
mod rank;
mod ranking;
mod shown;
mod standard_methods;
mod text_arrays;
mod walk;

pub use borrowed_keys::inside;
pub use checks::*;
pub use gates::*;
pub use inference::*;
pub use ownership::{Named, search};
pub use probe::Probe;
pub use rank::rank;
pub use ranking::{kept_key, key_ranking};
pub use standard_methods::*;
pub use walk::{alike, walk};

/// Traits whose methods apply where an inherent method of the same name does not. Method lookup is
/// the one way that stable Rust has to ask whether a type implements a trait.
pub mod fallbacks {
    pub use super::borrowed_keys::AnyPlace as _;
    pub use super::groups::MistakenForVec as _;
    pub use super::ownership::{CannotBeLent as _, HasLifetime as _, LookFurther as _};
    pub use super::paths::{AnyPath as _, AnyPaths as _, NoPaths as _};
    pub use super::probe::{AnySegment as _, NoCodec as _, NotSerializable as _};
    pub use super::ranking::{AnyAggregator as _, AnyKey as _};
    pub use super::shown::{NotShown as _, ShownAsJson as _};
    pub use super::text_arrays::{ArrayKey as _, OtherKey as _};
    pub use super::walk::{Differ as _, WalkInto as _, WalkOver as _};
    pub use crate::fused::MovedByDefault as _;
    pub use flume_core::stage::{Collector as _, Reader as _};
    pub use flume_io::generated::RunSinks as _;
    #[cfg(feature = "spark")]
    pub use flume_spark::traits::*;
}
