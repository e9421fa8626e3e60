//! How generated code learns types that the macro cannot see.

mod own;
pub mod shape;
mod witness;

pub use own::Own;
pub use witness::Witness;
