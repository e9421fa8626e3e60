//! Lets one piece of generated code group values that own their data, or values that borrow.
//!
//! Owned values stream, and are combined as they are. No type that borrows can do either, since the
//! buffer that it points into is used again. So generated code has rustc infer [`Owning`] or
//! [`Borrowing`] for the values, and each function here does what that one allows.

mod combining;
mod grouping;

pub use combining::{carried, carried_shape, carry, combining_as, finish_carried, fold_carried};
pub use grouping::{values_as, values_of_side};

/// Values that are not known to borrow.
pub struct Owning;

/// Values that hold a struct with a lifetime.
pub struct Borrowing;
