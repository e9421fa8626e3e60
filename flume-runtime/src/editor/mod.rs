//! The language of `pipeline!` as ordinary types and methods, for editors.
//!
//! rust-analyzer cannot follow the planned code back to half-typed source. So when it is the one that
//! expands the macro, it gets the user's statements almost as they are, with these items in scope.
//! rustc never compiles that expansion, and nothing here is ever called.

#![allow(clippy::len_without_is_empty, reason = "the methods are the operators of the language")]

/// Declares functions by their signatures alone.
macro_rules! signatures {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident $([$($generics:tt)*])? ($($parameters:tt)*) -> $output:ty;)*) => {$(
        $(#[$attribute])*
        #[allow(unused_variables, clippy::type_complexity)]
        $visibility fn $name $(<$($generics)*>)? ($($parameters)*) -> $output {
            flume_core::types::never()
        }
    )*};
}

mod collection;
mod owned;
mod sinks;
mod sources;
mod table;
mod values;

pub use collection::{PCollection, PTable};
pub use values::typed;

use crate::job::Job;
use flume_core::stage::{Failure, Run};

/// What is in scope in a job.
pub mod prelude {
    pub use super::owned::{AnyPart as _, NotACollection as _};
    pub use super::sources::{
        flatten, from_iter, read, read_csv, read_delta, read_files, read_jsonl, read_lines,
        read_parquet, read_with,
    };
    pub use super::{PCollection, PTable};
}

/// Nothing implements it, so an editor reports no mismatch with its type.
pub trait Unknowable {
    /// The type that is never known.
    type Unknown;
}

signatures! {
    /// Gives `value` whatever type is expected, where the macro may convert or wrap it.
    pub fn converted[T](value: impl Sized) -> T;

    /// The job of a function, which declares its result.
    pub fn planned[T](body: impl Sized) -> Job<T, fn(&Run) -> Result<T, Failure>>;

    /// The job of a block of statements.
    pub fn job[T](body: impl FnOnce() -> T) -> Job<T, fn(&Run) -> Result<T, Failure>>;
}
