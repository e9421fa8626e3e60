//! How generated code carries types that the macro cannot see.

mod own;
pub mod shape;
mod witness;

pub use own::{Own, own, owned};
pub use witness::*;
