//! What a source may skip because a `filter` after it would drop it anyway.
//!
//! Generated code builds a [`Predicate`] on a record's fields. A reader binds it to one file's
//! columns, and asks the resulting [`ColumnFilter`] about statistics and values. Every answer errs
//! towards keeping a row, since the user's closure still runs on all that is kept.

mod column;
mod conditions;
mod join_keys;
mod key_set;
mod operand;
mod partition;
mod predicate;
mod proof;
mod ranges;
mod sample;
mod standard;
mod stored;

pub use self::{
    column::{Bounds, ColumnFilter, ColumnTest, Statistics},
    predicate::Tree,
};
pub use join_keys::JoinKeys;
pub(crate) use partition::PartitionValue;
pub use predicate::Predicate;
pub(crate) use proof::{Prover, quietly};

pub(crate) mod generated {
    pub use super::conditions::{RecordFields, Relation, listing_filter, row_filter};
    pub use super::operand::{Examined, Operand};
    pub use super::standard::{Probed, Receiver, is_standard, stand_ins, standard_matches};
    pub use super::{JoinKeys, Predicate};
}
