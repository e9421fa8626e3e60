//! Which folder of a partitioned output a record goes to.

mod columns;
mod folder_name;
mod rest;
mod split;

pub(crate) use columns::PartitionColumns;
pub(crate) use folder_name::{Spellings, column_of, folder_name, loose_spelling, usual_spelling};
pub(crate) use split::Splitter;
