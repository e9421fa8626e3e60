//! Finds what a type's `Serialize` loses.
//!
//! A derived `Serialize` hands over a reference to each field. If those references cover the whole
//! struct, and so on inside each field, nothing is lost, and later records need no look. Anything
//! else is a possible loss. The nearest value around it that has `==` or `Debug` is then compared
//! with its copy, and if there is none, the record is refused.
//!
//! A field small enough to pass for padding shows only in a derived `Debug`, which is asked once.

mod comparer;
mod coverage;
mod debug_text;
mod fields;
mod findings;
mod inspector;
mod possible_loss;
mod visit;

pub(super) use comparer::{Comparer, offer_count};
pub use comparer::{offer_copy, offer_debug, offer_equality};
pub(super) use debug_text::process_state_in as process_state_in_debug_text;
pub(super) use inspector::Inspector;
pub use inspector::tied_to_its_process;
pub use possible_loss::Purpose;
