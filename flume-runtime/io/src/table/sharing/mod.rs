//! How the runs that use one table on a disk keep out of each other's way.
//!
//! A run commits under the table's lock ([`table_lock`]), in one rename or else with a [`journal`]
//! that undoes it after a kill. Readers list between commits ([`read_guard`], [`snapshot`]). A run that reads and
//! writes a table learns of the commits that overlap it ([`overlaps`]). The files of all these are
//! hidden beside the table ([`paths`]), and are gone when no run needs them.

pub(crate) mod journal;
pub(crate) mod overlaps;
mod paths;
pub(crate) mod read_guard;
pub(crate) mod snapshot;
pub(crate) mod table_lock;
